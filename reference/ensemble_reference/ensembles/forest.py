"""Random forests (Breiman)."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import comb

from ensemble_reference.data import Numbers, Rows
from ensemble_reference.ensembles.bagging import Bag, Member
from ensemble_reference.ensembles.draws import compute_sample_weights, convert_indices, read_data
from ensemble_reference.learners import ClassificationTree, RegressionTree, gini
from ensemble_reference.learners.criteria import Criterion, least_squares
from ensemble_reference.learners.trees import MAX_DEPTH
from ensemble_reference.precision import DIGITS


def random_forest(
    X: Rows,
    y: Numbers,
    samples: Iterable[Sequence[int]],
    subsets: Callable[[int, str], Iterable[int]],
    classes: int | None = None,
    max_depth: int = MAX_DEPTH,
    criterion: Criterion | None = None,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> Bag:
    """`subsets(b, path)` gives the features drawn in tree b at the node "", "L", "R", "LL", ..."""
    table, y, w = read_data(X, y, weights, digits, classes)
    tree, default_criterion = (
        (ClassificationTree, gini) if classes else (RegressionTree, least_squares)
    )
    members = []

    def draw_subset(b: int, path: str) -> list[int]:
        return convert_indices(
            subsets(b, path), len(table[0]), f"the subset at {path!r} in tree {b}"
        )

    # Step 1: for each tree, take a sample of the rows, drawn with replacement.
    for b, sample in enumerate(samples, 1):
        # Step 2: grow the tree. Each node takes the best split among a fresh subset of features.
        grow = tree(max_depth, criterion or default_criterion, partial(draw_subset, b))
        members.append(
            Member(list(sample), grow(table, y, compute_sample_weights(w, sample, f"sample {b}")))
        )

    # Step 3: the model predicts the trees' mean, or the class with the most votes.
    # Step 4: a row's out-of-bag value is that of the trees whose samples lack it.
    return Bag(table, classes, members)


def compute_rank_probability(rank: int, features: int, subset: int) -> float:
    """Return the probability that the best feature of a uniform subset has `rank`, from 1."""
    return comb(features - rank, subset - 1) / comb(features, subset)
