"""Assertions that the tests of several libraries share."""

from dataclasses import replace

import pytest

from ensemble_conformance import adapt, check
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from subjects import EditingAdapter, find_first_failure


def get_offer(subject, name):
    return next(offer for offer in subject.hello.algorithms if offer.name == name)


def find_failure(target, case):
    """Return the failure of `case`, with no known issue applied."""
    with open_subject(target) as subject:
        return CheckRunner(subject).run_case(get_offer(subject, case.offer_name), case).failure


def assert_wrong_value(target, case, step, actual, expected):
    failure = find_failure(target, case)
    assert failure.step == f"{case.algorithm}.{step}"
    assert (failure.got, failure.expected) == pytest.approx((actual, expected), abs=1e-5)


def assert_general_checks_find(target, offer_name, reasons):
    """Each of `reasons` is matched by a general check, which fails without the known issues."""
    with open_subject(target) as subject:
        checks = plan_checks([get_offer(subject, offer_name)], [], 0, 0)
        with_issues, without_issues = (
            CheckRunner(subject, KnownIssueOptions(shipped=shipped), shrinks=False)
            for shipped in (True, False)
        )
        for reason in reasons:
            matching = next(one for one in checks if reason in (with_issues.run(one).reason or ""))
            assert without_issues.run(matching).outcome in ("fail", "error")


def assert_unsupported(estimator, reason):
    report = check(estimator)
    assert report.exit_code == 3
    assert reason in str(report)


def assert_l1_is_verified(estimator):
    """`estimator` passes with reg_alpha=0.25, and fails if it ignores that value."""
    genuine = adapt(estimator.set_params(reg_alpha=0.25))
    assert all(offer.conventions["l1"] == 0.25 for offer in genuine.algorithms)
    assert check(genuine, examples=0).exit_code == 0
    mutant = adapt(type(estimator)(**estimator.get_params() | {"reg_alpha": 0}))
    mutant.algorithms = genuine.algorithms
    assert find_first_failure(mutant).outcome == "fail"


def assert_trees_are_verified(adapter, case):
    """`case` passes, and fails once a leaf of its first exported tree is changed."""

    def change_leaf(case, reply):
        (tree, *others), *later = reply.trees
        values = [*tree.value[:-1], tree.value[-1] + 0.01]
        return replace(reply, trees=[[replace(tree, value=values), *others], *later])

    assert check(adapter, case=case).outcome() == "pass"
    assert check(EditingAdapter(adapter, change_leaf), case=case).outcome() == "fail"
