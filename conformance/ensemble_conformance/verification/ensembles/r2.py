"""AdaBoost.R2. The weights are replayed from the subject's own learners and votes."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

import msgspec
import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Offer, Value
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE, OutOfRangeError
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.members import create_member
from ensemble_conformance.verification.ensembles.options import R2Options
from ensemble_conformance.verification.ensembles.samples import (
    tally_draws_with_replacement,
    verify_sample,
)
from ensemble_conformance.verification.evaluation import MP_CONTEXT
from ensemble_conformance.verification.replies.outputs import verify_values
from ensemble_conformance.verification.rules.averages import compute_quantile
from ensemble_conformance.verification.rules.gradient import ROW_ROUNDINGS
from ensemble_conformance.verification.rules.vote import REWEIGHT_ROUNDINGS
from ensemble_conformance.verification.verdict import Failure, Finding, RoundResult, Step
from ensemble_reference.adaboost import vote_weight
from ensemble_reference.averages import mean, normalise
from ensemble_reference.ensembles.adaboost_r2 import compute_row_losses, update_weights
from ensemble_reference.precision import Real
from ensemble_reference.variants.gradients import apply_floor


class LearnerRecord(msgspec.Struct):
    outputs: list[Any]
    alpha: Value | None = None  # None for the learner that ended the run
    sample: list[int] | None = None  # None if it was fitted to the weights
    weights: list[Any] | None = None


class Details(msgspec.Struct):
    members: list[LearnerRecord]


class AdaBoostR2(Ensemble[R2Options]):
    name = "AdaBoost.R2"
    options_type = R2Options
    losses = (None,)

    def get_title(self, offer: Offer) -> str:
        return f"{self.name}, {offer.options.get('loss', 'linear')} loss"

    def verify_fit(self, fit: Fit, options: R2Options) -> Iterator[Finding]:
        records = fit.parse_details(Details).members
        count = len(records)
        planned = fit.case.rounds
        replay = Replay(fit, options.loss)
        for m, record in enumerate(records, 1):
            yield from replay.verify_round(m, record, m == count)
            if replay.has_stopped:
                break
        if count > planned or (count < planned and not replay.has_stopped):
            detail = "it did the wrong number of rounds, and shows no learner that ended the run"
            m = min(count, planned) + 1
            yield fit.create_failure("stop", m, detail, None, count, Interval(planned, 0))
        yield from _verify_predictions(fit, records, replay.perfect_round)
        if replay.samples:
            for tally in tally_draws_with_replacement(*map(np.array, zip(*replay.samples))):
                yield from tally.verify(fit, count)


class Replay:
    def __init__(self, fit: Fit, loss: str) -> None:
        self.fit = fit
        self.loss = loss
        self.w = normalise([*map(MP_CONTEXT.mpf, fit.w.tolist())])
        self.weight_error = 2 * fit.arithmetic.unit  # relative
        self.has_stopped = False
        self.perfect_round = 0  # that of a learner without error, if there is one
        self.samples: list[tuple[Array, Array]] = []  # row counts and probabilities

    def verify_round(self, m: int, record: LearnerRecord, is_last: bool) -> Iterator[Finding]:
        fit = self.fit
        outputs = fit.parse_rows(record.outputs, "outputs")
        if floor := fit.conventions.weight_floor:
            self.w = normalise([apply_floor(w_i, floor) if w_i else w_i for w_i in self.w])
            self.weight_error += fit.n * floor
        w = np.array(self.w, dtype=float)
        if w[fit.w > 0].min() < fit.arithmetic.min_normal:
            raise OutOfRangeError
        detail = "the weights do not follow from the rounds before"
        yield from fit.verify_weights("reweight", m, detail, record.weights, w, self.weight_error)
        learner: Finding = RoundResult.UNDECIDED
        if record.sample is None:
            learner = create_member(fit, w, outputs, self.weight_error).verify(m)
        else:
            counts = fit.count_indices(record.sample, "a sample")
            yield from verify_sample(fit, m, counts, w, fit.n)
            self.samples.append((counts, w))
            if counts.any():
                learner = create_member(fit, counts, outputs).verify(m)
        if isinstance(learner, Failure):
            yield learner
        if not np.isfinite(outputs).all():
            self.has_stopped = True
            return
        residuals = [MP_CONTEXT.mpf(y) - g for y, g in zip(fit.y.tolist(), outputs[:, 0].tolist())]
        losses = compute_row_losses(residuals, self.w, self.loss)
        alpha = float(record.alpha or 0)
        vote = self._verify_vote(m, mean(losses, self.w), alpha, is_last)
        if isinstance(vote, Failure):
            yield vote
        elif isinstance(learner, RoundResult) and learner.is_decided and vote.is_decided:
            result = RoundResult(True, learner.steps | vote.steps)
            yield result.add_step(Step.LATER_ROUND, m > 1 and Step.VOTE_WEIGHT in vote.steps)
        else:
            yield RoundResult.UNDECIDED
        self.has_stopped = (
            bool(self.perfect_round) or not 0 <= alpha < inf or (is_last and not alpha)
        )
        if not self.has_stopped:
            self.w = update_weights(self.w, losses, MP_CONTEXT.mpf(alpha))
            self.weight_error += fit.arithmetic.unit * (
                REWEIGHT_ROUNDINGS + 2 * ROW_ROUNDINGS * alpha
            )

    def _verify_vote(self, m: int, mean_loss: Real, alpha: float, is_last: bool) -> Finding:
        if not mean_loss:
            self.perfect_round = m
            return RoundResult.CONFORMS
        fit = self.fit
        unit = fit.arithmetic.unit
        E = float(mean_loss)
        # In 1 - exp(-e) the error is that of 1, however small the loss.
        rounding = ROW_ROUNDINGS * unit * (1 if self.loss == "exponential" else E)
        error = 2 * E * (self.weight_error + fit.sum_error) + rounding
        for is_wrong, detail in (
            (not alpha and E - error > 0.5 and not is_last, "it went on after a mean loss above ½"),
            (not alpha and not E + error >= 0.5, "it gave no vote for a mean loss below ½"),
            (alpha and not E - error < 0.5, "it gave a vote for a mean loss that is not below ½"),
        ):
            if is_wrong:
                return fit.create_failure("stop", m, detail, None, E, Interval(0.5, error))
        if not alpha:
            return RoundResult.create(error <= MAX_RELATIVE_TOLERANCE)
        if not error < min(E, 1 - E) / 2:
            return RoundResult.UNDECIDED
        weight = float(vote_weight(mean_loss))
        tolerance = 2 * error / (E * (1 - E)) + 8 * unit * (abs(weight) + 1)
        if (expected := Interval(weight, tolerance).scale(fit.case.learning_rate)).contains(alpha):
            result = RoundResult.create(tolerance <= MAX_RELATIVE_TOLERANCE * max(weight, 1))
            return result.add_step(Step.VOTE_WEIGHT, tolerance < MAX_RELATIVE_TOLERANCE * weight)
        detail = f"the vote does not follow from the learner's mean loss, {E:.6g}"
        return fit.create_failure("alpha", m, detail, None, alpha, expected)


def _verify_predictions(
    fit: Fit, records: list[LearnerRecord], perfect_round: int
) -> Iterator[Failure]:
    """Without a vote there is no model, so any prediction passes."""
    alphas = np.array([record.alpha or 0 for record in records], dtype=float)
    if not perfect_round and not (alphas > 0).any():
        return
    outputs = np.array([fit.parse_rows(record.outputs, "outputs")[:, 0] for record in records])
    if perfect_round:
        actual = fit.parse_rows(fit.reply.predictions, "predictions")[: fit.n]
        y = np.where(fit.w > 0, fit.y, np.nan)[:, None]
        expected = Interval(1, 4 * fit.arithmetic.unit).scale(y)
        detail = f"round {perfect_round}'s learner makes no error, yet is outvoted on this row"
        yield from verify_values(fit.context, "perfect", perfect_round, detail, actual, expected)
    source = "the learners' weighted median"
    if (alphas > 0).any():
        yield from fit.verify_outputs(len(records), source, _compute_medians(fit, outputs, alphas))
    for m, stage in enumerate((fit.reply.staged or [])[: len(records)], 1):
        if (alphas[:m] > 0).any():
            actual = fit.parse_rows(stage, "each stage")
            expected = _compute_medians(fit, outputs[:m], alphas[:m])
            detail = f"the stage is not {source}"
            yield from verify_values(fit.context, "staged", m, detail, actual, expected)


def _compute_medians(fit: Fit, outputs: Array, alphas: Array) -> Interval:
    """Return each row's median of `outputs`, by learner and row, weighted by `alphas`."""
    votes = (alphas == inf) * 1.0 if inf in alphas else alphas
    # The votes replace the case weights, whose sums determine the median's tolerance.
    context = replace(fit.context, w=votes[votes > 0]).lenient
    medians = [compute_quantile(context, row, context.w, "any") for row in outputs[votes > 0].T]
    return Interval(*np.array(medians).T[..., None])
