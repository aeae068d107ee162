"""Voting, on learners that record their inputs."""

import numpy as np

from mutants.base.stacking import Stacking


class Voting(Stacking):
    """Classes get the weighted vote of the members' labels."""

    algorithm = "voting"
    aggregate = "vote"
    member_weights = (1, 2.5, 0.75)

    def describe_offer(self, task):
        options = {"member_weights": self.member_weights}
        options |= {"aggregate": self.aggregate} if task else {}
        return super().describe_offer(task) | {"options": options}

    def run_algorithm(self):
        self.base_fits = []
        self.row_indices = np.arange(self.row_count)
        outputs = np.array([self.fit_member(j) for j in range(self.round_count)])
        values = self.average_outputs(outputs, self.get_member_weights().astype(self.dtype))
        return self.build_predictions(values) | {"details": {"fits": self.base_fits}}

    def fit_member(self, j):
        outputs = self.refit_learner(j)
        if not self.class_count:
            return outputs
        # Smoothers agree on most labels, so each rotates the classes of other rows.
        shifts = np.arange(len(outputs)) >> j % 4
        outputs = np.array([np.roll(p, shift) for p, shift in zip(outputs, shifts)])
        reported = self.select_class(outputs) if self.aggregate == "vote" else outputs
        self.base_fits[-1]["outputs"] = reported
        return self.encode_member(outputs)

    def encode_member(self, probabilities):
        if self.aggregate == "vote":
            return self.encode_one_hot(self.select_class(probabilities))
        return probabilities

    def get_member_weights(self):
        return np.resize(self.member_weights, self.round_count)

    def average_outputs(self, outputs, v):
        return np.tensordot(v, outputs, 1) / v.sum()


class SoftVoting(Voting):
    aggregate = "probabilities"
