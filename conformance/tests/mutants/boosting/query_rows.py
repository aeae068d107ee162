"""Mutants of the scoring of query rows."""

from dataclasses import replace

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS, LINEAR_OFFERS, TREE_OFFERS
from mutants.registry import register_mutant


@register_mutant("adaboost.unseen")
class AbstainsOutOfRange(Booster):
    """A learner does not vote on a query row beyond the range of the data."""

    def update_scores(self, f, step):
        seen = self.all_rows[: self.row_count]
        outside = (self.all_rows < seen.min(axis=0)) | (self.all_rows > seen.max(axis=0))
        return f + np.where(outside.any(axis=1), 0, step)


@register_mutant("gradient_boosting.unseen", loss="squared")
class SinglePrecisionQueries(Booster):
    """Query rows are rounded to single precision."""

    def load_request(self, request):
        super().load_request(request)
        self.all_rows[self.row_count :] = self.all_rows[self.row_count :].astype(np.float32)


@register_mutant("gradient_boosting.unseen", loss="squared", learner="linear")
class NoExtrapolation(Booster):
    """Query rows are clipped to the range of the data."""

    def load_request(self, request):
        super().load_request(request)
        self.all_rows[self.row_count :] = self.all_rows[self.row_count :].clip(
            self.X.min(axis=0), self.X.max(axis=0)
        )


@register_mutant("gradient_boosting.unseen", loss="binomial")
class QueriesUnshrunk(Booster):
    """Query rows are scored without the learning rate."""

    def update_scores(self, f, step):
        return f + np.concatenate(
            [step[: self.row_count], step[self.row_count :] / self.learning_rate]
        )


@register_mutant("logitboost.unseen", learner="linear")
class QueriesCenteredSeparately(Booster):
    """Query rows are centered on their own mean."""

    def center_columns(self, w):
        centered = super().center_columns(w)
        queries = centered[self.row_count :]
        queries -= queries.sum(axis=0) / len(queries)
        return centered


@register_mutant("logitboost.unseen")
class QueryColumnsReversed(Booster):
    """The columns of query rows are read in reverse."""

    def load_request(self, request):
        super().load_request(request)
        self.all_rows[self.row_count :] = self.all_rows[self.row_count :, ::-1]


@register_mutant(is_blind=True)
class BeyondRangeIsMissing(ScalarBooster):
    """An unseen value above its column's largest falls in no bin, and goes left."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def build_split_node(self, split, rows, u, w, grow_subtree):
        values = [row[split[1]] for row in self.request["X"]]
        minimum = min(values)
        maximum = max(values)

        def goes_left(value, threshold):
            return self.goes_left(minimum if value > maximum else value, threshold)

        return replace(
            super().build_split_node(split, rows, u, w, grow_subtree), goes_left=goes_left
        )


@register_mutant(is_blind=True)
class NeverExtrapolates(ScalarBooster):
    """Clamps a query row to the range of the training rows."""

    offers = LINEAR_OFFERS

    def fit_linear(self, rows, u, w):
        model = super().fit_linear(rows, u, w)
        fitted = [model(row) for row in self.request["X"]]
        minimum = min(fitted)
        maximum = max(fitted)
        return lambda row: min(max(model(row), minimum), maximum)
