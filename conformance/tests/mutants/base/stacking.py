"""Stacking and StackingC, on learners that record their inputs."""

import numpy as np

from mutants.base.ensemble import Ensemble


class Stacking(Ensemble):
    algorithm = "stacking"

    def describe_offer(self, task):
        return super().describe_offer(task) | {"learner": "recording", "max_depth": 1}

    def run_algorithm(self):
        self.base_fits = []
        self.combiners = []
        self.row_indices = np.arange(self.row_count)
        self.folds = self.draw_folds(self.options.get("folds", 2))
        meta = np.stack([self.compute_meta_features(j) for j in range(self.round_count)], axis=1)
        final = np.stack([self.refit_learner(j) for j in range(self.round_count)], axis=1)
        outputs = self.build_predictions(self.combine_outputs(meta, final))
        return outputs | {"details": {"fits": self.base_fits, "combiners": self.combiners}}

    def draw_folds(self, count):
        return np.array_split(self.rng.permutation(self.row_count), count)

    def get_training_rows(self, fold):
        return np.setdiff1d(self.row_indices, fold)

    def compute_meta_features(self, j):
        predicted = np.concatenate(
            [self.fit_base_learner(j, self.get_training_rows(f))[f] for f in self.folds]
        )
        return self.restore_row_order(predicted)

    def restore_row_order(self, predicted):
        return predicted[np.concatenate(self.folds).argsort()]

    def refit_learner(self, j):
        return self.fit_base_learner(j, self.row_indices)

    def fit_base_learner(self, j, rows):
        """Fit learner `j`, a kernel smoother, to `rows`; return its output for every row."""
        y = self.y[rows]
        w = self.get_base_weights(rows)
        x = self.all_rows / (np.ptp(self.all_rows[: self.row_count], axis=0) + 1)
        kernel_weights = w / (1 + (j + 5) * np.abs(x[:, None] - x[rows]).sum(axis=2))
        outputs = (
            kernel_weights / kernel_weights.sum(axis=1, keepdims=True)
        ) @ self.encode_targets(y)
        self.base_fits.append(
            {"learner": j, "rows": rows, "y": y, "weights": w, "outputs": outputs}
        )
        return outputs

    def get_base_weights(self, rows):
        return self.weights[rows]

    def encode_targets(self, y):
        return self.encode_one_hot(y) if self.class_count else y

    def combine_outputs(self, meta, final):
        X, query_features = (table.reshape(len(table), -1) for table in (meta, final))
        values = self.fit_least_squares(X, self.encode_targets(self.y), query_features)
        if self.class_count:
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= values.sum(axis=1, keepdims=True)
        return self.record_combiner(X, self.y, query_features, values)

    def get_combiner_weights(self):
        return self.weights

    def fit_least_squares(self, X, y, query_features):
        X, query_features = (np.insert(table, 0, 1, axis=1) for table in (X, query_features))
        root = np.diag(np.sqrt(self.get_combiner_weights()))
        return query_features @ np.linalg.lstsq(root @ X, root @ y, rcond=1e-5)[0]

    def record_combiner(self, X, y, query_features, outputs):
        record = {"X": X, "y": y, "weights": self.get_combiner_weights(), "asked": query_features}
        self.combiners.append(record | {"outputs": outputs})
        return outputs


class StackingC(Stacking):
    algorithm = "stacking_c"
    tasks = ({}, {"multiclass": True})
    is_always_classifier = True

    def combine_outputs(self, meta, final):
        values = []
        for k, y in enumerate(self.encode_one_hot(self.y).T):
            X = self.select_class_columns(meta, k)
            query_features = self.select_class_columns(final, k)
            values.append(
                self.record_combiner(
                    X, y, query_features, self.fit_least_squares(X, y, query_features)
                )
            )
        return self.normalize_outputs(self.clip_outputs(np.transpose(values)))

    def select_class_columns(self, probabilities, k):
        return probabilities[..., k]

    def clip_outputs(self, values):
        return values.clip(0, 1)

    def normalize_outputs(self, values):
        totals = values.sum(axis=1, keepdims=True)
        return values / np.where(totals == 0, 1, totals)
