"""SAMME, LogitBoost for K classes, and gradient boosting with the multinomial loss."""

import numpy as np

from mutants.base.arithmetic import mean, rescale
from mutants.base.ensemble import Ensemble


class MulticlassBooster(Ensemble):
    """Boosting for K classes. `iterate_stages` yields the scores, by row and class."""

    tasks = ({"multiclass": True, "max_depth": 3},)
    is_always_classifier = True

    def load_request(self, request):
        super().load_request(request)
        self.weights = rescale(self.weights)
        self.is_class = self.encode_one_hot(self.y)

    def run_algorithm(self):
        stages = list(self.iterate_stages())
        return {
            "scores": stages,
            "predictions": self.predict(stages[-1]),
        } | self.build_extra_fields(stages[-1])

    def compute_initial_score(self):
        return np.zeros((len(self.all_rows), self.class_count), self.dtype)

    def predict(self, F):
        return self.select_class(F)

    def build_extra_fields(self, F):
        return {"probabilities": self.predict_probabilities(F)}

    def predict_probabilities(self, F):
        return self.softmax(F)[0]

    def softmax(self, F):
        """Return both p and 1 - p, since the subtraction would round to 0."""
        odds = np.exp(F - F.max(axis=1, keepdims=True))
        total = odds.sum(axis=1, keepdims=True)
        return odds / total, odds @ (1 - np.eye(self.class_count, dtype=self.dtype)) / total

    def fit_class_trees(self, u, w):
        """Return the outputs of one regression tree per class, and keep them in `self.roots`."""
        w = np.where(self.weights[:, None] > 0, w, 0)
        outputs = []
        self.roots = []
        for u_k, w_k in zip(u.T, w.T):
            outputs.append(self.fit_tree(w_k, u_k))
            self.roots.append(self.root)
        return np.transpose(outputs)


class Samme(MulticlassBooster):
    algorithm = "adaboost"

    def iterate_stages(self):
        w = self.weights
        F = self.compute_initial_score()
        yield F
        for _ in range(self.round_count):
            w = w / w.sum()
            labels = self.select_class(self.fit_tree(w))
            missed = labels[: self.row_count] != self.y
            error = w[missed].sum()
            if self.should_stop(error):
                return
            self.record_trees([self.root], self.select_class)
            alpha = self.compute_alpha(error)
            F = F + np.where(self.encode_one_hot(labels), alpha, 0)
            yield F
            if not error:
                return
            w = w * np.exp(alpha * missed)

    def should_stop(self, error):
        return error >= 1 - 1 / self.class_count

    def compute_alpha(self, error):
        return np.log((1 - error) / error) + np.log(self.dtype(self.class_count - 1))

    def build_extra_fields(self, F):
        return {}


class Multinomial(MulticlassBooster):
    algorithm = "gradient_boosting"
    tasks = (MulticlassBooster.tasks[0] | {"loss": "multinomial"},)

    def compute_initial_score(self):
        return super().compute_initial_score() + np.log(mean(self.is_class, self.weights))

    def iterate_stages(self):
        F = self.compute_initial_score()
        yield F
        for _ in range(self.round_count):
            F = self.run_round(F)
            self.record_trees(self.roots, lambda value: self.learning_rate * value)
            yield F

    def run_round(self, F):
        w = np.outer(self.weights, np.ones(self.class_count, self.dtype))
        return F + self.learning_rate * self.fit_class_trees(
            self.compute_negative_gradient(F[: self.row_count]), w
        )

    def compute_negative_gradient(self, F):
        """Return the negative gradient of the loss at the training scores `f`."""
        p, q = self.softmax(F)
        return np.where(self.is_class, q, -p)


class MulticlassLogitBoost(MulticlassBooster):
    algorithm = "logitboost"

    def iterate_stages(self):
        self.learners = []
        F = self.compute_initial_score()
        yield F
        for _ in range(self.round_count):
            p, q = self.softmax(F[: self.row_count])
            z = np.where(self.is_class, 1 / p, -1 / q)
            w = self.compute_working_weights(p, q)
            self.learners.append(self.fit_class_trees(z, self.weights[:, None] * w))
            self.record_trees(self.roots, float)
            F = F + self.combine_fits(self.learners[-1])
            yield F

    def compute_working_weights(self, p, q):
        return rescale(p * q)

    def combine_fits(self, f):
        return (f - f.mean(axis=1, keepdims=True)) * (self.class_count - 1) / self.class_count

    def build_extra_fields(self, F):
        return super().build_extra_fields(F) | {"learners": self.learners}
