"""Plots of the reference's own numbers, as inline SVG that takes the text color of the page."""

import io
import re
from collections.abc import Callable
from functools import wraps
from itertools import product

import matplotlib
import numpy as np
from markupsafe import escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ensemble_reference as ref
from ensemble_reference.examples import LI_HANG_8_1
from measurements import compute_training_error

TEXT_COLOR = "#010101"
STYLE = {
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"],
        TEXT_COLOR,
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 11,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}


def _render_as_markdown(draw: Callable[[Axes], None]) -> Callable[[], str]:
    """Return a function that renders the plot of `draw`, with its docstring as the caption."""

    @wraps(draw)
    def render_figure() -> str:
        buffer = io.StringIO()
        with matplotlib.rc_context(STYLE):
            figure = Figure(figsize=(5.4, 3.3), layout="constrained")
            draw(figure.subplots())
            no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(buffer, format="svg", transparent=True, metadata=no_metadata)
        svg = re.sub(r".*?(?=<svg)", "", buffer.getvalue(), count=1, flags=re.S)
        caption = f"<figcaption>{escape(draw.__doc__)}</figcaption>"
        svg = svg.replace(TEXT_COLOR, "currentColor")
        html = f'<figure class="plot">{svg}{caption}</figure>'
        return f"```{{raw}} html\n{html}\n```"

    return render_figure


def _plot_losses(
    axes: Axes, losses: dict[str, Callable[..., object]], y: int, f: np.ndarray
) -> None:
    for name, loss in losses.items():
        values = [float(loss(ref.real(y), ref.real(f_i))) for f_i in f]
        axes.plot(f if y else -f, values, label=name)
    axes.legend()


@_render_as_markdown
def plot_regression_losses(axes: Axes) -> None:
    """Huber's loss is squared loss up to δ, and grows like absolute loss beyond it."""
    losses = {"2.3 squared": ref.Squared(), "2.4 absolute": ref.Absolute()}
    _plot_losses(axes, losses | {"2.5 Huber, δ = 1": ref.Huber(1)}, 0, np.linspace(-3, 3, 61))
    axes.set(xlabel="residual y - f", ylabel="loss")


@_render_as_markdown
def plot_margin_losses(axes: Axes) -> None:
    """Both smooth losses bound the 0-1 loss from above, and touch it at a margin of 0."""
    losses = {"2.6 zero-one": ref.zero_one, "2.7 binomial": ref.Binomial()}
    margins = np.sort([*np.linspace(-2, 2, 81), 1e-9])
    _plot_losses(axes, losses | {"2.8 exponential": ref.Exponential()}, 1, margins)
    axes.set(xlabel="margin t f", ylabel="loss")


@_render_as_markdown
def plot_weights(axes: Axes) -> None:
    """The weights of the example. Rows that every learner treats alike share a line."""
    X = LI_HANG_8_1.X
    rounds = ref.adaboost(X, LI_HANG_8_1.y, 8).rounds
    paths: dict[tuple[float, ...], list[str]] = {}
    for i, (x,) in enumerate(X):
        paths.setdefault((1 / len(X), *(float(result.w[i]) for result in rounds)), []).append(
            str(x)
        )
    for path, xs in paths.items():
        axes.plot(path, "o-", markersize=4, label=f"x = {', '.join(xs)}")
    axes.set(xlabel="round", ylabel="weight after the round", ylim=(0, 0.21))
    axes.legend(ncols=3, loc="upper center", columnspacing=1, fontsize="small")


@_render_as_markdown
def plot_error_bound(axes: Axes) -> None:
    """Stumps on a 9 by 9 grid with a diagonal boundary. The error may rise; its bound cannot."""
    grid = list(product(range(9), repeat=2))
    y = [int(a + b > 8) for a, b in grid]
    model = ref.adaboost(grid, y, 40)
    m = range(1, len(model.rounds) + 1)
    err = np.array([float(result.err) for result in model.rounds])
    axes.plot(m, np.exp(-2 * np.cumsum((0.5 - err) ** 2)), ":", label="exp(-2 Σ (½ - err)²)")
    axes.plot(m, np.cumprod(2 * np.sqrt(err * (1 - err))), "--", label="Π Z")
    errors = [compute_training_error(f, y) for f in model.stages(grid)[1:]]
    axes.plot(m, errors, label="training error")
    axes.set(xlabel="round", ylim=(0, 1))
    axes.legend()
