"""A plot of a run. Only this module needs matplotlib."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.outputs import write_bytes
from ensemble_conformance.core.text import escape_line
from ensemble_conformance.tracing.problem import MAX_SCORES
from ensemble_conformance.tracing.run import Run
from ensemble_conformance.tracing.steps import build_first_step, compute_metrics, get_title
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_reference.elementary import exp

FORMATS = (".png", ".svg", ".pdf")
MAX_LINES = 200
MAX_VALUE = 1e100
# Below the axes, where it hides no data.
LEGEND_STYLE: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.15),
    "ncols": 2,
    "fontsize": "small",
    "frameon": False,
}


def validate_plot_path(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"--plot needs a name that ends in {', '.join(FORMATS)}, not {path}")


def write_plot(run: Run, path: Path, panel_name: str | None) -> None:
    """Write the panel `panel_name` to `path`, or if that is None all panels that apply."""
    if any((np.abs(values) > MAX_VALUE).any() for values in (run.case.X, run.case.y)):
        raise UsageError(f"--plot cannot draw data beyond {MAX_VALUE:g}")
    panels = {"metrics": _plot_metrics, "rows": _plot_rows}
    has_numeric_feature = not run.case.categorical_features and np.isfinite(run.case.X).any()
    if len(run.problem.features) == 1 and has_numeric_feature and not run.is_multiclass:
        panels["fit"] = _plot_fit
    if panel_name:
        if panel_name not in panels:
            raise UsageError(f"--panel {panel_name} needs one numeric feature, and one score a row")
        panels = {panel_name: panels[panel_name]}
    figure = Figure(figsize=(4.5 * len(panels), 4), layout="constrained")
    if not panel_name:
        figure.suptitle(get_title(run))
    for panel, axes in zip(panels.values(), figure.subplots(1, len(panels), squeeze=False)[0]):
        panel(axes, run)
        if axes.get_legend_handles_labels()[0]:
            legend = axes.legend(**LEGEND_STYLE)
            for text in legend.get_texts():
                text.set_parse_math(False)
    image = BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3 fonts
        figure.savefig(image, format=path.suffix[1:].lower(), dpi=120)
    write_bytes(path, image.getvalue())


def _plot_metrics(axes: Any, run: Run) -> None:
    rounds = range(1, run.round_count + 1)
    metrics = [compute_metrics(run, m) for m in rounds]
    for name in metrics[0] if metrics else ():
        values = [float(round_metrics[name]) for round_metrics in metrics]
        axes.plot(rounds, values, ".-", label=name.replace("_", " "))
    if run.case.algorithm == "adaboost" and metrics:
        err = np.array([float(result.err) for result in run.model.rounds])
        axes.plot(rounds, err, ".:", label="err of the round's learner")
        if not run.is_multiclass:
            bound = np.cumprod(2 * np.sqrt(err * (1 - err)))
            axes.plot(rounds, bound, "--", label="bound on the training error")
    _label_round_axes(axes, "Fit to the training rows")


def _plot_rows(axes: Any, run: Run) -> None:
    problem = run.problem
    if run.case.algorithm == "adaboost":
        heading = "Weight of each row"
        stages = [build_first_step(run).columns["w"], *(result.w for result in run.model.rounds)]
    elif run.is_multiclass:
        heading = "Score of each row's own class"
        stages = [[f[int(k)] for f, k in zip(stage, run.y)] for stage in run.scores]
    else:
        heading = "Score of each row"
        stages = run.scores
    unlabeled = dict(enumerate(problem.classes or ()))
    for i in np.unique(np.linspace(0, len(run.y) - 1, MAX_LINES).round().astype(int)):
        k = int(run.y[i]) if problem.classes else 0
        name = f"class {escape_line(unlabeled.pop(k))}" if k in unlabeled else None
        axes.plot([float(stage[i]) for stage in stages], color=f"C{k}", alpha=0.6, label=name)
    _label_round_axes(axes, heading + f" ({MAX_LINES} shown)" * (len(run.y) > MAX_LINES))


def _plot_fit(axes: Any, run: Run) -> None:
    problem = run.problem
    x = np.array(run.case.X)[:, 0]
    y = np.array(run.case.y)
    grid = np.linspace(np.nanmin(x), np.nanmax(x), min(300, MAX_SCORES // len(run.scores)))
    stages = run.compute_stages(grid[:, None])
    label = "class, as ±1" if problem.classes else "data"
    axes.plot(x, 2 * y - 1 if problem.classes else y, "k.", label=label, zorder=3)
    has_log_link = run.case.loss and get_loss(run.case).definition.has_log_link
    for m in sorted({min(1, len(stages) - 1), len(stages) // 2, len(stages) - 1}):
        values = [float(exp(f) if has_log_link else f) for f in stages[m]]
        axes.plot(grid, values, label=f"after round {m}")
    axes.set_title(f"{'Mean' if has_log_link else 'Score'} along the feature")
    axes.set_xlabel(escape_line(problem.features[0]), parse_math=False)


def _label_round_axes(axes: Any, heading: str) -> None:
    axes.set(title=heading, xlabel="round")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
