"""Voting: each member's training data, and the weighted mean or vote of their outputs."""

from collections.abc import Iterator

import msgspec
import numpy as np

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.options import VotingOptions
from ensemble_conformance.verification.ensembles.records import BaseFit, BaseLearner
from ensemble_conformance.verification.verdict import Finding, RoundResult, Step


class Details(msgspec.Struct):
    fits: list[BaseFit]


class Voting(Ensemble[VotingOptions]):
    """A case's `rounds` are its members."""

    name = "Voting"
    options_type = VotingOptions
    grows_trees = False

    def get_title(self, offer: Offer) -> str:
        return f"{super().get_title(offer)}, recording learners"

    def verify_fit(self, fit: Fit, options: VotingOptions) -> Iterator[Finding | Step]:
        records = fit.parse_details(Details).fits
        member_count = fit.case.rounds
        fit.count_indices([record.learner for record in records], "learner", member_count)
        width = fit.class_count if options.aggregate == "probabilities" else None
        members = []
        for j in range(member_count):
            own = [
                one for one in records if one.learner == j and sorted(one.rows) == [*range(fit.n)]
            ]
            learner = BaseLearner(fit, j + 1, own, width)
            yield from learner.verify()
            if learner.refitted_outputs is None:
                return
            members.append(learner.refitted_outputs)
        outputs = np.array(members)
        if fit.class_count and not width:
            outputs = (outputs == np.arange(fit.class_count)) * 1.0
        v = np.resize(options.member_weights, member_count)
        mean, magnitude = (np.tensordot(v / v.sum(), u, 1) for u in (outputs, abs(outputs)))
        # A member may sum in another order in each call, hence the error of a sum over the rows.
        error = 2 * fit.arithmetic.get_sum_error(fit.n + member_count)
        values = Interval(mean, error * np.maximum(magnitude, magnitude.max(axis=0)))
        yield from fit.verify_outputs(member_count, "the members", values)
        result = RoundResult.create(v.any())
        yield from [result.add_step(Step.AGGREGATE, np.ptp(outputs, axis=0).any())] * member_count
