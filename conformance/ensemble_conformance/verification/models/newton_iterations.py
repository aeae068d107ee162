"""Leaves that are found together: by several iterations, for all classes, or under constraints."""

from collections.abc import Iterator
from itertools import islice
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.models.isotonic import list_chains, pool_leaves
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.rules.gradient import Gradients, compute_gradients
from ensemble_conformance.verification.rules.leaf import (
    compute_leaf_value,
    compute_typical_value,
    has_median_leaves,
)
from ensemble_conformance.verification.rules.losses import Absolute, get_loss
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_reference.multiclass.model import class_probability
from ensemble_reference.variants.leaves import compute_newton_leaf

# The loss is found with a fast logarithm, so a change below this share of it may go either way.
LOSS_NOISE = 3e-4
RESIDUAL_LOSS_NOISE = 1e-6  # the same for a function of the residuals, which takes no logarithm
MAX_PATHS = 1024


class NewtonIterations:
    """A point gives each score's value in each leaf.

    `scores` are by class and row. `score_error` bounds their errors, on the protocol's scale.
    """

    def __init__(
        self,
        model: TrainedModel,
        partition: Partition,
        scores: Array,
        round_number: int,
        score_error: float,
    ) -> None:
        self.model = model
        self.context = model.context.strict
        self.partition = partition
        self.scores = scores
        self.rate = model.round_rates.get(round_number) or Interval(model.learning_rate, 0)
        self.origin = np.zeros((len(scores), len(partition.leaves)))
        self.chains = list_chains(partition, model.growth.monotone)
        self.exact_step: Array | None = None
        # A step is the center of all medians. The loss needs this multiple, the declared median.
        self.median_factors = np.ones(len(partition.leaves))
        by_class = [*self._list_gradients(self.origin)]
        self.step_scale = by_class[0].step_scale / model.score_scale
        sums = [(self._sum(g.G.magnitudes), self._sum(g.leaf_weights.values)) for g in by_class]
        sizes, self.H = np.sum(sums, axis=0)
        l2 = model.conventions.l2
        self.typical_step = self.rate.center * float(sizes.sum() / (self.H.sum() + l2))
        errors = 16 * sizes * (model.arithmetic.unit + model.arithmetic.w_error / 8)
        if (cancellation := by_class[0].G.absolute_errors) is not None:
            errors += self._sum(cancellation) * (1 + sizes / (self.H + l2))
        tolerances = model.newton_iterations * np.where(sizes > 0, errors / (self.H + l2), 0)
        if score_error:  # each step corrects the one before, so this does not add up
            first_step = np.abs(self._compute_step(self.origin)[0])
            tolerances += (sizes > 0) * (1 + first_step) * score_error / model.score_scale
        if has_median_leaves(by_class[0]):  # it is found once, and then repeated
            gradients = compute_gradients(model.context, scores.T * model.score_scale, score_error)
            centers, errors = self._compute_medians(gradients)
            declared, _ = self._compute_medians(by_class[0])
            np.divide(declared, centers, out=self.median_factors, where=centers != 0)
            self.exact_step = centers
            self.typical_step = self.rate.center * compute_typical_value(gradients)
            tolerances = model.newton_iterations * errors
        # Pooling moves no value by more than the largest error in its chain.
        tolerances[self.chains] = tolerances[self.chains].max(axis=1, keepdims=True)
        self.tolerances = np.tile(tolerances, (len(scores), 1))

    def estimate_rate(self, values: Array) -> Interval:
        """Return the rate at which all steps give the best-known leaf its entry of `values`."""
        point = next(self._list_end_points(self.origin))
        errors = np.where(point * values > 0, self.tolerances / np.abs(point), inf)
        best = errors.argmin()
        if not errors.flat[best] < MAX_RELATIVE_TOLERANCE:
            return self.rate
        return Interval(1, 2 * errors.flat[best]).scale(values.flat[best] / point.flat[best])

    def find_nearest_steps(self, values: Array, rate: Interval) -> Interval:
        """Return the steps at `rate` nearest to `values`, by class and leaf, within rounding."""
        target = values / rate.center
        nearest = self.origin
        min_distance = inf
        for point in islice(self._list_end_points(target), MAX_PATHS):
            distance = np.max(np.abs(target - point) / (self.tolerances + 1e-300))
            if distance < min_distance:
                nearest = point
                min_distance = distance
            if distance <= 1:
                break
        rate = rate.widen(4 * self.model.arithmetic.unit * rate.center)
        return Interval(nearest, self.tolerances).multiply(rate)

    def _list_end_points(self, target: Array) -> Iterator[Array]:
        """The path that takes every step comes first, because it needs no loss.

        Under backtracking, that holds only while the steps get shorter.
        """
        count = self.model.newton_iterations
        point = self.origin
        backtracks = self.model.backtracks and count > 1
        lengths = []
        for _ in range(count):
            step = self._compute_step(point)
            lengths.append(np.abs(step).max())
            point = point + step
            if np.all(np.abs(step) * count <= self.tolerances / 16):
                break
        if not backtracks or np.all(np.diff(lengths) < 0):
            yield point
        if backtracks:
            yield from self._backtrack(self.origin, self._compute_loss(self.origin), count, target)

    def _backtrack(
        self, point: Array, loss: float, attempts: int, target: Array
    ) -> Iterator[Array]:
        """A step that does not lower the loss is halved, which uses up an attempt."""
        rules = get_loss(self.context)
        noise = RESIDUAL_LOSS_NOISE if rules.has_location_scores else LOSS_NOISE
        noise *= abs(loss) + self.model.data.weights.sum() * rules.classifies
        step = self._compute_step(point) if attempts else point
        has_sign_gradients = isinstance(rules, Absolute)
        for remaining in reversed(range(attempts)):
            new_loss = self._compute_loss(point + step)
            if new_loss < loss - noise:
                yield from self._backtrack(point + step, new_loss, remaining, target)
                return
            # A step too small for the loss to tell is followed only if it leads to the target.
            progress = np.sum(self.H * step * (target - point)) / np.sum(self.H * step * step)
            # That holds for a smooth loss. Later steps on signs may undo this one.
            if new_loss <= loss + noise and (progress > 0.9 or has_sign_gradients):
                yield from self._backtrack(point + step, new_loss, remaining, target)
            step = step / 2
        yield point

    def _compute_step(self, point: Array) -> Array:
        if self.exact_step is not None:
            return self.exact_step[None]
        l2 = self.model.conventions.l2
        by_class = [
            (self._sum(gradients.G.values), self._sum(gradients.leaf_weights.values))
            for gradients in self._list_gradients(point)
        ]
        G, H = np.transpose(by_class, (1, 0, 2))
        if not self.model.couples_classes:
            step = np.where(G != 0, vectorize(compute_newton_leaf)(G, H, l2), 0) * self.step_scale
            if self.model.has_isotonic_leaves:
                return np.asarray(pool_leaves((point + step)[0], H[0] + l2, self.chains) - point)
            return np.asarray(step)
        # The hessian has Σ w p(1 - p) on its diagonal, and -Σ w p p' off it.
        scores = self._get_scores(point)
        p = [vectorize(class_probability)(scores, k)[0] for k in range(len(scores))]
        hessian = np.zeros((G.shape[1], len(p), len(p)))
        for k, p_k in enumerate(p):
            hessian[:, k, k] = H[k] + l2
            for j in range(k):
                hessian[:, j, k] = hessian[:, k, j] = -self._sum(self.context.w * p_k * p[j])
        return np.asarray(np.linalg.solve(hessian, G.T[..., None])[..., 0].T)

    def _compute_medians(self, gradients: Gradients) -> Array:
        """Return the center and the tolerance of each leaf's median."""
        leaves = map(self.partition.get_rows, self.partition.leaves)
        medians = [compute_leaf_value(gradients, rows) if len(rows) else (0, 0) for rows in leaves]
        return np.array(medians, float).T

    def _compute_loss(self, point: Array) -> float:
        scores = self._get_scores(point * self.median_factors)
        values = get_loss(self.context).compute_values(self.context, scores)
        return float(values @ self.context.w)

    def _list_gradients(self, point: Array) -> Iterator[Gradients]:
        scores = self._get_scores(point)
        return (compute_gradients(self.context, scores.T, 0, k) for k in range(len(scores)))

    def _get_scores(self, point: Array) -> Array:
        """Return the scores at `point`, on the protocol's scale."""
        scores = point.take(self.partition.leaf_of_row, axis=1)
        scores += self.scores
        scores *= self.model.score_scale
        return np.asarray(scores)

    def _sum(self, terms: Array) -> Array:
        return np.bincount(self.partition.leaf_of_row, terms, len(self.partition.leaves))
