"""The fixed and random cases, and their shrinking."""

import hashlib
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from ensemble_conformance import Offer
from ensemble_conformance.cases.search import search_cases
from ensemble_conformance.cases.shrink import shrink_case
from ensemble_conformance.cases.suites import SUITES
from ensemble_conformance.cases.validity import can_send
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.known_file import compute_digest
from ensemble_conformance.strategies import cases

create_offer = partial(
    Offer, max_depth=6, sample_weight=True, labels=True, refit=True, precision="float64"
)
boost = partial(create_offer, "gradient_boosting")

# Computed with the release that wrote format version 1.
RELEASED_DIGESTS = [
    (create_offer("adaboost"), "78ad1ebf7b8e"),
    (create_offer("adaboost", multiclass=True, learning_rate=True), "5513191209ce"),
    (create_offer("logitboost", learner="linear"), "e234fc74cce2"),
    (boost("squared", conventions={"min_leaf_rows": 5, "l2": 1}), "3a0934e54547"),
    (boost("absolute", max_depth=1, sample_weight=False), "aaff271759d8"),
    (boost("huber", precision="float32"), "989560e62db4"),
    (boost("huber_adaptive", "linear"), "ac888066dae4"),
    (boost("multinomial", multiclass=True, precision="float32"), "a24ceeb4f39b"),
    (create_offer("adaboost_r2", learning_rate=True), "083ede99f0e9"),
    (create_offer("filtering"), "c7d520c5cdb0"),
    (create_offer("bagging", options={"feature_share": 0.5}), "8573eb5e042e"),
    (create_offer("random_forest", "zero_one", options={"features": "sqrt"}), "c764eda6bff1"),
    (create_offer("stacking"), "a3316ef8b2c2"),
    (create_offer("stacking_c", multiclass=True), "c661b29f0ad6"),
]
OFFERS = [offer for offer, _ in RELEASED_DIGESTS]
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)
OFFERS_WITH_CASES = st.sampled_from(OFFERS).flatmap(lambda o: st.tuples(st.just(o), cases(o)))


def compute_plan_digest(offer):
    checks = plan_checks([offer], [], 0, 0)
    digests = [(check.name, compute_digest(case)) for check in checks for case in check.cases]
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:12]


def is_valid(offer, case):
    return can_send(offer, case) and SUITES[offer.algorithm].is_valid(case)


@pytest.mark.parametrize(("offer", "expected"), RELEASED_DIGESTS, ids=[o.name for o in OFFERS])
def test_cases_keep_the_ids_and_digests_that_stored_files_refer_to(offer, expected):
    assert compute_plan_digest(offer) == expected


@SEEDED
@given(OFFERS_WITH_CASES)
def test_a_random_case_is_valid_for_its_offer(example):
    offer, case = example
    assert is_valid(offer, case)
    assert case.offer_name == offer.name
    assert case.max_depth <= offer.max_depth
    assert (case.huber_delta is not None) == (offer.loss == "huber")


@pytest.mark.parametrize(
    "condition",
    [
        lambda case: any(y % 1 and case.y.count(y) > 1 for y in case.y),
        lambda case: len(case.y) > 8 and not np.ptp(case.X, axis=0).all(),
        lambda case: 0 in case.y and 0 in (case.sample_weight or []),
        lambda case: np.abs(case.y).max() > 1e4,
    ],
    ids=["tied-fractions", "constant-feature", "zeros", "large-targets"],
)
def test_the_strategy_reaches_edge_cases(condition):
    quick = settings(SEEDED, max_examples=200, phases=["generate"])
    assert condition(find(cases(boost("squared")), condition, settings=quick))


def test_the_search_depends_on_its_seed_and_stops_at_a_failure():
    def list_cases(seed):
        results = []
        search_cases(OFFERS[0], 50, seed, lambda c: results.append(c) or len(results) < 20, int)
        return results

    assert len(list_cases(1)) == 20
    assert list_cases(1) == list_cases(1) != list_cases(2)


@SEEDED
@given(OFFERS_WITH_CASES)
def test_shrinking_keeps_the_failure_and_ends_at_a_fixed_point(example):
    offer, case = example
    min_rows = len(case.y) // 2

    def still_fails(candidate):
        return len(candidate.y) >= min_rows and is_valid(offer, candidate)

    shrunk = shrink_case(case, still_fails, SUITES[offer.algorithm].simplify_options)
    assert still_fails(shrunk)
    assert (shrunk.rounds, shrunk.max_depth, shrunk.X_query) == (1, 1, [])
    assert np.size(shrunk.X) <= np.size(case.X)
    assert shrink_case(shrunk, still_fails, lambda _: ()) == shrunk


@SEEDED
@given(cases(boost("squared")), st.data())
def test_shrinking_isolates_the_row_that_causes_a_failure(case, data):
    y = list(case.y)
    trigger = 123.456
    y[data.draw(st.integers(0, len(y) - 1))] = trigger
    shrunk = shrink_case(replace(case, y=y), lambda candidate: trigger in candidate.y, lambda _: ())
    assert (shrunk.y, np.shape(shrunk.X), shrunk.sample_weight) == ([trigger], (1, 1), None)


def test_a_check_without_examples_does_not_import_hypothesis():
    script = (
        "import sys; from ensemble_conformance import check; import mutants, subjects\n"
        "subject = subjects.ProtocolAdapter(mutants.CORRECT['filtering']())\n"
        "assert check(subject).ok and 'hypothesis' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)
