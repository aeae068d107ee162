"""The reference against the same fit in plain mpmath: 5,000 rows, 5 columns, 50 digits."""

from collections.abc import Iterator
from itertools import accumulate

import mpmath
import numpy as np
from measure import Row, measure_cpu_seconds

from ensemble_reference import gradient_boosting

ROUNDS = 10


def measure_rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    features = random.normal(size=(5000, 5))
    X = features.tolist()
    y = (features[:, 0] ** 2 + random.normal(size=5000)).tolist()
    scores = {}
    ours = measure_cpu_seconds(
        lambda: scores.update(ours=gradient_boosting(X, y, ROUNDS).rounds[-1].f)
    )
    with mpmath.workdps(50):
        plain = measure_cpu_seconds(lambda: scores.update(plain=fit_plain_boosting(X, y)))
    assert np.allclose(*(np.array(f, dtype=float) for f in scores.values()), rtol=1e-14, atol=0)
    what = f"The reference, 5,000 x 5, {ROUNDS} stumps, 50 digits"
    detail = f"{ours:.2f} s to {plain:.2f} s"
    yield Row(what, "plain mpmath with sorted prefix sums", ours / plain, 0.2, 0.1, detail)


def fit_plain_boosting(X: list[list[float]], targets: list[float]) -> list[mpmath.mpf]:
    """Weighted least-squares stumps. The columns are sorted once."""
    y = [mpmath.mpf(target) for target in targets]
    n = len(targets)
    w = [mpmath.mpf(1)] * n
    nu = mpmath.mpf(0.1)
    orders = [sorted(range(n), key=column.__getitem__) for column in zip(*X)]
    f = [mpmath.fsum(y) / n] * n
    for _ in range(ROUNDS):
        terms = [w_i * (y_i - f_i) for w_i, y_i, f_i in zip(w, y, f)]
        best = (-1,)
        for j, order in enumerate(orders):
            *sums, total = accumulate(terms[i] for i in order)
            *weights, weight = accumulate(w[i] for i in order)
            for i, G, H in zip(order, sums, weights):
                left = G / H
                right = (total - G) / (weight - H)
                if (gain := G * left + (total - G) * right) > best[0]:
                    best = gain, j, X[i][j], left, right
        _, j, threshold, left, right = best
        f = [f_i + nu * (left if x[j] <= threshold else right) for f_i, x in zip(f, X)]
    return f
