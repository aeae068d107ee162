"""What XGBoost and LightGBM share: a training call that takes a dictionary of parameters."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.own_names import map_parameter_names


class NativeAdapter(Adapter):
    """It needs no scikit-learn. `template` is the snippet, with the case left out."""

    estimator: str
    template: str
    loss_parameters: ClassVar[dict[str, str]]  # the library's name for each such field of a case

    def __init__(self, params: dict[str, Any]) -> None:
        self.params = params
        offer = self.create_offer()
        self.algorithms = [
            replace(
                offer,
                max_depth=params["max_depth"],
                sample_weight=True,
                multiclass=offer.loss == "multinomial",
                estimator=self.estimator + (f" ({offer.variant})" if offer.variant else ""),
                parameter_names=map_parameter_names(params) | self.loss_parameters,
                log_odds=True,
            )
        ]

    @abstractmethod
    def create_offer(self) -> Offer: ...

    def convert_to_logitboost(self) -> NativeAdapter:
        """Newton steps on binomial loss from an initial score of 0 are LogitBoost itself."""
        (offer,) = self.algorithms
        rest = {k: v for k, v in offer.conventions.items() if k not in ("start", "split", "leaf")}
        self.algorithms = [
            replace(offer, algorithm="logitboost", loss=None, learning_rate=True, conventions=rest)
        ]
        return self

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        given = {"learning_rate": case.learning_rate, "max_depth": case.max_depth}
        name = self.loss_parameters.get(case.loss_parameter_name, "")
        optional = {"num_class": case.classes, name: case.loss_parameter}
        return self.params | given | {key: value for key, value in optional.items() if value}

    def create_reply(
        self, case: Case, stages: Any, output: Any, rounds: Sequence[Sequence[Tree]]
    ) -> Reply:
        """Return the reply for `stages` and the trees of `rounds`, on the library's scale."""
        scale = 0.5 if case.classifies and not case.classes else 1
        trees = [[tree.to_message(scale * tree.value) for tree in trees] for trees in rounds]
        if case.classifies:
            return Reply(scale * stages, probabilities=output, trees=trees)
        return Reply(stages, output, trees=trees)

    def snippet(self, case: Case) -> str | None:
        data = {"X": case.X, "y": case.y, "w": case.sample_weight, "rows": case.rows}
        return self.template.format(
            **data, params=self.get_case_parameters(case), rounds=case.rounds
        )


def add_multiclass_offer(offer: Offer) -> list[Offer]:
    """Return the offers of an estimator that switches to multinomial loss for K > 2 classes."""
    multiclass = replace(offer, loss="multinomial", multiclass=True)
    offers = {"binomial": [offer, multiclass], "multinomial": [multiclass]}
    return offers.get(offer.loss or "", [offer])


def refuse_binned_case(case: Case, bins: int, min_rows: int = 1) -> Reply | None:
    """Return a refusal, unless each distinct value gets its own bin of `min_rows` rows."""
    if len(case.X) <= bins and min_rows <= 1:
        return None
    counts = [Counter(x) for x in zip(*case.X)]
    if max(map(len, counts)) > bins:
        return Reply(unsupported="a column has more values than the estimator has bins")
    if min(min(count.values()) for count in counts) < min_rows:
        return Reply(unsupported=f"it merges the values that fewer than {min_rows} rows have")
    return None
