"""Each tree's sample of rows and features, replayed and confirmed by its saved statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.trees.partition import Partition

# A replay is confirmed once trees with this many leaves in all have matched in every leaf.
MIN_CONFIRMING_LEAVES = 6
# A saved sum of hessians may have been added up in float32.
SAVED_SUM_ERROR = 2.0**-17


class UnknownSampleError(Exception):
    """A tree's sample cannot be replayed. The message says why."""


class Sample(NamedTuple):
    factors: Array | None = None  # by row: 0 if it is left out, else what multiplies its g and h
    features: Array | None = None  # those that the tree may use, if they are known
    is_confirmed: bool = False  # by the sampler itself, from saved statistics
    min_leaf_weight: float = 0  # if that depends on the sample
    is_tentative: bool = False  # the sampler has compared it, and any match may be by chance


class SampleRequest(NamedTuple):
    """One tree, whose round is numbered from 1."""

    round_number: int
    class_index: int
    partition: Partition  # of all rows
    get_gradients: Callable[[int], Gradients]  # of all rows, by class index

    def compare_leaves(self, factors: Array) -> tuple[bool, bool]:
        """Return whether `factors` give the saved statistic of every leaf, and of the root."""
        partition = self.partition
        tree = partition.tree
        leaf_ids = partition.leaf_ids
        if tree.row_counts is not None:
            saved = tree.row_counts[leaf_ids]
            actual = partition.select_sample(factors > 0).leaf_row_counts
            return np.array_equal(saved, actual), saved.sum() == actual.sum()
        if tree.hessian_sums is None:
            raise UnknownSampleError("the model saves no node statistics to confirm a sample")
        saved = tree.hessian_sums[leaf_ids]
        H = self.get_gradients(self.class_index).H
        sums = np.bincount(partition.leaf_of_row, H.values * factors, len(saved))
        errors = np.bincount(partition.leaf_of_row, H.errors * factors, len(saved))
        errors += SAVED_SUM_ERROR * saved + 2.0**-40 * saved.sum()
        differences = sums - saved
        return bool((abs(differences) <= errors).all()), abs(differences.sum()) <= errors.sum()


# It is called once for each tree, in the order of training.
type Sampler = Callable[[SampleRequest], Sample]


class SampleReplay:
    """A sample that the saved statistics contradict must not be the ground for a failure."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self._matched_leaves = 0

    @property
    def is_confirmed(self) -> bool:
        return self._matched_leaves >= MIN_CONFIRMING_LEAVES

    def draw(self, request: SampleRequest) -> tuple[Sample, bool]:
        """Return the tree's sample, and whether its leaves confirm that.

        If only the root does, then either the tree or the replay is wrong.
        """
        sample = self.sampler(request)
        if sample.factors is None or sample.is_confirmed:
            self._matched_leaves += MIN_CONFIRMING_LEAVES * sample.is_confirmed
            return sample, True
        if sample.is_tentative:
            return sample, False
        matches_leaves, matches_root = request.compare_leaves(sample.factors)
        if not matches_root:
            raise create_sample_error(request.round_number)
        self._matched_leaves += len(request.partition.leaves) * matches_leaves
        return sample, matches_leaves


def create_sample_error(round_number: int) -> UnknownSampleError:
    return UnknownSampleError(
        f"the replayed row sample of round {round_number} does not give the saved node statistics."
        " The likely cause is another row order, seed or platform than in training"
    )
