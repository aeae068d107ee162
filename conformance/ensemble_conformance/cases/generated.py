"""Random case templates. Stored files hold digests of their cases, so no draw may change."""

from random import Random

import numpy as np

from ensemble_conformance.cases.template import CaseTemplate
from ensemble_conformance.cases.validity import takes_learning_rate
from ensemble_conformance.core.protocol import Offer


def generate_noisy_data(seed: int, row_count: int, column_count: int) -> CaseTemplate:
    """Return continuous features, with skewed targets and three classes that depend on them."""
    rng = Random(seed)
    X = [[_draw_bell(rng) for _ in range(column_count)] for _ in range(row_count)]
    y = [x[-1] + x[0] * x[-1] / 2 + _draw_bell(rng) + 3 * rng.random() ** 4 for x in X]
    return CaseTemplate(X, y, _draw_labels(rng, X, 3))


def generate_template(offer: Offer, rng: Random) -> CaseTemplate:
    """Return a mix of ties, weights and scales, at a rate high enough for tight tolerances."""
    row_count = rng.choice([rng.randint(2, 8), rng.randint(6, 16), rng.randint(12, 40)])
    X = np.transpose([_draw_feature(rng, row_count) for _ in range(rng.randint(1, 4))]).tolist()
    y = _draw_targets(rng, row_count)
    template = CaseTemplate(
        X,
        y=[y_i + rng.choice([0, 1]) * (x[0] > X[0][0]) for y_i, x in zip(y, X)],
        labels=_draw_labels(rng, X, rng.randint(3, 5) if offer.multiclass else 2),
        w=_draw_weights(rng, row_count) if offer.sample_weight else None,
        rounds=rng.randint(1, 6),
        depth=rng.randint(1, min(offer.max_depth, 3)) if offer.learner == "tree" else 1,
        rate=rng.choice([0.1, 0.5, 1.0, rng.randint(5, 95) / 100])
        if takes_learning_rate(offer)
        else 1,
        delta=rng.choice([0.25, 1.0, 0.1 + 3 * rng.random()]),
    )
    if not offer.classifies and rng.random() < 0.2:
        return template.scale_targets(10.0 ** rng.randint(-3, 5))
    return template


def _draw_bell(rng: Random) -> float:
    """Return a value from -3 to 3 with a bell-shaped distribution."""
    # Random.random() is the one method whose stream Python promises to keep.
    return 2 * (rng.random() + rng.random() + rng.random()) - 3


def _draw_feature(rng: Random, row_count: int) -> list[float]:
    scale = 10.0 ** rng.randint(-3, 4)
    level_count = rng.randint(2, 6)
    columns = [
        [_draw_bell(rng) for _ in range(row_count)],
        [_draw_bell(rng) * scale + rng.choice([0, 10 * scale]) for _ in range(row_count)],
        [float(rng.randrange(level_count)) for _ in range(row_count)],
        [float(rng.randrange(level_count) - 2) for _ in range(row_count)],
    ]
    return rng.choice(columns)


def _draw_targets(rng: Random, row_count: int) -> list[float]:
    columns = [
        [_draw_bell(rng) for _ in range(row_count)],
        [_draw_bell(rng) ** 3 - 5 for _ in range(row_count)],
        [float(rng.randint(-3, 6)) for _ in range(row_count)],
    ]
    return rng.choice(columns)


def _draw_labels(rng: Random, X: list[list[float]], class_count: int) -> list[int]:
    """Return the quantile bins of the last column of `X`, with two labels in five redrawn."""
    ranks = np.argsort(np.argsort([x[-1] for x in X], kind="stable"), kind="stable").tolist()
    return [
        rng.randrange(class_count) if rng.random() < 0.4 else rank * class_count // len(X)
        for rank in ranks
    ]


def _draw_weights(rng: Random, row_count: int) -> list[float] | None:
    columns = [
        [float(rng.randint(1, 5)) for _ in range(row_count)],
        [float(rng.randint(0, 3)) for _ in range(row_count)],
        [0.05 + rng.random() for _ in range(row_count)],
        [4 ** _draw_bell(rng) for _ in range(row_count)],
    ]
    return rng.choice([None, None, *columns])
