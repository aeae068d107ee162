"""The rounds of Algorithm 2.2 and of LogitBoost, each verified from the stage before it."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import OutOfRangeError
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.evaluation import evaluate_vectorized
from ensemble_conformance.verification.inference.line_fit import LineFit
from ensemble_conformance.verification.inference.mismatch import Mismatch
from ensemble_conformance.verification.inference.nodes import SearchLimitError
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.replies.batches import RoundBatches
from ensemble_conformance.verification.replies.exported import ExportedTreeFit
from ensemble_conformance.verification.replies.saturation import forbid_cancellation, is_saturating
from ensemble_conformance.verification.replies.stages import StagedFit, subtract_stages
from ensemble_conformance.verification.rules.gradient import (
    compute_first_round_targets,
    compute_gradients,
    require_gradients_in_range,
    require_scores_in_range,
)
from ensemble_conformance.verification.verdict import Failure, Finding, RoundResult, Step
from ensemble_reference.multiclass.logitboost import centred

# A wrong step length is told from a wrong fit by whether one factor explains this many rounds.
LOOKAHEAD_ROUNDS = 3


def verify_additive_rounds(
    context: CaseContext, fit: StagedFit, only_rounds: Container[int] | None = None
) -> Iterator[Finding]:
    """Yield a finding for each round of `fit`, and one for stopping early.

    Given `only_rounds`, it only tells which of those are wrong, and not at which step.
    """
    is_strict = True
    batches = RoundBatches(context, fit)
    for number in range(1, min(fit.round_count, context.case.rounds) + 1):
        verified = batches.verify_round(number)
        current = AdditiveRound(context, fit, number, verified, only_rounds is None)
        if _compare_improvement(context, fit, number - 1) < 0:
            detail = "it went on after a round that should have ended it"
            yield context.create_failure("stop", number, detail)
        if is_strict and is_saturating(context, fit.stages[number - 1]):
            yield replace(
                current, context=forbid_cancellation(context, fit.stages[:number])
            ).verify()
            is_strict = current.meets_strict_bounds()
        elif only_rounds is None or number in only_rounds:
            yield current.verify()
        if not (verified or np.isfinite(fit.stages[number]).all()):
            return
    done = fit.round_count
    if done < context.case.rounds and _compare_improvement(context, fit, done) > 0:
        yield AdditiveRound(context, fit, done + 1).verify_stop()


@dataclass(frozen=True)
class AdditiveRound:
    """The round `number` of `fit`. A round that was not done is a step of zero."""

    context: CaseContext
    fit: StagedFit
    number: int
    # By class, the result of each tree that is already known to meet the strict bounds.
    verified: Mapping[int, RoundResult] = field(default_factory=dict)
    finds_step: bool = True  # if false, any wrong learner fails the step "update"

    def verify(self) -> Finding:
        context = self.context
        if self._lacks_sample:
            return RoundResult.UNDECIDED
        stage = self.fit.stages[self.number]
        for row, k in () if self.verified else zip(*(~np.isfinite(stage)).nonzero()):
            step = "leaf" if context.case.learner == "tree" else "slope"
            step = "unseen" if row >= context.row_count else step
            detail = "the score is not finite, though no exact intermediate is out of range"
            expected = Interval(self._compute_expected_stage()[row, k], 0)
            return context.create_failure(step, self.number, detail, row, stage[row, k], expected)
        findings = []
        for k in range(stage.shape[1]):
            findings.append(self._verify_class(k))
            if isinstance(findings[-1], Failure) and context.case.learner == "tree":
                for later in {*range(k + 1, stage.shape[1])} - self.verified.keys():
                    self.create_fit(later)  # a class that is out of range leaves it undecided
                break
        if self._combines_classes:
            findings.append(self._verify_combination())
        steps = frozenset[Step]()
        for finding in findings:
            if isinstance(finding, Failure):
                return finding
            steps |= finding.steps
        if RoundResult.UNDECIDED in findings:
            return RoundResult.UNDECIDED
        is_new = steps and self.fit.has_new_step(self.number)
        return RoundResult(True, steps).add_step(Step.LATER_ROUND, is_new)

    def verify_stop(self) -> Finding:
        """Stopping before this round is right where adding nothing would be."""
        if self._lacks_sample:
            return RoundResult.UNDECIDED
        last = self.fit.stages[-1]
        try:
            results = [
                self.create_fit(k).verify() or self._lenient.create_fit(k).verify()
                for k in range(last.shape[1])
            ]
        except SearchLimitError:
            return RoundResult.UNDECIDED
        if all(results):
            return RoundResult.create(RoundResult.UNDECIDED not in results)
        expected = self._compute_expected_stage()
        row, k = divmod(int(np.abs(expected - last).argmax()), last.shape[1])
        planned = self.context.case.rounds
        detail = f"it stopped after {self.fit.round_count} of {planned} rounds, with a step to take"
        return self.context.create_failure(
            "stop", self.number, detail, row, last[row, k], Interval(expected[row, k], 0)
        )

    def meets_strict_bounds(self) -> bool:
        try:
            return not self._lacks_sample and bool(self._verify_strictly(0))
        except SearchLimitError:
            return False

    @property
    def _lacks_sample(self) -> bool:
        """Whether the round was fitted to a sample that is not known, or that has no weight."""
        samples = self.fit.samples
        if samples is None or self.number > len(samples):
            return (self.context.case.subsample or 1) < 1
        return not samples[self.number - 1, :, : self.context.row_count].any(axis=1).all()

    @property
    def _lenient(self) -> AdditiveRound:
        return replace(self, context=self.context.lenient)

    @property
    def _combines_classes(self) -> bool:
        return self.context.algorithm == "logitboost" and self.context.class_count is not None

    def _verify_strictly(self, class_index: int) -> RoundResult | None:
        return self.verified.get(class_index) or self.create_fit(class_index).verify()

    def _verify_class(self, class_index: int) -> Finding:
        try:
            if result := self._verify_strictly(class_index):
                return result
            learner_fit = self._lenient.create_fit(class_index)
            if (predicts := self.context.overrides.learner) and predicts(learner_fit):
                return RoundResult.CONFORMS
            if result := learner_fit.verify():
                return result
            if not self.finds_step:
                return self.context.create_failure("update", self.number, "the round is wrong")
            return self._lenient._create_failure(class_index, learner_fit.find_mismatch())
        except SearchLimitError:
            return RoundResult.UNDECIDED

    def create_fit(self, class_index: int) -> TreeFit | LineFit:
        context = self.context
        fit = self.fit
        rate = Interval(1, 0) if self._combines_classes else context.learning_rate
        if self.number == 1 and context.conventions.first_round == "targets":
            gradients = compute_first_round_targets(context)
            rate = Interval(1, 2 * context.arithmetic.unit).scale(1 / gradients.step_scale)
        else:
            previous = self.number - 1, slice(context.row_count)
            require_scores_in_range(context, fit.stages[previous])
            delta = context.overrides.delta and context.overrides.delta(
                context, fit.stages, self.number
            )
            gradients = compute_gradients(
                context, fit.stages[previous], fit.score_error[previous], class_index, delta
            )
            require_gradients_in_range(gradients)
        if fit.samples is not None and self.number <= fit.round_count:
            counts = fit.samples[self.number - 1, class_index, : context.row_count]
            gradients = gradients.apply_sample(counts)
        if context.overrides.leaf:
            stages = fit.stages[
                [self.number - 1, min(self.number, fit.round_count)], :, class_index
            ]
            gradients = replace(gradients, stages=stages)
        steps = self._get_steps(class_index)
        if fit.trees and self.number <= fit.round_count:
            return ExportedTreeFit(gradients, steps, rate, fit.trees[self.number - 1][class_index])
        return (TreeFit if context.case.learner == "tree" else LineFit)(gradients, steps, rate)

    def _get_steps(self, class_index: int) -> Interval:
        """Return what the round's learner added to each row's score."""
        fit = self.fit
        arithmetic = self.context.arithmetic
        if self.number > fit.round_count:
            return Interval(np.zeros(len(self.context.X)), fit.score_error[-1, :, class_index])
        if self._combines_classes:
            outputs = self._get_learner_outputs()[:, class_index]
            return Interval(outputs, arithmetic.unit * np.abs(outputs))
        both = slice(self.number - 1, self.number + 1), slice(None), class_index
        before, after = fit.stages[both]
        if arithmetic.lenient:
            return Interval(after - before, fit.score_error[both].sum(axis=0))
        return subtract_stages(before, after, arithmetic.unit)

    def _create_failure(self, class_index: int, mismatch: Mismatch) -> Failure:
        step = mismatch.step
        detail = mismatch.detail
        if factor := self._find_common_factor(class_index, mismatch):
            step = "update"
            detail = f"every step is {factor:.15g} times what it should be"
        elif step == "gradient" and self.context.algorithm == "logitboost":
            step = "response"
        if self.context.class_count:
            detail += f" (class {class_index})"
        actual = self._get_steps(class_index).select(mismatch.row)
        before, got = self.fit.stages[self.number - 1 : self.number + 1, mismatch.row, class_index]
        if self._combines_classes:
            before = 0
            got = actual.center
        center, tolerance = mismatch.expected.widen(actual.tolerance)
        expected = Interval(before + center, tolerance)
        return self.context.create_failure(step, self.number, detail, mismatch.row, got, expected)

    def _find_common_factor(self, class_index: int, mismatch: Mismatch) -> float | None:
        """Return the one factor that mends this round and the next, if enough steps show it."""
        fit = self.fit
        numbers = range(self.number, min(self.number + LOOKAHEAD_ROUNDS, fit.round_count + 1))
        if not mismatch.ratios or len(mismatch.ratios) + len(numbers) < 3:
            return None
        factor = min(mismatch.ratios, key=lambda ratio: ratio.tolerance)
        rate = self.context.learning_rate
        scaled = replace(
            self.context, learning_rate=factor.scale(rate.center).widen(rate.tolerance)
        )
        rounds = (
            AdditiveRound(scaled, fit, m) for m in numbers if np.isfinite(fit.stages[m]).all()
        )
        try:
            is_mended = all(other.create_fit(class_index).verify() for other in rounds)
        except OutOfRangeError:
            return None
        return factor.center if is_mended else None

    def _compute_expected_stage(self) -> Array:
        """Return the reference's stage. If that is out of range, so is whatever the subject did."""
        before = self.fit.stages[self.number - 1]
        steps = np.array(
            [self.create_fit(k).compute_expected_steps() for k in range(before.shape[1])]
        )
        stage = before + (self._combine_classes(steps) if self._combines_classes else steps).T
        require_scores_in_range(self.context, stage)
        return np.asarray(stage)

    def _get_learner_outputs(self) -> Array:
        if self.fit.learners is None or len(self.fit.learners) != self.fit.round_count:
            raise SubjectError("LogitBoost for K classes needs `learners`, with one entry a round")
        return np.asarray(self.fit.learners[self.number - 1])

    def _combine_classes(self, outputs: Array) -> Array:
        centered = evaluate_vectorized(lambda *f: tuple(centred(f)), *outputs)
        return np.asarray(self.context.learning_rate.center * centered)

    def _verify_combination(self) -> Finding:
        """Step 2c for K classes: the scores move by the centered fits."""
        outputs = self._get_learner_outputs()
        before, after = self.fit.stages[self.number - 1 : self.number + 1]
        sizes = np.abs(outputs).sum(axis=1, keepdims=True)
        tolerance = self.fit.score_error[self.number - 1 : self.number + 1].sum(axis=0)
        tolerance += self.context.arithmetic.get_sum_error(outputs.shape[1]) * sizes
        expected = Interval(before + self._combine_classes(outputs.T).T, tolerance)
        for row, k in np.argwhere(~expected.contains(after)):
            detail = f"class {k} did not move by its centered fit"
            return self.context.create_failure(
                "update", self.number, detail, row, after[row, k], expected.select((row, k))
            )
        return RoundResult.CONFORMS


def _compare_improvement(context: CaseContext, fit: StagedFit, round_number: int) -> int:
    """Return 1 if the round surely improved by more than `min_improvement`, -1 if surely not."""
    floor = context.conventions.min_improvement
    if round_number == 0 or not floor:
        return 1
    residuals = context.y - fit.stages[round_number - 1 : round_number + 1, : context.row_count, 0]
    score_error = fit.score_error[round_number, : context.row_count, 0]
    before, after = residuals**2 @ context.w
    error = 2 * context.arithmetic.get_sum_error(context.row_count) * before
    error += 4 * (np.abs(residuals[0]) * score_error) @ context.w
    return int(not before - after <= floor + error) - int(before - after <= floor - error)
