"""The conventions that the search may propose.

No implementation chooses a factor of 1.0001 or a penalty of 1e-10 on purpose. So a number is a
candidate only if it is round and in the range in which libraries use it.
"""

from collections.abc import Iterator
from math import log
from typing import Any

from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.verification.applicability import OPTION_CONVENTIONS, can_apply
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_reference.variants.conventions import CATALOGUE

type Declaration = dict[str, Any]

_ROUND_NUMBERS = sorted(
    {float(f"{digits}e{power}") for digits in range(10, 100) for power in range(-41, 6)}
    | {2.0**power for power in range(-127, 20)}
)


def remove_convention(declaration: Declaration, name: str) -> Declaration:
    return {key: value for key, value in declaration.items() if key != name}


def count_digits(value: float) -> int:
    """Return the significant digits, up to 3, or 0 for a power of ten or a machine epsilon."""
    digits = f"{value:.2e}".partition("e")[0].replace(".", "").rstrip("0")
    return 0 if digits == "1" or value in (2.0**-52, 2.0**-51, 2.0**-23) else len(digits)


def _list_round_numbers(first: float, last: float) -> list[float]:
    """Return the numbers of two digits and the powers of 2, in order from `first` to `last`."""
    low, high = sorted((first, last))
    return sorted((x for x in _ROUND_NUMBERS if low <= x <= high), reverse=first > last)


# Each grid is ordered by distance from the printed algorithm.
GRIDS: list[tuple[str, list[float]]] = [
    ("gradient_scale", [2.0, 4.0, 8.0]),
    ("gradient_scale", [0.5, 0.25, 0.125]),
    ("shrinkage", _list_round_numbers(0.9, 0.01)),
    ("huber_quantile", _list_round_numbers(0.55, 0.99)),
    ("huber_quantile", _list_round_numbers(0.45, 0.05)),
    ("response_clip", _list_round_numbers(100, 2)),
    ("leaf_clip", _list_round_numbers(1e3, 0.1)),
    ("weight_floor", _list_round_numbers(1e-38, 1e-2)),
    ("dead_zone", _list_round_numbers(1e-12, 1e-3)),
    ("min_gain", _list_round_numbers(1e-38, 10)),
    ("min_variance", _list_round_numbers(1e-38, 1e-2)),
    ("min_leaf_weight", _list_round_numbers(1e-38, 100)),
    ("min_leaf_rows", [*range(2, 101)]),
    ("min_split_rows", [*range(3, 101)]),
    ("min_feature_gap", _list_round_numbers(1e-12, 1e-3)),
    ("min_improvement", _list_round_numbers(1e-16, 1e-2)),
    ("l2", _list_round_numbers(0.01, 1e3)),
]


# The search's cases do not show these, or they are no round numbers.
UNSEARCHED = (
    *("class_weights", "hessian_scale", "l1", "min_gain_per_weight", "max_bins"),
    *OPTION_CONVENTIONS,
    "class_balance",
    "start_value",
    "start_weights",
    "score_source",
    "growth",
    "split_score",
)


def select_unsearched(declaration: Declaration) -> Declaration:
    return {name: value for name, value in declaration.items() if name in UNSEARCHED}


def list_discrete_changes(offer: Offer) -> list[Declaration]:
    """Return the changes that have no number to estimate and that apply to `offer`."""
    loss = get_loss(offer)
    takes_newton_steps = loss.has_hessian and loss.has_positive_hessian
    return [
        change
        for change in _generate_discrete_changes(loss.gradient_scale)
        if all(can_apply(offer, *convention) for convention in change.items())
        and (takes_newton_steps or "newton" not in change.values())
        and (loss.has_median_leaves or "median" not in change.values())
    ]


def _generate_discrete_changes(gradient_scale: float) -> Iterator[Declaration]:
    """Yield each choice of a convention, then the groups that only work together."""
    for name, metadata in CATALOGUE.items():
        # "any" would match whatever the other choices match.
        choices = () if name in UNSEARCHED else metadata.get("choices", ())
        yield from ({name: value} for value in choices if value != "any")
    yield from ({"sign_of_zero": 1}, {"sign_of_zero": -1})
    newton = {"split": "newton", "leaf": "newton"}
    smoothed = {"absolute_gradient": "smoothed", **newton}
    yield from (smoothed, smoothed | {"start": "mean_then_step"})
    if gradient_scale != 1:
        # The loss in nats, and steps on the whole log-odds.
        yield from ({"gradient_scale": log(2) * factor} for factor in (2, 1, 1 / 2, 1 / 4))
    yield from (newton, newton | {"hessian": "secant"}, newton | {"hessian": "blended"})
    for base in (newton, {"leaf": "newton"}):
        rules = CATALOGUE["class_curvature"]["choices"]
        yield from (base | {"class_curvature": rule} for rule in rules)
