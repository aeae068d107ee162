"""A trained model in a form that is the same for every library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.arithmetic import Arithmetic
from ensemble_conformance.verification.context import (
    NO_OVERRIDES,
    RuleOverrides,
    TreeGrowth,
    VerificationContext,
)
from ensemble_conformance.verification.features import BinnedFeatures, Features
from ensemble_conformance.verification.known_issue import Issue, KnownIssue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.reported import Recorder
from ensemble_conformance.verification.models.sampling import Sampler
from ensemble_conformance.verification.models.verdict import Part
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_reference.variants.conventions import Conventions


class UnsupportedModelError(Exception):
    """Nothing in this model can be verified. The message says why."""


class Limits(NamedTuple):
    """What one set of parameters allows in each tree of `rounds`, which are numbered from 1."""

    rounds: range
    depth: float = inf
    leaves: float = inf
    leaf_rows: float = 0
    leaf_weight: float = 0
    split_rows: float = 0


class MissingRule(NamedTuple):
    """Where a split sends missing values if training saw none in its feature."""

    side: Literal["left", "right", "zero", "larger"]  # "larger" is right on a tie
    ties_go_right: bool = False  # the rule if the feature has some, but not in this node
    first_round: int = 1


class Prediction(NamedTuple):
    """One of the model's own predict calls."""

    name: str
    predict: Callable[..., Array]  # takes rows of `TrainedModel.data.X`
    link: Callable[[Array], Array] = np.asarray  # its expected output, from scores by row and class
    returns_labels: bool = False  # it returns the index of the largest column of `link`
    rounds: int | None = None  # how many it uses, if not all
    takes_offset: bool = False  # `predict` also takes the rows' offsets; else it leaves them out


@dataclass(frozen=True)
class TrainedModel:
    """`data` is as the library saw it. Scores and leaf values are on the library's scale."""

    data: TrainingData
    loss: str | None  # None for AdaBoost
    conventions: Conventions
    learning_rate: float
    rounds: Sequence[Sequence[Tree]]  # one tree for each score
    growth: TreeGrowth = field(default_factory=lambda: TreeGrowth(is_exhaustive=False))
    initial_scores: Array | None = None  # None if they are folded into the first round
    vote_weights: Sequence[float] = ()
    planned_rounds: int | None = None
    ends_without_split: bool = False  # training ends early once no tree can split

    limits: Sequence[Limits] = ()
    max_rounds: float = inf
    max_bins: float = inf
    stored_bin_edges: Sequence[Array] | None = None  # they must equal `growth.bin_edges`
    last_fit_round: int = 1  # rounds before it may have been trained with other parameters
    first_verified_round: int = 1  # rounds before it only supply the scores
    offset_rounds: float = inf  # later rounds are fitted to scores without the offset
    missing_rule: MissingRule | None = None
    predictions: Sequence[Prediction] = ()

    precision: str = "float64"  # of the gradients
    score_precision: str = "float64"
    subtracts_sums: bool = False  # these five are as in Arithmetic
    recovers_probability: bool = False
    keeps_weight_scale: bool = False
    median_error: float = 0
    hessian_epsilon: float = 0
    parameter_error: float = 0  # as in Arithmetic, for parameters that were saved with few digits
    min_leaf_value: float = 0  # a leaf that is smaller in size is saved as 0
    loss_parameter: float | None = None
    tree_weights: Array | None = None  # where the trees see other weights than all else does
    newton_iterations: int = 1
    create_sampler: Callable[[], Sampler] | None = None  # if trees see only some rows or features
    # The rates that differ from `learning_rate`, by round number. None if the model lost it.
    round_rates: Mapping[int, Interval | None] = field(default_factory=dict)
    # From scores by row and class to the weighted gradients and hessians, with the usual signs.
    custom_objective: Callable[[Array], tuple[Array, Array]] | None = None
    backtracks: bool = False
    couples_classes: bool = False  # one Newton step for all classes together
    has_isotonic_leaves: bool = (
        False  # `growth.monotone` holds by pooling an oblivious tree's leaves
    )
    scores_levels: bool = False  # a round's trees share one shape, which `rules/levels.py` verifies
    # By round number, the factor on all scores before it. No value above includes it.
    score_decays: Mapping[int, float] = field(default_factory=dict)
    # What training multiplies in place of the scores, if not those, and how well that is known.
    approximate_scores: Callable[[Array], Interval] | None = None

    unverified: Mapping[Part, str] = field(default_factory=dict)
    known_issues: Sequence[KnownIssue] = ()  # those of the library's release
    leaf_issues: Sequence[Issue] = ()  # those that may explain a failure, if applied to all rounds
    overrides: RuleOverrides = NO_OVERRIDES  # set while one of those is tested
    # Known issues that `data` already reflects, each with its first effect.
    data_issues: Sequence[tuple[Issue, TreeFailure]] = ()
    recorder: Recorder | None = None  # of what the library reports beside its predictions
    hint: str = ""  # what else may explain a wrong value
    unconfirmed_rows: str = ""  # why its rows may be others, until rounds have matched on them
    lacks_settings: str = ""  # a mismatch then proves nothing, for this reason
    # A value that contradicts the model's own saved statistics, whatever the data and settings.
    inconsistency: TreeFailure | None = None

    @property
    def algorithm(self) -> str:
        return "gradient_boosting" if self.loss else "adaboost"

    @property
    def score_scale(self) -> float:
        """The protocol's score for a score of 1 in this model."""
        return get_loss(self).score_scale

    @cached_property
    def arithmetic(self) -> Arithmetic:
        """Every library adds up in doubles, and finds a small probability without subtraction."""
        arithmetic = Arithmetic.from_precision(self.precision, self.score_precision, "float64")
        return replace(
            arithmetic,
            parameter_error=self.parameter_error,
            lenient=True,
            subtracts_sums=self.subtracts_sums,
            recovers_probability=self.recovers_probability,
            keeps_weight_scale=self.keeps_weight_scale,
            has_exact_small_probabilities=True,
            hessian_epsilon=self.hessian_epsilon,
            median_error=self.median_error,
            y_error=self.data.y_error,
            w_error=self.data.w_error,
        )

    @cached_property
    def bins(self) -> BinnedFeatures:
        """The features, with an edge at each threshold of the model and at each known bin edge."""
        trees = [tree for trees in self.rounds for tree in trees]
        return BinnedFeatures.from_trees(self.context.features, trees, self.growth.bin_edges)

    @cached_property
    def context(self) -> VerificationContext:
        data = self.data
        w = self.tree_weights if self.loss and self.tree_weights is not None else data.w
        rate = self.learning_rate / self.score_scale
        return VerificationContext(
            algorithm=self.algorithm,
            loss=self.loss,
            class_count=data.class_count
            if data.class_count > 2 or get_loss(self).is_multiclass
            else None,
            loss_parameter=self.loss_parameter,
            learning_rate=Interval(rate, (2 * self.arithmetic.unit + self.parameter_error) * rate),
            conventions=self.conventions,
            arithmetic=self.arithmetic,
            growth=self.growth,
            features=Features(data.X, self.conventions.input_precision),
            y=data.y,
            w=data.weights if w is None else w,
            has_weights=w is not None,
            overrides=self.overrides,
            offset=None if data.offset is None else data.offset * self.score_scale,
        )
