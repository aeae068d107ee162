"""What small fits show of an unknown estimator. It needs only Python 3.9 and NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from itertools import product
from math import log
from typing import Any

import numpy as np

from ensemble_conformance.core.protocol import Case, Offer
from ensemble_conformance.libraries.estimator_calls import (
    PREDICT,
    PREDICT_PROBA,
    Output,
    Trainer,
)
from ensemble_conformance.libraries.hidden_scores import record_variables
from ensemble_conformance.libraries.parameter_names import (
    CONVENTIONS,
    FIELDS,
    OTHER_RATES,
    find_numbers,
    list_unverifiable,
)
from ensemble_conformance.libraries.score_reading import (
    ScoreReading,
    UnreadableScoresError,
    get_probabilities,
)

# Four groups of rows, each above any usual minimum size of a leaf.
GROUP_SIZE = 32
GROUPS = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
GROUP_MEANS = 8, 11, 20, 24
GROUP_POSITIVES = 5, 13, 25, 30
# A tree splits off one of these groups of alternating targets at each level, the largest first.
ALTERNATING_SIZES = range(41, 31, -1)
# One round at this rate leaves the initial score.
NEGLIGIBLE_FLOAT32_RATE = 1e-36
NEGLIGIBLE_STEP = NEGLIGIBLE_FLOAT32_RATE**0.5
SEEDS = range(12)
RAW_SCORE_OPTIONS = ("raw_score", "output_margin", "raw", "margin")


def create_regression_case(scale: float = 1) -> Case:
    y = [scale * (mean + (i / 16) ** 2) for mean in GROUP_MEANS for i in range(GROUP_SIZE)]
    X = [row for row in GROUPS for _ in range(GROUP_SIZE)]
    return Case("gradient_boosting", X, y, 3, "squared", 1.0, learning_rate=0.5, X_query=GROUPS)


def create_classification_case(positives: tuple[int, ...] = GROUP_POSITIVES) -> Case:
    y = [float(i < count) for count in positives for i in range(GROUP_SIZE)]
    return replace(create_regression_case(), y=y, loss="binomial")


def create_case(offer: Offer) -> Case:
    return create_classification_case() if offer.classifies else create_regression_case()


class Prober:
    """Each method fits the estimator a few times. `error` has the last exception of a fit."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.error: Exception | None = None
        self._estimator_class: Any = trainer.constructor.estimator_class

    def compute(self, case: Case, output: Output, **changes: Any) -> Any:
        """Return the `output` on the query rows of `case`, or None if that fails."""
        try:
            values = self.trainer.compute(output, self.trainer.fit(case, **changes), case.X_query)
            if values.ndim and len(values) != len(case.X_query):
                raise ValueError(f"it gives {len(values)} values for {len(case.X_query)} rows")
            return values if values.dtype.kind == "f" else values.astype(float)
        except Exception as error:  # a probe may well be input that the estimator rejects
            self.error = error
            return None

    def select_container(self) -> Case | None:
        """Give the trainer the first container that works, and return the case that it fitted."""
        errors = []
        for self.trainer.container in "array", "column", "pandas", "list":
            for case in create_classification_case(), create_regression_case():
                for self.trainer.labels in (None, [-1, 1])[: 1 + case.classifies]:
                    values = self.compute(case, PREDICT)
                    if values is not None and values.ndim:
                        return case
            errors.append(self.error)
        self.trainer.container = "array"
        self.error = errors[0]
        return None

    def is_regressor(self, output: Output) -> bool:
        """Return whether the output follows real targets, without being one of them."""
        case = create_regression_case()
        single = self.compute(case, output)
        if single is None or single.shape != (len(GROUPS),) or np.isin(single, case.y).all():
            return False
        double = self.compute(create_regression_case(2), output)
        if double is None:
            return False
        ratio = np.abs(double).max() / np.abs(single).max()
        if np.ptp(single) < 1.5 * np.ptp(GROUP_MEANS) and 1.5 < ratio < 2.5:
            return True
        # A faulty regressor may move away from its targets, but still in proportion to them.
        triple = self.compute(create_regression_case(3), output)
        is_affine = triple is not None and np.allclose(triple - double, double - single, 1e-6, 0)
        return bool(is_affine and (double != single).all())

    def find_labels(self) -> list[int] | None:
        """Return the labels that it takes for two classes, or None if it fits no usual pair."""
        predictions: dict[tuple[int, int], Any] = {}
        separable = create_classification_case((0, 0, GROUP_SIZE, GROUP_SIZE))
        X, X_query = ([row[:1] for row in rows] for rows in (separable.X, GROUPS))
        separable = replace(separable, X=X, X_query=X_query, rounds=1, max_depth=2)
        cases = create_classification_case(), separable
        for case, labels in product(cases, [(0, 1), (-1, 1), (1, 2)]):
            self.trainer.labels = labels
            values = self.compute(case, PREDICT)
            if values is not None:
                predictions.setdefault(labels, values)
                # Code that multiplies by its labels also runs on 0 and 1, but as another algorithm.
                is_sure = labels != (0, 1) or hasattr(self._estimator_class, "predict_proba")
                if is_sure and np.array_equal(values, np.repeat(labels, 2)):
                    return [*labels]
        is_signed = np.isin(predictions.get((0, 1), 1), [-1, 1]).all() and (-1, 1) in predictions
        # A faulty model that predicts 1 for every row shows nothing of its labels.
        if (0, 1) in predictions and all((values >= 0).all() for values in predictions.values()):
            is_signed = False
        return [-1, 1] if is_signed else [0, 1] if (0, 1) in predictions else None

    def confirm_name(self, field: str, case: Case, output: Output) -> str | None:
        """Return the first parameter with a usual name for `field` that changes the output."""
        trainer = self.trainer
        names = find_numbers(FIELDS[field], trainer.constructor.values)
        other = replace(case, **{field: 0.25 if field == "learning_rate" else 2})  # type: ignore[arg-type]
        for name in names[: len(names) * (len(names) > 1)]:
            trainer.names[field] = name
            if not np.array_equal(self.compute(case, output), self.compute(other, output)):
                return name
        # A parameter with a usual name that has no effect is a fault for the checks to find.
        return names[0] if names else None

    def find_other_rate_name(self, case: Case, output: Output) -> str | None:
        """Return a parameter with a rare name for the rate, if no step is taken when it is tiny."""
        for name in find_numbers(OTHER_RATES, self.trainer.constructor.values):
            is_stopped = self.is_constant(case, output, **{name: NEGLIGIBLE_FLOAT32_RATE})
            if is_stopped and not self.is_constant(case, output, **{name: 0.5}):
                return name
        return None

    def is_constant(self, case: Case, output: Output, **changes: Any) -> bool:
        """Return whether the fit succeeds, and its output is the same on all rows."""
        values = self.compute(case, output, **changes)
        return values is not None and bool(
            np.ptp(np.atleast_1d(values), axis=0).max() < NEGLIGIBLE_STEP
        )

    def vary(self, case: Case, output: Output, names: list[str]) -> dict[str, list[str]]:
        """Return those of `names` that change the output on `case`, and those that do not.

        A parameter is in neither list if we know no other value that it accepts.
        """
        constructor = self.trainer.constructor
        samplers = list_unverifiable(constructor.values)
        probe = replace(case, X_query=case.rows)
        expected = self.compute(probe, output)
        found: dict[str, list[str]] = {"live": [], "inert": []}
        for name in names:
            value = constructor.values[name]
            others = [constructor.defaults[name]] if name in constructor.list_changed() else []
            if isinstance(value, (int, float)) and not others:
                factors = [0] if isinstance(value, bool) else [2**-20, 2**6]
                others = [type(value)(value * factor) for factor in factors]
            outputs = [self.compute(probe, output, **{name: other}) for other in others]
            changed = [values for values in outputs if not np.array_equal(values, expected)]
            if name in samplers or any(values is not None for values in changed):
                found["live"].append(name)
            elif others and not changed:
                found["inert"].append(name)
        return found

    def is_linear(self, case: Case, output: Output) -> bool:
        """Return whether the output changes between rows that no threshold can tell apart."""
        line = [[x, x] for x in (0.0, 0.1, 0.2, 0.3, 0.4)]
        values = self.compute(replace(case, rounds=1, X_query=line), output)
        return values is not None and len(np.unique(values, axis=0)) == len(line)

    def measure_depth(self, case: Case, output: Output) -> int | None:
        """Return the levels of splits in the first tree, or None if they are too many to count."""
        values = self.compute(_create_alternating_case(case), output)
        if values is None:
            return None
        depth = np.count_nonzero(np.diff(get_probabilities(values)))
        return int(depth) if depth < len(values) - 1 else None

    def has_tree_per_class(self, case: Case) -> bool:
        """Return whether a model of two classes keeps two learners for each round."""
        attributes = getattr(self.trainer.fit(case), "__dict__", {})
        return 2 * case.rounds in map(_count_learners, attributes.values())

    def depends_on_seed(self, case: Case, output: Output) -> bool:
        probe = replace(case, X_query=case.rows)
        fits = (Prober(replace(self.trainer, seed=seed)).compute(probe, output) for seed in SEEDS)
        first = next(fits)
        return not all(np.array_equal(first, values) for values in fits)

    def counts_root(self, case: Case) -> bool:
        """Return whether a depth of 1 gives no split, and 2 a stump."""
        return all(self.measure_depth(replace(case, max_depth=d + 1), PREDICT) == d for d in (0, 1))

    def starts_with_learner(self, case: Case, output: Output) -> bool:
        """Return whether an uncounted learner, which is not shrunk, is its initial score."""
        probe = _create_alternating_case(case)
        first = self.compute(replace(probe, rounds=0), output)
        if first is None or not np.ptp(np.atleast_1d(first), axis=0).any():
            return False
        unshrunk = self.compute(replace(probe, learning_rate=NEGLIGIBLE_FLOAT32_RATE), output)
        if unshrunk is None or np.abs(first - unshrunk).max() > NEGLIGIBLE_STEP:
            return False
        return not np.array_equal(first, self.compute(probe, output))

    def find_precision(self, case: Case, output: Output) -> str:
        """Return float32 if its output has that type, or shows that it rounds to it."""
        if self._rounds_inputs(case, output):
            return "float32"
        rates = 0.3 + 2.0**-21 * np.arange(3 if "learning_rate" in self.trainer.names else 1)
        fits = [self.compute(replace(case, learning_rate=float(r)), output) for r in rates]
        if any(values is None for values in fits):
            return "float64"
        jitter = np.abs(np.diff(fits, 2, axis=0)).max(initial=0) / (np.abs(fits).max() or 1)
        return "float32" if fits[0].dtype == np.float32 or 1e-11 < jitter < 1e-6 else "float64"

    def find_reading(
        self, scores: Callable[[Any, Any], Any] | None
    ) -> tuple[ScoreReading, bool] | None:
        """Return how to read a classifier's scores, and whether its rounds are votes."""
        case = replace(create_classification_case(), rounds=1, learning_rate=1.0)
        case = replace(case, X_query=[[0.25, 0.25], *GROUPS])  # a line gives this row another size
        for output in [Output(scores)] if scores else self._list_outputs():
            first = self.compute(case, output)
            later = self.compute(replace(case, rounds=3), output)
            if first is None or later is None or first.shape[1:] not in ((), (2,)):
                continue
            if output.method == "decision_function" and not later.any():
                return ScoreReading(output), True  # only votes of no weight leave every score at 0
            if not (later % 1).any():  # these are labels
                continue
            is_raw = output.options or output.method in ("decision_function", "predict_raw")
            is_probability = output == PREDICT_PROBA or (_is_probability(later) and not is_raw)
            if is_probability and np.isin(first, [0, 1]).all():
                return ScoreReading(output, "vote_share", is_normalized=True), True
            link: Any = (
                "logit" if is_probability else "difference" if first.ndim > 1 else "identity"
            )
            reading = ScoreReading(output, link)
            with suppress(UnreadableScoresError):
                first = reading.convert(first)
                # The leaves differ in purity, so only a vote gives them scores of one size.
                if _has_one_size(first) and first[1] < 0 and self._has_votes(case, reading, first):
                    return self._scale_votes(reading, abs(first[0])), True
                return self._scale_log_odds(reading), False
        return None

    def _rounds_inputs(self, case: Case, output: Output) -> bool:
        """Return whether targets or weights count only where they differ in float32."""
        if case.classifies and not self.trainer.weight_name:
            return False
        name = "sample_weight" if case.classifies else "y"
        values = np.ones(len(case.y)) if case.classifies else np.array(case.y)
        fits = []
        for change in 0, 2.0**-30, 2.0**-10:
            changed: dict[str, Any] = {name: (values * (1 + change * np.sign(case.y))).tolist()}
            fits.append(self.compute(replace(case, **changed), output))
        return np.array_equal(fits[0], fits[1]) and not np.array_equal(fits[0], fits[2])

    def _list_outputs(self) -> Iterator[Output]:
        yield Output("decision_function")
        with suppress(Exception):  # it may have no signature
            parameters = signature(self._estimator_class.predict).parameters
            yield from (Output("predict", {n: True}) for n in RAW_SCORE_OPTIONS if n in parameters)
        yield from map(Output, ("predict_raw", "predict_proba", "predict"))
        with suppress(Exception):
            yield from self._list_hidden_scores()

    def _list_hidden_scores(self) -> list[Output]:
        """Return the variables of `predict` that decide its labels, the likeliest score first."""
        # Only one group is mostly of class 1, so no single stump has the labels of the whole model.
        case = replace(create_classification_case((2, 5, 8, 30)), learning_rate=1.0)
        trainer = self.trainer
        matches = []
        for rounds in 1, 8:
            model = trainer.fit(replace(case, rounds=rounds))
            is_positive = trainer.compute(PREDICT, model, GROUPS) > np.mean(trainer.labels or 0)
            variables = record_variables(model, trainer.convert(GROUPS))
            matches.append({v: x for v, x in variables.items() if _has_signs(x, is_positive)})
        first, last = matches if np.ptp(is_positive * 1) else ({}, {})
        found = [variable for variable in reversed(last) if variable in first]
        found = [variable for variable in found if not np.isin(last[variable], [-1, 0, 1]).all()]
        return [*map(Output, sorted(found, key=lambda variable: _is_probability(last[variable])))]

    def _has_votes(self, case: Case, reading: ScoreReading, first: Any) -> bool:
        """Return whether its scores also have one size if the leaves differ in their rows."""
        if not np.ptp(first) and find_numbers(CONVENTIONS["l2"], self.trainer.constructor.values):
            return False  # a constant shows no vote, and votes have no L2 penalty
        uneven = replace(case, X=case.X[GROUP_SIZE:], y=case.y[GROUP_SIZE:])
        values = self.compute(uneven, reading.output)
        return values is None or _has_one_size(reading.convert(values))

    def _scale_votes(self, reading: ScoreReading, vote: float) -> ScoreReading:
        """Textbooks give a learner α or ½α, and libraries may divide by the total."""
        case = replace(create_classification_case((2, 3, 28, 30)), rounds=1, learning_rate=1.0)
        other = self.compute(case, reading.output)
        if other is not None and np.isclose(abs(reading.convert(other)[0]), vote, rtol=1e-6):
            return replace(reading, scale=1 / vote, is_normalized=True)
        missed = sum(GROUP_POSITIVES[:2]) + 2 * GROUP_SIZE - sum(GROUP_POSITIVES[2:])
        alpha = log(len(case.y) / missed - 1)
        return replace(reading, scale=2 if np.isclose(vote, alpha / 2, rtol=0.05) else 1)

    def _scale_log_odds(self, reading: ScoreReading) -> ScoreReading:
        """The protocol's score is half the log-odds, and the estimator's may be all of them."""
        if reading.link == "logit":
            return replace(reading, scale=0.5)
        # The classes differ in size, so the score is not 0 even if it never splits.
        case = create_classification_case((12, 12, 24, 24))
        # Both columns have the signal, so a fault in the choice of column does not hide the scale.
        case = replace(case, X=[row[:1] * 2 for row in case.X], rounds=16)
        scores = self.compute(case, reading.output)
        probabilities = self.compute(case, PREDICT_PROBA)
        p = 0.75 if probabilities is None else get_probabilities(probabilities)[-1]
        # Half the log-odds would stay below the second limit, whatever the probabilities say.
        limit = min(0.7 * abs(np.log(p / (1 - p))), 0.7 * log(3))
        is_whole = scores is not None and abs(reading.convert(scores)[-1]) > limit
        if not is_whole and probabilities is None:  # a fault may keep its scores small
            start = self.compute(
                replace(case, learning_rate=NEGLIGIBLE_FLOAT32_RATE), reading.output
            )
            log_odds = log(sum(case.y) / case.y.count(0))
            is_whole = start is not None and np.allclose(reading.convert(start), log_odds)
        return replace(reading, scale=0.5 if is_whole else 1)


def _create_alternating_case(case: Case) -> Case:
    groups = [[float(index)] for index, _ in enumerate(ALTERNATING_SIZES)]
    X = [row for row, size in zip(groups, ALTERNATING_SIZES) for _ in range(size)]
    y = [row[0] % 2 for row in X]
    return replace(case, X=X, y=y, rounds=1, learning_rate=1.0, X_query=groups)


def _count_learners(value: Any) -> int:
    if isinstance(value, (list, tuple)) or getattr(value, "dtype", None) == np.dtype(object):
        return sum(map(_count_learners, value))
    return hasattr(value, "predict")


def _has_one_size(scores: Any) -> bool:
    return np.allclose(abs(scores), abs(scores[0]), rtol=1e-4, atol=0)


def _is_probability(values: Any) -> bool:
    is_normalized = values.ndim == 1 or np.allclose(values.sum(axis=1), 1)
    return bool(is_normalized and 0 <= values.min() <= values.max() <= 1)


def _has_signs(values: Any, is_positive: Any) -> bool:
    """Return whether `values`, as scores or probabilities, give the labels `is_positive`."""
    if values.ndim > 1:
        return np.array_equal(values[:, 1] > values[:, 0], is_positive)
    return np.array_equal(values > 0.5 * _is_probability(values), is_positive)
