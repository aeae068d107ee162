"""Any class that can fit and predict, and has no adapter of its own."""

from __future__ import annotations

import time
import traceback
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries import probing
from ensemble_conformance.libraries.adapter import MAX_REFITTED_ROUNDS, Adapter
from ensemble_conformance.libraries.constructor import Constructor
from ensemble_conformance.libraries.estimator_adapter import (
    NEGLIGIBLE_RATE,
    can_rebuild,
    format_call,
    format_source,
    get_score_shape,
)
from ensemble_conformance.libraries.estimator_calls import PREDICT, PREDICT_PROBA, Trainer
from ensemble_conformance.libraries.generic_offers import OfferFinder
from ensemble_conformance.libraries.parameters import is_equal
from ensemble_conformance.libraries.score_reading import (
    ScoreReading,
    UnreadableScoresError,
    get_probabilities,
    restore_votes,
)

# A case is skipped if fitting it and reading its stages would take longer.
MAX_CASE_SECONDS = 8
MIN_TIMED_ROWS = 128
# No learner moves a score by this many times the largest target.
MAX_STEP_RATIO = 1e6
TOO_SLOW = f"fitting it and reading its stages would take more than {MAX_CASE_SECONDS} seconds"


class GenericAdapter(Adapter):
    """Probing finds how to call it. It offers each algorithm that it may be, for inference.

    `understood` lists parameters that cannot make it another algorithm. For the rest, see `adapt`.
    """

    def __init__(
        self,
        estimator: Any,
        parameters: Mapping[str, str] | None = None,
        scores: Callable[[Any, Any], Any] | None = None,
        increments: Mapping[str, int] | None = None,
        fit_arguments: Mapping[str, Any] | None = None,
        understood: Collection[str] = (),
        **declared: Any,
    ) -> None:
        self.name = type(estimator).__name__
        offers = []
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            try:
                constructor = _create_constructor(estimator, fit_arguments or {})
                self.trainer = Trainer(constructor, dict(parameters or {}), dict(increments or {}))
                self.finder = OfferFinder(self.trainer, scores, understood, declared)
                offers = self.finder.list_offers()
                if not (problem := _describe_problems(self.finder)):
                    self._probe_outputs(offers[0])
            except Exception as error:  # raised by the estimator's own constructor, too
                problem = f"it cannot be copied and probed ({error}); write an Adapter"
        reason = problem and f"cannot tell how to run it: {problem}"
        common = {"estimator": self.name, "unsupported": reason, **declared}
        offers = offers or [Offer("gradient_boosting", "squared")]
        self.algorithms = [
            replace(
                offer,
                **common | {"conventions": offer.conventions | declared.get("conventions", {})},
            )
            for offer in offers[: 1 if problem or "conventions" in declared else None]
        ]

    def fit(self, case: Case) -> Reply:
        if case.options and "vary" in case.options:
            prober = self.finder.prober
            return Reply(details=prober.vary(case, self.finder.output, case.options["vary"]))
        if self._is_too_large(case):
            return Reply(unsupported=TOO_SLOW)
        start_time = time.process_time()
        try:
            model = self.trainer.fit(case)
        except ValueError:
            if refusal := self._find_refusal(case):
                return Reply(unsupported=f"it refuses the data: {refusal}")
            raise
        reply = self._read_predictions(model, case)
        if self.finder.reading is None:
            return reply
        if (time.process_time() - start_time) * self._count_fits(case) > MAX_CASE_SECONDS:
            return Reply(unsupported=TOO_SLOW)
        if self._averages_trees and self.finder.prober.depends_on_seed(case, self.finder.output):
            return Reply(unsupported="its trees for the two classes may break a tie differently")
        try:
            stages = self._compute_stages(model, case, self.finder.reading)
        except UnreadableScoresError as reason:
            return Reply(unsupported=str(reason))
        scores: list[Any] = [np.reshape(stage, get_score_shape(case)) for stage in stages]
        return replace(reply, scores=scores)

    def snippet(self, case: Case) -> str | None:
        trainer = self.trainer
        constructor = trainer.constructor
        arguments, settings = constructor.get_arguments(trainer.get_parameters(case))
        changed = {
            n: v for n, v in arguments.items() if not is_equal(v, constructor.defaults.get(n))
        }
        imports: set[str] = set()
        call = format_call(constructor.estimator_class, changed, imports)
        if case.previous or trainer.container == "pandas" or not can_rebuild(call, imports):
            return None
        data, weights = trainer.get_data(case)
        texts = [format_source(array, imports) for array in data]
        texts += [f"{n}={format_source(v, imports)}" for n, v in (settings | weights).items()]
        methods = [m for m in (self.finder.output.method, "predict") if isinstance(m, str)]
        rows = format_source(trainer.convert(case.rows), imports)
        return "\n".join(
            [
                "import numpy as np",
                *sorted(imports),
                f"model = {call}",
                f"model.{constructor.method}({', '.join(texts)})",
                *(f"print(model.{method}({rows}))" for method in dict.fromkeys(methods)),
            ]
        )

    def _probe_outputs(self, offer: Offer) -> None:
        self.max_rounds = (
            None if self.trainer.is_staged(self.finder.output) else MAX_REFITTED_ROUNDS
        )
        prober = self.finder.prober
        case = probing.create_case(offer)
        predictions = prober.compute(case, PREDICT)
        self._predicts_labels = predictions is not None and not (predictions % 1).any()
        is_additive = offer.classifies and offer.algorithm != "adaboost"
        self._averages_trees = is_additive and prober.has_tree_per_class(case)
        self._has_probabilities = prober.compute(case, PREDICT_PROBA) is not None
        negligible = replace(case, rounds=1, learning_rate=probing.NEGLIGIBLE_FLOAT32_RATE)
        self._shrinks_first_round = prober.is_constant(negligible, self.finder.output)
        self._runs_no_round = prober.is_constant(replace(case, rounds=0), self.finder.output)

    def _find_refusal(self, case: Case) -> ValueError | None:
        """Return the error that a method of the estimator itself raises in the first round."""
        try:
            self.trainer.fit(replace(case, rounds=1))
        except ValueError as error:
            frame, _ = [*traceback.walk_tb(error.__traceback__)][-1]
            statement = traceback.extract_tb(error.__traceback__)[-1].line or ""
            is_own = type(frame.f_locals.get("self")) is self.trainer.constructor.estimator_class
            return error if is_own and statement.startswith("raise") else None
        return None

    def _count_fits(self, case: Case) -> float:
        """Return how many fits of `case` it takes, in time, to read all its stages."""
        return (case.rounds + 1) / 2 if self.max_rounds else 1

    def _is_too_large(self, case: Case) -> bool:
        """Time one round on more and more rows, since teaching code may be quadratic in them."""
        stride = len(case.X) // MIN_TIMED_ROWS
        while stride > 1:
            rows = slice(None, None, stride)
            part = replace(case, X=case.X[rows], y=case.y[rows], sample_weight=None, rounds=1)
            start_time = time.process_time()
            with suppress(Exception):
                self.trainer.compute(PREDICT, self.trainer.fit(part), part.X)
            seconds = (time.process_time() - start_time) * stride * case.rounds
            if seconds * self._count_fits(case) > MAX_CASE_SECONDS:
                return True
            stride //= 2
        return False

    def _read_predictions(self, model: Any, case: Case) -> Reply:
        predictions = self.trainer.compute(PREDICT, model, case.rows).astype(float)
        if not case.classifies:
            return Reply(predictions=predictions)
        # The sign of a tied vote is 0, which counts as class 0.
        first_label = max((self.trainer.labels or [0])[0], 0)
        labels = predictions if case.classes else (predictions - first_label).clip(0)
        reply = Reply(predictions=labels if case.classes or self._predicts_labels else None)
        if not self._has_probabilities:
            return reply
        probabilities = self.trainer.compute(PREDICT_PROBA, model, case.rows)
        return replace(
            reply, probabilities=probabilities if case.classes else get_probabilities(probabilities)
        )

    def _compute_stages(self, model: Any, case: Case, reading: ScoreReading) -> list[Any]:
        trainer = self.trainer
        rows = np.array(case.rows, dtype=float)

        def refit(**changes: Any) -> Any:
            return trainer.compute(reading.output, trainer.fit(replace(case, **changes)), rows)

        outputs = trainer.compute_stages(reading.output, model, rows)
        if outputs is None:
            outputs = [refit(rounds=m) for m in range(1, case.rounds)]
            outputs.append(trainer.compute(reading.output, model, rows))
        stages = [reading.convert(output) for output in outputs]
        zeros = np.zeros(get_score_shape(case))
        if case.algorithm == "adaboost":
            is_normalized = reading.is_normalized and stages
            return [zeros, *(restore_votes(stages, case) if is_normalized else stages)]
        if self._shrinks_first_round and "learning_rate" in trainer.names:
            is_double = self.algorithms[0].precision == "float64"
            rate = NEGLIGIBLE_RATE if is_double else probing.NEGLIGIBLE_FLOAT32_RATE
            start = reading.convert(refit(rounds=1, learning_rate=rate))
            start[np.abs(start) < MAX_STEP_RATIO * rate * np.abs([1, *case.y]).max()] = 0
            return [start, *stages]
        if self._runs_no_round:
            return [np.broadcast_to(reading.convert(refit(rounds=0)), zeros.shape), *stages]
        if case.algorithm == "gradient_boosting" and "learning_rate" not in trainer.names:
            raise UnreadableScoresError("it cannot run 0 rounds, so its start is not known")
        return [zeros, *stages]  # its first learner stands in for the initial score


def _create_constructor(estimator: Any, fit_arguments: Mapping[str, Any]) -> Constructor:
    constructor = Constructor(estimator, fit_arguments)
    if unknown := [name for name in constructor.unknown if name not in constructor.fit_names]:
        raise TypeError(f"it keeps no attribute {', '.join(unknown)}")
    if lost := constructor.list_lost_attributes():
        raise TypeError(f"a copy differs in {', '.join(lost)}")
    return constructor


def _describe_problems(finder: OfferFinder) -> str | None:
    """Return all that is missing, with the call to `adapt` that would supply it."""
    constructor = finder.trainer.constructor
    required = [name for name in constructor.unknown if name not in finder.trainer.names.values()]
    problems = [f"no parameter has a usual name for {name}" for name in finder.unnamed_fields]
    problems += [f"its {constructor.method} requires {name}" for name in required]
    problems += finder.problems
    remedies = {
        "parameters": dict.fromkeys(finder.unnamed_fields, "NAME"),
        "fit_arguments": dict.fromkeys(required, "VALUE"),
    }
    arguments = "".join(f", {name}={value}" for name, value in remedies.items() if value)
    remedy = f". Give each: adapt(estimator{arguments})" * bool(arguments)
    return "; ".join(dict.fromkeys(problems)) + remedy if problems else None
