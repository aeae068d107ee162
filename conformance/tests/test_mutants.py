"""The trees that the implementations in `mutants` export."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mutants import CORRECT, MUTANTS, enable_tree_export

ROUND_COUNT = 4
# Multiples of ½ are exact in float32, and put query rows on thresholds and beyond the data.
QUERY_ROWS = (np.random.default_rng(0).integers(-2, 15, (40, 2)) / 2).tolist()


def list_tree_offers(cls):
    """Return the offers of `cls` that boost trees and have scores."""
    return [
        offer
        for offer in cls().hello()["algorithms"]
        if offer["algorithm"] in ("adaboost", "gradient_boosting", "logitboost")
        and offer.get("learner", "tree") == "tree"
    ]


def make_request(offer, seed):
    """Return a random fit request for `offer`, with ties and a zero-weight row."""
    rng = np.random.default_rng(seed)
    class_count = 3 if offer.get("multiclass") else 2
    is_regression = offer.get("loss") in ("squared", "absolute", "huber", "huber_adaptive")
    return {
        "algorithm": offer["algorithm"],
        "loss": offer.get("loss"),
        "classes": class_count,
        "X": rng.integers(6, size=(20, 2)).astype(float).tolist(),
        "X_query": QUERY_ROWS,
        "y": (rng.normal(size=20) if is_regression else np.arange(20) % class_count).tolist(),
        "sample_weight": [0, *rng.integers(1, 4, 19).tolist()],
        "rounds": ROUND_COUNT,
        "max_depth": min(offer["max_depth"], 1 + seed),
        "learning_rate": 0.25,
        "huber_delta": 0.5,
    }


def predict_row(tree, row):
    node = 0
    while tree["left"][node] != -1:
        goes_left = row[tree["feature"][node]] <= tree["threshold"][node]
        node = tree["left" if goes_left else "right"][node]
    return tree["value"][node]


def compute_expected_step(request, outputs, step):
    """Return the score update, by row and score, that the trees' `outputs` imply.

    Trees do not hold AdaBoost's alpha, so it is read from the actual update `step`.
    """
    class_count = request["classes"]
    if request["algorithm"] == "adaboost":
        votes = 2 * outputs - 1 if class_count == 2 else outputs == np.arange(class_count)
        return np.abs(step).max() * votes
    if request["algorithm"] == "logitboost" and class_count > 2:
        return (outputs - outputs.mean(axis=1, keepdims=True)) * (class_count - 1) / class_count
    return outputs


def trees_match_scores(cls, request):
    """Return whether the trees that `cls` exports reproduce every round of its scores."""
    reply = enable_tree_export(cls)().fit(request)
    rows = request["X"] + request["X_query"]
    scores = np.array(reply["scores"], float)
    steps = np.diff(scores, axis=0)
    assert len(steps) > 0
    for m, (trees, step) in enumerate(zip(reply["trees"], steps, strict=True)):
        tolerance = 8 * np.finfo(cls.precision).eps * np.abs(scores[m : m + 2]).max()
        outputs = np.array([[predict_row(tree, row) for tree in trees] for row in rows])
        expected = compute_expected_step(request, outputs, step)
        if not np.allclose(step.reshape(expected.shape), expected, rtol=0, atol=tolerance):
            return False
    return True


@pytest.mark.parametrize("name", [name for name, cls in CORRECT.items() if list_tree_offers(cls)])
def test_the_trees_of_a_correct_implementation_reproduce_its_scores(name):
    for offer in list_tree_offers(CORRECT[name]):
        for seed in range(3):
            assert trees_match_scores(CORRECT[name], make_request(offer, seed)), (offer, seed)


@pytest.mark.parametrize(
    ("name", "matches"),
    [
        ("full_newton_step", False),
        ("beyond_range_is_missing", False),
        ("uncentered", False),
        ("plain_mean_leaf", True),
        ("stump_must_disagree", True),
        ("classes_updated_in_turn", True),
    ],
)
def test_a_mutant_exports_the_trees_that_it_grows(name, matches):
    request = make_request(list_tree_offers(MUTANTS[name])[0], seed=1)
    assert trees_match_scores(MUTANTS[name], request) == matches


def test_an_empty_leaf_is_exported():
    request = {"algorithm": "adaboost", "X": [[1], [1], [1]], "y": [1, 1, 0], "rounds": 1}
    request |= {"classes": 2, "X_query": [[2]]}
    assert trees_match_scores(CORRECT["empty_child"], request)


def test_the_program_exports_trees_only_on_request_and_for_a_tree_learner():
    request = {"algorithm": "logitboost", "X": [[0], [1]], "y": [0, 1], "rounds": 1}
    lines = "\n".join(map(json.dumps, [request, request | {"learner": "linear"}]))

    def get_trees(*options):
        command = [sys.executable, "-m", "mutants", "booster", *options]
        output = subprocess.check_output(command, input=lines, text=True, cwd=Path(__file__).parent)
        return [json.loads(line).get("trees") for line in output.splitlines()]

    expected = {
        "left": [1, -1, -1],
        "right": [2, -1, -1],
        "feature": [0, 0, 0],
        "threshold": [0.5, 0, 0],
        "value": [0, -1, 1],
    }
    assert get_trees("--export-trees") == [[[expected]], None]
    assert get_trees() == [None, None]
