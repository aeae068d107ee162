"""The declarations that real code has on purpose, and the usual ones to try before a search."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import log

import numpy as np

from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.diagnosis.candidates import Declaration
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.rules.losses import get_loss

# scikit-learn's decision tree as the base learner.
SKLEARN_TREE = {
    "input_precision": "float32",
    "min_feature_gap": 1e-7,
    "min_variance": float(np.finfo(float).eps),
}


def is_deliberate(offer: Offer, stated: Mapping[str, float], declaration: Declaration) -> bool:
    """Return whether an estimator may mean `declaration`, if its parameters have `stated`."""
    # Squared loss without its ½ has twice the gradient and hessian, which halves the penalties.
    # Absolute loss, as the quantile loss of the median, has half the gradient.
    scales = 1, 0.5 if offer.loss == "absolute" else 2
    if not offer.classifies and declaration.get("gradient_scale", 1) not in scales:
        return False
    if offer.learning_rate and "shrinkage" in declaration:
        return False
    if offer.classifies and "first_round" in declaration:
        return False  # it would also explain a first round that ignores the rate
    if (
        offer.sample_weight
        and declaration.get("weighted_median", declaration.get("median")) == "linear"
    ):
        return False  # it would ignore the weights that the estimator takes
    # A limit on rows may be strict or not. One on weight may count rows, where 1 does nothing.
    for name, minimum in ("min_leaf_rows", 1), ("min_split_rows", 2):
        if can_apply(offer, name) and declaration.get(name, minimum) < stated.get(name, 0) - 1:
            return False
    has_size_limit = declaration.keys() & {"min_leaf_weight", "min_leaf_rows"}
    states_limit = stated.get("min_leaf_weight", 0) not in (0, 1)
    if states_limit and can_apply(offer, "min_leaf_weight") and not has_size_limit:
        return False
    factors = (1,) if offer.classifies else scales
    return all(
        any(factor * declaration.get(name, 0) == stated[name] for factor in factors)
        for name in ("l1", "l2", "leaf_clip")
        if name in stated and can_apply(offer, name)
    )


def list_presets(offer: Offer, base_score: float | None) -> list[Declaration]:
    """Return declarations for `offer`, the simplest first. Each includes what `offer` has.

    `base_score` is the value of the estimator's parameter for the initial score, if it has one.
    """
    presets: list[Declaration] = []
    starts = _list_starts(offer, base_score)
    # The gain in XGBoost's paper has a factor of ½, which doubles the minimum.
    gains = [{}, {"min_gain": 2 * gain}] if (gain := offer.conventions.get("min_gain")) else [{}]
    for start, step, floor, tree in product(starts, _list_steps(offer), gains, [{}, SKLEARN_TREE]):
        merged = (offer.conventions | step | start | floor | tree).items()
        preset = {name: value for name, value in merged if can_apply(offer, name, value)}
        preset |= {"gain": "clipped"} if "leaf_clip" in preset else {}
        if preset not in presets:
            presets.append(preset)
    return presets


def is_natural(offer: Offer, stated: Mapping[str, float], declaration: Declaration) -> bool:
    """Return whether `declaration` has the `stated` values, and the steps that they imply."""
    loss = get_loss(offer)
    has_newton_steps = declaration.get("leaf") == declaration.get("split") == "newton"
    needs_newton_steps = (
        offer.algorithm == "gradient_boosting"
        and offer.classifies
        and loss.has_hessian
        and not {"l1", "l2", "min_leaf_weight"}.isdisjoint(stated)
    )
    keeps_values = all(
        declaration.get(name, 0) in (value, 2 * value if name == "min_gain" else value)
        for name, value in stated.items()
        if name in offer.conventions or not value
    )
    return keeps_values and (has_newton_steps or not needs_newton_steps)


def add_sklearn_tree(offer: Offer, declaration: Declaration) -> Declaration:
    return declaration | {n: value for n, value in SKLEARN_TREE.items() if can_apply(offer, n)}


def _list_starts(offer: Offer, base_score: float | None) -> Iterator[Declaration]:
    yield {}
    if offer.algorithm != "gradient_boosting":
        return
    yield {"start": "zero"}
    if not offer.classifies:
        yield {"start": "zero", "first_round": "targets"}
        yield {"start_value": base_score or 0.5}  # XGBoost's old default, which its copies keep
    elif base_score:
        yield {"start_value": base_score / 2}  # as log-odds
        if 0 < base_score < 1:
            yield {"start_value": log(base_score / (1 - base_score)) / 2}


def _list_steps(offer: Offer) -> Iterator[Declaration]:
    loss = get_loss(offer)
    newton = {"leaf": "newton", "split": "newton"}
    if offer.classifies and loss.has_hessian and offer.conventions.keys() & {"l1", "l2"}:
        yield newton  # its penalty suggests this, so it is the nearest if all fail alike
    yield {}
    if offer.algorithm == "adaboost":
        yield from ({"split": "gini"}, {"split": "entropy"})
    elif loss.has_median_leaves:
        yield {"leaf": "median"}
    elif loss.has_hessian:
        yield from ({"leaf": "newton"}, newton)
    if loss.gradient_scale != 1:
        # The loss in nats, with steps on the whole log-odds or on half of them.
        yield from ({"gradient_scale": log(2) / 4}, {"gradient_scale": log(2)})
