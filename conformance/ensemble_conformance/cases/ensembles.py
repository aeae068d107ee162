"""The fixed cases of AdaBoost.R2, filtering, bagging, stacking and voting, with their targets."""

from collections.abc import Iterator

import numpy as np

from ensemble_conformance.cases.generated import generate_noisy_data
from ensemble_conformance.cases.template import CaseTemplate, Entry, to_column

PLAIN = generate_noisy_data(21, 16, 4).replace(rounds=4, depth=2)
WEIGHTS = [1, 3, 2, 5, 1, 1, 4, 2, 1, 6, 2, 1, 3, 1, 2, 4]
OUT_OF_BAG_MEMBERS = 16  # enough for nearly every row to be out of some bag


def list_filtering_entries() -> Iterator[Entry]:
    yield from _list_tree_entries()
    stumps = generate_noisy_data(28, 40, 3).replace(rounds=3)
    yield "three-levels", "a fault in the recursion", stumps


def list_stacking_entries() -> Iterator[Entry]:
    yield from _list_common_entries()
    yield "uneven-folds", "rows lost when folds differ in size", generate_noisy_data(29, 23, 2)
    yield "few-rows", "folds of one row", generate_noisy_data(30, 5, 1)


def list_voting_entries() -> Iterator[Entry]:
    yield from _list_common_entries()
    yield "many-members", "weights that go to the wrong members", PLAIN.replace(rounds=7)


def list_r2_entries() -> Iterator[Entry]:
    yield from _list_tree_entries()
    # Both early stops are likely on these, whatever the subject draws.
    even = CaseTemplate(to_column(*[0] * 24), y=[1, -1] * 12)
    yield "no-better-than-chance", "a vote for a learner whose mean loss is above ½", even
    outvoted = "a learner without error that is outvoted"
    greedy = CaseTemplate(to_column(*range(8)), y=[0, 3, 1, 0, 0, 0, 0, 0], rounds=8, depth=2)
    yield "perfect-later", outvoted, greedy.replace(rate=1.0)
    rare = CaseTemplate(to_column(*[0] * 11, 1), y=[0] * 11 + [1], w=[1] * 11 + [1 / 256], rate=1.0)
    yield "perfect-once-drawn", outvoted, rare
    yield _create_weighted_draws_entry()
    large = generate_noisy_data(27, 160, 2).replace(rounds=12, depth=2, rate=1.0)
    outliers = [y + 12 * (i % 20 == 0) for i, y in enumerate(large.y or [])]
    yield "many-rounds", "samples that do not follow the weights", large.replace(y=outliers)


def list_bagging_entries() -> Iterator[Entry]:
    bag = generate_noisy_data(31, 14, 3).replace(rounds=OUT_OF_BAG_MEMBERS)
    yield "out-of-bag", "values from members that saw the row", bag
    yield from _list_tree_entries()
    weighted = PLAIN.replace(w=[1 + w / 8 for w in WEIGHTS], rounds=OUT_OF_BAG_MEMBERS, depth=1)
    yield "weighted-out-of-bag", "samples that are found again without their weights", weighted
    samples = generate_noisy_data(24, 16, 2).replace(rounds=90, X_query=[])
    yield "many-samples", "rows that are not drawn at random", samples
    yield _create_weighted_draws_entry()


def create_subset_entry(algorithm: str, column_count: int) -> Entry:
    """Return the entry that tests the draws of feature subsets: by node in a forest."""
    if algorithm == "random_forest":
        trees = generate_noisy_data(26, 120, column_count).replace(rounds=50, depth=3, X_query=[])
        return "many-nodes", "subsets of the wrong size, or not drawn afresh", trees
    stumps = generate_noisy_data(32, 8, column_count).replace(rounds=90, X_query=[])
    return "many-subspaces", "features that are not drawn at random", stumps


def create_thresholds_entry() -> Entry:
    trees = generate_noisy_data(33, 60, 1).replace(rounds=60, depth=3, X_query=[])
    return "many-thresholds", "thresholds that are not drawn uniformly", trees


def _create_weighted_draws_entry() -> Entry:
    template = generate_noisy_data(25, 48, 1).replace(rounds=14, w=[0.25, 1.75] * 24, X_query=[])
    return "many-weighted-samples", "draws that follow the wrong weights", template


def _list_common_entries() -> Iterator[Entry]:
    yield "plain", "any wrong formula", PLAIN
    single = generate_noisy_data(22, 12, 2).replace(rounds=1, rate=1.0)
    yield "one-member", "a fault that more members hide", single
    yield "whole-weights", "case weights ignored in one step", PLAIN.replace(w=WEIGHTS, rounds=3)
    fractions = PLAIN.replace(w=[w / 8 for w in reversed(WEIGHTS)], rounds=2, depth=1)
    yield "fractional-weights", "weights rounded, or taken as counts", fractions
    rare = PLAIN.replace(y=None, labels=[1, 2, 2, 1, 1, 2, 0, 1, 1, 1, 2, 1, 2, 1, 1, 2])
    yield "rare-class", "columns that shift when a fit lacks a class", rare
    yield "large-targets", "targets clipped, or an absolute tolerance", PLAIN.scale_targets(-3e5)


def _list_tree_entries() -> Iterator[Entry]:
    yield from _list_common_entries()
    zero = PLAIN.replace(y=[500, *(PLAIN.y or [])[1:]], w=[0, *WEIGHTS[1:]], rounds=3)
    yield "zero-weight", "a row of zero weight that affects the fit", zero
    grid = PLAIN.replace(X=np.round(PLAIN.X).tolist(), y=np.round(PLAIN.y or []).tolist())
    yield "ties", "tied splits, votes and medians", grid
    groups = PLAIN.replace(X=to_column(*[0] * 7, *[1] * 9), depth=1)
    yield "two-groups", "a wrong leaf, where the split is forced", groups
    deep = generate_noisy_data(23, 30, 3).replace(depth=6)
    yield "deep", "a hidden limit on depth or leaf size", deep
