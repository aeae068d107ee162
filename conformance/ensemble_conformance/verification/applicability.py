"""The offers that each convention applies to, and its effect on the metamorphic properties."""

from typing import Any, NamedTuple

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import BOOSTING, Offer
from ensemble_conformance.verification.rules.losses import Absolute, Huber, LogLink, Loss, get_loss
from ensemble_reference.variants.conventions import Conventions

_WITHOUT_TREES = ("stacking", "stacking_c", "voting", "estimator_api")
_SCALINGS = ("rescaled_weights", "scaled_targets")
_ROW_COUNTS = ("repeated_rows", "zero_weights")
# These limit the split of one node, which is not defined for a split that nodes share.
_NODE_RULES = {
    *("min_leaf_rows", "min_leaf_weight", "min_variance", "min_feature_gap"),
    *("gain", "column_sampling", "category_l2"),
}
# These matter only in cases with missing values, categories, constraints or sampled features.
OPTION_CONVENTIONS = (
    *("gain", "parent_gain", "column_sampling", "missing", "unseen_missing", "max_one_hot"),
    *("category_smoothing", "min_category_rows", "min_category_group", "max_category_set"),
    *("category_sets", "missing_category", "category_l2", "l1_gain"),
)


class Scope(NamedTuple):
    applies: bool = False  # a convention also applies to a loss that lists it in `conventions`
    waives: tuple[str, ...] = ()  # properties that the algorithm no longer implies
    breaks: tuple[str, ...] = ()  # properties that fail as a side effect, and are reported as known


def get_scope(offer: Offer, name: str, value: Any = None) -> Scope:
    """Return the scope, for `offer`, of the convention `name` with `value`."""
    is_boosting = offer.algorithm in BOOSTING
    is_adaboost = offer.algorithm == "adaboost"
    is_additive = is_boosting and not is_adaboost
    is_regression = is_additive and not offer.classifies
    loss = get_loss(offer) if is_additive else Loss("")
    has_trees = offer.learner == "tree" and offer.algorithm not in _WITHOUT_TREES
    has_class_trees = has_trees and offer.classifies and not is_additive
    has_regression_trees = has_trees and not has_class_trees
    has_boosted_trees = has_trees and is_additive
    has_averaged_trees = has_regression_trees and offer.algorithm in ("bagging", "random_forest")
    declares_median_leaves = offer.conventions.get("leaf") == "median"
    is_oblivious = offer.conventions.get("growth") == "oblivious"
    scopes: dict[object, Scope] = {
        "input_precision": Scope(is_boosting or has_trees),
        "start": Scope(is_additive, waives=("shifted_targets",)),
        ("start", "zero"): Scope(is_boosting),
        ("start", "mean"): Scope(is_regression),
        ("start", "mean_then_step"): Scope(is_regression),
        ("start", "log_odds"): Scope(is_additive and offer.classifies),
        ("start", "linear"): Scope(isinstance(loss, Absolute)),
        ("start", "rank"): Scope(isinstance(loss, Absolute)),
        "start_value": Scope(
            is_additive and not (offer.offset or offer.multiclass),
            waives=("shifted_targets", "scaled_targets", "negated_targets", "swapped_labels"),
        ),
        "class_weights": Scope(is_additive and offer.classifies, waives=("swapped_labels",)),
        "class_balance": Scope(is_additive and offer.classifies, waives=_ROW_COUNTS),
        "start_weights": Scope(is_additive and offer.classifies),
        "first_round": Scope(is_additive, waives=("shifted_targets",)),
        "gradient_scale": Scope(offer.algorithm == "gradient_boosting"),
        "gradient_levels": Scope(has_boosted_trees, waives=_ROW_COUNTS),
        "hessian": Scope(is_regression and loss.has_hessian and not isinstance(loss, Absolute)),
        ("hessian", "secant"): Scope(
            is_regression and loss.has_hessian and not isinstance(loss, Absolute | LogLink)
        ),
        ("hessian", "blended"): Scope(isinstance(loss, LogLink)),
        **dict.fromkeys(OPTION_CONVENTIONS, Scope(has_boosted_trees)),
        "unseen_missing": Scope(has_trees),
        "dead_zone": Scope(breaks=_SCALINGS),
        "sign_of_zero": Scope(breaks=("negated_targets",)),
        "weight_floor": Scope(offer.algorithm in ("adaboost", "adaboost_r2")),
        "split": Scope(is_additive),
        "growth": Scope(has_boosted_trees and not offer.conventions.keys() & _NODE_RULES),
        "split_score": Scope(is_oblivious and "l1" not in offer.conventions),
        ("split", "gini"): Scope(has_class_trees),
        ("split", "entropy"): Scope(has_class_trees),
        ("split", "absolute"): Scope(has_averaged_trees),
        ("split", "poisson"): Scope(has_averaged_trees),
        "min_gain": Scope(has_trees, breaks=_SCALINGS),
        "min_gain_per_weight": Scope(has_trees, breaks=("scaled_targets",)),
        "min_variance": Scope(has_regression_trees, breaks=_SCALINGS),
        "min_leaf_weight": Scope(has_regression_trees, breaks=_SCALINGS),
        "min_leaf_rows": Scope(has_trees, waives=_ROW_COUNTS),
        "min_split_rows": Scope(has_trees, waives=_ROW_COUNTS),
        "max_bins": Scope(has_trees, breaks=("zero_weights",)),  # any row may give a bin edge
        "score_source": Scope(is_additive and offer.classifies),
        "min_feature_gap": Scope(has_trees),
        "leaf": Scope(is_additive),
        ("leaf", "median"): Scope((is_regression and has_trees) or has_averaged_trees),
        ("leaf", "huber_step"): Scope(isinstance(loss, Huber) and has_trees),
        "median": Scope(declares_median_leaves),
        "weighted_median": Scope(declares_median_leaves),
        "l1": Scope(has_boosted_trees, waives=_SCALINGS),
        "l2": Scope(has_boosted_trees, waives=("rescaled_weights",)),
        "leaf_clip": Scope(has_boosted_trees, waives=("scaled_targets",)),
        "shrinkage": Scope(is_boosting),
        "unsplit_tree": Scope(has_boosted_trees),
        "min_improvement": Scope(is_regression, breaks=_SCALINGS),
        "lone_learner": Scope(is_adaboost),
        "probability": Scope(is_adaboost),
    }
    scope = scopes.get(name, Scope())
    return scope._replace(
        applies=scopes.get((name, str(value)), scope).applies or name in loss.conventions
    )


def can_apply(offer: Offer, name: str, value: Any = None) -> bool:
    """Return whether `offer` has the step that the convention `name` with `value` changes."""
    return get_scope(offer, name, value).applies


def validate_conventions(offer: Offer) -> None:
    """Raise UsageError if a convention cannot apply to `offer`, or BadInput if it is malformed."""
    for name, value in Conventions.declared(offer.conventions).declaration().items():
        if not can_apply(offer, name, value):
            raise UsageError(f"the convention {name}={value!r} does not apply to {offer.name}")


def can_verify_feature(offer: Offer, name: str) -> bool:
    """Return whether the reference defines the protocol's feature `name` for `offer`."""
    has_trees = offer.learner == "tree"
    is_additive = offer.algorithm in BOOSTING and offer.algorithm != "adaboost"
    conventions = offer.conventions
    if name in ("sparse", "reload", "resume_after"):
        return offer.algorithm in BOOSTING
    if name == "missing_values":
        return has_trees and offer.algorithm not in _WITHOUT_TREES
    if name == "offset":
        return is_additive and has_trees and not conventions.get("first_round")
    is_node_rule = name in ("monotone_constraints", "interaction_constraints", "max_leaves")
    if is_node_rule and conventions.get("growth") == "oblivious":
        return False
    # The bounds must apply to the values that the gains assume.
    if name == "monotone_constraints" and conventions.get("leaf") != conventions.get("split"):
        return False
    return is_additive and has_trees
