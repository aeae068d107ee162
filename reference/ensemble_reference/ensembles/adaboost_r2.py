"""AdaBoost.R2 (Drucker): boosting for regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from ensemble_reference.adaboost import no_better_than_chance, vote_weight
from ensemble_reference.averages import find_quantile_interval, mean, normalise
from ensemble_reference.data import (
    Numbers,
    Rows,
    convert_learning_rate,
    convert_rows,
    one_to,
    read_regression_data,
)
from ensemble_reference.elementary import exp
from ensemble_reference.ensembles.draws import compute_sample_weights
from ensemble_reference.errors import BadInput
from ensemble_reference.learners import REGRESSION_STUMP
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.precision import DIGITS, Number, Real, context_of, noise

type Resample = Callable[[int, list[Real]], Sequence[int]]

LOSSES: dict[str, Callable[[Real], Real]] = {
    "linear": lambda e: e,
    "square": lambda e: e * e,
    "exponential": lambda e: 1 - exp(-e),
}


def adaboost_r2(
    X: Rows,
    y: Numbers,
    m_stop: int,
    base_procedure: BaseProcedure = REGRESSION_STUMP,
    loss: str = "linear",
    resample: Resample | None = None,
    nu: Number = 1,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> R2Model:
    """`resample(m, w)` gives the rows drawn in round m. Without it, learners are fitted to w."""
    X, y, case_weights = read_regression_data(X, y, weights, digits)
    nu = convert_learning_rate(nu, digits)
    model = R2Model(len(X[0]))
    if loss not in LOSSES:
        raise BadInput(f"the loss is one of {', '.join(LOSSES)}, not {loss!r}")
    ones = [context_of(nu).one] * len(y)

    # Step 1: start from equal weights, or from the case weights.
    w = normalise(case_weights)

    for m in one_to(m_stop):
        # Step 2: fit the base regressor to a sample that is drawn by weight.
        g = base_procedure(
            X, y, compute_sample_weights(ones, resample(m, w), f"sample {m}") if resample else w
        )

        # Step 3: give each row a loss from 0 to 1, and stop if their mean reaches ½.
        losses = compute_row_losses([y_i - g(x_i) for x_i, y_i in zip(X, y)], w, loss)
        err = mean(losses, w)
        if no_better_than_chance(err):
            break

        # Step 4: give g a vote of ln(1/β), with β = err/(1 - err). A perfect g decides alone.
        alpha = nu * vote_weight(err)

        # Step 5: shift weight off the rows that g fits well, and repeat.
        w = update_weights(w, losses, alpha) if err else w
        model.rounds.append(R2Round(m, g, losses, err, alpha, w))
        if err == 0:
            break

    # Step 6: the model predicts the weighted median of its learners.
    return model


def compute_row_losses(residuals: Sequence[Real], w: Sequence[Real], loss: str) -> list[Real]:
    """Return the loss of each residual relative to the largest. Zero-weight rows are ignored."""
    sizes = [abs(r_i) if w_i else w_i for r_i, w_i in zip(residuals, w)]
    largest = max(sizes)
    return [LOSSES[loss](size / largest) if size else size for size in sizes]


def update_weights(w: Sequence[Real], losses: Sequence[Real], alpha: Real) -> list[Real]:
    """Return the weights times β^(1 - loss), with β = exp(-α), normalized."""
    return normalise([w_i * exp(-alpha * (1 - l_i)) for w_i, l_i in zip(w, losses)])


def compute_median_vote(values: Sequence[Real], alphas: Sequence[Real]) -> Real:
    """Return the lower median of `values` under the weights `alphas`."""
    if alphas[-1] == context_of(alphas[-1]).inf:
        return values[-1]
    ordered, votes = zip(*sorted(zip(values, alphas)))
    cumulative_weights = list(accumulate(votes))
    return find_quantile_interval(ordered, cumulative_weights, 0.5, noise(cumulative_weights[-1]))[
        0
    ]


@dataclass(frozen=True)
class R2Round:
    """The quantities of round m. `w` holds the weights that the round leaves behind."""

    m: int
    g: Learner
    losses: list[Real]
    err: Real
    alpha: Real
    w: list[Real]


@dataclass
class R2Model:
    columns: int
    rounds: list[R2Round] = field(default_factory=list)

    def predict(self, X: Rows) -> list[Real]:
        if not self.rounds:
            raise BadInput("the model has no learner, since none had a mean loss below ½")
        alphas = [done.alpha for done in self.rounds]
        rows = convert_rows(X, context_of(alphas[0]), self.columns)
        return [compute_median_vote([done.g(x) for done in self.rounds], alphas) for x in rows]
