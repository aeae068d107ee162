"""The base procedures and AdaBoost again, by exhaustive search in exact fractions.

Nothing here comes from the reference. A tree is a value, or (feature, threshold, left, right).
"""

from fractions import Fraction
from itertools import pairwise

from spec_helpers import hp, to_fraction


def mean(rows):
    return sum(w * y for _, y, w in rows) / sum(w for _, _, w in rows)


def sum_class_weights(rows):
    return {k: sum(w for _, y, w in rows if y == k) for k in sorted({y for _, y, _ in rows})}


def majority(rows):
    weights = sum_class_weights(rows)
    return max(weights, key=weights.get)


def squared_error(rows):
    center = mean(rows)
    return sum(w * (y - center) ** 2 for _, y, w in rows)


def misclassification_error(rows):
    weights = sum_class_weights(rows).values()
    return sum(weights) - max(weights)


def gini(rows):
    weights = sum_class_weights(rows).values()
    return sum(w * (1 - w / sum(weights)) for w in weights)


def entropy(rows):
    """Return the entropy. Logarithms are not fractions, so its ties need a tolerance."""
    weights = [hp.mpf(w.numerator) / w.denominator for w in sum_class_weights(rows).values()]
    return to_fraction(sum(w * hp.ln(sum(weights) / w) for w in weights))


def make_rows(X, y, w):
    return [(x, to_fraction(y_i), to_fraction(w_i)) for x, y_i, w_i in zip(X, y, w) if w_i]


def grow_tree(rows, depth, impurity, leaf):
    tolerance = Fraction(1, 10**120) * sum(w for _, _, w in rows) if impurity is entropy else 0
    best = None
    min_cost = impurity(rows)
    for j in range(len(rows[0][0]) if depth else 0):
        for a, b in pairwise(sorted({x[j] for x, _, _ in rows})):
            children = [r for r in rows if r[0][j] <= a], [r for r in rows if r[0][j] >= b]
            if (cost := sum(map(impurity, children))) < min_cost - tolerance:
                best = (j, (to_fraction(a) + to_fraction(b)) / 2, children)
                min_cost = cost
    if best is None:
        return leaf(rows)
    j, threshold, children = best
    return j, threshold, *(grow_tree(child, depth - 1, impurity, leaf) for child in children)


def predict_row(tree, x):
    while isinstance(tree, tuple):
        j, threshold, left, right = tree
        tree = left if x[j] <= threshold else right
    return tree


def fit_linear(rows):
    """Return the fitted values of the best of the intercept and each centered column."""
    columns = [[1] * len(rows)]
    for j in range(len(rows[0][0])):
        center = mean([(None, x[j], w) for x, _, w in rows])
        columns.append([x[j] - center for x, _, _ in rows])
    fits = []
    for column in filter(any, columns):
        pairs = list(zip(column, rows))
        slope = sum(w * c * y for c, (_, y, w) in pairs) / sum(w * c * c for c, (_, _, w) in pairs)
        fits.append([slope * c for c in column])
    return min(fits, key=lambda fit: sum(w * (y - f) ** 2 for f, (_, y, w) in zip(fit, rows)))


def samme(X, y, w, rounds, K, depth):
    """Yield each round's tree, error and weights. Misses end with (K - 1)/K of the weight."""
    w = [to_fraction(w_i) / sum(map(to_fraction, w)) for w_i in w]
    for _ in range(rounds):
        g = grow_tree(make_rows(X, y, w), depth, misclassification_error, majority)
        missed = [predict_row(g, x) != y_i for x, y_i in zip(X, y)]
        err = sum(w_i for w_i, miss in zip(w, missed) if miss)
        if err >= Fraction(K - 1, K):
            return
        if err:
            w = [
                w_i * ((K - 1) / err if miss else 1 / (1 - err)) / K for w_i, miss in zip(w, missed)
            ]
        yield g, err, w
        if not err:
            return
