"""Bagging and random forests."""

from types import MappingProxyType

import numpy as np

from mutants.base.ensemble import Ensemble


class Bagging(Ensemble):
    algorithm = "bagging"
    declared_options = MappingProxyType({})
    uses_soft_voting = False

    def describe_offer(self, task):
        voting = {"aggregate": "probabilities"} if self.uses_soft_voting and task else {}
        return super().describe_offer(task) | {"options": {**self.declared_options, **voting}}

    def run_algorithm(self):
        members = []
        values = []
        is_out_of_bag = []
        for _ in range(self.get_member_count()):
            sample = self.draw_sample()
            counts = np.bincount(sample, minlength=self.row_count).astype(self.dtype)
            outputs = self.fit_tree(self.compute_fit_weights(counts))
            value = outputs
            if self.class_count and not self.uses_soft_voting:
                outputs = self.select_class(value)
                value = self.encode_one_hot(outputs)
            members.append({"sample": sample, "outputs": outputs} | self.describe_member())
            values.append(value)
            is_out_of_bag.append(counts == 0)
        values = np.array(values)
        details = {"members": members}
        if self.options.get("out_of_bag", True):
            by_row = zip(values.swapaxes(0, 1), np.transpose(is_out_of_bag))
            details["out_of_bag"] = [self.compute_out_of_bag_value(*row) for row in by_row]
        return self.build_predictions(self.aggregate_members(values)) | {"details": details}

    def get_member_count(self):
        return self.round_count

    def draw_sample(self):
        return self.rng.integers(self.row_count, size=self.row_count)

    def compute_fit_weights(self, counts):
        return counts * self.weights

    def describe_member(self):
        return {}

    def aggregate_members(self, values):
        return values.mean(axis=0)

    def compute_out_of_bag_value(self, values, is_out_of_bag):
        return values[is_out_of_bag].mean(axis=0) if is_out_of_bag.any() else None


class Forest(Bagging):
    algorithm = "random_forest"
    declared_options = MappingProxyType({"features": "sqrt"})

    def get_subset_size(self):
        return int(self.all_rows.shape[1] ** 0.5)

    def select_columns(self, rows):
        return self.rng.permutation(self.all_rows.shape[1])[: self.get_subset_size()]

    def compute_purity(self, class_weights):
        return (class_weights**2).sum(axis=-1) / class_weights.sum(axis=-1)

    def describe_member(self):
        return {"splits": self.splits}
