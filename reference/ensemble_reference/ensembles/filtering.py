"""Boosting by filtering (Schapire), on the distribution that a weighted sample defines."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.adaboost import weighted_error
from ensemble_reference.averages import normalise
from ensemble_reference.data import (
    Numbers,
    Row,
    Rows,
    convert_rows,
    one_to,
    read_classification_data,
)
from ensemble_reference.elementary import dot
from ensemble_reference.learners import CLASSIFICATION_STUMP
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.precision import DIGITS, Real, context_of


def boost_by_filtering(
    X: Rows,
    y: Numbers,
    levels: int,
    base_procedure: BaseProcedure = CLASSIFICATION_STUMP,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> Hypothesis:
    """A majority of three, nested `levels` deep: at most 3^levels base classifiers."""
    table, labels, case_weights = read_classification_data(X, y, weights, digits)

    def fit_level(D: list[Real], level: int) -> Hypothesis:
        def make_hypothesis(*parts: Learner) -> Hypothesis:
            missed = [majority([h(x) for h in parts]) != y_i for x, y_i in zip(table, labels)]
            return Hypothesis(D, parts, weighted_error(D, missed), len(table[0]))

        if level == 0:
            return make_hypothesis(base_procedure(table, labels, D))

        # Step 1: learn h1 on D.
        h1 = fit_level(D, level - 1)

        # Step 2: learn h2 on D2, which gives half its mass to h1's hits and half to its misses.
        D2 = balance_distribution(D, [h1(x) != y_i for x, y_i in zip(table, labels)])
        if D2 is None:
            return make_hypothesis(h1)
        h2 = fit_level(D2, level - 1)

        # Step 3: learn h3 on D3, which is D given that h1 and h2 disagree.
        D3 = condition_on_event(D, [h1(x) != h2(x) for x in table])
        if D3 is None:
            return make_hypothesis(h1, h2)
        h3 = fit_level(D3, level - 1)

        # Step 4: take the majority of the three.
        return make_hypothesis(h1, h2, h3)

    return fit_level(normalise(case_weights), len(one_to(levels)))


def condition_on_event(D: Sequence[Real], event: Sequence[bool]) -> list[Real] | None:
    """Return D conditioned on `event`, or None if the event has no mass."""
    return normalise([D_i * occurs for D_i, occurs in zip(D, event)]) if dot(D, event) else None


def balance_distribution(D: Sequence[Real], missed: Sequence[bool]) -> list[Real] | None:
    """Return ½ D given a hit plus ½ D given a miss, or None if either has no mass."""
    hits = condition_on_event(D, [not miss for miss in missed])
    misses = condition_on_event(D, missed)
    return [(a + b) / 2 for a, b in zip(hits, misses)] if hits and misses else None


def majority(labels: Sequence[Real]) -> Real:
    """Return h1's label, unless h2 and h3 both oppose it."""
    return labels[1] if len(labels) == 3 and labels[1] == labels[2] else labels[0]


def compute_majority_error_bound(a: Real) -> Real:
    """Return 3a² - 2a³, the majority's error bound if each of the three errs by at most a ≤ ½."""
    return 3 * a**2 - 2 * a**3


@dataclass(frozen=True)
class Hypothesis:
    """What was learnt on D, and its error there. `parts` holds h1 to h3, or a base classifier."""

    D: list[Real]
    parts: tuple[Learner, ...]
    err: Real
    columns: int

    def __call__(self, x: Row) -> Real:
        return majority([h(x) for h in self.parts])

    def predict(self, X: Rows) -> list[int]:
        return [int(self(x)) for x in convert_rows(X, context_of(self.err), self.columns)]
