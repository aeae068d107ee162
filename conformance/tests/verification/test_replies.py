from importlib import import_module
from math import log

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

from ensemble_conformance import Case, Offer, Reply, adapt
from ensemble_conformance.cases.fixed import create_text_vote_template
from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.verification.replies.verifier import verify_reply
from mutants.protocol import ENTRIES
from optional_dependencies import require_package
from subjects import find_first_failure, make_adapter, scale_steps

HUBER = Case("gradient_boosting", [[0], [1], [2]], [0, 1, 10], 1, "huber", 1.5, X_query=[[5]])
RIGHT = [[1, 1, 1, 1], [0.5, 0.5, 2.5, 2.5]]


def list_failing_steps(case, reply):
    return [failure.step for failure in verify_reply(case, reply).failures]


def test_the_example_of_the_protocol_conforms():
    verdict = verify_reply(HUBER, Reply(RIGHT, predictions=RIGHT[1]))
    assert (verdict.failures, verdict.decided_rounds) == ([], 1)


@pytest.mark.parametrize(
    ("reply", "step"),
    [
        (Reply([[2, 2, 2, 2]]), "start"),
        (Reply(RIGHT[:1]), "stop"),
        (Reply([*RIGHT, RIGHT[1]]), "stop"),
        (Reply([RIGHT[0], [0.6, 0.6, 2.5, 2.5]]), "leaf"),
        (Reply([RIGHT[0], [0.5, 0.5, 10, 10]]), "gradient"),
        (Reply([RIGHT[0], [0, 1.75, 1.75, 1.75]]), "split"),
        (Reply([RIGHT[0], [0.5, 0.5, 2.5, 0.5]]), "unseen"),
        (Reply([RIGHT[0], [0.5, "NaN", 2.5, 2.5]]), "leaf"),
        (Reply(RIGHT, predictions=[0.5, 0.5, 2.5, 2]), "predict"),
    ],
)
def test_a_failure_names_its_step(reply, step):
    assert list_failing_steps(HUBER, reply) == [f"gradient_boosting.{step}"]


def test_a_failure_gives_its_row_and_numbers():
    (failure,) = verify_reply(HUBER, Reply([RIGHT[0], [0.5, 0.5, 2.6, 2.6]])).failures
    assert (failure.round, failure.row, failure.got, failure.expected) == (1, 2, 2.6, 2.5)
    assert 0 < failure.bound < 1e-13


@pytest.mark.parametrize("stage", [[0, 1.5, 1.5], [0.5, 0.5, 2]])
def test_either_of_two_tied_splits_conforms(stage):
    case = Case("gradient_boosting", [[0], [1], [2]], [0, 1, 2], 1, "squared")
    assert list_failing_steps(case, Reply([[1, 1, 1], stage])) == []


def test_a_step_that_rounding_hides_is_undecided_and_no_pass():
    y = [1e15, 1e15 + 1]
    case = Case("gradient_boosting", [[0], [1]], y, 1, "squared", learning_rate=0.5)
    verdict = verify_reply(case, Reply([[1e15 + 0.5] * 2, [1e15 + 0.25, 1e15 + 0.75]]))
    assert (verdict.failures, verdict.decided_rounds, verdict.undecided_rounds) == ([], 0, 1)


def test_the_bound_follows_the_precision():
    case = Case("adaboost", [[0], [0], [0]], [0, 1, 1], 1)
    reply = Reply([[0] * 3, [float(np.float32(log(2)))] * 3])
    assert verify_reply(case, reply, precision="float32").decided_rounds == 1
    assert list_failing_steps(case, reply) == ["adaboost.alpha"]


def test_a_probability_above_one_fails():
    case, scores = Case("adaboost", [[0], [0], [0]], [0, 1, 1], 1), [[0] * 3, [log(2)] * 3]
    assert list_failing_steps(case, Reply(scores, probabilities=[1.0] * 3)) == []
    assert list_failing_steps(case, Reply(scores, probabilities=[1 + 1e-13] * 3)) == [
        "adaboost.probability"
    ]


def test_uneven_weights_do_not_excuse_any_probability():
    case = Case("adaboost", [[0]] * 4, [0, 1, 1, 0], 1, sample_weight=[1, 1, 1, 1e-20])
    scores = [[0] * 4, [log(2)] * 4]
    assert list_failing_steps(case, Reply(scores, probabilities=[1.0] * 4)) == []
    assert list_failing_steps(case, Reply(scores, probabilities=[1.5] * 4)) == [
        "adaboost.probability"
    ]


def test_a_stump_cut_beyond_the_data_has_one_empty_side_only():
    case = Case("adaboost", [[0], [0], [0]], [0, 1, 1], 1, X_query=[[-1], [1]])
    votes = [log(2)] * 3
    assert list_failing_steps(case, Reply([[0] * 5, [*votes, log(2), -log(2)]])) == []
    assert list_failing_steps(case, Reply([[0] * 5, [*votes, -log(2), -log(2)]])) == [
        "adaboost.unseen"
    ]


def test_scikit_learn_gives_the_votes_of_the_text():
    case = create_text_vote_template().create_case(
        Offer("adaboost", sample_weight=True, precision="float64")
    )
    model = adapt(AdaBoostClassifier()).fit_estimator(case)
    says_one = np.array([tree.predict(case.X_query)[0] for tree in model.estimators_])
    votes = model.estimator_weights_ @ (1 - says_one), model.estimator_weights_ @ says_one
    assert len(case.X) == 64
    assert votes == pytest.approx((0.52, 0.45), abs=1e-14)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: "-".join(filter(None, entry)))
@pytest.mark.parametrize("error", [1e-11, -1e-11])
def test_a_step_wrong_by_one_part_in_1e11_is_caught(entry, error):
    found = find_first_failure(scale_steps(1 + error, make_adapter(*entry)))
    assert (found.outcome, found.round) == ("fail", 1)


@pytest.mark.parametrize(
    ("package", "module", "error"),
    [
        ("sklearn", "sklearn", 1e-11),
        ("xgboost", "xgboost", 1e-4),
        ("lightgbm", "lightgbm", 1e-4),
        ("catboost", "catboost", 1e-4),
    ],
)
def test_a_wrong_step_is_caught_in_each_booster_of_a_real_library(package, module, error):
    require_package(package)
    library = import_module(f"ensemble_conformance.libraries.{module}.adapter").create_adapter()
    for offer in (offer for offer in library.algorithms if offer.algorithm in BOOSTING):
        one = scale_steps(1 + (1e-4 if offer.precision == "float32" else error), library)
        one.algorithms = [offer]
        found = find_first_failure(one)
        assert found, offer.name
        assert found.outcome == "fail"
        assert found.round >= 1, offer.name
