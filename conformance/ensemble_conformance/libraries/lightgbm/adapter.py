"""LightGBM, from release 3.3: `lightgbm.train`, and its scikit-learn wrappers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isnan
from typing import Any

import lightgbm
import numpy as np

from ensemble_conformance.core.protocol import FEATURES, Case, Offer, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.adapter import Adapter, CompositeAdapter
from ensemble_conformance.libraries.estimator_adapter import (
    NEGLIGIBLE_RATE,
    convert_features,
    get_max_depth,
)
from ensemble_conformance.libraries.lightgbm.export import ModelText
from ensemble_conformance.libraries.lightgbm.generator import draw_rows, seed_blocks
from ensemble_conformance.libraries.lightgbm.parameters import (
    LOSS_PARAMETERS,
    LOSSES,
    TABLE,
    get_offer_conventions,
    list_used_features,
)
from ensemble_conformance.libraries.lightgbm.scenarios import create_scenario_adapters
from ensemble_conformance.libraries.native_adapter import (
    NativeAdapter,
    add_multiclass_offer,
    refuse_binned_case,
)
from ensemble_conformance.libraries.wrapper_adapter import WrapperAdapter

UNBOUNDED = {
    "max_depth": 3,
    "num_leaves": 8,
    "max_bin": 2048,
    "min_data_in_bin": 1,
    "min_data_in_leaf": 0,
    "min_sum_hessian_in_leaf": 1e-10,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
# At the defaults, a set of categories needs 100 rows, which only one case has.
SMALL_GROUPS: dict[str, Any] = {"cat_smooth": 1, "cat_l2": 0.5, "min_data_per_group": 2}
PENALTIES = {"lambda_l1": 0.25, "lambda_l2": 1, "min_gain_to_split": 0.01, "max_delta_step": 1.5}
QUANTIZATION: dict[str, Any] = {
    "use_quantized_grad": True,
    "stochastic_rounding": False,
    "num_grad_quant_bins": 16,
    "bagging_seed": 1,
    "max_depth": 1,
}
# The categories that have bins cover at least this share of the rows.
BINNED_CATEGORY_SHARE = 0.99


class Native(NativeAdapter):
    """Its offer has the protocol's `features`."""

    name = "lightgbm"
    version = lightgbm.__version__
    precision = "float32"
    estimator = "lightgbm.train"
    loss_parameters = LOSS_PARAMETERS

    def __init__(
        self, params: dict[str, Any], features: Sequence[str] = (), variant: str | None = None
    ) -> None:
        self.features = features
        self.variant = variant
        super().__init__(params)

    def create_offer(self) -> Offer:
        loss = LOSSES[self.params["objective"]]
        conventions = get_offer_conventions(loss, TABLE.resolve(self.params), self.features)
        flags: dict[str, Any] = dict.fromkeys(self.features, True)
        return Offer(
            "gradient_boosting", loss, conventions=conventions, variant=self.variant, **flags
        )

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        given = {name: value for name, value in _get_feature_parameters(case).items() if value}
        if case.categorical_features:  # under this alias, LightGBM takes it without a warning
            given["categorical_column"] = given.pop("categorical_feature")
        return super().get_case_parameters(case) | given

    def fit(self, case: Case) -> Reply:
        if refusal := _refuse_rare_categories(case):
            return refusal
        booster = self._train_booster(case)
        if case.reload:
            booster = lightgbm.Booster(model_str=booster.model_to_string())
        stages = _compute_stages(booster, self._train_booster(_remove_steps(case)), case)
        # Its predictions leave the offset out.
        output = None if case.offset else booster.predict(convert_features(case.rows, case))
        rounds = ModelText(booster.model_to_string()).export_rounds()
        reply = _subtract_initial_scores(self.create_reply(case, stages, output, rounds))
        if case.offset:
            reply = replace(reply, scores=(np.asarray(reply.scores) + case.offset).tolist())
        return replace(reply, sampled_rows=_list_samples(case, booster, self._train_booster))

    def snippet(self, case: Case) -> str:
        X = f"np.array({case.X})"
        options = "".join(
            f", {name}=np.array({values.tolist()})"
            for name, values in _get_dataset_options(case).items()
        )
        lines = [
            "import numpy as np, lightgbm",
            *["from math import nan"] * case.missing_values,
            *["from scipy.sparse import csr_matrix"] * bool(case.sparse),
            f"X = csr_matrix({X})" if case.sparse else f"X = {X}",
            f"params = {self.get_case_parameters(case)}",
            "booster = None",
        ]
        for rounds in _list_fit_rounds(case):
            lines += [
                f"data = lightgbm.Dataset(X, np.array({case.y}){options})",
                f"booster = lightgbm.train(params, data, {rounds}, init_model=booster)",
            ]
        if case.reload:
            lines.append("booster = lightgbm.Booster(model_str=booster.model_to_string())")
        return "\n".join([*lines, f"print(booster.predict(np.array({case.rows}), raw_score=True))"])

    def _train_booster(self, case: Case) -> Any:
        params = self.get_case_parameters(case)
        booster = None
        for rounds in _list_fit_rounds(case):
            X = convert_features(case.X, case)
            data = lightgbm.Dataset(X, np.array(case.y), **_get_dataset_options(case))
            booster = lightgbm.train(params, data, rounds, init_model=booster)
        return booster


class Quantized(Native):
    """Stumps on gradients that are rounded to the nearest level. Equal hessians stay exact."""

    def __init__(self) -> None:
        params = {**UNBOUNDED, **QUANTIZATION, "objective": "regression"}
        super().__init__(params, ["subsample"], "quantized")
        (offer,) = self.algorithms
        levels = {"gradient_levels": params["num_grad_quant_bins"] // 2}
        conventions = offer.conventions | levels
        self.algorithms = [replace(offer, sample_weight=False, conventions=conventions)]

    def fit(self, case: Case) -> Reply:
        if int((case.subsample or 1) * len(case.X)) <= len(case.X) / 2:
            return Reply(unsupported="with half the rows or fewer, the levels depend on the sample")
        return super().fit(case)


class Wrapper(WrapperAdapter):
    name = "lightgbm"
    version = lightgbm.__version__
    table = TABLE
    loss_parameters = LOSS_PARAMETERS

    def list_offers(self) -> list[Offer]:
        params = self.params
        objective = params["objective"] or ("binary" if self.is_classifier else "regression")
        features = list_used_features(params)
        offer = Offer(
            "gradient_boosting",
            LOSSES.get(str(objective), "squared"),
            "tree",
            get_max_depth(params["max_depth"], params["num_leaves"]),
            sample_weight=True,
        )
        offers = []
        flags: dict[str, Any] = dict.fromkeys(features, True)
        for plain in add_multiclass_offer(replace(offer, **flags)):
            conventions = get_offer_conventions(plain.loss or "", params, features)
            labels = self.is_classifier and "class_weights" not in conventions
            offers.append(replace(plain, conventions=conventions, labels=labels))
        return offers

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        """An option of the estimator takes the value of `case`, or else has no effect."""
        params = self.params
        options = {
            name: value or TABLE.parameters[name].default
            for name, value in _get_feature_parameters(case).items()
            if value
            or (name != "num_leaves" and params[name] is not TABLE.parameters[name].default)
        }
        if not params["num_threads"]:  # it would take every core, which slows a small fit
            options["num_threads"] = 1
        quiet = {} if "verbosity" in self.given_params else {"verbose": -1}
        return super().get_case_parameters(case) | self.rename_parameters(options) | quiet

    def fit(self, case: Case) -> Reply:
        params = self.params
        if not 2 <= len(case.X) <= params["bin_construct_sample_cnt"]:
            return Reply(unsupported="it needs at least 2 rows, and at most subsample_for_bin")
        refusal = refuse_binned_case(case, params["max_bin"] // 2, params["min_data_in_bin"])
        return refusal or _refuse_rare_categories(case) or super().fit(case)

    def read_reply(self, model: Any, case: Case) -> Reply:
        samples = _list_samples(case, model.booster_, lambda c: self.fit_estimator(c).booster_)
        reply = _subtract_initial_scores(super().read_reply(model, case))
        return replace(reply, sampled_rows=samples)

    def compute_stages(self, model: Any, case: Case) -> Any:
        initial_booster = self.fit_estimator(_remove_steps(case)).booster_
        return _compute_stages(model.booster_, initial_booster, case)

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]]:
        return ModelText(model.booster_.model_to_string()).export_rounds()


def create_adapter() -> Adapter:
    def create_native(
        objective: str, features: Sequence[str] = (), variant: str | None = None, **parameters: Any
    ) -> Native:
        return Native({"objective": objective, **UNBOUNDED, **parameters}, features, variant)

    basic = "offset", "subsample"
    constrained = "categorical_features", "monotone_constraints", "max_leaves"
    return CompositeAdapter(
        [
            create_native("regression", FEATURES, **SMALL_GROUPS),
            create_native("regression_l1", basic),
            create_native("huber", basic),
            create_native("binary", FEATURES, **SMALL_GROUPS),
            create_native("multiclass", FEATURES),
            *(create_native(name, basic) for name in ("poisson", "gamma", "tweedie", "quantile")),
            create_native("regression_l1", variant="no-floor", min_sum_hessian_in_leaf=0),
            create_native("regression", constrained, "penalized", **SMALL_GROUPS, **PENALTIES),
            create_native("binary", variant="positive-weight", scale_pos_weight=3),
            create_native("binary", variant="balanced", is_unbalance=True),
            create_native("binary", boost_from_average=False).convert_to_logitboost(),
            *([Quantized()] if parse_version(lightgbm.__version__) >= parse_version("4") else []),
            *create_scenario_adapters(),
        ]
    )


def _get_feature_parameters(case: Case) -> dict[str, Any]:
    """Return the parameters for the optional fields of `case`. Those that it lacks are None."""
    return {
        "categorical_feature": case.categorical_features,
        "monotone_constraints": case.monotone_constraints,
        "interaction_constraints": case.interaction_constraints,
        "num_leaves": case.max_leaves,
        "bagging_fraction": case.subsample,
        "bagging_freq": case.subsample and 1,
    }


def _get_dataset_options(case: Case) -> dict[str, Any]:
    init_score = None
    if case.offset:  # class by class, on the library's scale
        scale = 2 if case.classifies and not case.classes else 1
        init_score = (scale * np.array(case.offset[: len(case.X)])).ravel("F").tolist()
    options = {"weight": case.sample_weight, "init_score": init_score}
    return {name: np.array(values) for name, values in options.items() if values}


def _list_fit_rounds(case: Case) -> list[int]:
    first = case.resume_after
    return [first, case.rounds - first] if first else [case.rounds]


def _refuse_rare_categories(case: Case) -> Reply | None:
    for feature in case.categorical_features or ():
        counts = Counter(row[feature] for row in case.X if not isnan(row[feature])).values()
        if counts and sum(counts) - min(counts) + 0.5 > BINNED_CATEGORY_SHARE * sum(counts):
            return Reply(unsupported="it takes a category of 1% of the rows or less as missing")
    return None


def _remove_steps(case: Case) -> Case:
    """Return a case whose fit has only the initial scores, which LightGBM does not store apart."""
    unsampled = replace(case, previous=None, subsample=None, resume_after=None)
    return replace(unsampled, rounds=1, learning_rate=NEGLIGIBLE_RATE, max_depth=1)


def _compute_stages(booster: Any, initial_booster: Any, case: Case) -> Any:
    rows = convert_features(case.rows, case)
    # The fork GPBoost has another name for raw scores.
    is_renamed = "pred_latent" in type(booster).predict.__code__.co_varnames
    options = {"pred_latent" if is_renamed else "raw_score": True, "num_threads": 1}
    stages = [
        booster.predict(rows, num_iteration=m + 1, **options)
        for m in range(booster.current_iteration())
    ]
    return np.array([initial_booster.predict(rows, **options), *stages])


def _subtract_initial_scores(reply: Reply) -> Reply:
    """Return `reply` without the initial scores that LightGBM folds into its first trees."""
    first, *later = reply.trees or [[]]
    initial_scores = np.atleast_1d(np.asarray(reply.scores)[0, 0])
    first = [
        replace(tree, value=np.subtract(tree.value, score).tolist())
        for tree, score in zip(first, initial_scores)
    ]
    return replace(reply, trees=[first, *later])


def _list_samples(case: Case, booster: Any, train: Callable[[Case], Any]) -> list[Any] | None:
    """Return the replayed rows of each round of `booster`, unless its row counts contradict them.

    An iteration without a split draws rows but adds no round. Shorter fits by `train` reveal those.
    """
    if not case.subsample:
        return None
    saved = ModelText(booster.model_to_string())
    rounds = saved.export_rounds()
    rows = np.arange(len(case.X))
    blocks = seed_blocks(int(saved.parameters["bagging_seed"]), len(rows))
    samples: list[Any] = []
    sample = rows[:0]
    for iteration in range(1, case.rounds + 1):
        if len(sample) < len(rows):  # a sample of all rows is never replaced
            numbers, blocks = draw_rows(blocks, rows >= 0)
            sample = rows[numbers < case.subsample]
        has_all_rounds = len(rounds) == case.rounds
        if has_all_rounds or train(replace(case, rounds=iteration)).current_iteration() > len(
            samples
        ):
            samples.append(sample.tolist())
    sizes = [
        (tree.row_counts.sum(), len(drawn))
        for trees, drawn in zip(rounds, samples)
        for tree in trees
        if tree.row_counts is not None
    ]
    if all(recorded == replayed for recorded, replayed in sizes):
        return samples
    is_unsampled = all(recorded == len(rows) for recorded, _ in sizes)
    return [rows.tolist()] * len(rounds) if is_unsampled else None
