"""Bagging and random forests: each member given its sample, their aggregate, and the draws."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.ensembles import samples
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.members import create_member
from ensemble_conformance.verification.ensembles.options import BaggingOptions
from ensemble_conformance.verification.ensembles.subsets import (
    MemberRecord,
    MemberSubsets,
    NodeSubsets,
)
from ensemble_conformance.verification.ensembles.thresholds import RandomThresholds
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.replies.outputs import verify_values
from ensemble_conformance.verification.verdict import Failure, Finding, RoundResult, Step
from ensemble_reference.averages import mean


class Details(msgspec.Struct):
    members: list[MemberRecord]
    out_of_bag: list[Any] | None = None


class Bagging(Ensemble[BaggingOptions]):
    name = "Bagging"
    options_type = BaggingOptions

    def create_subsets(self, p: int, options: BaggingOptions) -> MemberSubsets | NodeSubsets:
        """Return the verifier of members that choose among `p` features."""
        return MemberSubsets(p, options.get_subset_size(p))

    def verify_fit(self, fit: Fit, options: BaggingOptions) -> Iterator[Finding | Step]:
        details = fit.parse_details(Details)
        B = fit.case.rounds
        p = len(fit.case.X[0])
        if (count := len(details.members)) != B:
            detail = "it has the wrong number of members"
            yield fit.create_failure(
                "members", min(count, B) + 1, detail, None, count, Interval(B, 0)
            )
            return
        draws_by_weight = options.case_weights == "draw"
        draw_probabilities = fit.w / fit.w.sum() if draws_by_weight else np.full(fit.n, 1 / fit.n)
        width = fit.class_count if options.aggregate == "probabilities" else None
        counts = np.array([fit.count_indices(r.sample, "a sample") for r in details.members])
        outputs = np.array([fit.parse_rows(r.outputs, "outputs", width) for r in details.members])
        size = options.get_sample_size(fit.n, fit.w.sum())
        subsets = self.create_subsets(p, options)
        for m, (record, drawn, output) in enumerate(zip(details.members, counts, outputs), 1):
            yield from samples.verify_sample(
                fit, m, drawn, draw_probabilities, size, options.replacement
            )
            kept = drawn
            if options.undersample:
                kept = fit.count_indices(record.kept, "kept")
                yield from samples.verify_undersampling(fit, m, drawn, kept)
            if (w := kept * (1.0 if draws_by_weight else fit.w)).any():
                yield subsets.verify_member(m, create_member(fit, w, output), record)
            else:
                yield RoundResult.UNDECIDED
        yield from _verify_aggregates(fit, counts, outputs, details.out_of_bag)
        if np.ptp(outputs, axis=0).any():
            yield Step.AGGREGATE
        probabilities = np.broadcast_to(draw_probabilities, counts.shape)
        tallies = samples.tally_independent_samples(counts, probabilities, options.replacement)
        for tally in (*tallies, *subsets.list_tallies()):
            yield from tally.verify(fit, B)
        if draws_by_weight and _rejects_uniform_draws(fit, counts, probabilities):
            yield Step.WEIGHTS


class RandomForest(Bagging):
    name = "Random forest"

    def create_subsets(self, p: int, options: BaggingOptions) -> NodeSubsets:
        subsets_type = RandomThresholds if options.thresholds == "random" else NodeSubsets
        return subsets_type(p, options.get_subset_size(p))

    def verify_fit(self, fit: Fit, options: BaggingOptions) -> Iterator[Finding | Step]:
        # A forest's trees split classes by Gini, unless entropy is declared.
        default = "gini" if fit.class_count else None
        conventions = replace(fit.conventions, split=fit.conventions.split or default)
        return super().verify_fit(replace(fit, conventions=conventions), options)


def _rejects_uniform_draws(fit: Fit, counts: Array, probabilities: Array) -> bool:
    """Return whether samples as large as `counts` would fail if they ignored `probabilities`."""
    if not np.ptp(probabilities[probabilities > 0]):
        return False
    uniform = np.random.default_rng(0).multinomial(counts.sum(axis=1), np.full(fit.n, 1 / fit.n))
    tallies = samples.tally_draws_with_replacement(uniform, probabilities)
    return any(any(tally.verify(fit, len(counts))) for tally in tallies)


def _verify_aggregates(
    fit: Fit, counts: Array, outputs: Array, out_of_bag: list[Any] | None
) -> Iterator[Failure]:
    """`counts` is by member and training row; `outputs` by member, row and class."""
    B = len(outputs)
    if fit.class_count and outputs.shape[2] == 1:
        outputs = (outputs == np.arange(fit.class_count)).astype(float)
    means = _compute_means(fit, outputs, np.ones(outputs.shape[:2]))
    yield from fit.verify_outputs(B, "the members", means)
    if out_of_bag is None:
        return
    missing = [np.nan] * fit.class_count if fit.class_count else np.nan
    out_of_bag = [missing if value is None else value for value in out_of_bag]
    actual = fit.parse_rows(out_of_bag, "out_of_bag", fit.class_count, fit.n)
    expected = _compute_means(fit, outputs[:, : fit.n], (counts == 0) * 1.0)
    detail = "the value is not that of the members whose samples lack this row"
    yield from verify_values(fit.context, "out_of_bag", B, detail, actual, expected)
    for row in np.flatnonzero(counts.all(axis=0) & ~np.isnan(actual).all(axis=1)):
        detail = "every sample contains this row, so it has no out-of-bag value"
        yield fit.create_failure("out_of_bag", B, detail, row, np.nanmax(actual[row]))


def _compute_means(fit: Fit, outputs: Array, weights: Array) -> Interval:
    """Return each row's mean of `outputs`, under `weights` by member and row. 0/0 is NaN."""
    values = np.concatenate([outputs, np.abs(outputs)], axis=2).swapaxes(0, 1)
    by_row = np.array([vectorize(mean)(row, w) for row, w in zip(values, weights.T)])
    means, magnitudes = np.hsplit(by_row, 2)
    return Interval(
        means, fit.arithmetic.get_sum_error(len(outputs) + outputs.shape[2]) * magnitudes
    )
