"""The rounds of a gradient boosting model, each verified from the model's rounds before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, islice

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import SINGLE_LEAF, Tree
from ensemble_conformance.verification.models.initial_scores import (
    compute_initial_scores,
    verify_initial_scores,
)
from ensemble_conformance.verification.models.limits import create_missing_round_error
from ensemble_conformance.verification.models.missing import verify_missing_directions
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.newton_iterations import NewtonIterations
from ensemble_conformance.verification.models.rivals import MIN_MERGED_CLASSES, RivalScores
from ensemble_conformance.verification.models.sampling import (
    Sample,
    SampleReplay,
    SampleRequest,
    create_sample_error,
)
from ensemble_conformance.verification.models.shapes import ShapeVerifier, verify_recorded_rows
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.rules.gradient import (
    Gradients,
    compute_gradients,
    compute_residuals,
    create_gradients,
)
from ensemble_conformance.verification.rules.leaf import compute_typical_value, is_leaf_decided
from ensemble_conformance.verification.rules.levels import Column, list_columns
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.trees.constraints import constrain_nodes
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.leaves import (
    estimate_rate,
    require_leaf_values,
    verify_leaf_values,
)
from ensemble_conformance.verification.trees.levels import LevelVerifier
from ensemble_conformance.verification.trees.partition import Partition

LOST_RATES = "the model does not keep them, so the leaves of each such tree were held to one rate"


def verify_gradient_boosting(model: TrainedModel, verdict: ModelVerdict) -> Iterator[int]:
    """Yield the number of each round once it is verified. Raise VerificationError at a fault."""
    verifies_start = model.first_verified_round == 1 and "start" not in model.unverified
    if model.initial_scores is not None and verifies_start:
        verify_initial_scores(model, model.initial_scores, verdict)
    if "leaves" in model.unverified:
        ShapeVerifier(model, verdict).verify_limits()
        return
    try:
        yield from _RoundVerifier(model, verdict).verify_rounds()
    except VerificationError as error:
        raise _find_wrong_threshold(model, error) or error from None


def _find_wrong_threshold(
    model: TrainedModel, error: VerificationError
) -> VerificationError | None:
    """Return the failure of the first round that uses the better split, if a leaf of it is wrong.

    Until then, a wrong threshold passes for a bin edge that earlier rounds should have tried.
    """
    if error.better_split is None or model.growth.is_exhaustive:
        return None
    feature, threshold = error.better_split
    using_rounds = (
        number
        for number, trees in enumerate(model.rounds, 1)
        if any(np.any((tree.feature == feature) & (tree.threshold == threshold)) for tree in trees)
    )
    if (first := next(using_rounds, 0)) <= error.failure.round:
        return None
    leaves_only = replace(
        model,
        rounds=model.rounds[:first],
        planned_rounds=None,
        unverified={"splits": ""},
        predictions=(),
    )
    try:
        list(_RoundVerifier(leaves_only, ModelVerdict()).verify_rounds())
    except VerificationError as later:
        return later if later.failure.round == first else None
    return None


class _RoundVerifier:
    """`scores` are by class and row, on the library's scale and in its precision."""

    def __init__(self, model: TrainedModel, verdict: ModelVerdict) -> None:
        self.model = model
        self.verdict = verdict
        self.shapes = ShapeVerifier(model, verdict)
        self.context = self.shapes.context
        # An initial score that is folded into the first round is verified with its leaves.
        self.folded = Interval(np.zeros(self.context.class_count or 1), 0.0)
        initial_scores = model.initial_scores
        if initial_scores is None:
            initial_scores, tolerances = compute_initial_scores(model)
            tolerance = float(tolerances.max())
            # Of all medians, these libraries take the middle one.
            if not model.data.class_count and model.conventions.start != "linear":
                tolerance = min(tolerance, 8 * model.arithmetic.unit * np.abs(model.data.y).max())
            self.folded = Interval(initial_scores, tolerance)
        scores = np.repeat(initial_scores[:, None], self.context.row_count, axis=1)
        if model.data.offset is not None:
            scores = scores + model.data.offset.T
        self.scores = scores.astype(model.score_precision)
        # How far training's scores are from the model's own, and the error of that.
        self.drift: Array | None = None
        self.decay_error = 0.0
        self.replay = model.create_sampler and SampleReplay(model.create_sampler())
        # The failure of a tree whose sample was not yet confirmed. Later trees may confirm it.
        self.pending: VerificationError | None = None

    def verify_rounds(self) -> Iterator[int]:
        model = self.model
        for number, trees in enumerate(model.rounds, 1):
            if len(trees) != len(self.scores):
                message = "the round has the wrong number of trees"
                counts = {"got": len(trees), "expected": len(self.scores)}
                raise VerificationError("rounds", message, None, round=number, **counts)
            if number in model.score_decays:
                self._decay_scores(model.score_decays[number])
            elif self.drift is not None:  # a later fit, which starts from the model's own scores
                self.scores -= self.drift
                self.drift = None
            is_iterated = model.newton_iterations > 1 or model.couples_classes
            is_iterated |= model.has_isotonic_leaves
            is_iterated &= number >= model.first_verified_round
            steps = (self._verify_iterated_round if is_iterated else self._verify_round)(
                number, trees
            )
            if model.scores_levels and "splits" not in model.unverified:
                self._verify_levels(number, trees[0])
            if number == 1 and model.initial_scores is None:
                self.scores[:] = 0 if model.data.offset is None else model.data.offset.T
                self.folded = Interval(0 * self.folded.center, 0.0)
                self.verdict.add_counts("start", len(trees), len(trees))
            for scores, (values, leaf_of_row) in zip(self.scores, steps):
                scores += values.astype(scores.dtype).take(leaf_of_row, mode="clip")  # no checks
            own_scores = self.scores if self.drift is None else self.scores - self.drift
            self.shapes.predictions.record_scores(number, own_scores)
            if number == model.offset_rounds and model.data.offset is not None:
                self.scores = self.scores - model.data.offset.T
            yield number
        if self.pending:
            raise create_sample_error(self.pending.failure.round)
        if model.planned_rounds is not None:
            if len(model.rounds) < model.planned_rounds and not self._is_converged():
                raise create_missing_round_error(model)
            self.verdict.add_counts("rounds", 1, 1)
        self.shapes.predictions.verify(self.verdict)

    def _decay_scores(self, factor: float) -> None:
        if self.model.approximate_scores:
            scores, error = self.model.approximate_scores(self.scores)
            self.drift = (scores - self.scores + (0 if self.drift is None else self.drift)) * factor
            self.decay_error += error * self.model.score_scale
            self.scores = scores
        self.scores *= factor

    def _verify_round(self, number: int, trees: Sequence[Tree]) -> list[tuple[Array, Array]]:
        """Return each tree's leaf values, and the leaf of each row."""
        scores = self._get_protocol_scores()
        # Merging the other classes costs a few digits of a double, which only float32 can spare.
        is_merged = len(trees) >= MIN_MERGED_CLASSES and self.model.precision == "float32"
        rivals = RivalScores(scores) if is_merged else None
        get_gradients = lru_cache(1)(lambda k: next(self._list_gradients(scores, k, rivals)))
        steps = []
        for class_index, tree in enumerate(trees):
            partition = self.shapes.partition_rows(tree)
            steps.append((partition.leaf_values, partition.compact_leaf_of_row))
            request = SampleRequest(number, class_index, partition, get_gradients)
            sample, is_confirmed = self.replay.draw(request) if self.replay else (Sample(), True)
            try:
                if not self.pending and number >= self.model.first_verified_round:
                    with self.shapes.enter_tree(number, class_index if len(trees) > 1 else None):
                        self._verify_tree(request, sample, scores)
            except VerificationError as error:
                if is_confirmed:
                    raise
                self.pending = error
            if self.pending and self.replay and self.replay.is_confirmed:
                raise self.pending
        return steps

    def _verify_tree(self, request: SampleRequest, sample: Sample, scores: Array) -> None:
        """Raise the first failure, unless the tree is right for one of its possible gradients."""
        partition = request.partition
        if sample.factors is not None:
            partition = partition.select_sample(sample.factors > 0)
        others = islice(self._list_gradients(scores, request.class_index), 1, None)
        errors = []
        for gradients in chain([request.get_gradients(request.class_index)], others):
            if sample.factors is not None:
                gradients = gradients.apply_sample(sample.factors)
            if sample.min_leaf_weight:
                context = gradients.context
                conventions = replace(context.conventions, min_leaf_weight=sample.min_leaf_weight)
                gradients = replace(gradients, context=replace(context, conventions=conventions))
            if sample.features is not None:
                growth = replace(gradients.context.growth, features=sample.features)
                gradients = replace(gradients, context=replace(gradients.context, growth=growth))
            try:
                return self._verify_fit(gradients, partition, request.class_index)
            except VerificationError as error:
                errors.append(error)
        raise errors[0]

    def _verify_fit(self, gradients: Gradients, partition: Partition, class_index: int) -> None:
        if self.shapes.round_number < self.model.last_fit_round:
            verify_recorded_rows(partition)  # unlike the leaves, these do not depend on settings
        criterion = NewtonCriterion(gradients)
        constrain_nodes(criterion, partition)
        values = partition.leaf_values - self.folded.center[class_index]
        errors = self.folded.tolerance + self.model.min_leaf_value * (values == 0)
        actual = Interval(values, errors)
        saved = self.model.round_rates.get(self.shapes.round_number)
        rate = saved.scale(1 / self.model.score_scale) if saved else self.context.learning_rate
        try:
            expected = verify_leaf_values(gradients, partition, rate, actual)
        except VerificationError as error:
            if saved or self.shapes.round_number not in self.model.round_rates:
                raise
            rate = estimate_rate(gradients, partition, actual)
            try:
                expected = verify_leaf_values(gradients, partition, rate, actual)
            except VerificationError as estimated:
                # If all other rounds show the model's own rate, this one most likely had it too.
                raise (error if len(self.model.round_rates) == 1 else estimated) from None
            self.verdict.unverified["rates"] = LOST_RATES
        self.shapes.verify(partition, criterion)
        verify_missing_directions(self.shapes, partition, (gradients.G.values, gradients.H.values))
        self._count_leaves(expected, actual, rate.center * compute_typical_value(gradients))

    def _verify_iterated_round(
        self, number: int, trees: Sequence[Tree]
    ) -> list[tuple[Array, Array]]:
        """Return the same as `_verify_round`, for trees that all have one shape."""
        partition = self.shapes.partition_rows(trees[0])
        values = np.array([tree.value.take(partition.leaf_ids) for tree in trees])
        iterations = NewtonIterations(self.model, partition, self.scores, number, self.decay_error)
        expected = iterations.find_nearest_steps(values, iterations.rate)
        is_rate_lost = self.model.round_rates.get(number, True) is None
        if is_rate_lost and not expected.contains(values).all():
            expected = iterations.find_nearest_steps(values, iterations.estimate_rate(values))
            self.verdict.unverified["rates"] = LOST_RATES
        for class_index, class_values in enumerate(values):
            with self.shapes.enter_tree(number, class_index if len(trees) > 1 else None):
                actual = Interval(class_values, 0 * class_values)
                partition.leaf_values = class_values
                require_leaf_values(partition, expected.select(class_index), actual)
                self._count_leaves(expected.select(class_index), actual, iterations.typical_step)
        with self.shapes.enter_tree(number):
            self.shapes.verify(partition, None)
            verify_missing_directions(self.shapes, partition, ())
        return [(class_values, partition.leaf_of_row) for class_values in values]

    def _verify_levels(self, number: int, tree: Tree) -> None:
        """Verify the splits of `tree`, which all classes of the round share."""
        scores = self._get_protocol_scores()
        gradients = (next(self._list_gradients(scores, k)) for k in range(len(self.scores)))
        verifier = LevelVerifier(
            [*map(NewtonCriterion, gradients)],
            self._columns,
            self.shapes.partition_rows(tree),
            "stops" not in self.model.unverified,
        )
        with self.shapes.enter_tree(number):
            for is_split, is_decided in verifier.verify():
                self.verdict.add_counts("splits" if is_split else "stops", 1, is_decided)

    @cached_property
    def _columns(self) -> list[Column]:
        return list_columns(self.context)

    def _count_leaves(self, expected: Interval, actual: Interval, typical_step: float) -> None:
        is_decided = is_leaf_decided(expected, actual, typical_step)
        self.verdict.add_counts("leaves", len(is_decided), is_decided.sum())

    def _get_protocol_scores(self) -> Array:
        scores: Array = np.multiply(self.scores.T, self.model.score_scale, dtype=float)
        return scores

    def _list_gradients(
        self, scores: Array, class_index: int, rivals: RivalScores | None = None
    ) -> Iterator[Gradients]:
        """Yield the gradients, for each δ that a quantile between two rows may be."""
        context = self.context
        loss = get_loss(context)
        if objective := self.model.custom_objective:
            g, h = (np.reshape(terms, scores.shape)[:, class_index] for terms in objective(scores))
            yield create_gradients(context, -g.astype(float), h.astype(float))
            return
        score_error = self.model.data.y_error + self.folded.tolerance * self.model.score_scale
        score_error += self.model.data.offset_error * self.model.score_scale
        score_error += self.decay_error
        if "huber_quantile" not in loss.conventions:
            rival_scores = rivals.compute(class_index) if rivals else None
            yield compute_gradients(context, scores, score_error, class_index, None, rival_scores)
            return
        residuals = compute_residuals(context, scores[:, 0], self.model.data.offset_error)
        yield compute_gradients(
            context, scores, score_error, 0, loss.compute_delta(context.strict, lambda: residuals)
        )
        center, tolerance = loss.compute_delta(context, lambda: residuals)
        for delta in max(center - tolerance, 0), center + tolerance:
            yield compute_gradients(context, scores, score_error, 0, Interval(delta, 0))

    def _is_converged(self) -> bool:
        """Return whether training ends by itself here, because no further tree can split."""
        if not self.model.ends_without_split:
            return False
        if self.replay:
            return True  # the tree that ended it is not saved, so its sample cannot be confirmed
        partition = self.shapes.partition_rows(SINGLE_LEAF)
        scores = self._get_protocol_scores()
        try:
            for class_index in range(len(self.scores)):
                criterion = NewtonCriterion(next(self._list_gradients(scores, class_index)))
                constrain_nodes(criterion, partition)
                self.shapes.verify_splits(NodeGains(criterion, partition), ModelVerdict())
        except VerificationError:
            return False
        return True
