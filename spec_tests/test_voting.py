"""Voting: the weighted mean, and hard and soft votes."""

import pytest

import ensemble_reference as ref
from ensemble_reference.ensembles import voting
from spec_helpers import assert_close

X = [[0], [1], [2]]


def create_constant_procedure(output):
    return lambda X, y, w: lambda x: output


def test_voting_takes_the_weighted_mean_of_members_that_see_the_case_weights():
    """The stump's left leaf is (0 + 3 × 4)/4 = 3."""
    procedures = [ref.RegressionTree(), create_constant_procedure(ref.real(7))]
    model = voting(X, [0, 4, 99], procedures, member_weights=[3, 1], weights=[1, 3, 1])
    assert_close(model.predict([[0]]), [(3 * 3 + 7) / 4])


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [([0, 0, 1], 1), ([[0.9, 0.1], [0.9, 0.1], [0.4, 0.6]], 0)],
    ids=["hard", "soft"],
)
def test_voting_predicts_the_class_with_the_largest_weighted_vote(outputs, expected):
    procedures = [*map(create_constant_procedure, outputs)]
    assert voting(X, [0, 1, 1], procedures, [1, 1, 3], classes=2).predict([[0]]) == [expected]
