"""The rows of each tree under bagging and GOSS, replayed from the seed that the model saves."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.lightgbm.generator import BLOCK_ROWS, draw_rows, seed_blocks
from ensemble_conformance.libraries.parameters import Values
from ensemble_conformance.verification.models.sampling import (
    MIN_CONFIRMING_LEAVES,
    Sample,
    SampleRequest,
    create_sample_error,
)
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.trees.partition import Partition

# An iteration without a split draws a sample, but is not saved. So many in a row are tried.
MAX_DROPPED_ITERATIONS = 25
# On small data more are tried, up to this many rows in all, and a match needs more evidence.
MAX_DROPPED_ROWS = 2**17
MIN_DISTINCT_TERMS = 5


class State(NamedTuple):
    """The sampler after an iteration."""

    blocks: Array
    iteration_count: int = 0
    factors: Array | None = None


type Step = Callable[[State, SampleRequest], State]


def samples_rows(values: Values) -> bool:
    """Return whether training under `values` fits trees to samples of the rows."""
    is_bagged = values["bagging_freq"] > 0 and min(_get_fractions(values)) < 1
    return bool(is_bagged or values["data_sample_strategy"] == "goss")


def list_steps(values: Values, y: Array, parameter_error: float) -> list[Step]:
    """Return each way in which an iteration may sample rows under `values`.

    There are several if a fraction was rounded by `parameter_error`, or the thread count is lost.
    """
    roundings = dict.fromkeys([1, 1 - parameter_error, 1 + parameter_error])
    if values["data_sample_strategy"] == "goss":
        max_threads = ceil(len(y) / BLOCK_ROWS)
        thread_counts = [values["num_threads"]] if values["num_threads"] > 0 else []
        chunk_sizes = dict.fromkeys(
            ceil(max_threads / count) * BLOCK_ROWS
            for count in [*thread_counts, *range(1, min(max_threads, 256) + 1)]
        )
        return [
            partial(_draw_goss, values["top_rate"] * factor, values["other_rate"] * factor, size)
            for factor in roundings
            for size in chunk_sizes
        ]
    fractions = get_row_fractions(values, y)
    return [partial(_draw_bag, fractions * factor, values["bagging_freq"]) for factor in roundings]


def get_row_fractions(values: Values, y: Array) -> Array:
    """Return the probability that a bag has each row."""
    return np.take(_get_fractions(values), y > 0)


class _Root:
    """The saved statistics of a tree's root, which no threshold or leaf value affects."""

    def __init__(self, request: SampleRequest, value: Interval | None) -> None:
        self.gradients = request.get_gradients(request.class_index)
        G, H = (terms.values for terms in (self.gradients.G, self.gradients.split_weights))
        self.value = value if _is_varied(G) else None
        hessian_sums = np.asarray(request.partition.tree.hessian_sums)
        self.hessian_sum = float(hessian_sums.sum()) if _is_varied(H) else None
        self.is_informative = bool(self.value or self.hessian_sum)

    def confirms(self, factors: Array) -> bool:
        criterion = NewtonCriterion(self.gradients.apply_sample(factors))
        sums = np.array([terms.sum() for terms in criterion.terms])
        errors = criterion.get_sum_errors(np.sum)
        if self.value:
            return bool(criterion.compute_values(sums, errors, UNCONSTRAINED).overlaps(self.value))
        saved = self.hessian_sum
        return bool(saved and abs(saved - sums[0]) <= errors[0] + 2.0**-22 * saved)


class RowSampler:
    """Of the samples that may come next, it takes the one that the saved statistics confirm.

    The generator starts again when training is continued, and under GOSS at each new rate.
    `root_values` has each tree's G/(H + λ) at the root, where the model shows it. Rounds before
    `last_fit_round` may have had other settings. With `has_warm_up`, a fit begins with all rows.
    The last fit was set to run `iteration_count` iterations.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        seed: int,
        rounds: Sequence[Sequence[Tree]],
        root_values: Sequence[Sequence[Interval | None]],
        last_fit_round: int,
        iteration_count: int,
        has_warm_up: bool,
    ) -> None:
        self.iteration_count = iteration_count
        self.last_fit_round = last_fit_round
        self.has_warm_up = has_warm_up
        self.steps = steps
        self.seed = seed
        self.rounds = rounds
        self.root_values = root_values
        self.state: State | None = None
        self.sample = Sample()
        self.matched_leaves = 0  # in consecutive trees, until they confirm the replay

    def __call__(self, request: SampleRequest) -> Sample:
        if request.class_index == 0:  # all classes share one sample
            self.sample = self._draw_sample(request)
        return self.sample

    def _draw_sample(self, request: SampleRequest) -> Sample:
        context = request.get_gradients(0).context
        trees = self.rounds[request.round_number - 1]
        class_index = max(range(len(trees)), key=lambda k: len(trees[k].left))
        tree = trees[class_index]
        is_in_last_fit = request.round_number >= self.last_fit_round
        # After a bag of all rows, LightGBM draws no other: the known issue "final-bag".
        is_bag_full = self.state is not None and np.asarray(self.state.factors).all()
        is_optional = self.has_warm_up or not is_in_last_fit or is_bag_full
        if tree.row_counts is None:  # a first round without a split draws, but is not counted
            start = State(seed_blocks(self.seed, context.row_count))
            self.state = None if self.has_warm_up else self.steps[0](start, request)
            return Sample()
        if is_optional and tree.row_counts.sum() == context.row_count:
            return Sample()
        if class_index:
            partition = Partition(tree, context.features, context.row_count)
            request = request._replace(class_index=class_index, partition=partition)
        root = _Root(request, self.root_values[request.round_number - 1][class_index])
        leaf_count = len(request.partition.leaves)
        is_large = leaf_count >= MIN_CONFIRMING_LEAVES
        weak_match = None
        is_confirmed = self.matched_leaves >= MIN_CONFIRMING_LEAVES
        for state, dropped_count in self._list_states(request, context.row_count):
            assert state.factors is not None
            matches_leaves, matches_root = request.compare_leaves(state.factors)
            if dropped_count > MAX_DROPPED_ITERATIONS:
                if weak_match:
                    break
                if not (matches_leaves and (is_large or root.confirms(state.factors))):
                    continue
            # Among so many candidates, one may match a small tree by chance.
            matches_leaves &= is_confirmed or not dropped_count or is_large
            if matches_root and root.confirms(state.factors):
                return self._accept_state(state, MIN_CONFIRMING_LEAVES)
            if matches_leaves and (is_large or not root.is_informative):
                return self._accept_state(state, leaf_count)
            weak_match = weak_match or (state if matches_leaves else None)
        if weak_match:
            return self._accept_state(weak_match, leaf_count)
        # Either the tree or the replay is wrong. The first root's value may depend on a lost rate.
        first, _ = next(self._list_states(request, context.row_count))
        has_size = request.compare_leaves(np.asarray(first.factors))[1]
        if is_in_last_fit and (not has_size or (root.is_informative and request.round_number > 1)):
            raise create_sample_error(request.round_number)
        self.matched_leaves *= is_confirmed
        return self._accept_state(first, 0)

    def _accept_state(self, state: State, leaf_count: int) -> Sample:
        """Return the sample of `state`, whose match is as strong as one of `leaf_count` leaves."""
        self.state = state
        self.matched_leaves += leaf_count
        is_confirmed = self.matched_leaves >= MIN_CONFIRMING_LEAVES
        return Sample(state.factors, is_confirmed=is_confirmed, is_tentative=not is_confirmed)

    def _list_states(self, request: SampleRequest, row_count: int) -> Iterator[tuple[State, int]]:
        """Yield each state that this round may end in, and the iterations dropped before it."""
        starts = [self.state] if self.state else []
        starts.append(State(seed_blocks(self.seed, row_count)))
        paths = [(step, start) for start in starts for step in self.steps]
        limit = min(self.iteration_count, MAX_DROPPED_ROWS // row_count)
        limit = max(limit, MAX_DROPPED_ITERATIONS) if request.round_number > 1 else 0
        for dropped_count in range(limit + 1):
            for index, (step, start) in enumerate(paths):
                state = step(start, request)
                paths[index] = step, state
                yield state._replace(iteration_count=state.iteration_count + 1), dropped_count


def _is_varied(terms: Array) -> bool:
    """Return whether two samples are unlikely to have the same sum of `terms`."""
    return len(np.unique(terms[:: len(terms) // 1000 + 1])) >= MIN_DISTINCT_TERMS


def _get_fractions(values: Values) -> tuple[float, float]:
    """Return the bagging fractions of the rows with y ≤ 0, and of the others."""
    by_class = values["neg_bagging_fraction"], values["pos_bagging_fraction"]
    if values["objective"] == "binary" and min(by_class) < 1:
        return by_class
    return values["bagging_fraction"], values["bagging_fraction"]


def _draw_bag(fractions: Array, period: int, state: State, _: SampleRequest) -> State:
    if state.iteration_count % period:
        return state
    numbers, blocks = draw_rows(state.blocks, np.ones(len(fractions), bool))
    return State(blocks, state.iteration_count, (numbers < fractions).astype(float))


def _draw_goss(
    top_rate: float, other_rate: float, chunk_size: int, state: State, request: SampleRequest
) -> State:
    """Each thread keeps the rows of its chunk with the largest |g h|, and samples the others."""
    context = request.get_gradients(0).context
    sizes = np.zeros(context.row_count, np.float32)
    for gradients in map(request.get_gradients, range(context.class_count or 1)):
        H = gradients.split_weights.values
        sizes += np.abs(gradients.G.values.astype(np.float32) * H.astype(np.float32))
    factors = np.zeros(len(sizes))
    blocks = state.blocks.copy()
    for start in range(0, len(sizes), chunk_size):
        chunk = sizes[start : start + chunk_size]
        own = slice(start // BLOCK_ROWS, (start + chunk_size) // BLOCK_ROWS)
        top_count = max(int(len(chunk) * top_rate), 1)
        other_count = int(len(chunk) * other_rate)
        is_top = chunk >= np.partition(chunk, -top_count)[-top_count]
        numbers, blocks[own] = draw_rows(blocks[own], ~is_top)
        others = np.flatnonzero(~is_top)
        remaining = len(chunk) - top_count - np.arange(len(others))
        kept: list[int] = []
        for row, limit in zip(others.tolist(), (numbers * remaining).tolist()):
            if limit < other_count - len(kept):
                kept.append(start + row)
        factors[start : start + chunk_size] = is_top
        factors[kept] = (len(chunk) - top_count) / max(other_count, 1)
    return State(blocks, state.iteration_count, factors)
