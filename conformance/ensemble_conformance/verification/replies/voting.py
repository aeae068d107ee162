"""The rounds of Algorithm 2.1 and of SAMME, each verified from the rounds before it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf
from typing import Self

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE, OutOfRangeError
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.inference.nodes import Rows, SearchLimitError, find_choices
from ensemble_conformance.verification.inference.trees import TreeSearch
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.rules.vote import (
    RowWeights,
    find_misclassified_rows,
    get_class_scores,
    get_unit_votes,
)
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.leaves import verify_leaf_votes
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.splits import verify_nodes
from ensemble_conformance.verification.verdict import Failure, Finding, RoundResult, Step


def verify_voting_rounds(context: CaseContext, fit: StagedFit) -> Iterator[Finding]:
    """Yield a finding for each round of `fit`, and one for stopping early."""
    weights = RowWeights(context)
    replayed = fit.stages[0]
    for number in range(1, min(fit.round_count + 1, context.case.rounds) + 1):
        lag = np.abs(replayed - fit.stages[number - 1])[: context.row_count].max()
        weights.start_round(lag + fit.score_error[number - 1].max())
        current = VotingRound(context, fit, number, weights)
        try:
            finding = current.verify()
        except SearchLimitError:
            finding = RoundResult.UNDECIDED
        yield finding
        vote = current.vote
        if current.is_idle:
            continue
        if vote.wrong_row is not None and vote.wrong_row < context.row_count:
            # The weights cannot be replayed, so a record must match the later scores themselves.
            for later in range(number + 1, fit.round_count + 1):
                detail = f"it follows round {number}, which is not a vote"
                yield context.create_failure("alpha", later, detail)
            return
        # The vote weight alone says whether later rounds can be verified, whatever the learner is.
        on_vote = current.verify_vote_weight() if isinstance(finding, Failure) else finding
        if isinstance(on_vote, Failure) and on_vote.round > number and on_vote != finding:
            yield on_vote
        if current.may_seem_perfect(on_vote):
            return
        weights.reweight(current.is_missed, vote.weight.center)
        replayed = replayed + vote.weight.center * get_unit_votes(context)[vote.labels]


@dataclass(frozen=True)
class Vote:
    """One learner's label for each row, and the weight of its vote."""

    labels: Array
    weight: Interval
    wrong_row: int | None  # a row whose step is not a vote of that weight

    @classmethod
    def from_steps(cls, context: CaseContext, steps: Array, tolerance: float) -> Self:
        class_scores = get_class_scores(steps)
        labels = class_scores.argmax(axis=1)
        weight = float(class_scores[0].max())
        unit_votes = get_unit_votes(context)[labels]
        if weight == inf:
            is_vote = (steps == weight * unit_votes) | (unit_votes == 0)
        else:
            is_vote = abs(steps - weight * unit_votes) <= 2 * tolerance
        wrong_rows = (~is_vote).nonzero()[0].tolist()
        return cls(labels, Interval(weight, tolerance), next(iter(wrong_rows), None))


class VotingRound:
    """The round `number` of `fit`, under the replayed row `weights`."""

    def __init__(
        self, context: CaseContext, fit: StagedFit, number: int, weights: RowWeights
    ) -> None:
        self.context = context
        self.fit = fit
        self.number = number
        self.weights = weights
        before = fit.stages[number - 1]
        self.after = fit.stages[min(number, fit.round_count)]
        arithmetic = context.arithmetic
        is_normal = weights.values.min() >= arithmetic.min_normal
        if not is_normal or np.abs(before).max() > arithmetic.max_exponent:
            raise OutOfRangeError
        self.criterion = weights.create_criterion()
        self._sum_error = arithmetic.get_sum_error(context.row_count)

        tolerance = float(2 * fit.score_error[number - 1 : number + 1].max())
        # The round was not done, or its vote is too small to be read.
        self.is_idle = bool(np.abs(self.after - before).max() <= 4 * tolerance)
        self.vote = Vote.from_steps(context, self.after - before, tolerance)
        if (
            self.vote.wrong_row is not None
            and not find_misclassified_rows(context, self.after).size
        ):
            # A perfect learner decides alone, so the earlier votes may have been dropped.
            only_vote = Vote.from_steps(context, self.after, tolerance)
            self.vote = only_vote if only_vote.wrong_row is None else self.vote
        self._labels: list[int] = self.vote.labels.tolist()
        self.is_missed = self.vote.labels[: context.row_count] != context.y
        self.error = weights.compute_error(self.is_missed)

    @cached_property
    def search(self) -> TreeSearch:
        return TreeSearch(self.context, partial(find_choices, self.criterion))

    def verify(self) -> Finding:
        predicts = self.context.overrides.learner
        is_predicted = predicts and predicts(self)
        if self.is_idle:
            return RoundResult.CONFORMS if is_predicted else self._verify_idle_round()
        if (row := self.vote.wrong_row) is not None:
            step = "perfect" if self._has_perfect_learner() else "alpha"
            step = "unseen" if row >= self.context.row_count else step
            return self._create_failure(
                step, "the round is not a vote of one weight on every row", row
            )
        split_nodes = [] if is_predicted else self._verify_learner()
        if isinstance(split_nodes, Failure):
            return split_nodes
        if isinstance(result := self.verify_vote_weight(), Failure):
            return result
        is_visible = len(set(self._labels[: self.context.row_count])) > 1
        result = result.add_step(
            Step.SPLIT, is_visible and any(map(NodeSplits.is_selective, split_nodes))
        )
        is_new = Step.VOTE_WEIGHT in result.steps and self.fit.has_new_step(self.number)
        return result.add_step(Step.LATER_ROUND, is_new)

    def verify_vote_weight(self) -> Finding:
        """Return the finding on the vote weight, given the subject's own learner."""
        if not self.error:
            return self._verify_perfect_learner()
        actual = self.vote.weight
        expected, is_decided = self.weights.match_vote_weight(self.error, actual)
        if expected.contains(actual.center):
            is_nonzero = expected.tolerance < MAX_RELATIVE_TOLERANCE * expected.center
            return RoundResult.create(is_decided).add_step(Step.VOTE_WEIGHT, is_nonzero)
        detail = f"alpha does not follow from the learner's weighted error, {self.error:.6g}"
        if expected.contains(2 * actual.center):
            detail += " (it is half as large; report the scores of the ½α form doubled)"
        return self.context.create_failure("alpha", self.number, detail, 0, actual.center, expected)

    def may_seem_perfect(self, finding: Finding) -> bool:
        """Then the subject's next weights are unspecified, and later rounds cannot be verified."""
        is_decided = isinstance(finding, RoundResult) and finding.is_decided
        is_error_lost = self.error <= self._sum_error and not is_decided
        return not self.error or is_error_lost or self.vote.weight.center == inf

    def _verify_learner(self) -> Failure | Iterable[NodeSplits]:
        """Return what the split rule found at each split of an allowed tree with these labels."""
        if self.fit.trees:
            return self._verify_exported_tree(self.fit.trees[self.number - 1][0])
        if tree := self.search.find_tree(self._votes_majority):
            return self.search.list_split_nodes(tree)
        return [] if self._has_empty_side() else self._locate_wrong_label()

    def _verify_exported_tree(self, tree: Tree) -> Failure | list[NodeSplits]:
        context = self.context
        partition = Partition(tree, context.features, context.row_count)
        labels = partition.leaf_values[partition.leaf_of_row]
        for row in (labels != self.vote.labels).nonzero()[0]:
            step = "vote" if row < context.row_count else "unseen"
            detail = "the vote is not that of the exported tree's leaf (the values are labels)"
            expected = Interval(labels[row], 0)
            return context.create_failure(
                step, self.number, detail, row, self._labels[row], expected
            )
        try:
            verify_leaf_votes(self.criterion, partition)
            return verify_nodes(self.criterion, partition)[1]
        except VerificationError as error:
            step = "vote" if error.failure.step == "leaf" else "split"
            detail = f"at node {error.failure.node}, {error.failure.message}"
            return context.create_failure(step, self.number, detail)

    def _verify_perfect_learner(self) -> Finding:
        """Any α will do, and so will going on, if the ensemble then agrees with the learner."""
        context = self.context
        for number in range(self.number, self.fit.round_count + 1):
            for row in find_misclassified_rows(context, self.fit.stages[number]):
                detail = (
                    f"round {self.number}'s learner makes no error, yet is outvoted on this row"
                )
                class_index = int(context.y[row]) if context.class_count else 0
                got = self.fit.stages[number, row, class_index]
                return context.create_failure("perfect", number, detail, row, got)
        return RoundResult.CONFORMS

    def _verify_idle_round(self) -> Finding:
        """No vote is right if the best learner is no better than chance, or if nothing is left."""
        sum_classes = self.criterion.sum_classes
        unreadable = 8 * self.vote.weight.tolerance / self.context.learning_rate.center
        tie = 2 * self.criterion.error + unreadable
        if self.search.find_tree(lambda rows, _: bool(np.ptp(sum_classes(rows)) <= tie), ()):
            return RoundResult.create(tie <= MAX_RELATIVE_TOLERANCE)
        if self._has_perfect_learner():
            for row in find_misclassified_rows(self.context, self.after):
                return self._create_failure("perfect", "a learner without error got no vote", row)
            return RoundResult.CONFORMS
        leaves = map(sum_classes, self.search.find_best_tree().list_leaves())
        error = sum(sums.sum() - sums.max() for sums in leaves)
        if error <= self._sum_error:
            return RoundResult.UNDECIDED
        reason = f"though a learner has the weighted error {error:.6g}"
        if self.number > self.fit.round_count:
            return self._create_failure("stop", f"it stopped, {reason}", 0)
        return self._create_failure("alpha", f"it gave no vote, {reason}", 0)

    def _has_empty_side(self) -> bool:
        """A constant learner may be a stump split beyond the data, whose empty side ties."""
        labels = self.vote.labels
        differs = labels != labels[0]
        if differs[: self.context.row_count].any() or len(set(labels[differs])) != 1:
            return False
        outer = self.context.X[differs]
        inner = self.context.X[~differs]
        is_beyond = (outer.min(0) > inner.max(0)) | (outer.max(0) < inner.min(0))
        return bool(is_beyond.any() and self.search.find_tree(self._votes_majority, ()))

    def _has_perfect_learner(self) -> bool:
        """Return whether a learner without error is among those allowed."""
        sum_classes = self.criterion.sum_classes
        return bool(
            self.search.find_tree(lambda rows, _: np.count_nonzero(sum_classes(rows)) == 1, ())
        )

    def _locate_wrong_label(self) -> Failure:
        X = self.context.X
        search = self.search
        if tree := search.find_tree(self._votes_majority, ()):
            row = search.find_unexplained_row(self._votes_majority, tree)
            step = "unseen"
            detail = "no threshold in the tree's gaps gives this row its vote"
        else:
            same_shape = search.find_tree(self._has_one_label, ())
            tree = same_shape or search.find_best_tree()
            wrong_rows = (i for i in search.rows if not self._is_majority(i, tree.find_leaf(X[i])))
            row = next(wrong_rows, 0)
            step = "split"
            detail = "no best tree for these weights votes as the learner does"
            if same_shape and not self._has_one_label(search.rows):
                step = "vote"
                detail = "this row's leaf does not vote its weighted majority"
        expected = Interval(self.criterion.sum_classes(tree.find_leaf(X[row])).argmax(), 0)
        detail += " (the values are labels)"
        return self.context.create_failure(
            step, self.number, detail, row, self._labels[row], expected
        )

    def _has_one_label(self, rows: Rows, query_rows: Rows = ()) -> bool:
        return len(set(map(self._labels.__getitem__, rows + query_rows))) == 1

    def _is_majority(self, row: int, leaf: Rows) -> bool:
        criterion = self.criterion
        return bool(criterion.find_majorities(criterion.sum_classes(leaf))[self._labels[row]])

    def _votes_majority(self, rows: Rows, query_rows: Rows) -> bool:
        return self._has_one_label(rows, query_rows) and self._is_majority(rows[0], rows)

    def _create_failure(self, step: str, detail: str, row: int) -> Failure:
        return self.context.create_failure(step, self.number, detail, row, self.after[row, 0])
