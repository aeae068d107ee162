"""AdaBoost, gradient boosting and LogitBoost in NumPy, with one method for each step."""

import math

import numpy as np

from mutants.base.arithmetic import logistic, mean, median, rescale
from mutants.base.learners import Learners
from mutants.protocol import BoostingImplementation, Entry


class Booster(Learners, BoostingImplementation):
    """The printed algorithms in NumPy."""

    root = None  # The linear learner sets none.

    def build_reply(self, request):
        entry = Entry.from_request(request)
        if entry not in self.offers:
            return {"unsupported": f"{entry} is not offered"}
        self.algorithm, self.loss, self.learner = entry
        self.load_request(request)
        stages = list(getattr(self, f"run_{self.algorithm}")())
        reply = {"scores": self.report_stages(stages), "predictions": self.predict(stages)}
        if self.is_classifier:
            reply["probabilities"] = self.predict_probabilities(stages)
        return reply

    def load_request(self, request):
        self.dtype = np.dtype(self.precision).type
        self.round_count = request["rounds"]
        self.max_depth = request.get("max_depth") or 1
        self.learning_rate = self.dtype(request.get("learning_rate") or 1)
        self.huber_delta = self.dtype(request.get("huber_delta") or 0)
        self.is_classifier = self.loss in (None, "binomial", "exponential")

        self.row_count = len(request["X"])
        self.all_rows = np.array([*request["X"], *(request.get("X_query") or [])], self.dtype)
        weights = np.array(request.get("sample_weight") or [1] * self.row_count, self.dtype)
        self.train_indices = self.select_training_rows(weights)
        self.X = self.all_rows[self.train_indices]
        self.y = np.array(request["y"], self.dtype)[self.train_indices]
        self.t = 2 * self.y - 1
        self.sample_weight = weights[self.train_indices]
        self.weights = rescale(self.sample_weight)

    def select_training_rows(self, weights):
        return np.flatnonzero(weights)

    # Shared by the three algorithms. Scores cover `all_rows`; only `train_indices` are fitted.

    def fill_scores(self, value):
        return np.full(len(self.all_rows), value, self.dtype)

    def iterate_rounds(self):
        """Yield each round's number from 1, and keep it in `self.round_number`."""
        for m in range(1, self.round_count + 1):
            self.round_number = m
            yield m

    def update_scores(self, f, step):
        return f + step

    def report_stages(self, stages):
        return stages

    def predict(self, stages):
        return (stages[-1] > 0).astype(int) if self.is_classifier else stages[-1]

    def predict_probabilities(self, stages):
        return logistic(stages[-1] if self.algorithm == "adaboost" else 2 * stages[-1])

    def compute_initial_score(self):
        y = self.y
        w = self.weights
        if self.loss is None:
            return 0
        if self.is_classifier:
            return np.log((w @ y) / (w @ (1 - y))) / 2
        return mean(y, w) if self.loss == "squared" else self.compute_initial_median()

    def compute_initial_median(self):
        return median(self.y, self.weights)

    # AdaBoost

    def run_adaboost(self):
        w = self.compute_initial_weights()
        f = self.fill_scores(self.compute_initial_score())
        yield f
        for _ in self.iterate_rounds():
            g = self.fit_classifier(self.t, w)
            missed = g[self.train_indices] != self.t
            error = self.compute_error(w, missed)
            if self.should_stop(error):
                return
            self.record_trees([self.root], lambda vote: int(vote > 0))
            if error == 0:
                f = self.update_scores(f, self.compute_perfect_alpha(f, g) * g)
                yield f
                if self.should_stop_when_perfect():
                    return
                continue
            alpha = self.compute_alpha(error)
            f = self.update_scores(f, alpha * g)
            yield f
            w = self.update_weights(w, missed, alpha)

    def compute_initial_weights(self):
        return self.weights / self.weights.sum()

    def compute_error(self, w, missed):
        return w[missed].sum() / w.sum()

    def should_stop(self, error):
        return error >= 0.5

    def compute_perfect_alpha(self, f, g):
        return math.inf

    def should_stop_when_perfect(self):
        return True

    def compute_alpha(self, error):
        return self.learning_rate * np.log((1 - error) / error)

    def update_weights(self, w, missed, alpha):
        w = w * np.exp(alpha * missed)
        return w / w.sum()

    # Boosting by gradient descent

    def run_gradient_boosting(self):
        f = self.fill_scores(self.compute_initial_score())
        yield f
        for _ in self.iterate_rounds():
            u = self.compute_negative_gradient(f[self.train_indices])
            g = self.fit_regressor(u, self.weights)
            self.record_trees([self.root], lambda value: self.learning_rate * value)
            f = self.update_scores(f, self.learning_rate * g)
            yield f

    def compute_negative_gradient(self, f):
        """Return the negative gradient of the loss at the training scores `f`."""
        r = self.y - f
        t = self.t
        match self.loss:
            case "squared":
                return r
            case "absolute":
                return np.sign(r)
            case "binomial":
                return 2 * t * logistic(-2 * t * f) / math.log(2)
            case "exponential":
                return t * np.exp(-t * f)
        delta = self.compute_huber_delta(r)
        return np.clip(r, -delta, delta)

    def compute_huber_delta(self, r):
        return self.huber_delta if self.loss == "huber" else median(np.abs(r), self.weights)

    # LogitBoost

    def run_logitboost(self):
        f = self.fill_scores(self.compute_initial_score())
        yield f
        for _ in self.iterate_rounds():
            p, q = self.compute_class_probabilities(f[self.train_indices])
            z = self.compute_working_response(p, q)
            g = self.fit_regressor(z, self.compute_working_weights(p, q))
            self.record_trees([self.root], lambda value: self.learning_rate * value / 2)
            f = self.update_scores(f, self.learning_rate * g / 2)
            yield f

    def compute_class_probabilities(self, f):
        """Return both p and 1 - p, since the subtraction would round to 0."""
        return logistic(2 * f), logistic(-2 * f)

    def compute_working_response(self, p, q):
        return np.where(self.t > 0, 1 / p, -1 / q)

    def compute_working_weights(self, p, q):
        return self.weights * rescale(p * q)
