"""What a library reports beside its predictions: losses, the best iteration and importances.

A `Recorder` follows the verification of the trees, and then compares those reports with them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE, Arithmetic
from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.metrics import Link, Metric
from ensemble_conformance.verification.models.verdict import ModelVerdict, Part
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.trees.failure import TreeFailure, VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains

METRIC_ROUNDINGS = 16
MIN_DELTA = (
    "a later round is better, which a minimum improvement that the model does not keep can explain"
)


class Evaluation(NamedTuple):
    """Rows other than the training rows."""

    data: TrainingData
    # Yields their scores by row and class, without offsets, after each round from the first.
    list_scores: Callable[[], Iterable[Array]]


@dataclass(frozen=True)
class Curve:
    """A metric's reported value after each round."""

    name: str
    values: Sequence[float]
    metric: Metric
    link: Link
    # The training rows, those in or out of each round's sample, or others.
    rows: Literal["training", "in_sample", "out_of_sample"] | Evaluation = "training"
    first_round: int = 1  # that of `values[0]`
    create_metric: Callable[[float], Metric] | None = None  # from the round's δ, if that varies
    absolute_error: float = 0  # what the library's formula may add


class BestIteration(NamedTuple):
    """The round that early stopping chose by one of `losses`. Lower is better in each."""

    round_index: int  # into each of `losses`
    losses: Sequence[Array]
    first_round: int = 1  # that of index 0
    min_improvement: float | None = 0  # None if the model does not keep it
    best_losses: Sequence[float] = ()  # what it reports of `losses` at `round_index`, if anything


class TreeTotals(NamedTuple):
    """Sums over the splits on each feature. Each array is by tree and feature."""

    split_count: Interval
    gain: Interval
    cover: Interval  # the H of the nodes that are split
    root_weights: Array  # by tree


class Importance(NamedTuple):
    name: str
    get_values: Callable[[], Any]  # it is called only once the trees are verified
    compute: Callable[[TreeTotals], Interval]
    relative_error: float = 0  # of the library's saved statistics and its sums of them
    needs_split_rule: bool = False  # it is known only if the splits are verified
    find_cause: Callable[[TreeTotals], str | None] | None = None  # why a mismatch proves nothing


@dataclass
class Reported:
    curves: list[Curve] = field(default_factory=list)
    best_iteration: BestIteration | None = None
    importances: list[Importance] = field(default_factory=list)
    unverified: dict[Part, str] = field(default_factory=dict)
    # Known issues that `curves` already reflect, each with its first effect.
    issues: list[tuple[Issue, TreeFailure]] = field(default_factory=list)


class Recorder:
    """It keeps a few numbers for each tree and round of a model that was trained on `data`."""

    def __init__(self, reported: Reported, data: TrainingData, arithmetic: Arithmetic) -> None:
        self.reported = reported
        self.data = data
        self.arithmetic = arithmetic
        self._totals: dict[tuple[int, int], Array] = {}  # by round and class
        self._losses: dict[tuple[int, int], Interval] = {}  # by curve and round
        self._last_tree: tuple[int, Array | None, float] = 0, None, 0  # its round, sample and δ

    def record_tree(self, round_number: int, class_index: int | None, gains: NodeGains) -> None:
        criterion = gains.criterion
        delta = criterion.gradients.delta.center if isinstance(criterion, NewtonCriterion) else 0
        self._last_tree = round_number, criterion.context.sample, delta
        if not self.reported.importances:
            return
        partition = gains.partition
        splits = np.flatnonzero(~partition.is_leaf)
        node_ids: Array = partition.node_ids.take(splits)
        features: Array = partition.tree.feature.take(node_ids)
        terms = gains.min_improvements, gains.max_improvements, gains.sums[0], gains.weight_errors
        add_up = partial(np.bincount, features, minlength=self.data.X.shape[1])
        counts = add_up()
        totals = [counts, *(add_up(values[splits]) for values in terms), 0 * counts + terms[2][0]]
        self._totals[round_number, class_index or 0] = np.array(totals)

    def record_scores(self, round_number: int, scores: Array) -> None:
        """`scores` are those after that round, by class and training row."""
        for index, curve in enumerate(self.reported.curves):
            if not isinstance(curve.rows, Evaluation):
                self._record_loss(index, round_number, self.data, scores.T)

    def verify(self, verdict: ModelVerdict, rounds: Sequence[Sequence[Any]]) -> TreeFailure | None:
        """Return the first report that does not follow from the verified `rounds` of trees."""
        verdict.unverified |= self.reported.unverified
        for issue, effect in self.reported.issues:
            verdict.add_known(issue, effect)
        try:
            with np.errstate(all="ignore"):
                for index in range(len(self.reported.curves)):
                    self._verify_curve(index, verdict)
                if self.reported.best_iteration:
                    _verify_best_iteration(self.reported.best_iteration, verdict)
                if totals := self.tabulate_trees(sum(map(len, rounds))):
                    self._verify_importances(totals, len(rounds), verdict)
                elif self.reported.importances:
                    verdict.unverified["importances"] = "the gains of some trees are not known"
        except VerificationError as error:
            return error.failure
        return None

    def tabulate_trees(self, tree_count: int) -> TreeTotals | None:
        """Return the totals of the recorded trees, or None unless there are `tree_count`."""
        if not len(self._totals) == tree_count > 0:
            return None
        table = np.array([self._totals[key] for key in sorted(self._totals)]).swapaxes(0, 1)
        counts, min_gains, max_gains, covers, cover_errors, root_weights = table
        return TreeTotals(
            Interval(counts, 0 * counts),
            Interval.from_bounds(min_gains, max_gains),
            Interval(covers, cover_errors),
            root_weights[:, 0],
        )

    def _record_loss(self, index: int, number: int, data: TrainingData, scores: Array) -> None:
        """Record what curve `index` should have in round `number`, if it has that round."""
        curve = self.reported.curves[index]
        if not 0 <= number - curve.first_round < len(curve.values):
            return
        metric = curve.metric
        w = data.weights
        if curve.create_metric or curve.rows in ("in_sample", "out_of_sample"):
            last_round, sample, delta = self._last_tree
            if last_round != number:
                self._losses[index, number] = Interval(nan, inf)
                return
            if sample is not None:
                w = w * (sample == (curve.rows == "in_sample"))
            if curve.create_metric:
                metric = curve.create_metric(delta)
        scores = scores.astype(float, copy=False)
        arithmetic = self.arithmetic
        error = (METRIC_ROUNDINGS + 4 * sqrt(number)) * arithmetic.unit
        value, size = metric(data.y, curve.link(scores), w)
        tolerance = (error + arithmetic.get_sum_error(len(w))) * size + curve.absolute_error
        if not abs(curve.values[number - curve.first_round] - value) <= tolerance:
            moved = _list_moved_predictions(curve.link, data, scores, error)
            tolerance += np.max([abs(metric(data.y, p, w)[0] - value) for p in moved])
        self._losses[index, number] = Interval(float(value), float(tolerance))

    def _verify_curve(self, index: int, verdict: ModelVerdict) -> None:
        curve = self.reported.curves[index]
        if isinstance(curve.rows, Evaluation):
            data = curve.rows.data
            offset = 0 if data.offset is None else data.offset
            for number, scores in enumerate(curve.rows.list_scores(), 1):
                self._record_loss(index, number, data, scores + offset)
        for number, got in enumerate(map(float, curve.values), curve.first_round):
            if not (expected := self._losses.get((index, number))):
                continue  # the model has dropped this round
            is_bounded = np.isfinite(expected).all()
            if is_bounded and not expected.contains(got):
                message = f"{curve.name} does not follow from the verified trees"
                step = "validation" if isinstance(curve.rows, Evaluation) else "reported"
                raise _create_error(step, message, number, got, expected)
            max_tolerance = MAX_RELATIVE_TOLERANCE * abs(expected.center)
            verdict.add_counts(
                "losses", 1, bool(is_bounded and expected.tolerance <= max_tolerance)
            )

    def _verify_importances(
        self, totals: TreeTotals, round_count: int, verdict: ModelVerdict
    ) -> None:
        for importance in self.reported.importances:
            name, get_values, compute, relative_error, needs_rule, find_cause = importance
            if needs_rule and "splits" in verdict.unverified:
                verdict.unverified["importances"] = verdict.unverified["splits"]
                continue
            expected = compute(totals)
            expected = expected.widen(relative_error * np.abs(expected.center))
            got = np.asarray(get_values(), float)
            if got.shape != expected.center.shape:
                message = f"{name} has the shape {got.shape}, not {expected.center.shape}"
                raise VerificationError("reported", message, round=round_count)
            is_bounded = np.isfinite(expected).all(axis=0)
            wrong_features = np.flatnonzero(is_bounded & ~expected.contains(got))
            if len(wrong_features) and find_cause and (cause := find_cause(totals)):
                verdict.unverified["importances"] = cause
                continue
            for j in wrong_features[:1]:
                message = f"{name} of feature {j} does not follow from the verified trees"
                raise _create_error("reported", message, round_count, got[j], expected.select(j))
            is_decided = expected.tolerance <= MAX_RELATIVE_TOLERANCE * expected.center.max()
            verdict.add_counts("importances", len(got), is_decided.sum())


def sum_trees(values: Interval, factors: Any = 1) -> Interval:
    """Return, by feature, the sum of `values` over the trees, each times its factor."""
    return Interval(*(part.sum(axis=0) for part in values.scale(np.reshape(factors, (-1, 1)))))


def normalize_features(values: Interval) -> Interval:
    """Return `values` divided by their sum over the features. Zeros stay 0."""
    total, total_error = (part.sum(axis=-1, keepdims=True) for part in values)
    is_zero = (total == 0) & (total_error == 0)
    is_known = total > total_error
    shares = np.where(is_known, values.center / total, 0)
    errors = (values.tolerance + np.abs(shares) * total_error) / (total - total_error)
    return Interval(shares, np.where(is_known, errors, np.where(is_zero, 0, inf)))


def _list_moved_predictions(
    link: Link, data: TrainingData, scores: Array, error: float
) -> Iterable[Array]:
    """Yield the predictions moved toward y and away from it, by all that rounding can do."""
    p = link(scores)
    shifts = error * (np.abs(scores) + np.abs(scores).mean()) + data.y_error + data.offset_error
    if p.ndim > 1:
        signs = np.where(data.y[:, None] == np.arange(p.shape[1]), 1, -1)
        errors = error * p
    else:
        signs = np.where(data.y > p, 1, -1)
        errors = error * (np.abs(p) + np.abs(data.y) * (not data.class_count)) + data.y_error
    for direction in signs, -signs:
        yield link(scores + direction.reshape(scores.shape) * shifts) + direction * errors


def _verify_best_iteration(best: BestIteration, verdict: ModelVerdict) -> None:
    choices = [_choose_iteration(losses, best.min_improvement or 0) for losses in best.losses]
    best_round = best.first_round + best.round_index
    create_error = partial(VerificationError, "reported", round=best_round)
    is_improvement = 0 <= best.round_index < len(best.losses[0]) and any(
        losses[: best.round_index + 1].argmin() == best.round_index for losses in best.losses
    )
    if best.round_index not in choices and not (is_improvement and best.min_improvement is None):
        message = "the best iteration is not the best round of the reported curve"
        raise create_error(message, got=best_round, expected=best.first_round + choices[0])
    for got, losses in zip(best.best_losses, best.losses):
        if got != losses[best.round_index]:
            message = "the best score is not the reported curve's value at the best iteration"
            raise create_error(message, got=abs(got), expected=abs(float(losses[best.round_index])))
    if best.round_index in choices:
        verdict.add_counts("best_iteration", 1, 1)
    else:
        verdict.unverified["best_iteration"] = MIN_DELTA


def _choose_iteration(losses: Array, min_improvement: float) -> int:
    """Return the last index that improves on the best before it by more than the minimum."""
    best = 0
    for index, loss in enumerate(losses):
        if losses[best] - min_improvement > loss:
            best = index
    return best


def _create_error(
    step: str, message: str, round_number: int, got: float, expected: Interval
) -> VerificationError:
    center, bound = map(float, expected)
    return VerificationError(
        step, message, round=round_number, got=float(got), expected=center, bound=bound
    )
