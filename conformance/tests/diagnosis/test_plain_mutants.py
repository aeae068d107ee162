"""Inference must not explain a mutant away, unless the mutant is a named convention."""

import pytest

from mutants import MUTANTS
from mutants.protocol import Entry
from plain_estimators import create_plain_estimator, infer_and_check
from power import BOOSTING
from subjects import ProtocolAdapter, find_first_failure

# By convention, the mutants that pass under it. "float32" is an inferred precision.
VARIANTS = {
    "float32": (
        *("alpha_from_logf", "error_from_accuracy", "predicts_in_single"),
        *("scores_kept_in_single", "scores_rounded", "single_precision_scores"),
    ),
    "input_precision": ("single_precision_splits",),
    "start": ("huber_initial_score_is_mean",),
    "sign_of_zero": ("sign_of_zero", "sign_of_zero_is_negative"),
    "dead_zone": ("dead_zone", "sign_has_dead_zone"),
    "median": ("delta_is_upper_median", "lower_median_delta"),
    "gradient_scale": ("natural_log_loss",),
    "response_clip": ("clipped_response", "wide_response_clip"),
    "weight_floor": ("working_weight_floor",),
    "split": ("undeclared_gini",),
    "min_variance": ("faint_weight_floor",),
    "min_feature_gap": ("close_values_merged",),
    "min_leaf_rows": ("stump_needs_two_rows_per_leaf",),
    "min_split_rows": ("small_nodes_not_split",),
    "max_bins": ("at_most255_splits",),
    "leaf": ("undeclared_newton_leaf",),
    "leaf_clip": ("capped_leaf",),
}
CONVENTIONS = {name: convention for convention, names in VARIANTS.items() for name in names}
IN_CI = ("always_stumps", "reweight_ignores_rate", "undeclared_gini", "at_most255_splits")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.exhaustive] * (name not in IN_CI)) for name in BOOSTING],
)
def test_a_plain_mutant_fails_unless_it_is_a_named_convention(name):
    mutant = MUTANTS[name]()
    declared = find_first_failure(ProtocolAdapter(mutant))
    learner = "linear" if "linear" in declared.offer else "tree"
    entry = Entry(declared.algorithm, declared.loss, learner)
    offer, failure = infer_and_check(create_plain_estimator(MUTANTS[name](), entry))
    if name in CONVENTIONS:
        assert (failure, CONVENTIONS[name] in {*offer.conventions, offer.precision}) == (None, True)
    else:
        assert failure
