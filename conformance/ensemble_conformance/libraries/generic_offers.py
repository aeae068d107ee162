"""What an unknown estimator may offer, as probing finds it. It needs only Python 3.9 and NumPy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ensemble_conformance.core.protocol import Case, Offer, Undeclared
from ensemble_conformance.libraries import parameter_names as usual
from ensemble_conformance.libraries import probing
from ensemble_conformance.libraries.estimator_adapter import get_max_depth
from ensemble_conformance.libraries.estimator_calls import PREDICT, Output, Trainer
from ensemble_conformance.libraries.hidden_scores import Variable
from ensemble_conformance.libraries.own_names import map_parameter_names
from ensemble_conformance.libraries.score_reading import ScoreReading

LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")
CLASSIFIERS = (
    ("gradient_boosting", "binomial"),
    ("logitboost", None),
    ("gradient_boosting", "exponential"),
)
COMMON_FIELDS = ("rounds", "learning_rate", "max_depth")
INCREMENT_NOTICES = {
    "max_depth": "Its {} counts the root as a level, so it is given 1 more than a case's depth.",
    "rounds": "Its {} does not count the first learner, so it is given 1 less than the rounds.",
}


@dataclass
class OfferFinder:
    """`declared` has the fields of `Offer` that the user gave. `problems` lists what is missing.

    `understood` lists further parameters that cannot make it another algorithm.
    """

    trainer: Trainer
    scores: Callable[[Any, Any], Any] | None
    understood: Collection[str]
    declared: Mapping[str, Any]
    reading: ScoreReading | None = None
    problems: list[str] = field(default_factory=list)
    unnamed_fields: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.prober = probing.Prober(self.trainer)
        self.values = self.trainer.constructor.values
        self._infers_increments = not ("conventions" in self.declared or self.trainer.increments)
        self._given_fields = {*self.trainer.names}

    @property
    def output(self) -> Output:
        return self.reading.output if self.reading else PREDICT

    def list_offers(self) -> list[Offer]:
        """Return an offer for each algorithm that it may be, the likeliest first."""
        names = self.trainer.names
        for name in {*names.values()} - {*self.values}:
            self.problems.append(f"it has no parameter {name}")
        if self.problems:
            return []
        for case_field in COMMON_FIELDS:
            self._name_parameter(case_field, is_required=case_field == "rounds")
        case = self.prober.select_container()
        if case:
            self._probe_depth_count(case)
        kinds = self._list_algorithms() if case or self.declared.get("multiclass") else []
        if not kinds:
            error = self.prober.error
            cause = f"{type(error).__name__}: {error}"
            self.problems.append(f"fit(X, y) and predict(X) fail on arrays ({cause:.200})")
            return []
        offer = self._probe_offer(Offer(*kinds[0]))
        offers = [replace(offer, algorithm=algorithm, loss=loss) for algorithm, loss in kinds]
        return [self._add_declaration(offer) for offer in offers]

    def _probe_depth_count(self, case: Case) -> None:
        is_open = self._infers_increments and "max_depth" in self.trainer.names
        if is_open and not self.trainer.increments and self.prober.counts_root(case):
            self.trainer.increments["max_depth"] = 1

    def _name_parameter(self, case_field: str, is_required: bool) -> None:
        names = self.trainer.names
        for name in usual.find_numbers(usual.FIELDS[case_field], self.values)[:1]:
            names.setdefault(case_field, name)
        if is_required and case_field not in names:
            self.unnamed_fields.append(case_field)

    def _list_algorithms(self) -> list[tuple[str, str | None]]:
        """Return each algorithm and loss that it may be, the likeliest first. Set `reading`."""
        algorithm = self.declared.get("algorithm")
        named = usual.find_loss(self.values)
        loss = self.declared.get("loss") or (named[1] if named else None)
        output = Output(self.scores or "predict")
        is_classifier = Offer(algorithm or "", loss).classifies
        if not is_classifier and (loss or self.prober.is_regressor(output)):
            link: Any = "log" if loss in LOG_LINK_LOSSES and not self.scores else "identity"
            self.reading = ScoreReading(output, link)
            losses = [loss] if loss else ["squared", "absolute", "huber_adaptive"]
            return [("gradient_boosting", loss) for loss in losses]
        if self.declared.get("multiclass"):
            self.reading = ScoreReading(Output(self.scores or "decision_function"))
            return [(algorithm or "gradient_boosting", loss)]
        self.trainer.labels = self.prober.find_labels()
        if not self.trainer.labels:
            return []
        self._probe_depth_count(probing.create_classification_case())  # with the right labels now
        self.reading, is_voting = self.prober.find_reading(self.scores) or (None, True)
        if algorithm in ("adaboost", "logitboost") or (is_voting and not algorithm and not loss):
            return [(algorithm or "adaboost", None)]
        if loss:
            return [("gradient_boosting", loss)]
        return [kind for kind in CLASSIFIERS if algorithm in (None, kind[0])]

    def _probe_offer(self, offer: Offer) -> Offer:
        """Return `offer` with its learner and precision, and confirm the names of parameters."""
        trainer = self.trainer
        names = trainer.names
        case = probing.create_case(offer)
        for case_field in COMMON_FIELDS:
            if case_field in names and case_field not in self._given_fields:
                names[case_field] = str(self.prober.confirm_name(case_field, case, self.output))
        if offer.loss in ("huber", "pseudo_huber", "tweedie", "quantile"):
            self._name_parameter(replace(case, loss=offer.loss).loss_parameter_name, True)
        if self.reading and "rounds" in names:
            if "learning_rate" not in names and (
                name := self.prober.find_other_rate_name(case, self.output)
            ):
                names["learning_rate"] = name
            can_shift = self._infers_increments and "learning_rate" in names
            if can_shift and self.prober.starts_with_learner(case, self.output):
                trainer.increments["rounds"] = -1
            offer = self._probe_learner(offer, case)
        is_normalized = self.reading and self.reading.is_normalized
        precision: Any = (
            "float32" if is_normalized else self.prober.find_precision(case, self.output)
        )
        return replace(
            offer,
            precision=precision,
            parameter_names=map_parameter_names(self.values) | names,
            log_odds=bool(self.reading and self.reading.scale == 0.5),
            sample_weight=trainer.weight_name is not None,
            learning_rate="learning_rate" in names,
            unit_rate="learning_rate" not in names,
            refit=hasattr(trainer.constructor.estimator_class, "__sklearn_clone__"),
        )

    def _probe_learner(self, offer: Offer, case: Case) -> Offer:
        if name := self.trainer.names.get("max_depth"):
            limits = [self.values[n] for n in usual.find_numbers(usual.LEAF_LIMIT, self.values)]
            leaf_limit = int(limits[0] or 0) if limits else None
            return replace(offer, max_depth=get_max_depth(self.values[name], leaf_limit))
        if {"learner", "max_depth"} & self.declared.keys():
            return replace(offer, fixed_depth=self.declared.get("max_depth", 1) > 1)
        if self.prober.is_linear(case, self.output):
            return replace(offer, learner="linear")
        depth = self.prober.measure_depth(case, self.output)
        if depth is None:
            self.unnamed_fields.append("max_depth")
        return replace(offer, max_depth=depth or 1, fixed_depth=(depth or 1) > 1)

    def _add_declaration(self, offer: Offer) -> Offer:
        """Return `offer` with what its parameters say, for the harness to infer the rest."""
        constructor = self.trainer.constructor
        named = {*self.trainer.names.values(), *(usual.find_loss(self.values) or ())[:1]}
        values = {name: value for name, value in self.values.items() if name not in named}
        is_logit = self.reading and self.reading.link == "logit" and offer.algorithm != "adaboost"
        conventions: dict[str, Any] = {"score_source": "probabilities"} if is_logit else {}
        suggested = {
            convention: (name, values[name])
            for convention, pattern in usual.CONVENTIONS.items()
            for name in usual.find_numbers(pattern, values)[:1]
            if values[name] is not None
        }
        if "conventions" in self.declared and self.reading:
            for name, minimum in ("min_leaf_rows", 1), ("min_split_rows", 2):
                if name in suggested and suggested[name][1] > minimum:
                    conventions[name] = suggested[name][1]
            self.problems += [f"{n} is not modelled" for n in usual.list_unverifiable(values)]
            return replace(offer, conventions=conventions)
        unmodelled = usual.list_unmodelled(values, {*self.understood, *constructor.implied})
        effective = {*unmodelled, *(name for name, value in suggested.values() if value)}
        undeclared = Undeclared(
            suggested,
            {name: f"{values[name]!r:.40}" for name in unmodelled},
            [name for name in constructor.list_changed() if name in effective],
            self.reading is not None,
            self.trainer.increments,
            self._list_notices(offer),
        )
        return replace(offer, conventions=conventions, undeclared=undeclared)

    def _list_notices(self, offer: Offer) -> list[str]:
        names = self.trainer.names
        notices = [INCREMENT_NOTICES[key].format(names[key]) for key in self.trainer.increments]
        if isinstance(self.output.method, Variable):
            notices.append(f"It shows only labels, so its scores are {self.output.method}.")
        if unused := ", ".join(self.trainer.constructor.unused_fit_names):
            notices.append(
                f"The verdict says nothing of what its fit does with {unused}. To pass one:"
                " adapt(estimator, fit_arguments={...})"
            )
        if offer.classifies and not self.declared.get("multiclass"):
            notices.append("It was given two classes. For more: adapt(estimator, multiclass=True)")
        return notices
