"""AdaBoost, gradient boosting and LogitBoost again, sharing no arithmetic with `Booster`."""

import contextlib
import math

from mutants.base.scalar_arithmetic import clip, find_median_interval, sigmoid
from mutants.base.scalar_learners import ScalarLearners
from mutants.protocol import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, BoostingImplementation, Entry


class ScalarBooster(ScalarLearners, BoostingImplementation):
    """The printed algorithms in pure Python."""

    max_adaboost_depth = 1
    offers_shrinkage = False

    def build_reply(self, request):
        self.load_request(request)
        if (self.algorithm, self.loss, self.learner) not in self.offers:
            return {"unsupported": "not offered"}
        if self.loss in CLASSIFICATION_LOSSES and len(set(self.y)) == 1:
            return {"unsupported": "with one class the start is infinite"}
        stages = self.compute_stages()
        reply = {"scores": stages, "predictions": self.predict(stages)}
        if self.is_classifier and self.algorithm != "adaboost":
            reply["probabilities"] = [self.predict_probability(score) for score in stages[-1]]
        return reply

    def load_request(self, request):
        self.request = request
        self.fit_state = {}  # For mutants that carry a value between the rounds of one fit.
        self.algorithm, self.loss, self.learner = Entry.from_request(request)
        self.sample_weight = request.get("sample_weight") or [1.0] * len(request["y"])
        self.is_classifier = self.loss not in REGRESSION_LOSSES
        weights = self.adjust_sample_weight(self.sample_weight)
        kept = [i for i, weight in enumerate(weights) if weight > 0]
        self.rows = [request["X"][i] for i in kept]
        self.y = [float(request["y"][i]) for i in kept]
        self.t = [2 * y - 1 for y in self.y]
        # A power of two rescales exactly, so ties among sums of weights survive.
        exponent = math.frexp(max(weights))[1] - 1
        self.w = [math.ldexp(weights[i], -exponent) for i in kept]
        self.all_rows = request["X"] + (request.get("X_query") or [])

    def adjust_sample_weight(self, weights):
        return weights

    def swap_previous(self, value):
        """Return the value from the call before, or this one at the first call of a fit."""
        old = self.fit_state.get("previous", value)
        self.fit_state["previous"] = value
        return old

    def get_row_indices(self, rows):
        """Return each row's index in X followed by X_query."""
        if rows is self.rows:
            return [i for i, weight in enumerate(self.sample_weight) if weight > 0]
        return range(len(rows))

    def compute_stages(self):
        initial_score = self.compute_initial_score() if self.loss else 0.0
        self.f = [initial_score] * len(self.rows)
        stages = [[initial_score] * len(self.all_rows)]
        steps = getattr(self, f"run_{self.algorithm}")()
        # Once a value leaves the range of a double, the rounds before it are the reply.
        with contextlib.suppress(OverflowError, ZeroDivisionError):
            for step_size, model in steps:
                self.f = self.update_scores(self.f, step_size, model, self.rows)
                stages.append(self.update_scores(stages[-1], step_size, model, self.all_rows))
                self.record_model(step_size, model)
                if not all(map(math.isfinite, self.f)) or self.should_stop_early():
                    break
        return stages

    def record_model(self, step_size, model):
        if self.algorithm == "adaboost":
            self.record_trees([model], lambda vote: int(vote > 0))
        else:
            self.record_trees([model], lambda value: step_size * value)

    def iterate_rounds(self):
        """Yield each round's number from 1, and keep it in `self.round_number`."""
        for number in range(1, self.request["rounds"] + 1):
            self.round_number = number
            yield number

    def update_scores(self, scores, step_size, model, rows):
        return [score + step_size * model(row) for score, row in zip(scores, rows, strict=True)]

    def should_stop_early(self):
        return False

    def predict(self, stages):
        return [self.predict_label(score) if self.is_classifier else score for score in stages[-1]]

    def predict_label(self, score):
        return int(score > 0)

    def predict_probability(self, score):
        return sigmoid(2 * score)

    def fit_regressor(self, u, w):
        if not all(map(math.isfinite, u)):
            raise OverflowError
        if self.learner == "linear":
            return self.fit_linear(self.rows, u, w)
        return self.grow_tree(self.rows, u, w, self.request.get("max_depth", 1))

    def run_adaboost(self):
        w = self.normalize_weights(self.w)
        for _ in self.iterate_rounds():
            model = self.grow_stump(self.rows, self.t, w)
            missed = [model(row) != t for row, t in zip(self.rows, self.t, strict=True)]
            error = self.compute_error(missed, w)
            if self.should_stop(error):
                return
            alpha = self.compute_alpha(error)
            yield alpha, model
            if error == 0:
                return
            w = self.normalize_weights(self.update_weights(w, missed, alpha))

    def normalize_weights(self, w):
        total = self.compute_sum(w)
        return [weight / total for weight in w]

    def compute_error(self, missed, w):
        return self.compute_mean(missed, w)

    def should_stop(self, error):
        return error >= 0.5

    def compute_alpha(self, error):
        return math.log((1 - error) / error) if error else math.inf

    def update_weights(self, w, missed, alpha):
        return [weight * math.exp(alpha * miss) for weight, miss in zip(w, missed, strict=True)]

    def run_gradient_boosting(self):
        for _ in self.iterate_rounds():
            model = self.fit_regressor(self.compute_negative_gradients(), self.w)
            yield self.get_learning_rate(), model

    def get_learning_rate(self):
        return self.request["learning_rate"]

    def compute_median(self, values, w):
        low, high = find_median_interval(values, w)
        return low / 2 + high / 2

    def compute_initial_score(self):
        if self.loss == "squared":
            return self.compute_mean(self.y, self.w)
        if self.loss in CLASSIFICATION_LOSSES:
            ones = self.compute_mean(self.y, self.w)
            zeros = self.compute_mean([1 - y for y in self.y], self.w)
            return math.log(ones / zeros) / 2
        return self.compute_median(self.y, self.w)

    def compute_residuals(self):
        return [y - f for y, f in zip(self.y, self.f, strict=True)]

    def compute_huber_delta(self, residuals):
        if self.loss == "huber":
            return self.request["huber_delta"]
        return self.compute_median([abs(r) for r in residuals], self.w)

    def compute_negative_gradients(self):
        if self.loss in CLASSIFICATION_LOSSES:
            compute_gradient = getattr(self, f"compute_{self.loss}_gradient")
            return [t * compute_gradient(t * f) for t, f in zip(self.t, self.f, strict=True)]
        residuals = self.compute_residuals()
        if self.loss == "squared":
            return residuals
        if self.loss == "absolute":
            return [self.compute_sign(r) for r in residuals]
        delta = self.compute_huber_delta(residuals)
        return [self.compute_huber_gradient(r, delta) for r in residuals]

    def compute_sign(self, residual):
        return float((residual > 0) - (residual < 0))

    def compute_huber_gradient(self, residual, delta):
        return clip(residual, delta)

    def compute_binomial_gradient(self, margin):
        return 2 * sigmoid(-2 * margin) / math.log(2)

    def compute_exponential_gradient(self, margin):
        return math.exp(-margin)

    def run_logitboost(self):
        for _ in self.iterate_rounds():
            z = [
                t * self.compute_working_response(t * f)
                for t, f in zip(self.t, self.f, strict=True)
            ]
            yield 0.5, self.fit_regressor(z, self.compute_working_weights())

    def compute_working_response(self, margin):
        return 1 + math.exp(-2 * margin)

    def compute_hessian(self, score):
        return sigmoid(2 * score) * sigmoid(-2 * score)

    def compute_working_weights(self):
        return [w * self.compute_hessian(f) for w, f in zip(self.w, self.f, strict=True)]
