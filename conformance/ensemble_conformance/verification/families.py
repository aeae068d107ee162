"""The verifier of each algorithm."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.verification.context import NO_OVERRIDES, RuleOverrides
from ensemble_conformance.verification.ensembles.bagging import Bagging, RandomForest
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.filtering import Filtering
from ensemble_conformance.verification.ensembles.r2 import AdaBoostR2
from ensemble_conformance.verification.ensembles.scenarios import EstimatorApi
from ensemble_conformance.verification.ensembles.stacking import Stacking, StackingC
from ensemble_conformance.verification.ensembles.voting import Voting
from ensemble_conformance.verification.replies.basics import verify_basics
from ensemble_conformance.verification.replies.verifier import verify_reply
from ensemble_conformance.verification.rules.losses import LOSSES
from ensemble_conformance.verification.verdict import Verdict
from ensemble_reference.variants.conventions import Conventions


@dataclass
class Boosting:
    """The verifier of an algorithm whose replies have `scores`. `Ensemble` has the same methods."""

    binary_title: str
    multiclass_title: str
    losses: Sequence[str | None]

    def get_title(self, offer: Offer) -> str:
        name = self.multiclass_title if offer.multiclass else self.binary_title
        loss = LOSSES[offer.loss].title if offer.loss in LOSSES else offer.loss
        return ", ".join(
            filter(None, (name, loss and f"{loss} loss", "linear" * (offer.learner == "linear")))
        )

    def get_refusal(self, offer: Offer) -> str | None:
        """Return why the reference cannot verify `offer`, if it cannot."""
        learners = ("tree",) if offer.algorithm == "adaboost" else ("tree", "linear")
        if offer.loss not in self.losses:
            known = ", ".join(filter(None, self.losses)) or "none"
            return f"the loss {offer.loss!r} is unknown; {offer.algorithm} takes {known}"
        if offer.learner not in learners:
            return f"the learner {offer.learner!r} is unknown; there are {', '.join(learners)}"
        if offer.loss and offer.multiclass != LOSSES[offer.loss].is_multiclass:
            return "the loss multinomial, and no other, goes with `multiclass`"
        return None

    def describe_conventions(self, offer: Offer) -> list[str]:
        """Return the description of each declaration. Raises BadInput if one is invalid."""
        return Conventions.declared(offer.conventions).in_words()

    def verify(
        self,
        offer: Offer,
        case: Case,
        reply: Reply,
        every_failure: bool = False,
        overrides: RuleOverrides = NO_OVERRIDES,
        only_rounds: Container[int] | None = None,
    ) -> Verdict:
        """Return the verdict on `reply`. Raises SubjectError if it has the wrong shape."""
        if offer.unverified:
            return verify_basics(case, reply)
        conventions = Conventions(**offer.conventions)
        precision = offer.precision or "float64"
        return verify_reply(
            case,
            reply,
            conventions,
            precision,
            every_failure=every_failure,
            overrides=overrides,
            only_rounds=only_rounds,
        )


FAMILIES: dict[str, Boosting | Ensemble[Any]] = {
    "adaboost": Boosting("AdaBoost", "SAMME", [None]),
    "gradient_boosting": Boosting("Gradient boosting", "Gradient boosting", [*LOSSES]),
    "logitboost": Boosting("LogitBoost", "LogitBoost for K classes", [None]),
    "adaboost_r2": AdaBoostR2(),
    "filtering": Filtering(),
    "bagging": Bagging(),
    "random_forest": RandomForest(),
    "stacking": Stacking(),
    "stacking_c": StackingC(),
    "voting": Voting(),
    "estimator_api": EstimatorApi(),
}
