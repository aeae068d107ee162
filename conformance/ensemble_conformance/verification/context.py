"""Everything that stays fixed while one fit is verified."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import Arithmetic, is_sum_exact
from ensemble_conformance.verification.evaluation import (
    Evaluator,
    evaluate_precisely,
    evaluate_vectorized,
)
from ensemble_conformance.verification.features import Features
from ensemble_reference.variants.conventions import Conventions


@dataclass(frozen=True)
class RuleOverrides:
    """Faulty rules to apply in place of the right ones, to test whether they explain a failure.

    A verdict is always reached without them. Each comment gives the function's parameters.
    """

    initial_score: Callable[[Any, int], Interval] | None = None  # context, class index
    min_start_hessian: float | None = None  # a floor on H, in a Newton step to the initial score
    delta: Callable[[Any, Array, int], Interval] | None = None  # context, stages, round
    # The gradients and the leaf's rows. Where it returns None, the right rule applies.
    leaf: Callable[[Any, Array], Interval | None] | None = None
    splits: Callable[[Any, Any], None] | None = None  # criterion, the candidates to restrict
    row_counts: Callable[[Any, Any], None] | None = None  # the same, in place of counting rows
    centering_weights: Callable[[Any], Array] | None = None  # context
    column_squares: Callable[[Any, Array], Array] | None = None  # context, the right sums
    interaction_groups: Callable[[Any], Sequence[Collection[int]]] | None = None  # context
    learner: Callable[[Any], bool] | None = None  # a round's fit; true if it is as predicted


NO_OVERRIDES = RuleOverrides()


class CategoryColumn(NamedTuple):
    """A categorical feature. A value that is not among its sorted `codes` counts as missing."""

    codes: Array
    is_one_hot: bool

    def find_indices(self, x: Array) -> Array:
        """Return the category of each value in `x`. Missing values come after `codes`."""
        indices = self.codes.searchsorted(x)
        return np.where(np.append(self.codes, np.nan)[indices] == x, indices, len(self.codes))


@dataclass(frozen=True)
class TreeGrowth:
    """How a tree is grown, beyond the conventions."""

    max_depth: float = inf
    max_leaves: float = inf  # once it is reached, growth must have been leaf-wise
    min_split_rows: int = 2
    is_exhaustive: bool = True  # every gap between two values is tried, and not only bin edges
    bin_edges: Sequence[Array] | None = None  # by feature, if they are known
    unknown_bin_count: float = 0  # the most bins of a feature, if `bin_edges` lacks some
    samples_features: bool = False  # so a split competes only with those on its own feature
    allows_weak_splits: bool = False  # a split may gain less than `min_gain`
    is_pruned: bool = False  # the splits of each subtree gain `min_gain` on average
    isolates_missing: bool = True  # a split of the missing values from all others is tried
    features: Array | None = None  # those that the tree may use, if not all
    categorical: Mapping[int, CategoryColumn] = field(default_factory=dict)  # by feature
    monotone: Mapping[int, int] = field(default_factory=dict)  # by constrained feature, 1 or -1
    # All features on a path from the root must be in one of these, if there are any.
    interaction_groups: Sequence[Collection[int]] = ()


@dataclass(frozen=True, kw_only=True)
class VerificationContext:
    """`features` has the training rows, which match `y` and `w`, and then any query rows.

    A query row gets a score, but has no effect on the fit. A row of zero weight may be one.
    """

    algorithm: str
    loss: str | None
    class_count: int | None  # K, if there is a score for each class
    loss_parameter: float | None
    learning_rate: Interval
    conventions: Conventions
    arithmetic: Arithmetic
    growth: TreeGrowth
    features: Features
    y: Array
    w: Array
    has_weights: bool
    zero_weight_row_count: int = 0  # those among the query rows, where they come first
    offset: Array | None = None  # by row and class, on the protocol's scale
    sample: Array | None = None  # by training row, whether the tree is fitted to it
    unsampled_w: Array | None = None  # `w` before the factors of a sample
    overrides: RuleOverrides = NO_OVERRIDES
    evaluate: Evaluator = evaluate_vectorized

    @cached_property
    def lenient(self) -> Self:
        """The context with lenient bounds. To fail a float64 round takes more than doubles."""
        return replace(
            self,
            arithmetic=replace(self.arithmetic, lenient=True),
            evaluate=evaluate_precisely if self.arithmetic.unit < 2.0**-50 else evaluate_vectorized,
        )

    @cached_property
    def strict(self) -> Self:
        return replace(self, arithmetic=replace(self.arithmetic, lenient=False))

    @cached_property
    def has_exact_weight_sums(self) -> bool:
        return is_sum_exact(self.w, self.arithmetic.sum_unit)

    @cached_property
    def min_gain(self) -> float:
        """The gain that a split must exceed."""
        conventions = self.conventions
        total_weight = 1 if self.algorithm == "adaboost" else float(self.w.sum())
        return max(conventions.min_gain, conventions.min_gain_per_weight * total_weight)

    @property
    def X(self) -> Array:
        return self.features.X

    @property
    def row_count(self) -> int:
        """The number of training rows."""
        return len(self.y)

    @cached_property
    def is_binned(self) -> Array:
        """By feature, whether it has more distinct values than the convention `max_bins`."""
        counts = [len(np.unique(x)) for x in self.X[: self.case_row_count].T]
        return np.greater(counts, self.conventions.max_bins)

    @cached_property
    def sampled_rows(self) -> Array:
        """The training rows that the tree is fitted to."""
        return np.arange(self.row_count) if self.sample is None else np.flatnonzero(self.sample)

    @cached_property
    def row_indicators(self) -> Array:
        """By training row, 1 if the tree is fitted to it, and else 0."""
        return np.broadcast_to(1.0, self.row_count) if self.sample is None else self.sample

    @property
    def case_row_count(self) -> int:
        """The number of training rows, with those of zero weight."""
        return len(self.y) + self.zero_weight_row_count

    @property
    def median_rule(self) -> str | None:
        return (self.has_weights and self.conventions.weighted_median) or self.conventions.median
