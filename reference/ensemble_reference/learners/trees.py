"""Greedy trees. A stump is a tree of depth 1."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ensemble_reference.data import Row, Table
from ensemble_reference.errors import BadInput
from ensemble_reference.learners.criteria import Criterion, least_error, least_squares
from ensemble_reference.learners.search import convert_to_integers, find_best_split
from ensemble_reference.precision import Real, context_of, noise

MAX_DEPTH = 200


@dataclass(frozen=True)
class Leaf:
    value: Real

    def __call__(self, x: Row) -> Real:
        return self.value


@dataclass(frozen=True)
class Split:
    feature: int
    threshold: Real
    left: Tree
    right: Tree

    def __call__(self, x: Row) -> Real:
        return self.left(x) if x[self.feature] <= self.threshold else self.right(x)


type Tree = Leaf | Split


@dataclass(frozen=True)
class _GreedyTree:
    """`features`, if given, names the features that a node may use.

    It is called with the node's path from the root: "" for the root, then "L", "R", "LL", ...
    """

    max_depth: int = 1
    criterion: Criterion = least_squares
    features: Callable[[str], Iterable[int]] | None = None

    def __post_init__(self) -> None:
        if type(self.max_depth) is not int or not 1 <= self.max_depth <= MAX_DEPTH:
            raise BadInput(f"max_depth must be from 1 to {MAX_DEPTH}, not {self.max_depth!r}")

    def _grow_tree(
        self, X: Table, columns: Sequence[Sequence[int]], compute_leaf_value: Callable[..., Real]
    ) -> Tree:
        def grow_node(rows: list[int], path: str) -> Tree:
            if len(path) < self.max_depth:
                features = sorted(self.features(path)) if self.features else range(len(X[0]))
                if split := find_best_split(X, rows, features, self.criterion, columns):
                    j, last, first = split
                    rank = X.ranks[j]
                    left = grow_node([i for i in rows if rank[i] <= rank[last]], path + "L")
                    right = grow_node([i for i in rows if rank[i] > rank[last]], path + "R")
                    return Split(j, (X[last][j] + X[first][j]) / 2, left, right)
            return Leaf(compute_leaf_value(*(sum(column[i] for i in rows) for column in columns)))

        # A row of zero weight is a removed row: it does not even move a threshold.
        return grow_node([i for i, weight in enumerate(columns[0]) if weight], "")


@dataclass(frozen=True)
class RegressionTree(_GreedyTree):
    """Least-squares splits; each leaf holds the weighted mean of its targets."""

    def __call__(self, X: Table, u: Sequence[Real], w: Sequence[Real]) -> Tree:
        to = context_of(w[0])
        W, _ = convert_to_integers(w)
        U, exponent = convert_to_integers([to.convert(u_i) for u_i in u])
        S = [w_i * u_i for w_i, u_i in zip(W, U)]
        return self._grow_tree(X, [W, S], lambda weight, total: to.mpf((total, exponent)) / weight)


@dataclass(frozen=True)
class ClassificationTree(_GreedyTree):
    """Each leaf votes its weighted majority, the lowest class if that is tied."""

    criterion: Criterion = least_error

    def __call__(self, X: Table, y: Sequence[Real], w: Sequence[Real]) -> Tree:
        to = context_of(w[0])
        W, _ = convert_to_integers(w)
        labels = [int(y_i) for y_i in y]
        S = [[w_i * (label == k) for w_i, label in zip(W, labels)] for k in range(max(labels) + 1)]

        def select_majority_class(weight: int, *class_weights: int) -> Real:
            max_weight = max(class_weights)
            tolerance = noise(to.mpf(weight))
            return to.mpf(
                next(k for k, S_k in enumerate(class_weights) if max_weight - S_k <= tolerance)
            )

        return self._grow_tree(X, [W, *S], select_majority_class)
