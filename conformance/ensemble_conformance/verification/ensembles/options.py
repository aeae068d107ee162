"""The `options` of offers and cases."""

from math import isqrt
from typing import Annotated, Literal, Self

import msgspec

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import Case, Offer
from ensemble_reference.errors import BadInput

Count = Annotated[int, msgspec.Meta(ge=1, le=10**9)]


class CaseOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    folds: Annotated[int, msgspec.Meta(ge=2)] = 2
    out_of_bag: bool = True
    scenario: str = ""


def parse_case_options(case: Case) -> CaseOptions:
    try:
        return msgspec.convert(case.options or {}, CaseOptions)
    except msgspec.ValidationError as error:
        raise UsageError(f"the case's options are wrong: {error}") from None


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    @classmethod
    def from_offer(cls, offer: Offer) -> Self:
        """Return the options of `offer`. Raises BadInput if they are invalid."""
        try:
            options = msgspec.convert(offer.options, cls)
        except msgspec.ValidationError as error:
            raise BadInput(f"its options are wrong: {error}") from None
        options.validate(offer)
        return options

    def validate(self, offer: Offer) -> None:
        """Raise BadInput if an option conflicts with another, or with `offer`."""

    def describe(self) -> dict[str, object]:
        """Return the description of each option, and whether it differs from the default."""
        return {}


class R2Options(Options, frozen=True):
    loss: Literal["linear", "square", "exponential"] = "linear"


class BaggingOptions(Options, frozen=True):
    replacement: bool = True
    sample_rows: Count | None = None
    sample_share: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 1
    share_of: Literal["rows", "weight"] = "rows"
    case_weights: Literal["fit", "draw"] = "fit"
    undersample: bool = False
    features: Count | Literal["sqrt", "log2"] | None = None
    feature_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1
    aggregate: Literal["vote", "probabilities"] = "vote"
    thresholds: Literal["best", "random"] = "best"

    def get_sample_size(self, row_count: int, total_weight: float) -> float:
        total = total_weight if self.share_of == "weight" else row_count
        size = self.sample_rows or self.sample_share * total
        return size if self.replacement else min(size, row_count)

    def get_subset_size(self, p: int) -> int:
        """Return how many of `p` features are in a subset."""
        rules = {"sqrt": isqrt(p), "log2": p.bit_length() - 1, None: int(self.feature_share * p)}
        size = self.features if isinstance(self.features, int) else rules[self.features]
        return min(max(size, 1), p)

    def validate(self, offer: Offer) -> None:
        if not offer.classifies and (self.undersample or self.aggregate != "vote"):
            raise BadInput("the options undersample and aggregate go only with classes")
        if self.thresholds == "random" and offer.algorithm != "random_forest":
            raise BadInput("random thresholds go only with random_forest")
        if self.case_weights == "draw" and not self.replacement:
            raise BadInput("draws by case weight can be verified only with replacement")

    def describe(self) -> dict[str, object]:
        share = f"{self.sample_share:g} of the {self.share_of}"
        features = f"{self.features}(p)" if isinstance(self.features, str) else self.features
        return {
            f"samples of {self.sample_rows} rows": self.sample_rows,
            f"samples of {share}": not self.sample_rows and share != "1 of the rows",
            "draws without replacement": not self.replacement,
            "draws by case weight": self.case_weights == "draw",
            "classes undersampled to the rarest": self.undersample,
            f"subsets of {features} features": features,
            f"subsets of {self.feature_share:g} of the features": self.feature_share < 1,
            "the mean of the members' probabilities": self.aggregate == "probabilities",
            "thresholds drawn at random": self.thresholds == "random",
        }


class StackingOptions(Options, frozen=True):
    inputs: Literal["probabilities", "labels"] = "probabilities"
    drop: Literal["first", "last"] | None = None
    passthrough: Literal["before", "after"] | None = None

    def validate(self, offer: Offer) -> None:
        if offer.algorithm == "stacking_c" and offer.options:
            raise BadInput("stacking_c has no options")
        if self.drop and not (offer.classifies and self.inputs == "probabilities"):
            raise BadInput("the option drop goes only with probabilities")

    def describe(self) -> dict[str, object]:
        return {
            "labels as the combiner's inputs": self.inputs == "labels",
            f"the {self.drop} class's probability dropped": self.drop,
            f"X passed on {self.passthrough} the predictions": self.passthrough,
        }


class VotingOptions(Options, frozen=True):
    aggregate: Literal["vote", "probabilities"] = "vote"
    member_weights: tuple[Annotated[float, msgspec.Meta(ge=0, le=1e100)], ...] = (1,)

    def validate(self, offer: Offer) -> None:
        if not offer.classifies and self.aggregate != "vote":
            raise BadInput("the option aggregate goes only with classes")
        if not any(self.member_weights):
            raise BadInput("member_weights needs a positive weight")

    def describe(self) -> dict[str, object]:
        weights = ", ".join(f"{weight:g}" for weight in self.member_weights)
        return {
            "the mean of the members' probabilities": self.aggregate == "probabilities",
            f"members weighted {weights}": len({*self.member_weights}) > 1,
        }


class ScenarioOptions(Options, frozen=True):
    # The target of each, by name.
    scenarios: Annotated[dict[str, str], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: {"plain": "any wrong value"}
    )
