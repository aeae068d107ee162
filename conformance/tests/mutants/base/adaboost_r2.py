"""AdaBoost.R2."""

import numpy as np

from mutants.base.ensemble import Ensemble


class R2(Ensemble):
    algorithm = "adaboost_r2"
    tasks = tuple(
        {"variant": loss, "options": {"loss": loss}, "learning_rate": True}
        for loss in ("linear", "square", "exponential")
    )
    resamples = True
    reports_weights = True
    retries = False

    def load_request(self, request):
        super().load_request(request)
        self.loss = request["variant"]

    def run_algorithm(self):
        w = self.compute_initial_weights()
        members = []
        while len(members) < self.round_count:
            w = w / w.sum()
            member = self.fit_member(w)
            members.append(member)
            losses = self.compute_losses(np.abs(self.y - member["outputs"][: self.row_count]))
            error = w @ losses
            if self.should_stop(error):
                if self.retries:
                    continue
                break
            member["alpha"] = self.compute_alpha(error) if error else self.compute_perfect_alpha()
            if not error:
                break
            w = self.update_weights(w, losses, member["alpha"])
        voters = [member for member in members if "alpha" in member] or [members[0] | {"alpha": 1}]
        outputs, alphas = (np.array([one[key] for one in voters]) for key in ("outputs", "alpha"))
        predictions = outputs[-1] if alphas[-1] == np.inf else self.combine_outputs(outputs, alphas)
        return {"predictions": predictions, "details": {"members": members}}

    def compute_initial_weights(self):
        return self.weights

    def fit_member(self, w):
        reported = {"weights": w} if self.reports_weights else {}
        if not self.resamples:
            return reported | {"outputs": self.fit_tree(w)}
        sample = self.draw_sample(w.astype(float))
        counts = np.bincount(sample, minlength=self.row_count).astype(self.dtype)
        return reported | {"sample": sample, "outputs": self.fit_tree(counts)}

    def draw_sample(self, w):
        return self.rng.choice(self.row_count, self.row_count, p=w / w.sum())

    def compute_max_residual(self, absolute_residuals):
        return absolute_residuals[self.weights > 0].max()

    def compute_losses(self, absolute_residuals):
        e = np.where(
            self.weights > 0,
            absolute_residuals / (self.compute_max_residual(absolute_residuals) or 1),
            0,
        )
        return {"linear": e, "square": e * e, "exponential": 1 - np.exp(-e)}[self.loss]

    def should_stop(self, error):
        return error >= 0.5

    def compute_alpha(self, error):
        return self.learning_rate * np.log((1 - error) / error)

    def compute_perfect_alpha(self):
        return np.inf

    def update_weights(self, w, losses, alpha):
        return w * np.exp(-alpha) ** (1 - losses)

    def combine_outputs(self, outputs, alphas):
        order = outputs.argsort(axis=0)
        cumulative = alphas[order].cumsum(axis=0)
        middle = (cumulative >= cumulative[-1] / 2).argmax(axis=0)
        return np.sort(outputs, axis=0)[middle, np.arange(len(middle))]
