"""The known issues of the forests and bagging ensembles of earlier releases."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import isclose, nan
from typing import Any

import numpy as np
import scipy  # it loads each submodule on first use, which `check` mostly avoids

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.issue_rules import get_weights
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split import SplitCandidates
from ensemble_conformance.verification.verdict import Failure

FORESTS = ["random_forest-*"]
MEMBER_STEPS = ["subset", "split", "leaf", "unseen"]
DEVIANCE_ERROR = 1e-12  # relative to the weighted sum of a node's targets


class _Member:
    """The member of the round of `failure`. A node is named by its path from the root."""

    def __init__(self, case: Case, reply: Reply, failure: Failure) -> None:
        self.record: dict[str, Any] = (reply.details or {})["members"][failure.round - 1]
        self.X = np.array(case.rows, np.float32)
        self.targets = np.eye(case.classes or 2)[np.array(case.y, int)] if case.loss else case.y
        self.w = np.bincount(self.record["sample"], minlength=len(case.y)) * get_weights(case)
        self.rows = np.flatnonzero(self.w)
        self.missing_left = self.record.get("missing_left", ())

    def divide_rows(self, path: str, rows: Array) -> tuple[Array, Array, Array]:
        """Return the `rows` that go left at `path`, those that go right, and the missing ones."""
        feature, threshold = self.record["splits"][path]
        x = self.X[rows, feature]
        goes_left = np.where(np.isnan(x), path in self.missing_left, x <= float(threshold))
        return rows[goes_left], rows[~goes_left], rows[np.isnan(x)]

    def list_exchange_counts(self, path: str, rows: Array, routed: Array) -> Iterator[int]:
        """Yield each number of exchanges that gives the `routed` rows their outputs from `rows`."""
        if path not in self.record["splits"]:
            mean = self.w[rows] @ np.array(self.targets)[rows] / self.w[rows].sum()
            if np.allclose(np.array(self.record["outputs"], float)[routed], mean, 1e-12, 1e-12):
                yield 0
            return
        left, right, missing = self.divide_rows(path, rows)
        routed_left, routed_right, _ = self.divide_rows(path, routed)
        pairs = product(missing, right if path in self.missing_left else left)
        for pair in (), *pairs:
            sides = (np.setxor1d(side, np.array(pair, int)) for side in (left, right))
            children = zip((f"{path}L", f"{path}R"), sides, (routed_left, routed_right))
            by_child = [{*self.list_exchange_counts(*child)} for child in children]
            yield from (sum(counts) + bool(pair) for counts in product(*by_child))


def _has_exchanged_rows(case: Case, reply: Reply, failure: Failure) -> bool:
    member = _Member(case, reply, failure)
    if not np.isnan(member.X[member.rows]).any():
        return False
    if case.variant == "poisson" and _is_stopped_by_wrong_impurity(case, reply, failure, True):
        return True
    with np.errstate(invalid="ignore"):
        return any(member.list_exchange_counts("", member.rows, np.arange(len(member.X))))


def _compute_deviance(member: _Member, rows: Array, summed_rows: Array) -> float:
    """Return the Poisson impurity of `rows` times their weight, but summed over `summed_rows`."""
    y = np.array(member.targets)
    mean = np.average(y[rows], weights=member.w[rows])
    return float(member.w[summed_rows] @ scipy.special.rel_entr(y[summed_rows], mean))


def _compute_child_deviances(member: _Member, left: Array, right: Array, missing: Array) -> Array:
    """The rows with `missing` values are summed in the right child, whichever side has them."""
    pairs = (left, np.setdiff1d(left, missing)), (right, np.union1d(right, missing))
    return np.array([_compute_deviance(member, *pair) for pair in pairs])


def _list_best_splits(member: _Member, rows: Array, x: Array) -> Iterator[tuple[Array, ...]]:
    """Yield the left, right and missing `rows` of each best Poisson split of their values `x`."""
    is_missing = np.isnan(x)
    y = np.array(member.targets)[rows]
    masks = [(x <= value) | (is_missing & side) for value in np.unique(x) for side in (False, True)]
    sides = [(rows[mask], rows[~mask]) for mask in masks if y[mask].any() and y[~mask].any()]
    losses = [sum(_compute_deviance(member, side, side) for side in pair) for pair in sides]
    for pair, loss in zip(sides, losses):
        if isclose(loss, min(losses), abs_tol=DEVIANCE_ERROR * (member.w[rows] @ y)):
            yield *pair, rows[is_missing]


def _list_exchanges(left: Array, right: Array, missing: Array) -> Iterator[tuple[Array, ...]]:
    """Yield the three sets of rows after each exchange of a missing one with one of the others."""
    for pair in product(missing, np.setdiff1d([*left, *right], missing)):
        is_exchanged = [np.isin(pair, rows).sum() == 1 for rows in (left, right, missing)]
        by_set = zip((left, right, missing), is_exchanged)
        yield tuple(np.setxor1d(rows, pair) if changes else rows for rows, changes in by_set)


def _is_stopped_by_wrong_impurity(
    case: Case, reply: Reply, failure: Failure, exchanges_rows: bool = False
) -> bool:
    """Return whether the wrong impurities leave the failing leaf pure, or a split without gain."""
    if failure.got is not None or failure.row is None:
        return False
    member = _Member(case, reply, failure)
    path = ""
    rows = member.rows
    deviance = _compute_deviance(member, rows, rows)
    while path in member.record["splits"]:
        *sides, missing = member.divide_rows(path, rows)
        side = int(failure.row not in sides[0])
        deviance = _compute_child_deviances(member, sides[0], sides[1], missing)[side]
        path += "LR"[side]
        rows = sides[side]
    splits = [split for x in member.X[rows].T for split in _list_best_splits(member, rows, x)]
    if exchanges_rows:
        splits = [exchanged for split in splits for exchanged in _list_exchanges(*split)]
    remaining = max((_compute_child_deviances(member, *split).sum() for split in splits), default=0)
    error = DEVIANCE_ERROR * (member.w[rows] @ np.array(member.targets)[rows])
    return bool(deviance <= max(remaining, 0) + error)


def _has_undetected_missing_value(case: Case, reply: Reply, failure: Failure) -> bool:
    """Return whether the member's sample has NaN in a feature that the scan of the rows misses."""
    is_detected = np.zeros(len(case.X[0]), bool)
    for is_missing in np.isnan(case.X):
        is_detected[np.flatnonzero(is_missing & ~is_detected)[:1]] = True
    member = _Member(case, reply, failure)
    return bool((np.isnan(member.X[member.rows]) & ~is_detected).any())


def _skip_constant_features(criterion: Criterion, candidates: SplitCandidates) -> None:
    """Drop the features that have one value in the node, beside any missing ones."""
    X = criterion.context.features.get_values(candidates.rows, candidates.features)
    varies = np.fmax.reduce(X) > np.fmin.reduce(X)
    candidates.keep(varies)


def _draw_uniformly(offer: Offer) -> Offer:
    names = offer.options.keys() - {"case_weights", "share_of"}
    return replace(offer, options={name: offer.options[name] for name in names})


def _create_uniform_draw_issue(algorithm: str, seen_in: str, fixed_in: str) -> KnownIssue:
    return KnownIssue(
        "uniform-draws",
        "Rows are drawn without regard to their weights, so a weight of 2 is not a repeated row.",
        [f"{algorithm}-*"],
        ["sample", "draws", *MEMBER_STEPS],
        Case(algorithm, [[0], [0], [0]], [0, 1, 4], 4, sample_weight=[1, 2, 3]),
        seen_in,
        fixed_in,
        restate_offer=_draw_uniformly,
    )


UNIFORM_FOREST_DRAWS = _create_uniform_draw_issue("random_forest", "1.0.2 to 1.8.0", "1.9")
FOREST_ISSUES = [
    _create_uniform_draw_issue("bagging", "1.0.2 to 1.7.2", "1.8"),
    UNIFORM_FOREST_DRAWS,
    KnownIssue(
        "constant-with-missing",
        "A feature with one value and missing ones is taken for a constant, and never split.",
        FORESTS,
        ["split", "subset"],
        Case("random_forest", [[2], [2], [nan], [nan]], [0, 0, 1, 1], 4),
        seen_in="1.4.0 to 1.7.2",
        since="1.4",
        fixed_in="1.8",
        overrides=RuleOverrides(splits=_skip_constant_features),
    ),
    KnownIssue(
        "undetected-missing",
        "Only one new feature with a missing value is noticed in each row, so NaN may be sorted.",
        FORESTS,
        MEMBER_STEPS,
        Case(
            "random_forest",
            [[0, 0], [nan, nan], [1, 1]],
            [0, 0, 1],
            8,
            "zero_one",
            variant="entropy",
        ),
        seen_in="1.4.1 to 1.8.0",
        since="1.4",
        fixed_in="1.9",
        predicts=_has_undetected_missing_value,
    ),
    KnownIssue(
        "poisson-missing-stop",
        "The Poisson impurity counts missing values on the wrong side, so a tree stops early.",
        ["random_forest-*-poisson"],
        ["split"],
        Case("random_forest", [[nan], [1], [0]], [5, 1, 5], 1, variant="poisson"),
        seen_in="1.4.1 to 1.8.0",
        since="1.4",
        fixed_in="1.9",
        predicts=_is_stopped_by_wrong_impurity,
    ),
    KnownIssue(
        "exchanged-rows",
        "A split may exchange one row that has a missing value with a row of the other side.",
        FORESTS,
        MEMBER_STEPS,
        Case(
            "random_forest",
            [[0, 0], [1, nan], [nan, 1]],
            [0, 1, 0],
            1,
            "zero_one",
            variant="entropy",
            options={"seed": 9},
        ),
        seen_in="1.4.1 to 1.7.2",
        since="1.4",
        fixed_in="1.8",
        predicts=_has_exchanged_rows,
    ),
]
