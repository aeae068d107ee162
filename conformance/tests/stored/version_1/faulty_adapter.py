"""The subject of these samples: gradient boosting on stumps that halves its fifth step."""

import numpy as np

from ensemble_conformance import Adapter, Offer, Reply


def fit_stump(X, residuals, rows):
    """The least-squares stump's prediction for each of `rows`."""
    best_error = np.inf
    prediction = np.full(len(rows), residuals.mean())
    for column in range(X.shape[1]):
        for threshold in np.unique(X[:, column])[:-1]:
            is_left = X[:, column] <= threshold
            means = residuals[is_left].mean(), residuals[~is_left].mean()
            error = np.square(residuals - np.where(is_left, *means)).sum()
            if error < best_error:
                best_error = error
                prediction = np.where(rows[:, column] <= threshold, *means)
    return prediction


class Correct(Adapter):
    name = "stumps"
    version = "1"
    algorithms = (Offer("gradient_boosting", "squared", max_depth=1),)
    fifth_step_factor = 1

    def fit(self, case):
        X = np.array(case.X)
        y = np.array(case.y)
        rows = np.array(case.rows)
        scores = [np.full(len(rows), y.mean())]
        for round_index in range(case.rounds):
            rate = case.learning_rate * (self.fifth_step_factor if round_index == 4 else 1)
            scores.append(scores[-1] + rate * fit_stump(X, y - scores[-1][: len(y)], rows))
        return Reply(scores)


class Faulty(Correct):
    version = "2"
    fifth_step_factor = 0.5
