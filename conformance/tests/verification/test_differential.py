"""One fit gets one verdict: from its scores, from its exported trees, and from an audit."""

from dataclasses import replace
from importlib import import_module
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from ensemble_conformance import Case, adapt, audit
from ensemble_conformance.cases.fixed import list_fixed_cases
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.verification.replies.verifier import verify_reply
from ensemble_reference.variants.conventions import Conventions
from mutants import CORRECT, MUTANTS, enable_tree_export
from optional_dependencies import require_package
from reply_audit import audit_reply, can_audit
from subjects import ProtocolAdapter

# A case with more rows times rounds than this adds time, but no new kind of fit.
MAX_CASE_SIZE = 60
# An audit takes AdaBoost's probabilities from the library's own formula, which a mutant lacks.
INVISIBLE_TO_AUDIT = {"probability_against_vote"}
QUICK_MUTANTS = ["always_stumps", "midpoint_rounds_up", "plain_mean_leaf", "reweight_ignores_rate"]


class Verdicts(NamedTuple):
    """Whether each verifier fails a fit. None is a pass with a round that rounding hides."""

    scores: bool | None
    trees: bool | None
    audit: bool


def generate_verdicts(implementation, share=1):
    """Yield the name and the Verdicts of a `share` of the fixed cases that give trees."""
    random = Random(implementation.__name__)
    adapter = ProtocolAdapter(enable_tree_export(implementation)())
    for declared in filter(can_audit, adapter.algorithms):
        offer = replace(declared, precision=declared.precision or adapter.precision)
        conventions = Conventions(**offer.conventions)
        for label, _, case in list_fixed_cases(offer):
            # An audit has no query rows, earlier fit or rows without weight.
            if case.previous or 0 in (case.sample_weight or ()):
                continue
            if len(case.X) * case.rounds > MAX_CASE_SIZE or random.random() > share:
                continue
            training_case = replace(case, X_query=[])
            try:
                reply = adapter.fit(training_case)
            except ArithmeticError, ValueError:
                continue
            if not reply.trees:
                continue
            verdicts = [
                verify_reply(training_case, variant, conventions, offer.precision)
                for variant in (replace(reply, trees=None), reply)
            ]
            if not verdicts[0].out_of_range:
                fails_audit = audit_reply(offer, training_case, reply) is not None
                yield f"{offer.name}/{label}", Verdicts(*map(get_outcome, verdicts), fails_audit)


def get_outcome(verdict):
    return bool(verdict.failures) or (None if verdict.undecided_rounds else False)


def list_parameters(implementations, quick):
    """Return the names of the `implementations` with trees. All but those in `quick` are slow."""
    names = [
        name
        for name, cls in implementations.items()
        if any(map(can_audit, ProtocolAdapter(cls()).algorithms))
    ]
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", list_parameters(CORRECT, quick=["samme"]))
@pytest.mark.sampled
def test_no_verifier_fails_a_correct_implementation(name):
    verdicts = dict(generate_verdicts(CORRECT[name], share=0.2))
    assert verdicts
    assert {case: found for case, found in verdicts.items() if any(found)} == {}


@pytest.mark.parametrize("name", list_parameters(MUTANTS, QUICK_MUTANTS))
@pytest.mark.sampled
def test_what_the_scores_of_a_mutant_show_its_trees_and_its_audit_show_too(name):
    fit_count = failure_count = 0
    for case, found in generate_verdicts(MUTANTS[name]):
        fit_count += 1
        if found.scores or found.trees:
            assert found.trees, case
            assert found.audit == (name not in INVISIBLE_TO_AUDIT), case
            failure_count += 1
        if failure_count == 3:
            break
    assert fit_count


@pytest.mark.parametrize("is_tampered", [False, True])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("sklearn.ensemble.GradientBoostingRegressor", {"min_impurity_decrease": 0.05}),
        ("sklearn.ensemble.GradientBoostingRegressor", {"loss": "huber"}),
        ("sklearn.ensemble.GradientBoostingClassifier", {}),
        ("xgboost.XGBRegressor", {"reg_alpha": 0.5}),
        ("xgboost.XGBRegressor", {"objective": "reg:pseudohubererror"}),
        ("xgboost.XGBClassifier", {"tree_method": "exact"}),
        ("lightgbm.LGBMRegressor", {"reg_alpha": 0.5, "min_child_samples": 2, "verbose": -1}),
    ],
)
def test_a_fit_of_a_real_library_gets_one_verdict(name, parameters, is_tampered):
    module, _, class_name = name.rpartition(".")
    require_package(module)
    settings = {"n_estimators": 4, "max_depth": 2, "learning_rate": 0.5}
    estimator = getattr(import_module(module), class_name)(**settings, **parameters)
    adapter = adapt(estimator)
    offer = adapter.algorithms[0]
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(60, 3)).astype(float)
    y = (X[:, 0] - X[:, 1] + rng.normal(size=60)).astype(np.float32).astype(float)
    y = (y > 0).astype(float) if offer.classifies else y
    # Exchanging two targets keeps the initial score, so that the first wrong round is round 1.
    trained_y = y.copy()
    if is_tampered:
        trained_y[[y.argmin(), y.argmax()]] = y.max(), y.min()

    delta = 1.0 if offer.loss == "pseudo_huber" else None
    case = Case(offer.algorithm, X.tolist(), y.tolist(), 4, offer.loss, delta)
    case = replace(case, max_depth=2, learning_rate=0.5)
    reply = open_subject(adapter).fit(replace(case, y=trained_y.tolist()))
    assert reply.trees
    precision = offer.precision or adapter.precision
    verdicts = [
        verify_reply(case, variant, Conventions(**offer.conventions), precision)
        for variant in (replace(reply, trees=None), reply)
    ]
    report = audit(estimator.fit(X, trained_y), X, y)

    if is_tampered:
        rounds = [verdict.failures[0].round for verdict in verdicts]
        assert [*rounds, report.failure.round] == [1, 1, 1]
    else:
        assert [(v.failures, v.decided_rounds) for v in verdicts] == [([], 4), ([], 4)]
        assert report.ok, report
