"""The known issue of the logitboost package's staged scores."""

from ensemble_conformance import Case
from ensemble_conformance.execution.targets import resolve_target
from library_assertions import assert_general_checks_find, assert_wrong_value
from optional_dependencies import get_interpreter


def test_staged_scores_repeat_the_last_stage():
    target = resolve_target("logitboost", get_interpreter("LOGITBOOST"))
    case = Case("logitboost", [[0], [1]], [1, 0], 2)
    assert_wrong_value(target, case, "staged", 3.1353353 / 2, 1)


def test_general_checks_find_the_known_issue():
    target = resolve_target("logitboost", get_interpreter("LOGITBOOST"))
    assert_general_checks_find(target, "logitboost-tree", ["one array again and again"])
