"""One tree of a forest, given the weight that each row has in its sample."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.models.limits import verify_tree_limits
from ensemble_conformance.verification.models.missing import create_direction_error
from ensemble_conformance.verification.models.model import Limits, TrainedModel
from ensemble_conformance.verification.models.shapes import verify_recorded_rows
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules.criteria import ClassCriterion, Criterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import divide_sums, is_leaf_decided
from ensemble_conformance.verification.rules.member_criteria import (
    compute_target_median,
    create_regression_criterion,
)
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.rules.sums import Summation, Terms, sum_terms
from ensemble_conformance.verification.trees.constraints import (
    pass_down_constraints,
    stack_constraints,
)
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.leaves import require_leaf_values
from ensemble_conformance.verification.trees.missing import find_wrong_directions
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.pruning import verify_pruning
from ensemble_conformance.verification.trees.splits import Screen, list_suspect_nodes, verify_node
from ensemble_reference.variants.conventions import Conventions


@dataclass(frozen=True)
class Member:
    """How one tree was grown."""

    weights: Array  # by row, and 0 outside its sample
    conventions: Conventions
    growth: TreeGrowth  # with classes, `monotone` is for the probability of the last one
    subset_size: int  # the number of features that a node tries, at least
    has_random_thresholds: bool
    min_leaf_share: float  # of the total weight
    pruning_gain: float  # what each leaf must gain for a unit of the total weight, if it is pruned


class MemberVerifier:
    def __init__(
        self, model: TrainedModel, member: Member, partition: Partition, screen: Screen
    ) -> None:
        self.model = model
        self.member = member
        self.screen = screen
        sample = member.weights > 0
        self.partition = partition.select_sample(sample)
        # A criterion for classes takes weights that sum to 1.
        w = member.weights / (member.weights.sum() if model.data.class_count else 1)
        self.context = replace(
            model.context,
            conventions=replace(
                member.conventions, min_leaf_weight=member.min_leaf_share * float(w.sum())
            ),
            growth=replace(member.growth, monotone={}),
            w=w,
            has_weights=True,
            sample=sample,
        )

    def verify(self, number: int, verdict: ModelVerdict) -> None:
        """Raise VerificationError at the first fault of the tree `number`, counted from 1."""
        partition = self.partition
        growth = self.context.growth
        conventions = self.context.conventions
        verify_recorded_rows(partition)
        criterion = self.create_criterion()
        self._verify_leaves(criterion.terms[1:], verdict)
        gains = NodeGains(criterion, partition)
        limits = Limits(
            range(number, number + 1),
            growth.max_depth,
            growth.max_leaves,
            conventions.min_leaf_rows,
            conventions.min_leaf_weight,
            growth.min_split_rows,
        )
        verify_tree_limits(replace(self.model, limits=[limits]), number, partition, gains)
        self._verify_missing_directions()
        if self.model.recorder:
            self.model.recorder.record_tree(number, None, gains)
        is_decided = gains.find_decided()
        if "splits" not in self.model.unverified:
            self._verify_splits(gains)
            is_split = ~partition.is_leaf
            verdict.add_counts("splits", is_split.sum(), (is_split & is_decided).sum())
        if not {"splits", "stops"} & self.model.unverified.keys():
            is_stop = partition.is_leaf & (partition.depth < growth.max_depth)
            is_stop &= gains.row_counts >= growth.min_split_rows
            self._verify_stops(gains, is_stop)
            verdict.add_counts("stops", is_stop.sum(), (is_stop & is_decided).sum())

    def _verify_leaves(self, weighted_targets: Sequence[Array], verdict: ModelVerdict) -> None:
        """A class's probability is the mean of its indicator, so each class has its own targets."""
        class_count = self.model.data.class_count
        y = self.context.y
        leaf_values = self.partition.leaf_values.reshape(len(self.partition.leaves), -1)
        is_decided = np.ones(len(leaf_values), bool)
        for k, (values, G) in enumerate(zip(leaf_values.T, weighted_targets, strict=True)):
            expected = self._compute_leaves(G, 1 if k == leaf_values.shape[1] - 1 else -1)
            actual = Interval(values, np.zeros(len(values)))
            self.partition.leaf_values = values
            require_leaf_values(self.partition, expected, actual)
            magnitude = np.count_nonzero(y == k) if class_count else np.abs(y).sum()
            is_decided &= is_leaf_decided(expected, actual, float(magnitude / len(y)))
        verdict.add_counts("leaves", len(is_decided), is_decided.sum())

    def _compute_leaves(self, G: Array, direction: int) -> Interval:
        """Return each leaf's value. `direction` multiplies the monotone constraints."""
        partition = self.partition
        monotone = {j: direction * sign for j, sign in self.member.growth.monotone.items()}
        if not monotone:
            return self._compute_values(G, partition.leaves, partition.sum_by_leaf)
        values = self._compute_values(G, np.arange(len(partition.parent)), partition.sum_by_node)
        partition = copy(partition)  # the bounds apply to leaves, and not to gains
        growth = replace(self.context.growth, monotone=monotone)
        pass_down_constraints(replace(self.context, growth=growth), partition, values)
        features = partition.tree.feature[partition.node_ids].tolist()
        for node in np.flatnonzero(~partition.is_leaf).tolist():
            left = values.select(node + 1)
            right = values.select(partition.right_child[node])
            rise = monotone.get(features[node], 0) * (right.center - left.center)
            if rise < -left.tolerance - right.tolerance:
                message = f"the split breaks the monotone constraint of feature {features[node]}"
                raise VerificationError("split", message, node=partition.get_library_id(node))
        bounds = stack_constraints(partition, partition.leaves).bounds
        # A probability may be found as 1 less the other class's.
        rounding = 2 * self.context.arithmetic.unit * bool(self.model.data.class_count)
        return bounds.clamp(values.select(partition.leaves)).widen(rounding)

    def _compute_values(self, G: Array, nodes: Array, add_rows: Summation) -> Interval:
        """Return the mean or median in the `nodes` that `add_rows` sums. `G` is w times y."""
        partition = self.partition
        context = self.context
        if context.conventions.leaf == "median":
            return self._compute_medians(nodes)
        gradients = self._create_gradients(G)
        counts = partition.node_row_counts[nodes]
        sums = (
            sum_terms(context.arithmetic, terms, add_rows, counts, counts**2)
            for terms in (gradients.G, gradients.H)
        )
        return divide_sums(context.arithmetic, *sums)

    def _compute_medians(self, nodes: Array) -> Interval:
        """A node whose targets all equal its value needs no search and no tolerance."""
        partition = self.partition
        values = partition.tree.value[partition.node_ids[nodes]]
        counts = partition.node_row_counts[nodes]
        entries = np.arange(len(nodes)).repeat(counts)
        differs = self.context.y[partition.concatenate_rows(nodes)] != values[entries]
        medians = Interval(np.where(counts, values, 0), np.where(counts, 0, inf))
        for entry in np.unique(entries[differs]).tolist():
            median = compute_target_median(self.context, partition.get_rows(nodes[entry]))
            medians.center[entry], medians.tolerance[entry] = median
        return medians

    def _create_gradients(self, G: Array) -> Gradients:
        context = self.context
        arithmetic = context.arithmetic
        is_exact = not arithmetic.w_error and context.has_exact_weight_sums
        error = 0 if is_exact else 8 * arithmetic.unit + arithmetic.w_error
        y_errors = context.w * arithmetic.y_error if arithmetic.y_error else None
        terms = Terms(G, error, y_errors, is_signed=not self.model.data.class_count)
        return Gradients(context, terms, Terms(context.w, error, is_signed=False))

    def create_criterion(self) -> Criterion:
        context = self.context
        if class_count := self.model.data.class_count:
            error = 2 * context.arithmetic.get_sum_error(context.row_count)
            return ClassCriterion(context, context.w, class_count, error)
        return create_regression_criterion(self._create_gradients(context.w * context.y))

    def _verify_missing_directions(self) -> None:
        """A node whose rows have no missing value sends missing values to its larger child."""
        partition = self.partition
        X = self.context.X
        nodes = find_wrong_directions(partition, np.ones(X.shape[1], bool), "larger")
        if not len(nodes):
            return
        entries = np.arange(len(nodes)).repeat(partition.node_row_counts[nodes])
        features = partition.tree.feature[partition.node_ids[nodes]]
        is_missing = np.isnan(X[partition.concatenate_rows(nodes), features[entries]])
        for node in np.delete(nodes, entries[is_missing])[:1].tolist():
            raise create_direction_error(partition, node)

    def _verify_splits(self, gains: NodeGains) -> None:
        partition = self.partition
        is_split = ~partition.is_leaf
        if self.member.has_random_thresholds:
            counts = partition.node_row_counts
            right_counts = counts[partition.right_child]
            is_outside = is_split & ((right_counts == 0) | (right_counts == counts))
            self._require_none(is_outside, "the threshold is outside the range of the node's rows")
            min_gain = self.context.min_gain * (1 - 4 * self.context.arithmetic.unit)
            is_weak = is_split & (gains.max_improvements < min_gain)
            self._require_none(is_weak, "the split gains less than the minimum")
        else:
            for node, features, _ in list_suspect_nodes(self.screen, gains, is_split):
                verify_node(gains.criterion, partition, node, features)
        if self.member.pruning_gain:
            verify_pruning(gains, self.member.pruning_gain * self.context.w.sum())

    def _verify_stops(self, gains: NodeGains, is_stop: Array) -> None:
        """A leaf needs as many features without a better split as a node tries."""
        criterion = gains.criterion
        max_better = self.context.X.shape[1] - self.member.subset_size
        suspects = list_suspect_nodes(self.screen, gains, is_stop, tries_all_features=True)
        for node, features, forgone_gain in suspects:
            errors = []
            for feature in features[:, None] if len(features) > max_better else ():
                try:
                    verify_node(criterion, self.partition, node, feature, forgone_gain)
                except VerificationError as error:
                    splits = NodeSplits(criterion, self.partition.get_rows(node), feature)
                    if not (self.member.has_random_thresholds and splits.may_draw_no_gain()):
                        errors.append(error)
            if len(errors) > max_better:
                raise errors[0]

    def _require_none(self, is_wrong: Array, message: str) -> None:
        for node in np.flatnonzero(is_wrong)[:1]:
            raise VerificationError("split", message, node=self.partition.get_library_id(node))
