"""A booster that runs a table of formulas, to explain failures and to select their baseline."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.diagnosis.localization.fit import Fit
from ensemble_conformance.diagnosis.localization.formulas import ROUTINGS, get_score_scale
from ensemble_conformance.reporting.explanation.equation import FUNCTIONS
from ensemble_reference.variants.conventions import Conventions

MAX_TIED_TREES = 6
_FUNCTIONS = {**FUNCTIONS, "sum": np.add.reduce, "mean": np.mean, "median": np.median}
_FUNCTIONS["cumsum"] = partial(np.add.accumulate, axis=-1)
_SPLIT_TESTS = ("has_gain", "has_weight", "has_rows", "has_gap", "is_searched")

type Scope = dict[str, Any]


class Split(NamedTuple):
    values: Scope  # x of each training row, and its values beside the split
    left: Split | float
    right: Split | float


class State(NamedTuple):
    tree_count: int
    training_scores: Array
    output_scores: Array


@dataclass(frozen=True)
class Observation:
    """A subject's scores on the training rows of a case, on the scale of the formulas."""

    X: Array
    stages: Array
    constants: Scope
    precision: float  # the relative difference up to which two numbers count as equal

    @classmethod
    def from_fit(cls, fit: Fit) -> Observation:
        case = fit.case
        stages = get_score_scale(fit.runner.offer) * fit.stages[:, :, 0]
        constants = vars(Conventions(**fit.conventions)) | _FUNCTIONS
        constants |= {"y": np.array(case.y), "sample_weight": fit.weights, "n": len(case.y)}
        constants |= {"learning_rate": case.learning_rate, "max_depth": case.max_depth}
        constants |= {"column_count": len(case.X[0]), "initial_score": stages[0, 0]}
        constants |= {case.loss_parameter_name: case.loss_parameter, "rounds": case.rounds}
        X = np.array(case.X)
        return cls(X, stages, constants | {"x0": X[:, 0]}, fit.unit**0.6)

    def is_reproduced_by(self, formulas: Mapping[str, str]) -> bool:
        """Return whether `formulas` give the scores of each round, for some way to break ties."""
        # An edit may make a formula undefined, or give it the wrong shape.
        with suppress(ArithmeticError, TypeError, ValueError), np.errstate(all="ignore"):
            return _Booster(self, formulas).reproduces_stages()
        return False


@lru_cache(maxsize=256)
def _compile_formula(formula: str) -> CodeType:
    return compile(formula, "<formula>", "eval")


class _Booster:
    def __init__(self, observation: Observation, formulas: Mapping[str, str]) -> None:
        self.observation = observation
        self.formulas = formulas
        self.scope = dict(observation.constants)
        self.rows = np.arange(len(observation.X))
        self.zeros = np.zeros(len(self.rows))

    def reproduces_stages(self) -> bool:
        self._assign("l2", "w", "mean_y", "initial_score")
        starts = (self.zeros + self._evaluate(f"{name}_start") for name in ("training", "output"))
        state: State | None = State(0, *starts)
        for rounds, stage in enumerate(self.observation.stages[1:], 1):
            if state:
                options = self._add_trees(state, self._evaluate("tree_count", rounds=rounds))
                state = next(
                    (s for s in islice(options, MAX_TIED_TREES) if self._matches(s, stage)), None
                )
        return state is not None

    def _evaluate(self, symbol: str, **values: Any) -> Any:
        """Return the value of a formula, which is built by this package and never user input."""
        return eval(_compile_formula(self.formulas.get(symbol, "True")), self.scope, values)

    def _assign(self, *symbols: str, **values: Any) -> None:
        for symbol in filter(self.formulas.__contains__, symbols):
            value = self._evaluate(symbol, **values)
            self.scope[symbol] = value + self.zeros if symbol in ("w", "g", "h") else value

    def _get_link_argument(self, scores: Array) -> Any:
        has_link = "link_argument" in self.formulas
        return self._evaluate("link_argument", score=scores) if has_link else scores

    def _matches(self, state: State, stage: Array) -> bool:
        scores = self._get_link_argument(state.output_scores)
        errors = np.abs(self._evaluate("output", score=scores) - stage)
        return bool(errors.max() <= self.observation.precision * np.abs(stage).max() < np.inf)

    def _add_trees(self, state: State, tree_count: float) -> Iterator[State]:
        if not state.tree_count < tree_count:
            yield state
            return
        self._assign("p", "g", "h", score=self._get_link_argument(state.training_scores))
        number = state.tree_count + 1
        rate = self._evaluate("rate", round_number=number)
        values = {"learning_rate": rate, "round_number": number}
        for tree in self._grow_trees(self.rows, 0, np.array([self.scope[s] for s in "ghw"])):
            leaf = self._apply_tree(tree, "routing")
            training = self._evaluate(
                "training_update", score=state.training_scores, leaf=leaf, **values
            )
            if self.formulas["output_routing"] != self.formulas["routing"]:
                leaf = self._apply_tree(tree, "output_routing")
            output = self._evaluate("output_update", score=state.output_scores, leaf=leaf, **values)
            output = output if number > self._evaluate("first_tree") else state.output_scores
            yield from self._add_trees(State(number, training, output), tree_count)

    def _apply_tree(self, tree: Split | float, routing: str) -> Any:
        if not isinstance(tree, Split):
            return tree
        sides = (self._apply_tree(side, routing) for side in (tree.left, tree.right))
        return np.where(self._evaluate(routing, **tree.values), *sides)

    def _grow_trees(self, rows: Array, depth: int, terms: Array) -> Iterator[Split | float]:
        """Yield each tree of `rows` that a tie allows. `terms` has g, h and w of all rows."""
        own = dict(zip("ghw", terms[:, rows]))
        node = {symbol: self._evaluate(symbol, **own) for symbol in "GH"}
        node |= {"W": own["w"].sum(), "n": len(rows), "depth": depth}
        can_split = all(self._evaluate(test, **node) for test in ("has_depth", "has_size"))
        partitions = set()
        for split in self._find_best_splits(rows, node, terms) if can_split else ():
            sides = [(self.zeros + self._evaluate(name, **split))[rows] > 0 for name in ROUTINGS]
            is_left = sides[0]
            if (key := np.array(sides).tobytes()) not in partitions:
                partitions.add(key)
                left_depth, right_depth = (
                    self._evaluate(f"{side}_depth", **node) for side in ("left", "right")
                )
                for left in self._grow_trees(rows[is_left], left_depth, terms):
                    for right in self._grow_trees(rows[~is_left], right_depth, terms):
                        yield Split(split, left, right)
        if not partitions:
            yield self._evaluate("leaf", **node)

    def _find_best_splits(self, rows: Array, node: Scope, terms: Array) -> Iterator[Scope]:
        if len(rows) < 2:
            return
        X = self.observation.X.T
        order = rows[X[:, rows].argsort(kind="stable")]
        j = np.arange(len(X))[:, None]
        x = X[j, order]
        index = np.arange(order[:, 1:].size).reshape(len(X), -1)
        values = node | {"below": x[:, :-1], "above": x[:, 1:], "j": j, "index": index}
        own = dict(zip("ghw", terms[:, order[:, :-1]]))
        values |= {symbol: self._evaluate(symbol, **own) for symbol in ("G_L", "H_L")}
        values |= {"W_L": own["w"].cumsum(axis=1), "n_L": np.arange(1, len(rows))}
        values |= {f"{symbol}_R": node[symbol] - values[f"{symbol}_L"] for symbol in "GHWn"}
        for symbol in "G_R", "H_R", "gain":
            values[symbol] = self._evaluate(symbol, **values)
        ranks = np.broadcast_to(self._evaluate("rank", **values), index.shape)
        for test in _SPLIT_TESTS:
            ranks = np.where(self._evaluate(test, **values), ranks, -np.inf)
        if (best := ranks.max()) > -np.inf:
            is_best = (ranks == best) | (ranks >= best - self.observation.precision * abs(best))
            for column, position in zip(*is_best.nonzero()):
                neighbors = x[column, [position - 1, position, position + 1]]
                yield dict(zip(("before_below", "below", "above"), neighbors), x=X[column])
