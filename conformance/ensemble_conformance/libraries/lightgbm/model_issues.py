"""The known issues that a trained LightGBM model shows without a failure, with their effects."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.lightgbm.known_issues import BUNDLE_CONFLICT
from ensemble_conformance.libraries.lightgbm.parameters import TABLE
from ensemble_conformance.libraries.lightgbm.row_sampling import get_row_fractions, samples_rows
from ensemble_conformance.libraries.parameters import Values
from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_reference.variants.conventions import Conventions

UNWEIGHTED_GOSS = Issue(
    "unweighted-goss",
    "Median and quantile leaves ignore the weights that make up for the sampling of GOSS.",
)
LOWERED_LEAF_LIMIT = Issue(
    "lowered-leaf-limit", "A reset of max_depth lowers num_leaves to 2^depth for all later rounds."
)
FINAL_BAG = Issue("final-bag", "Once a bag happens to hold every row, no other bag is drawn.")
# Below this probability of a full bag, trees with all rows have another cause.
MIN_FULL_BAG_PROBABILITY = 1e-9


def describe_lost_rows(rows: Array) -> Iterator[tuple[Issue, TreeFailure]]:
    if len(rows):
        message = f"the row at index {rows[0]} is the first of {len(rows):,} that lose a value"
        yield BUNDLE_CONFLICT, TreeFailure("rows", f"{message} in training", 1)


def describe_unweighted_goss(
    rounds: Sequence[Sequence[Tree]], values: Values, conventions: Conventions, row_count: int
) -> Iterator[tuple[Issue, TreeFailure]]:
    if values["data_sample_strategy"] != "goss" or conventions.leaf != "median":
        return
    for number, (tree,) in enumerate(rounds, 1):
        if tree.row_counts is not None and tree.row_counts[0] < row_count:
            message = f"the leaves are unweighted over a sample of {tree.row_counts[0]:,} rows"
            yield UNWEIGHTED_GOSS, TreeFailure("leaf", message, number)
            return


def describe_final_bag(
    rounds: Sequence[Sequence[Tree]], values: Values, y: Array
) -> Iterator[tuple[Issue, TreeFailure]]:
    def has_all_rows(trees: Sequence[Tree]) -> bool:
        return any(
            tree.row_counts is not None and tree.row_counts.sum() == len(y) for tree in trees
        )

    if values["data_sample_strategy"] == "goss" or not samples_rows(values):
        return
    count = len([*takewhile(has_all_rows, reversed(rounds))])
    is_possible = get_row_fractions(values, y).prod() >= MIN_FULL_BAG_PROBABILITY
    if count > values["bagging_freq"] and is_possible:
        message = f"this round and the {count - 1:,} after it have all {len(y):,} rows"
        yield FINAL_BAG, TreeFailure("rows", message, len(rounds) - count + 1)


def describe_lowered_leaf_limit(
    given: Values, saved: Values
) -> Iterator[tuple[Issue, TreeFailure]]:
    """`given` are the parameters that a booster was passed, each with its last value."""
    by_alias = [value for name, value in given.items() if TABLE.names.get(name) == "num_leaves"]
    limit = min(map(int, filter(None, by_alias)), default=TABLE.resolve({})["num_leaves"])
    limit = min(limit, 2 ** saved["max_depth"]) if saved["max_depth"] > 0 else limit
    actual = int(saved["num_leaves"])
    if "max_depth" in given and actual < limit and actual.bit_count() == 1:
        message = f"the model saves num_leaves={actual}, though its parameters allow {limit}"
        yield LOWERED_LEAF_LIMIT, TreeFailure("rounds", message, 0)
