"""Members that use a random subset of the features: one for the tree, or one at each node."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Value
from ensemble_conformance.verification.ensembles.members import Member
from ensemble_conformance.verification.ensembles.tallies import Tally
from ensemble_conformance.verification.inference.nodes import Choices, Rows
from ensemble_conformance.verification.rules.split import NodeSplits, Split
from ensemble_conformance.verification.verdict import Failure, Finding
from ensemble_reference.ensembles.forest import compute_rank_probability


class MemberRecord(msgspec.Struct):
    sample: list[int]
    outputs: list[Any]
    kept: list[int] = []
    features: list[int] | None = None
    splits: dict[str, tuple[int, Value]] | None = None
    missing_left: list[str] = []  # the paths of the splits that send missing values left


class Node(NamedTuple):
    member_number: int
    name: str
    rows: Array
    is_used: Array  # by feature, whether an earlier node of the tree splits on it


@dataclass
class MemberSubsets:
    """Each member reports its subset of the features."""

    feature_count: int
    subset_size: int
    _masks: list[Array] = field(default_factory=list)

    def verify_member(self, m: int, member: Member, record: MemberRecord) -> Finding:
        listed = range(self.feature_count) if record.features is None else record.features
        features = [j for j in range(self.feature_count) if j in listed]
        if not len(listed) == len(features) == self.subset_size:
            detail = "it has the wrong number of different features"
            expected = Interval(self.subset_size, 0)
            return member.context.create_failure("subset", m, detail, None, len(features), expected)
        self._masks.append(np.bincount(features, minlength=self.feature_count))
        return member.verify(m, partial(member.find_choices, features=features))

    def list_tallies(self) -> Iterator[Tally]:
        hits = np.reshape(self._masks, (-1, self.feature_count))
        probabilities = np.full(hits.shape, self.subset_size / self.feature_count)
        yield Tally("how often feature {} is drawn", hits, probabilities)


@dataclass
class NodeSubsets:
    """A forest does not report its subsets, so the ranks of its splits' features are tallied."""

    feature_count: int
    subset_size: int
    _ranks: list[Array] = field(default_factory=list)  # by node; a feature that cannot win is last
    _chosen: list[int] = field(default_factory=list)
    _unused: list[Array] = field(default_factory=list)

    def verify_member(self, m: int, member: Member, record: MemberRecord) -> Finding:
        """Verify the splits from the root down, and then the leaves of that tree."""
        if record.splits is None:
            raise SubjectError("each member of a forest must show its `splits`")
        context = member.context
        is_used = np.zeros(self.feature_count, dtype=bool)
        chosen: dict[Rows, Choices] = {}
        nodes = [("", np.arange(context.row_count))]
        for path, rows in nodes:
            may_split = len(path) < context.case.max_depth and len(rows) > 1
            node = Node(m, f"the node {path}" if path else "the root", rows, is_used.copy())
            if path not in record.splits:
                if may_split and not self.may_stop(member, rows):
                    detail = f"{node.name} is a leaf, though every subset has a split with a gain"
                    return context.create_failure("split", m, detail, rows[0])
                continue
            j = record.splits[path][0]
            threshold = float(record.splits[path][1])
            if not 0 <= j < self.feature_count:
                raise SubjectError(f"a split's feature must be from 0 to {self.feature_count - 1}")
            if not may_split:
                detail = f"{node.name} splits on feature {j}, where no split is allowed"
                return context.create_failure("split", m, detail, rows[0], threshold)
            split, left = _divide(context.X[rows, j], j, threshold, path in record.missing_left)
            match = self.verify_split(member, node, split, threshold)
            if isinstance(match, Failure):
                return match
            is_used[j] = True
            chosen[tuple(rows)] = Choices(False, [split], match.node)
            nodes += [(path + "L", rows[left]), (path + "R", rows[~left])]
        return member.verify(m, lambda rows: chosen.get(tuple(rows), Choices(True, [])))

    def may_stop(self, member: Member, rows: Array) -> bool:
        """Return whether a node of `rows` may be a leaf, with some subset."""
        return any(choices.may_stop for choices in self._rank_choices(member, rows))

    def verify_split(
        self, member: Member, node: Node, split: Split, threshold: float
    ) -> Choices | Failure:
        """Return the choices of a subset whose best is `split`, or the failure if there is none."""
        context = member.context
        j = split.feature
        ranking = self._rank_choices(member, node.rows)
        if match := next((entry for entry in ranking if split in entry.splits), None):
            self._record_node(ranking, context.X[node.rows], j, node.is_used)
            return match
        best = member.find_choices(node.rows, [j]).splits
        fail = partial(context.create_failure, round_number=node.member_number, row=node.rows[0])
        prefix = f"{node.name} splits on feature {j}"
        if split in best:
            detail = f"{prefix}, but every subset of {self.subset_size} has a better one"
            return fail("subset", detail=detail, got=j)
        if not best:
            return fail("split", detail=f"{prefix}, where no split is allowed", got=threshold)
        detail = f"{prefix}, but not at that feature's best threshold"
        expected = Interval.from_bounds(best[0].below, best[0].above)
        is_finite = np.isfinite(expected.tolerance)
        return fail("split", detail=detail, got=threshold, expected=expected if is_finite else None)

    def list_tallies(self) -> Iterator[Tally]:
        if not self._ranks:
            return
        p = self.feature_count
        ranks = np.array(self._ranks)
        by_rank = np.array([compute_rank_probability(i + 1, p, self.subset_size) for i in range(p)])
        chosen = np.eye(p)[self._chosen]
        hits = np.eye(p)[ranks[chosen > 0]]
        description = "how often a node's feature has {} better ones"
        yield Tally(description, hits, np.broadcast_to(by_rank, hits.shape))
        yield Tally("how often a node splits on feature {}", chosen, by_rank[ranks])
        hits, probabilities = (
            (values * self._unused).sum(axis=1, keepdims=True)
            for values in (chosen, by_rank[ranks])
        )
        yield Tally("how often a tree goes beyond one subset of features", hits, probabilities)

    def _rank_choices(self, member: Member, rows: Array) -> list[Choices]:
        """Return the choices among all features, then without the best one, down to one subset."""
        node = NodeSplits(member.criterion, rows)
        ranking = [Choices.from_node(node)]
        while ranking[-1].splits and len(ranking) <= self.feature_count - self.subset_size:
            node = node.exclude_feature(ranking[-1].splits[0].feature)
            ranking.append(Choices.from_node(node))
        return ranking

    def _record_node(self, ranking: list[Choices], X: Array, feature: int, is_used: Array) -> None:
        """Record a node unless it has ties, or a constant feature that the subject may redraw."""
        has_ties = any(
            choices.may_stop or len({split.feature for split in choices.splits}) != 1
            for choices in ranking
        )
        if not has_ties and (np.ptp(X, axis=0) > 0).all():
            ranks = np.full(self.feature_count, self.feature_count - 1)
            ranks[[choices.splits[0].feature for choices in ranking]] = range(len(ranking))
            self._ranks.append(ranks)
            self._chosen.append(feature)
            self._unused.append(~is_used & (is_used.sum() >= self.subset_size))


def _divide(x: Array, feature: int, threshold: float, missing_left: bool) -> tuple[Split, Array]:
    """Return the split of a node whose rows have the values `x`, and which of them go left."""
    is_missing = np.isnan(x)
    left = np.where(is_missing, missing_left, x <= threshold)
    x = np.where(is_missing, -np.inf if missing_left else np.inf, x)
    missing = frozenset([None] * bool(is_missing.any()))
    sides = (missing, frozenset[None]()) if missing_left else (frozenset[None](), missing)
    gap = x.max(where=left, initial=-np.inf), x.min(where=~left, initial=np.inf)
    return Split(feature, *gap, *sides), left
