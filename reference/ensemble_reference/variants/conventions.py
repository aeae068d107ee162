"""The catalogue of conventions.

A convention is a deliberate variant of one step. A subject declares it, and is then held to it.
Each is independent of the others, and the default of each is the printed algorithm.

Penalties and floors refer to the loss's natural gradient g and hessian h: for the logistic
losses those are y - p and p(1 - p). G and H are their weighted sums over a node.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from math import inf
from typing import Any, Self

from ensemble_reference.errors import BadInput


def _choice_field(step: str, **choices: str) -> Any:
    """One of a few named rules. `choices` says what each computes."""
    return field(default=None, metadata={"step": step, "choices": choices})


def _number_field(
    step: str, default: float, meaning: str, minimum: float = 0, maximum: float = inf
) -> Any:
    """A number from `minimum` to `maximum`. In `meaning`, {} stands for it."""
    metadata = {"step": step, "meaning": meaning, "range": (minimum, maximum)}
    return field(default=default, metadata=metadata)


_MEDIANS = {
    "lower": "the lower median",
    "upper": "the upper median",
    "any": "any median",
    "linear": "quantiles by linear interpolation",
}


@dataclass(frozen=True)
class Conventions:
    input_precision: str | None = _choice_field("split", float32="features rounded to float32")
    start: str | None = _choice_field(
        "start",
        zero="an initial score of 0",
        mean="an initial score at the mean",
        log_odds="an initial score at the log-odds of the classes",
        zero_then_step="an initial score one full step from 0",
        mean_then_step="an initial score at the mean plus one full step",
        linear="without case weights, an initial score at the linearly interpolated quantile",
        rank="without case weights, an initial score at the quantile of rank α(n + 1)",
    )
    start_value: float = _number_field("start", 0, "an initial score at the constant {:g}", -inf)
    class_weights: Sequence[float] = field(
        default=(), metadata={"step": "gradient", "meaning": "the class weights {}", "list": True}
    )
    class_balance: str | None = _choice_field(
        "gradient",
        mean="each class weighted by the mean class size over its own, in rows",
        largest="each class weighted by the largest class size over its own, in rows",
    )
    start_weights: str | None = _choice_field(
        "start", case="an initial score that ignores the class weights"
    )
    first_round: str | None = _choice_field(
        "gradient", targets="a first round that fits y itself (±1 for classes) at full length"
    )

    sign_of_zero: float = _number_field("gradient", 0, "sign(0) = {:+g}", -1, 1)
    dead_zone: float = _number_field("gradient", 0, "absolute loss blind to residuals below {:.3g}")
    gradient_scale: float = _number_field("gradient", 1, "the gradient times {:.6g}")
    gradient_levels: float = _number_field(
        "gradient", 0, "gradients rounded to multiples of the largest one over {:g}"
    )
    absolute_gradient: str | None = _choice_field(
        "gradient", smoothed="the gradient of absolute loss smoothed by the residuals' scale"
    )
    hessian: str | None = _choice_field(
        "gradient",
        secant="the gradient over the residual as the hessian",
        blended="(p a + (3 - p) b)/3 as the hessian of a log-link loss",
    )
    hessian_scale: float = _number_field("gradient", 1, "the hessian times {:.6g}")
    huber_quantile: float = _number_field("gradient", 0.5, "δ at the {:g} quantile", 0, 1)
    median: str | None = _choice_field("leaf", **_MEDIANS)
    weighted_median: str | None = _choice_field(
        "leaf", **{rule: f"{text} under case weights" for rule, text in _MEDIANS.items()}
    )
    response_clip: float = _number_field("response", inf, "z clipped at {:g}")
    clipped_weight: str | None = _choice_field(
        "response", rescaled="the weight (y - p)/z where z is clipped"
    )
    weight_floor: float = _number_field("reweight", 0, "weights floored at {:.3g}")
    class_curvature: str | None = _choice_field(
        "leaf",
        friedman="the hessian times K/(K - 1)",
        doubled="the hessian doubled",
        residual="|y - p| as the hessian",
    )

    split: str | None = _choice_field(
        "split",
        gini="Gini splits",
        entropy="entropy splits",
        newton="Newton splits",
        absolute="splits of least absolute deviation",
        poisson="splits of least Poisson deviance",
    )
    growth: str | None = _choice_field("split", oblivious="one split for each level of a tree")
    split_score: str | None = _choice_field("split", cosine="splits scored by their cosine")
    min_gain: float = _number_field("split", 0, "no split that gains {:.3g} or less")
    min_gain_per_weight: float = _number_field(
        "split", 0, "no split that gains {:.3g} or less for each unit of the total weight"
    )
    min_variance: float = _number_field(
        "split", 0, "no split of a node with variance {:.3g} or less"
    )
    min_leaf_weight: float = _number_field("split", 0, "no leaf whose hessians sum to under {:.3g}")
    min_leaf_rows: float = _number_field("split", 1, "no leaf of fewer than {:g} rows", 1)
    min_split_rows: float = _number_field("split", 2, "no split of fewer than {:g} rows", 2)
    max_bins: float = _number_field("split", inf, "any threshold beyond {:g} distinct values", 2)
    min_feature_gap: float = _number_field("split", 0, "no split between values within {:.3g}")
    gain: str | None = _choice_field(
        "split",
        clipped="gains at the clipped leaf values",
        linear="gains of the gradient sum times the bounded leaf value",
    )
    parent_gain: str | None = _choice_field(
        "split",
        unconstrained="a parent's gain that ignores the monotone bounds",
        zero_at_root="a root's gain measured from no step",
    )
    l1_gain: str | None = _choice_field(
        "split", thresholded="gains at bounded values from the soft-thresholded gradient sum"
    )
    column_sampling: str | None = _choice_field(
        "split", any="each split the best on its own feature, as features are sampled"
    )
    missing: str | None = _choice_field(
        "split", lowest="missing values below all others", highest="missing values above all others"
    )
    unseen_missing: str | None = _choice_field(
        "split",
        left="missing values that training never saw go left",
        right="missing values that training never saw go right",
        zero="missing values that training never saw are 0",
        larger="missing values that training never saw go to the child with more rows",
    )

    max_one_hot: float = _number_field(
        "split", 0, "one category against the rest, up to {:g} categories"
    )
    category_smoothing: float = _number_field(
        "split", 0, "categories sorted by gradient sum/(hessian sum + {:g})"
    )
    min_category_rows: float = _number_field("split", 0, "categories sorted from {:g} rows on")
    min_category_group: float = _number_field(
        "split", 0, "sets of categories that grow by {:g} rows or more"
    )
    max_category_set: float = _number_field("split", inf, "sets of at most {:g} categories")
    category_sets: str | None = _choice_field(
        "split",
        half="sets of up to half the sorted categories, from either end",
        complementary="sets of up to half the sorted categories, and one fewer from the other end",
        padded="sets of fewer than all sorted categories, whose limit counts absent ones",
    )
    missing_category: str | None = _choice_field(
        "split",
        apart="missing values in no set of categories",
        either="missing values in no sorted set, and on either side of a single category",
    )
    category_l2: float = _number_field("leaf", 0, "an extra L2 penalty of {:g} on category sets")

    leaf: str | None = _choice_field(
        "leaf",
        newton="Newton leaves",
        median="median leaves",
        huber_step="leaves one Huber step from the median",
    )
    l1: float = _number_field("leaf", 0, "an L1 penalty of {:g}")
    l2: float = _number_field("leaf", 0, "an L2 penalty of {:g}")
    leaf_clip: float = _number_field("leaf", inf, "leaves clipped at {:g}")

    shrinkage: float = _number_field("update", 1, "steps shrunk by {:g}", 0, 1)
    unsplit_tree: str | None = _choice_field(
        "stop",
        skipped="no step from a tree without a split",
        skipped_if_light="no step from a root that is lighter than a leaf may be",
    )
    min_improvement: float = _number_field(
        "stop", 0, "a stop after a round that lowers the squared error by {:.3g} or less"
    )
    probability: str | None = _choice_field(
        "probability",
        logistic="probabilities from the softmax of the votes",
        mean_vote="probabilities from the votes divided by their total",
        signed_mean_vote="probabilities from the signed votes divided by their total",
    )
    score_source: str | None = _choice_field(
        "probability", probabilities="scores that are read back from probabilities"
    )
    lone_learner: str | None = _choice_field(
        "probability", own="a model of one learner gives that learner's own probabilities"
    )

    @classmethod
    def declared(cls, declaration: Mapping[str, Any]) -> Self:
        """Read a declaration, or say what is wrong with it."""
        for name, value in declaration.items():
            _validate(name, value)
        return cls(**declaration)

    def declaration(self) -> dict[str, Any]:
        """The conventions that differ from the printed algorithm."""
        return {
            entry.name: value
            for entry in fields(self)
            if (value := getattr(self, entry.name)) != entry.default
        }

    def in_words(self) -> list[str]:
        return [describe(name, value) for name, value in self.declaration().items()]


CATALOGUE = {entry.name: entry.metadata for entry in fields(Conventions)}


def describe(name: str, value: Any) -> str:
    metadata = CATALOGUE[name]
    return str(
        metadata["choices"][value] if "choices" in metadata else metadata["meaning"].format(value)
    )


def _validate(name: str, value: Any) -> None:
    if name not in CATALOGUE:
        known = get_close_matches(name, CATALOGUE) or CATALOGUE
        raise BadInput(f"there is no convention {name!r}; there are {', '.join(known)}")
    metadata = CATALOGUE[name]
    if "choices" in metadata:
        if value not in list(metadata["choices"]):
            choices = ", ".join(metadata["choices"])
            raise BadInput(f"the convention {name} is one of {choices}, not {value!r}")
    elif "list" in metadata:
        is_list = isinstance(value, (list, tuple))
        if not (is_list and all(type(entry) in (int, float) and entry > 0 for entry in value)):
            raise BadInput(f"the convention {name} is a list of positive numbers, not {value!r}")
    else:
        minimum, maximum = metadata["range"]
        if type(value) not in (int, float) or not minimum <= value <= maximum:
            raise BadInput(f"the convention {name} is from {minimum} to {maximum}, not {value!r}")
