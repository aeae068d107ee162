"""The worked examples, which `trace`, the docs and the spec tests share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import nan, prod
from typing import Any

from ensemble_reference.elementary import exp
from ensemble_reference.precision import Number, Real, real


@dataclass(frozen=True)
class Example:
    """A data set with exact values. `settings` has the options of `trace` that fit it."""

    description: str
    X: Sequence[Sequence[float]]
    y: Sequence[Number]
    settings: Mapping[str, Any]
    sample_weight: Sequence[Number] | None = None
    X_query: Sequence[Sequence[float]] = ()


TEXT_VOTE_ALPHAS = ("0.2", "0.15", "0.3", "0.22", "0.1")


def _compute_vote_weight(x: Sequence[int], y: int) -> Real:
    """Return the probability of (x, y), if column j errs independently with the rate of α_j."""
    errors = [1 / (1 + exp(real(alpha))) for alpha in TEXT_VOTE_ALPHAS]
    return prod((e if x_j != y else 1 - e for x_j, e in zip(x, errors)), start=real("0.5"))


_VOTE_ROWS = list(product(product((0, 1), repeat=5), (0, 1)))
TEXT_VOTE = Example(
    "The text's vote of five classifiers, 0.52 against 0.45, as a training set",
    X=[x for x, _ in _VOTE_ROWS],
    y=[y for _, y in _VOTE_ROWS],
    settings={"algorithm": "adaboost", "rounds": 5},
    sample_weight=[_compute_vote_weight(x, y) for x, y in _VOTE_ROWS],
    X_query=[(0, 1, 1, 0, 0)],
)
LI_HANG_8_1 = Example(
    "Example 8.1 of Li Hang, Statistical Learning Methods",
    X=[[x] for x in range(10)],
    y=[1, 1, 1, 0, 0, 0, 1, 1, 1, 0],
    settings={"algorithm": "adaboost", "rounds": 3},
)
LI_HANG_8_2 = Example(
    "Example 8.2 of Li Hang, Statistical Learning Methods",
    X=[[x] for x in range(1, 11)],
    y=["5.56", "5.70", "5.91", "6.40", "6.80", "7.05", "8.90", "8.70", "9.00", "9.05"],
    settings={"algorithm": "gradient_boosting", "rounds": 6, "initial_score": 0},
)
GOLDEN_CYCLE = Example(
    "Six points with the cycle of Rudin, Daubechies and Schapire (2004)",
    X=[[-1, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]],
    y=[1, 1, 1, 0, 0, 0],
    settings={"algorithm": "adaboost", "rounds": 12},
)
POISSON_COUNTS = Example(
    "Counts with missing values, Poisson loss and an L2 penalty",
    X=[[1], [2], [3], [4], [nan], [nan]],
    y=[0, 1, 4, 6, 5, 2],
    settings={
        "algorithm": "newton_boosting",
        "rounds": 4,
        "loss": "poisson",
        "learning_rate": 0.5,
        "l2": 1,
    },
)

EXAMPLES = {
    "text-vote": TEXT_VOTE,
    "li-hang-8.1": LI_HANG_8_1,
    "li-hang-8.2": LI_HANG_8_2,
    "golden-cycle": GOLDEN_CYCLE,
    "poisson-counts": POISSON_COUNTS,
}
