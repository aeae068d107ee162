"""A batch accepts only the trees that the verifier of a single tree accepts, with its evidence."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from ensemble_conformance.execution.case_runner import CaseRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.replies.additive import AdditiveRound
from ensemble_conformance.verification.replies.batches import MAX_BATCH_ROUNDS, RoundBatches
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_reference.variants.conventions import Conventions
from mutants import CORRECT, MUTANTS, enable_tree_export
from mutants.options.booster import NewtonBooster
from mutants.options.registry import OPTION_CORRECT, OPTION_MUTANTS
from subjects import ProtocolAdapter

# Each makes some right trees wrong, and leaves others right.
OTHER_CONVENTIONS = [
    {},
    {"min_leaf_rows": 3},
    {"min_split_rows": 6},
    {"min_leaf_weight": 1.5},
    {"min_gain": 0.5},
    {"min_variance": 0.3},
    {"min_feature_gap": 0.05},
    {"max_bins": 4},
    {"leaf_clip": 1.0},
    {"unsplit_tree": "skipped"},
    {"parent_gain": "zero_at_root", "min_gain": 0.5},
    {"unseen_missing": "larger"},
    {"missing": "lowest"},
    {"column_sampling": "any"},
]


def list_fits(implementation, case_count, is_selected=lambda case: True):
    """Yield the offer, case and reply of `case_count` random additive fits that have trees."""
    subject = open_subject(ProtocolAdapter(enable_tree_export(implementation)()))
    offers = [
        offer
        for offer in subject.hello.algorithms
        if offer.algorithm in ("gradient_boosting", "logitboost") and offer.learner == "tree"
    ]
    random = Random(implementation.__name__)
    checks = plan_checks(random.sample(offers, min(len(offers), 2)), [], seed=0, examples=0)
    cases = [(check.offer, case) for check in checks for case in filter(is_selected, check.cases)]
    cases = [(offer, case) for offer, case in cases if len(case.X) < 100]
    for offer, case in random.sample(cases, min(len(cases), case_count)):
        case = replace(case, rounds=min(case.rounds, MAX_BATCH_ROUNDS + 2))
        if (reply := CaseRunner(subject, offer).fit(case)).trees:
            yield offer, case, reply


def compare_verifiers(offer, case, reply, conventions):
    """Return how many trees `reply` has, and how many a batch accepts under these `conventions`."""
    counts = Counter()
    with np.errstate(all="ignore"):
        declared = Conventions(**offer.conventions | conventions)
        context = CaseContext.from_case(case, declared, offer.precision)
        fit = StagedFit.from_reply(reply, context)
        batches = RoundBatches(context, fit)
        for number in range(1, fit.round_count + 1):
            for class_index, result in batches.verify_round(number).items():
                expected = AdditiveRound(context, fit, number).create_fit(class_index).verify()
                assert result == expected, (case, conventions, number, class_index)
                counts["accepted"] += 1
        counts["trees"] = sum(map(len, fit.trees))
    return counts


@pytest.mark.parametrize("loss", ["squared", "binomial"])
def test_both_verifiers_apply_the_same_limits(loss):
    booster = type(loss, (NewtonBooster,), {"losses": (loss,), "features": ("missing_values",)})
    fits = [*list_fits(booster, 25)]
    accepted_counts = []
    for conventions in OTHER_CONVENTIONS:
        counts = sum((compare_verifiers(*fit, conventions) for fit in fits), Counter())
        accepted_counts.append(counts["accepted"])
    assert accepted_counts[0] > 0.8 * counts["trees"]
    assert 0 < min(accepted_counts) < accepted_counts[0]


@pytest.mark.parametrize("loss", ["squared", "quantile", "binomial"])
def test_both_verifiers_agree_on_samples(loss):
    booster = type(loss, (NewtonBooster,), {"losses": (loss,), "features": ("subsample",)})
    fits = [*list_fits(booster, 4, lambda case: case.subsample and not case.sample_weight)]
    counts = sum((compare_verifiers(*fit, {}) for fit in fits), Counter())
    assert counts["accepted"] > 0.8 * counts["trees"]
    shifted_counts = Counter()
    for offer, case, reply in fits:
        shifted = replace(reply, sampled_rows=[*reply.sampled_rows[1:], reply.sampled_rows[0]])
        shifted_counts += compare_verifiers(offer, case, shifted, {})
    assert shifted_counts["accepted"] < counts["accepted"] / 2


@pytest.mark.parametrize("limit", ["max_depth", "max_leaves"])
@pytest.mark.parametrize("change", [-1, 1])
def test_both_verifiers_apply_the_same_size_limits(limit, change):
    booster = type("Plain", (NewtonBooster,), {"losses": ("squared",), "features": ()})
    counts = Counter()
    for offer, case, reply in list_fits(booster, 60):
        size = case.max_depth if limit == "max_depth" else 2**case.max_depth
        limited = replace(case, **{limit: max(size + change, 1)})
        counts += compare_verifiers(offer, limited, reply, {})
    assert 0 < counts["accepted"] < counts["trees"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("registry", [CORRECT, MUTANTS, OPTION_CORRECT, OPTION_MUTANTS])
def test_both_verifiers_agree_on_every_implementation(registry):
    counts = Counter()
    for implementation in registry.values():
        for fit in list_fits(implementation, 20):
            counts += compare_verifiers(*fit, {})
    assert counts["accepted"]
