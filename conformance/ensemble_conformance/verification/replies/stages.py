"""A subject's reply as arrays of the right shape, with the rounding that its scores may carry."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import ExportedTree, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.rules.losses import get_loss


@dataclass(frozen=True)
class StagedFit:
    """`stages` and `score_error` are by stage, row and score: one score, or one for each class.

    `score_error` bounds the distance between a stage and the score that the subject trained on.
    """

    stages: Array
    score_error: Array
    predictions: Array | None
    probabilities: Array | None
    staged: Array | None
    learners: Array | None
    trees: list[list[Tree]] | None
    samples: Array | None  # how often each row is drawn, by round, score and row

    @classmethod
    def from_reply(cls, reply: Reply, context: CaseContext) -> Self:
        """Return the arrays of `reply`. Raise SubjectError if one has the wrong shape."""
        if not reply.scores:
            raise SubjectError("the reply has no scores; it needs at least stage 0")
        stages: Any = _read_array(reply, "scores", context, by_stage=True)
        return cls(
            stages,
            _compute_score_error(stages, context),
            _read_array(reply, "predictions", context, by_class=False),
            _read_array(reply, "probabilities", context),
            _read_array(reply, "staged", context, by_stage=True),
            _read_array(reply, "learners", context, by_stage=True),
            _read_trees(reply, context, len(stages) - 1),
            _read_samples(reply, context, len(stages) - 1),
        )

    @property
    def round_count(self) -> int:
        return len(self.stages) - 1

    def has_new_step(self, round_number: int) -> bool:
        """Return whether the round follows a non-zero step, and does not merely repeat it."""
        return round_number >= 2 and self._has_new_steps[round_number - 2]

    @cached_property
    def _has_new_steps(self) -> list[bool]:
        steps = (self.stages[1:] - self.stages[:-1]).reshape(-1, self.stages[0].size)
        changes = np.abs(steps[1:] - steps[:-1]).max(axis=1)
        is_new = changes > MAX_RELATIVE_TOLERANCE * np.abs(steps[1:]).max(axis=1)
        return [*(is_new & steps[:-1].any(axis=1)).tolist()]


def subtract_stages(before: Array, after: Array, unit: float) -> Interval:
    """Return the steps from the scores `before` to those `after`, if each was added just once."""
    steps = after - before
    return Interval(steps, unit * (np.abs(after) + 2 * np.abs(steps)))


def _read_array(
    reply: Reply, name: str, context: CaseContext, by_stage: bool = False, by_class: bool = True
) -> Array | None:
    values = getattr(reply, name)
    if values is None or (by_stage and not values):
        return None
    row_count = len(context.X)
    class_count = context.class_count if by_class else None
    shape = (len(values),) * by_stage + (row_count,) + ((class_count,) if class_count else ())
    try:
        array = np.array(values, dtype=float)
    except ValueError:
        array = np.array([])
    if array.shape != shape:
        entry = f"a list of {class_count} numbers" if class_count else "one number"
        raise SubjectError(
            f"{name} has the wrong shape: {'each stage' if by_stage else 'it'} must hold"
            f" {entry} for each of the {row_count} rows of X and X_query"
        )
    return (array if class_count else array[..., None])[..., context.source_rows, :]


def _read_trees(reply: Reply, context: CaseContext, round_count: int) -> list[list[Tree]] | None:
    if reply.trees is None or context.case.learner != "tree":
        return None
    tree_count = 1 if context.algorithm == "adaboost" else context.class_count or 1
    if [len(trees) for trees in reply.trees] != [tree_count] * round_count:
        raise SubjectError(
            f"trees has the wrong shape: it must hold a list of {tree_count} for each of the"
            f" {round_count} rounds in scores"
        )
    return [
        [_read_tree(tree, context, f"trees[{m}][{k}]") for k, tree in enumerate(trees)]
        for m, trees in enumerate(reply.trees)
    ]


def _read_tree(message: ExportedTree, context: CaseContext, path: str) -> Tree:
    with suppress(OverflowError):
        if (tree := Tree.from_message(message)).is_valid(context.X.shape[1]):
            return tree
    raise SubjectError(
        f"{path} is not a tree: its lists need one entry for each node, each child must be a node"
        " other than 0 with one parent (-1 in a leaf), and each feature a column of X"
    )


def _read_samples(reply: Reply, context: CaseContext, round_count: int) -> Array | None:
    if reply.sampled_rows is None or not context.case.subsample:
        return None
    counts = np.zeros((round_count, context.class_count or 1, len(context.X)), int)
    with suppress(ValueError, TypeError):
        for by_class, entry in zip(counts, reply.sampled_rows, strict=True):
            samples: Any = (
                entry if entry and isinstance(entry[0], list) else [entry] * len(by_class)
            )
            for row_counts, rows in zip(by_class, samples, strict=True):
                if not all(0 <= row < len(context.case.y) for row in rows):
                    raise ValueError
                np.add.at(row_counts, np.array(rows, int), 1)
        return counts[..., context.source_rows]
    raise SubjectError(
        f"sampled_rows must hold, for each of the {round_count} rounds in scores, a list of indices"
        " of rows of X, or one such list for each class"
    )


def _compute_score_error(stages: Array, context: CaseContext) -> Array:
    """Return the bound on adding the initial score and the steps in any order."""
    steps = np.diff(stages, axis=0)
    sizes = np.abs(steps)
    if context.case.learner == "linear":
        sizes = sizes + _bound_uncentered_terms(steps, context)
    # A score may pass through a probability or a mean, whose errors are not relative to it.
    floor = float(context.algorithm != "adaboost" and not get_loss(context).has_location_scores)
    first = np.abs(stages[:1]) + floor + (0 if context.offset is None else np.abs(context.offset))
    totals = np.cumsum(np.concatenate([first, sizes]), axis=0)
    roundings = np.arange(len(stages)) + 3.0
    # A regression's stage 0 is shown as it is, so a zero residual is certain.
    roundings[0] *= floor or context.offset is not None
    score_error: Array = roundings[:, None, None] * context.arithmetic.unit * totals
    if context.conventions.score_source:
        score_error += 2 * context.arithmetic.unit * (1 + np.exp(2 * np.abs(stages)))
    return np.where(np.isfinite(score_error), score_error, 0)


def _bound_uncentered_terms(steps: Array, context: CaseContext) -> Array:
    """A line may be kept as a + b x. Return a bound on |a| + |b x|, whichever column it is on."""
    X = np.abs(context.X)
    training = slice(context.row_count)
    spans = np.ptp(context.X[training], axis=0)
    leverage = ((X + X[training].max(axis=0)) / np.where(spans > 0, spans, np.inf)).max(axis=1)
    return np.asarray(np.ptp(steps[:, training], axis=1, keepdims=True) * leverage[:, None])
