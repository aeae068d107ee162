"""An additive model with one score for each class."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ensemble_reference.data import Row, Rows, convert_rows
from ensemble_reference.elementary import exp
from ensemble_reference.precision import Real, context_of, noise


def class_probability(f: Sequence[Real], k: int) -> tuple[Real, Real]:
    """Return the softmax p_k, and 1 - p_k computed separately so that it cannot cancel."""
    others = [exp(f_j - f[k]) for j, f_j in enumerate(f) if j != k]
    odds_against = sum(others[1:], others[0])
    return 1 / (1 + odds_against), odds_against / (1 + odds_against)


def indicators(y: Sequence[Real], k: int) -> list[Real]:
    """Return I(y_i = k) for each row."""
    return [context_of(y_i).mpf(y_i == k) for y_i in y]


class Round(Protocol):
    def step(self, x: Row) -> list[Real]:
        """Return what this round adds to each class's score of x."""


@dataclass
class MulticlassModel[R: Round]:
    """The scores of x are `start` plus one step for each of `rounds`."""

    start: list[Real]
    columns: int
    rounds: list[R] = field(default_factory=list)

    def stages(self, X: Rows) -> list[list[list[Real]]]:
        """Return the scores, by stage, row and class."""
        rows = convert_rows(X, context_of(self.start[0]), self.columns)
        stages = [[self.start] * len(rows)]
        for done in self.rounds:
            stages.append([added(f, done.step(x)) for f, x in zip(stages[-1], rows)])
        return stages

    def scores(self, X: Rows) -> list[list[Real]]:
        return self.stages(X)[-1]

    def predict(self, X: Rows) -> list[int]:
        stages = self.stages(X)
        return list(map(select_top_class, stages[-1], stages[max(len(stages) - 2, 0)]))


def select_top_class(f: Sequence[Real], before: Sequence[Real]) -> int:
    """Return the class of the largest score, the lowest if tied. `before` scales the tolerance."""
    enough = max(f) - noise(max(map(abs, before)))
    return next(k for k, f_k in enumerate(f) if f_k >= enough)


class SoftmaxModel[R: Round](MulticlassModel[R]):
    """A model whose scores are log-probabilities, up to a shift."""

    def probabilities(self, X: Rows) -> list[list[Real]]:
        return [[class_probability(f, k)[0] for k in range(len(f))] for f in self.scores(X)]


def added(f: Sequence[Real], step: Sequence[Real]) -> list[Real]:
    """Return the scores `f` plus `step`, by class."""
    return [f_k + step_k for f_k, step_k in zip(f, step)]
