"""Faults in different steps that one fit cannot tell apart, and further fits can."""

import numpy as np
import pytest

from ensemble_conformance import Case, check
from mutants import MUTANTS, Booster
from subjects import ProtocolAdapter, find_leading_failure, make_adapter

SQUARED = "gradient_boosting", "squared"


def localize_failure(subject, case):
    """Return the step that is named for `case`, without its algorithm."""
    (result,) = check(subject, case=case).results
    assert result.outcome == "fail"
    return result.step.partition(".")[2]


def clip_value(value):
    return np.clip(value, -1234.5, 1234.5)


CLIPPED_METHODS = {
    "gradient": {"compute_negative_gradient": lambda self, f: clip_value(self.y - f)},
    "leaf": {"compute_leaf_value": lambda *args: clip_value(Booster.compute_leaf_value(*args))},
    "update": {"update_scores": lambda self, f, step: f + clip_value(step)},
}


@pytest.mark.parametrize("exports_trees", [False, True])
@pytest.mark.parametrize("step", CLIPPED_METHODS)
def test_one_clip_is_localized_in_each_of_three_steps(step, exports_trees):
    case = Case("gradient_boosting", [[0], [1]], [-2000.0, 2000.0], 1, "squared")
    subject = make_adapter(*SQUARED, exports_trees=exports_trees, **CLIPPED_METHODS[step])
    assert subject.fit(case).scores[1] == [-1234.5, 1234.5]
    assert localize_failure(subject, case) == step


@pytest.mark.slow
def test_scores_that_disagree_with_the_exported_tree_are_the_update():
    """From scores alone this is indistinguishable from a gradient that is cubed."""
    case = Case("gradient_boosting", [[0], [1]], [-2.0, 2.0], 1, "squared")

    def update_scores(self, f, step):
        return f + (step / self.learning_rate) ** 3 * self.learning_rate

    subject = make_adapter(*SQUARED, update_scores=update_scores)
    assert localize_failure(subject, case) != "update"
    subject = make_adapter(*SQUARED, exports_trees=True, update_scores=update_scores)
    assert localize_failure(subject, case) == "update"


def test_a_wrong_step_length_is_the_update():
    """Without the larger case, its smallest failure would be localized in the gradient."""
    case = Case("gradient_boosting", [[0], [1]], [0.0, 1.0], 1, "squared")
    subject = make_adapter(*SQUARED, update_scores=lambda self, f, step: f + 1.07 * step)
    assert localize_failure(subject, case) == "update"


def test_a_learning_rate_schedule_is_the_update():
    case = Case("gradient_boosting", [[0], [1]], [0.0, 1.0], 7, "squared", learning_rate=0.5)

    def update_scores(self, f, step):
        return f + step * (1.3 if self.round_number == 7 else 1)

    assert localize_failure(make_adapter(*SQUARED, update_scores=update_scores), case) == "update"


def test_a_ridge_penalty_is_the_slope():
    case = Case("gradient_boosting", [[0], [1]], [0.0, 1.0], 3, "squared", learner="linear")
    assert localize_failure(ProtocolAdapter(MUTANTS["slope_ridge"]()), case) == "slope"


@pytest.mark.parametrize(
    ("name", "step"), [("unweighted_vote", "vote"), ("stops_below_half_error", "stop")]
)
def test_an_early_stop_is_localized_in_the_vote_or_in_the_stopping_rule(name, step):
    case = Case("adaboost", [[0]] * 3, [0, 0, 1], 1, sample_weight=[1, 1, 2.03125])
    subject = ProtocolAdapter(MUTANTS[name]())
    assert len(subject.fit(case).scores) == 1
    assert localize_failure(subject, case) == step


def test_a_stale_cache_is_reported_with_the_fit_that_filled_it():
    def compute_initial_score(self):
        if self.y.tolist() != getattr(self, "key", None):
            self.key = self.y.tolist()
            self.cached_score = Booster.compute_initial_score(self)
        return self.cached_score

    subject = make_adapter(*SQUARED, "linear", compute_initial_score=compute_initial_score)
    failure = find_leading_failure(subject)
    assert failure.step == "property.second_fit"
    assert failure.case["previous"]["sample_weight"] != failure.case["sample_weight"]
