"""The stable names of the steps, which failures, reports and the docs all use."""

SECOND_FIT_STEP = "property.second_fit"
NAN_STEP = "output.nan"
# One round of scores shows these steps only together, so the verifier names the most likely.
VALUE_STEPS = ("gradient", "response", "leaf", "slope", "update")
AMBIGUOUS_STEPS = (*VALUE_STEPS, "split", "column")

OUTPUT_STEPS = ("predict", "probability", "staged", "out_of_bag")

# What counts as evidence for a step, by its name in a report's `missing_evidence`.
EVIDENCE = {
    "initial_score": "the initial score",
    "split": "a split chosen among candidates that differ in gain",
    "leaf": "a non-zero leaf over rows with different targets",
    "column": "a column chosen among candidates that differ in gain",
    "slope": "a non-zero slope over three rows or more",
    "vote_weight": "a finite, non-zero vote weight",
    "out_of_fold": "out-of-fold predictions that differ from in-sample predictions",
    "aggregate": "the aggregate of members that differ",
    "later_round": "a non-zero round after the first",
    "weights": "unequal sample weights",
}

_OUTPUTS = {
    "unseen": "output for a row outside the training data",
    "predict": "prediction",
    "probability": "probability",
    "staged": "staged output",
}


def _title_boosting_steps(
    algorithm: str, printed_name: str, steps: dict[str, str]
) -> dict[str, str]:
    named = steps | _OUTPUTS
    return {f"{algorithm}.{step}": f"{printed_name}, {text}" for step, text in named.items()}


def _title_ensemble_steps(algorithm: str, name: str, steps: dict[str, str]) -> dict[str, str]:
    """The steps are numbered as in the reference's function."""
    named = steps | {"predict": _OUTPUTS["predict"]}
    return {f"{algorithm}.{step}": f"{name}, {text}" for step, text in named.items()}


def _describe_member_steps(number: str) -> dict[str, str]:
    parts = {"split": "split", "leaf": "leaf value"}
    return {step: f"{number} ({text})" for step, text in parts.items()} | {
        "unseen": _OUTPUTS["unseen"]
    }


_BAGGING = {
    "members": "step 1 (number of members)",
    "sample": "step 1 (sample)",
    "balance": "step 1 (undersampling)",
    "draws": "random draws",
    "subset": "step 2 (subset of features)",
    **_describe_member_steps("step 2"),
    "probability": _OUTPUTS["probability"],
    "out_of_bag": "step 4 (out-of-bag values)",
}
_STACKING = {
    "folds": "step 1 (folds)",
    "meta": "step 1 (out-of-fold predictions)",
    "in_sample": "step 1 (in-sample predictions)",
    "order": "pairing of rows and targets",
    "weights": "pairing of rows and weights",
    "refit": "step 3 (refit to all rows)",
    "probability": _OUTPUTS["probability"],
}
_VOTING = {
    **{step: _STACKING[step] for step in ("order", "weights", "probability")},
    "refit": "step 1 (fit to all rows)",
}

STEPS = {
    **_title_boosting_steps(
        "adaboost",
        "Algorithm 2.1",
        {
            "start": "step 1 (initial score)",
            "split": "step 2 (split)",
            "vote": "step 2 (leaf vote)",
            "alpha": "step 3 (vote weight alpha)",
            "reweight": "step 3 (weight update)",
            "perfect": "step 3 (vote of a learner without error)",
            "stop": "step 4 (stopping decision)",
        },
    ),
    **_title_boosting_steps(
        "gradient_boosting",
        "Algorithm 2.2",
        {
            "start": "step 1 (initial score)",
            "gradient": "step 2 (gradient)",
            "sample": "row sample",
            "split": "step 3 (split)",
            "leaf": "step 3 (leaf value)",
            "column": "step 3 (choice of column)",
            "slope": "step 3 (slope)",
            "update": "step 4 (score update)",
            "stop": "step 5 (stopping decision)",
        },
    ),
    **_title_boosting_steps(
        "logitboost",
        "LogitBoost",
        {
            "start": "step 1 (initial score)",
            "response": "step 2a (working response or weight)",
            "sample": "row sample",
            "split": "step 2b (split)",
            "leaf": "step 2b (leaf value)",
            "column": "step 2b (choice of column)",
            "slope": "step 2b (slope)",
            "update": "step 2c (score update)",
            "stop": "step 2 (stopping decision)",
        },
    ),
    **_title_ensemble_steps(
        "adaboost_r2",
        "AdaBoost.R2",
        {
            "sample": "step 2 (sample)",
            "draws": "step 2 (random draws)",
            **_describe_member_steps("step 2"),
            "stop": "step 3 (stopping decision)",
            "alpha": "step 4 (vote weight)",
            "perfect": "step 4 (vote of a learner without error)",
            "reweight": "step 5 (weight update)",
            "staged": _OUTPUTS["staged"],
        },
    ),
    **_title_ensemble_steps(
        "filtering",
        "Boosting by filtering",
        {
            "first": "step 1 (distribution D)",
            "second": "step 2 (distribution D2)",
            "third": "step 3 (distribution D3)",
            **_describe_member_steps("a base classifier"),
            "recursion": "recursion",
            "majority": "step 4 (majority)",
        },
    ),
    **_title_ensemble_steps("bagging", "Bagging", _BAGGING),
    **_title_ensemble_steps("random_forest", "Random forest", _BAGGING),
    **_title_ensemble_steps("stacking", "Stacking", _STACKING),
    **_title_ensemble_steps("stacking_c", "StackingC", _STACKING),
    **_title_ensemble_steps("voting", "Voting", _VOTING),
    "estimator_api.output": "Documented behavior, output",
    "estimator_api.attribute": "Documented behavior, fitted attribute",
    "estimator_api.default": "Documented behavior, default",
    "estimator_api.audit": "Documented behavior, fitted model",
}


def get_step_title(step: str, part: str | None = None) -> str:
    """Return what `step` computes, or that `part`, as in "leaf value (Algorithm 2.2, step 3)"."""
    if step not in STEPS:
        kind, _, name = step.partition(".")
        return f"{kind} ({name.replace('_', ' ')})"
    printed, _, quantity = STEPS[step].rpartition(" (" if STEPS[step].endswith(")") else ", ")
    return f"{part or quantity.removesuffix(')')} ({printed})"


def describe_step_failure(step: str) -> str:
    """Return what a failure of `step` is, as in "Wrong leaf value (Algorithm 2.2, step 3)"."""
    kind = step.partition(".")[0]
    if kind == "subject":
        return "Error"
    return f"{'Broken' if kind == 'property' else 'Wrong'} {get_step_title(step)}"
