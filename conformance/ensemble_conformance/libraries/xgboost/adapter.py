"""XGBoost, from release 1.5: `xgboost.train`, and its scikit-learn wrappers."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import xgboost

from ensemble_conformance.core.protocol import CLASSIFICATION_LOSSES, FEATURES, Case, Offer, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.adapter import Adapter, CompositeAdapter
from ensemble_conformance.libraries.estimator_adapter import convert_features, get_max_depth
from ensemble_conformance.libraries.native_adapter import (
    NativeAdapter,
    add_multiclass_offer,
    refuse_binned_case,
)
from ensemble_conformance.libraries.parameters import is_equal
from ensemble_conformance.libraries.wrapper_adapter import WrapperAdapter
from ensemble_conformance.libraries.xgboost.export import export_initial_scores, export_rounds
from ensemble_conformance.libraries.xgboost.options import (
    CAN_REPLAY_SAMPLES,
    declare_features,
    get_category_options,
    get_option_parameters,
    list_sampled_rows,
    refuse_category_gaps,
    reload_estimator,
)
from ensemble_conformance.libraries.xgboost.parameters import (
    LOG_LINK_LOSSES,
    LOSS_PARAMETERS,
    OBJECTIVES,
    RELEASE,
    TABLE,
    find_unmodelled_gain,
    get_conventions,
    is_exact,
    samples_features,
)
from ensemble_conformance.libraries.xgboost.scenarios import create_scenario_adapters

UNBOUNDED = {"max_bin": 2048, "max_depth": 3, "min_child_weight": 0, "reg_lambda": 0, "nthread": 1}
SNIPPET = """\
from math import nan
import numpy as np, xgboost
data = xgboost.DMatrix(np.array({X}), np.array({y}), **{training_options})
booster = xgboost.train({params}, data, {rounds})
print(booster.predict(xgboost.DMatrix(np.array({rows}), **{matrix_options}), output_margin=True))"""


class Native(NativeAdapter):
    name = "xgboost"
    version = xgboost.__version__
    precision = "float32"
    estimator = "xgboost.train"
    loss_parameters = LOSS_PARAMETERS

    def __init__(self, params: dict[str, Any], variant: str, features: Collection[str]) -> None:
        self.values = TABLE.resolve(params)
        self.variant = variant
        self.features = features
        super().__init__(params)

    def create_offer(self) -> Offer:
        loss = OBJECTIVES[self.values["objective"]].loss
        offer = Offer("gradient_boosting", loss, variant=self.variant)
        return declare_features(offer, self.values, self.features)

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        options = {name: value for name, value in get_option_parameters(case).items() if value}
        return super().get_case_parameters(case) | options

    def fit(self, case: Case) -> Reply:
        if refusal := refuse_category_gaps(case):
            return refusal
        booster = self._train_and_reload(case) if case.reload else self._train_booster(case)
        output = booster.predict(_create_matrix(case, case.rows))
        reply = self.create_reply(
            case, _compute_stages(booster, case), output, export_rounds(booster)
        )
        return replace(reply, sampled_rows=list_sampled_rows(booster, case, self.values))

    def snippet(self, case: Case) -> str | None:
        if case.sparse or case.reload or case.resume_after:
            return None
        return SNIPPET.format(
            **vars(case),
            rows=case.rows,
            params=self.get_case_parameters(case),
            training_options={"weight": case.sample_weight, **_get_matrix_options(case, case.X)},
            matrix_options=_get_matrix_options(case, case.rows),
        )

    def _train_booster(self, case: Case) -> Any:
        data = _create_matrix(case, case.X, label=case.y, weight=case.sample_weight)
        parameters = self.get_case_parameters(case)
        first_rounds = case.resume_after or 0
        first = xgboost.train(parameters, data, first_rounds) if first_rounds else None
        return xgboost.train(parameters, data, case.rounds - first_rounds, xgb_model=first)

    def _train_and_reload(self, case: Case) -> Any:
        wrapper_class = xgboost.XGBClassifier if case.classifies else xgboost.XGBRegressor
        parameters = self.get_case_parameters(case) | get_category_options(case)
        margins = _get_matrix_options(case, case.X).get("base_margin")
        wrapper = wrapper_class(n_estimators=case.rounds, **parameters).fit(
            np.array(case.X),
            np.array(case.y),
            sample_weight=case.sample_weight,
            base_margin=margins,
        )
        return reload_estimator(wrapper).get_booster()


class Wrapper(WrapperAdapter):
    name = "xgboost"
    version = xgboost.__version__
    table = TABLE
    loss_parameters = LOSS_PARAMETERS

    def list_offers(self) -> list[Offer]:
        params = self.params
        loss = OBJECTIVES.get(str(params["objective"]), OBJECTIVES["reg:squarederror"]).loss
        is_leaf_wise = params["grow_policy"] == "lossguide"
        depth = get_max_depth(params["max_depth"], None if is_leaf_wise else params["max_leaves"])
        conventions = get_conventions(loss, params, RELEASE)
        has_other_sets = find_unmodelled_gain(conventions, RELEASE, False, has_sets=True)
        is_set = {
            "categorical_features": params["enable_categorical"] and not has_other_sets,
            "monotone_constraints": params["monotone_constraints"] is not None,
            "interaction_constraints": params["interaction_constraints"] is not None,
            "max_leaves": is_leaf_wise and params["max_leaves"],
            "subsample": params["subsample"] < 1,
            # A continued fit would draw other features.
            "resume_after": not samples_features(params),
            "offset": False,
            # QuantileDMatrix puts the bins of full, unsorted CSR rows into the wrong columns.
            "sparse": False,
        }
        features = [name for name in FEATURES if is_set.get(name, True)]
        offers = add_multiclass_offer(Offer("gradient_boosting", loss, "tree", depth, True))
        return [declare_features(offer, params, features) for offer in offers]

    def find_refusal(self) -> str | None:
        if refusal := super().find_refusal():
            return refusal
        count_rounds = type(self.estimator).get_num_boosting_rounds
        if count_rounds is not xgboost.XGBModel.get_num_boosting_rounds:
            return "cannot verify a random forest: n_estimators is its size, not a number of rounds"
        if self.params["subsample"] < 1 and not CAN_REPLAY_SAMPLES:
            return "cannot verify subsample: its draws are replayed only on Linux, from release 3.3"
        offer = self.list_offers()[0]
        if reason := find_unmodelled_gain(
            offer.conventions, RELEASE, offer.monotone_constraints, False
        ):
            return f"cannot verify these options together: {reason}"
        base_score = self.params["base_score"]
        zero_margin = _get_zero_margin(self.params["objective"])
        is_estimated = base_score is None and not _needs_base_score(self.params["objective"])
        if is_estimated or is_equal(base_score, zero_margin):
            return None
        return f"cannot verify base_score={base_score!r} (it needs {zero_margin})"

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        options = get_option_parameters(case) | {"feature_types": None} | get_category_options(case)
        given = self.given_params
        changed = {k: v for k, v in options.items() if v is not None or given.get(k) is not None}
        if given.get("n_jobs") is None and given.get("nthread") is None:
            changed["n_jobs"] = 1  # by default it takes every core, which slows a small fit
        return super().get_case_parameters(case) | changed

    def prepare_continuation(self, model: Any, case: Case) -> dict[str, Any]:
        booster = model.get_booster()
        model.set_params(n_estimators=case.rounds - booster.num_boosted_rounds())
        return {"xgb_model": booster}

    def reload_model(self, model: Any) -> Any:
        return reload_estimator(model)

    def fit(self, case: Case) -> Reply:
        refusal = not is_exact(self.params) and refuse_binned_case(case, self.params["max_bin"])
        return refusal or refuse_category_gaps(case) or super().fit(case)

    def read_reply(self, model: Any, case: Case) -> Reply:
        sampled_rows = list_sampled_rows(model.get_booster(), case, self.params)
        return replace(super().read_reply(model, case), sampled_rows=sampled_rows)

    def compute_stages(self, model: Any, case: Case) -> Any:
        return _compute_stages(model.get_booster(), case)

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]]:
        return [[*trees] for trees in export_rounds(model.get_booster())]


def create_adapter() -> Adapter:
    def create_native(
        objective: str, variant: str, features: Collection[str] = (), **parameters: Any
    ) -> Native:
        """The last word of `variant` is the tree method."""
        if _needs_base_score(objective):
            parameters["base_score"] = _get_zero_margin(objective)
        method = variant.rpartition("-")[2]
        common = {"objective": objective, "tree_method": method, **UNBOUNDED}
        return Native(common | parameters, variant, features)

    natives: list[NativeAdapter] = []
    for name, objective in OBJECTIVES.items():
        loss = objective.loss
        if objective.since > RELEASE:
            continue
        if loss not in ("quantile", *LOG_LINK_LOSSES):
            natives.append(create_native(name, "exact", FEATURES * (loss == "squared")))
        has_all_features = loss in ("squared", "binomial", "multinomial")
        features = FEATURES if has_all_features else ["offset", "subsample"]
        natives.append(create_native(name, "hist", features))
    natives += [
        create_native(
            "reg:squarederror",
            "penalized-hist",
            ["missing_values", "categorical_features", "monotone_constraints"],
            reg_lambda=1,
            **({"max_cat_to_onehot": 1, "max_cat_threshold": 4} if RELEASE >= (1, 7) else {}),
        ),
        create_native(
            "binary:logistic",
            "weighted-clipped-hist",
            ["monotone_constraints"],
            scale_pos_weight=3,
            max_delta_step=0.75,
        ),
        create_native("reg:squarederror", "columns-hist", ["subsample"], colsample_bytree=0.7),
        create_native("binary:logistic", "hist", base_score=0.5).convert_to_logitboost(),
    ]
    return CompositeAdapter([*natives, *create_scenario_adapters()])


def _needs_base_score(name: str) -> bool:
    """Return whether the objective `name` defaults to a base_score of 0.5, as before 2.0."""
    objective = OBJECTIVES[name]
    starts_at_median = objective.get_conventions(RELEASE).get("leaf") == "median"
    return RELEASE < (2,) and objective.loss not in CLASSIFICATION_LOSSES and not starts_at_median


def _get_zero_margin(name: str) -> float:
    """Return the base_score at which the objective `name` starts from a score of 0."""
    loss = OBJECTIVES[name].loss
    return 0.5 if loss in CLASSIFICATION_LOSSES else int(loss in LOG_LINK_LOSSES)


def _get_matrix_options(case: Case, rows: list[list[float]]) -> dict[str, Any]:
    """Return the keyword arguments of a DMatrix of `rows`, which are the first of `case.rows`."""
    options = get_category_options(case)
    if case.offset:
        scale = 2 if case.classifies and not case.classes else 1
        options["base_margin"] = (scale * np.array(case.offset[: len(rows)])).tolist()
    return options


def _create_matrix(case: Case, rows: list[list[float]], **options: Any) -> Any:
    X = convert_features(rows, case, nan)
    return xgboost.DMatrix(X, nthread=1, **options, **_get_matrix_options(case, rows))


def _compute_stages(booster: Any, case: Case) -> Any:
    rows = _create_matrix(case, case.rows)
    stages = [
        booster.predict(rows, output_margin=True, iteration_range=(0, m + 1))
        for m in range(booster.num_boosted_rounds())
    ]
    initial_scores = export_initial_scores(json.loads(booster.save_config())["learner"], RELEASE)
    if case.offset:  # it replaces them
        initial_scores = rows.get_base_margin().reshape(stages[0].shape)
    return np.array([np.broadcast_to(initial_scores, stages[0].shape), *stages], dtype=float)
