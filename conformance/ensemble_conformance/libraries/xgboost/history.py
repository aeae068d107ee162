"""What a model records of its fits: their rounds, and the learning rate of each round."""

from typing import Any

import numpy as np
from xgboost.callback import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    TrainingCheckPoint,
)

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.libraries.exporter import find_last_fit_round
from ensemble_conformance.libraries.parameters import Values
from ensemble_conformance.libraries.xgboost.known_issues import LATE_SCHEDULE
from ensemble_conformance.libraries.xgboost.parameters import RELEASE, TABLE
from ensemble_conformance.libraries.xgboost.rates import RATE_ERROR, Rounds, SavedRates, is_constant
from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.trees.failure import TreeFailure

MODELLED_CALLBACKS = EarlyStopping, EvaluationMonitor, LearningRateScheduler, TrainingCheckPoint


class History:
    """The history of `rounds`. `wrapper` is the estimator that ran the last fit, if known."""

    def __init__(self, rounds: Rounds, values: Values, wrapper: Any) -> None:
        self.values = values
        self.wrapper = wrapper
        self.round_count = len(rounds)
        self.callbacks = values["callbacks"] or ()
        self.saved_rates = SavedRates(rounds)
        planned_rounds = wrapper and values["n_estimators"]
        self.last_fit_round = find_last_fit_round(len(rounds), planned_rounds)
        self.has_unknown_callbacks = any(type(c) not in MODELLED_CALLBACKS for c in self.callbacks)
        may_stop = wrapper and wrapper.early_stopping_rounds
        may_stop = may_stop or any(isinstance(c, EarlyStopping) for c in self.callbacks)
        # Whether the last fit is known to begin at `last_fit_round`, and to follow the settings.
        self.is_known = bool(wrapper) and not may_stop and not self.has_unknown_callbacks
        self.issues: list[tuple[Issue, TreeFailure]] = []  # those that `set_rates` reflects
        self.set_rates = self._list_set_rates()

    def get_known_rates(self) -> dict[int, float]:
        """Return, by round, the set rates that hold whatever the leaves record."""
        if self.is_known:
            return self.set_rates
        last = self.round_count
        earlier = [rate for number, rate in self.saved_rates.by_round.items() if number < last]
        is_last_known = is_constant(earlier) and not self.callbacks
        return {last: self.set_rates[last]} if last and is_last_known else {}

    def list_round_rates(self) -> tuple[dict[int, Interval | None], bool]:
        """Return `TrainedModel.round_rates`, and whether the settings give all of them."""
        rates: dict[int, float | None] = {**self.set_rates}
        known_rates = self.get_known_rates()
        default: float = self.values["learning_rate"]
        for number in {*range(1, self.round_count + 1)} - known_rates.keys():
            saved = self.saved_rates.by_round.get(number)
            set_rate = self.set_rates.get(number, default)
            if saved is None and (number < self.last_fit_round or self.has_unknown_callbacks):
                rates[number] = None
            else:
                rates[number] = set_rate if not saved or is_constant([saved, set_rate]) else saved
        intervals = {
            number: None if rate is None else Interval(rate, RATE_ERROR * rate)
            for number, rate in rates.items()
            if rate != default
        }
        return intervals, all(rates[n] == self.set_rates.get(n, default) for n in rates)

    def _list_set_rates(self) -> dict[int, float]:
        """Return the rate that the settings give to each round of the last fit."""
        numbers = range(self.last_fit_round, self.round_count + 1)
        schedulers = [c for c in self.callbacks if type(c) is LearningRateScheduler]
        if not schedulers:
            rate: float = self.values["learning_rate"]
            return dict.fromkeys(numbers, rate)
        epoch_count = min(len(numbers), self.values["n_estimators"])
        rates = [schedulers[-1].learning_rates(epoch) for epoch in range(epoch_count)]
        if RELEASE < (3, 5):
            late = [TABLE.resolve(self.wrapper.get_params())["learning_rate"], *rates]
            for number, actual, expected in zip(numbers, late, rates):
                if actual != expected and not self.issues:
                    message = "the round has the wrong learning rate"
                    effect = TreeFailure("leaf", message, number, got=actual, expected=expected)
                    self.issues.append((LATE_SCHEDULE, effect))
            rates = late
        return dict(zip(numbers, np.array(rates, np.float32).tolist()))
