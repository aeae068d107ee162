"""Valid values of each documented parameter, boundaries included. They follow the libraries' docs.

Nothing here depends on what the harness verifies.
"""

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def compute_agreement(y_true, y_pred, sample_weight=None):
    return float(np.average(np.ravel(y_true) == np.ravel(y_pred), weights=sample_weight))


def compute_gradients(y_true, y_pred):
    targets = y_true if y_pred.ndim == 1 else np.eye(y_pred.shape[1])[y_true.astype(int)]
    return y_pred - targets, np.ones_like(y_pred)


def compute_weighted_gradients(y_true, y_pred, sample_weight=None):
    w = 1 if sample_weight is None else sample_weight
    return tuple((values.T * w).T for values in compute_gradients(y_true, y_pred))


def compute_grouped_gradients(y_true, y_pred, weight, group):
    return compute_weighted_gradients(y_true, y_pred, weight)


def compute_distance(y_true, y_pred, sample_weight=None):
    distances = abs(y_pred.reshape(len(y_true), -1)[:, -1] - y_true)
    return float(np.average(distances, weights=sample_weight))


def compute_total(y_true, y_pred):
    return float(np.sum(y_true * y_pred.T))


LIGHTGBM_METRICS = [
    lambda y, p: ("two", compute_distance(y, p), False),
    lambda y, p, w: ("three", compute_distance(y, p, w), False),
    lambda y, p, w, group: ("four", compute_distance(y, p, w), False),
]
SIGNS = [1, -1, 0, 0, 0]
CLASSIFIERS = [
    DecisionTreeClassifier(max_depth=2, random_state=0),
    LogisticRegression(),
    GaussianNB(),
    KNeighborsClassifier(3),
    RidgeClassifier(),
]
REGRESSORS = [DecisionTreeRegressor(max_depth=2, random_state=0), Ridge(), KNeighborsRegressor(3)]
CLASS_WEIGHTS = ["balanced", {0: 3.0, 1: 0.5}]
_TREE = {
    "max_depth": [1, 2, 4, None],
    "min_samples_split": [2, 12, 0.2],
    "min_samples_leaf": [1, 5, 0.1],
    "min_weight_fraction_leaf": [0.0, 0.1, 0.5],
    "max_features": ["sqrt", "log2", 1, 2, 0.1, 0.7, 1.0, None],
    "max_leaf_nodes": [2, 5],
    "min_impurity_decrease": [0.0, 0.02],
    "ccp_alpha": [0.0, 0.02],
}
_STOPPING = {"n_iter_no_change": [1, 2, 3], "validation_fraction": [0.3], "tol": [0.0, 0.02]}
_SKLEARN = {"verbose": [0, 1, 2], "n_jobs": [1, 2, 3], "warm_start": [True]}
_RATES = {"learning_rate": [0.05, 0.7, 1.0, 1.5]}
_BOOTSTRAP = {
    "bootstrap": [True, True, False],
    "oob_score": [True],
    "max_samples": [1, 25, 0.6, 1.0],
}
_FOREST = {
    **_TREE,
    **_BOOTSTRAP,
    "monotonic_cst": [SIGNS],
    "categorical_features": [[3]],
    "class_weight": [*CLASS_WEIGHTS, "balanced_subsample"],
    "oob_score": [True, True, compute_agreement],
    "sparse_output": [False],
}
_LIGHTGBM = {
    **_RATES,
    "boosting_type": ["dart", "gbdt"],
    "num_leaves": [2, 5],
    "max_depth": [1, 3],
    "subsample_for_bin": [50],
    "min_split_gain": [0.5],
    "min_child_weight": [3.0],
    "min_child_samples": [1, 5],
    "subsample": [0.7],
    "subsample_freq": [1, 2],
    "colsample_bytree": [0.6],
    "reg_alpha": [0.5],
    "reg_lambda": [2.0],
    "importance_type": ["gain"],
    "n_jobs": [1, -1],
    "class_weight": CLASS_WEIGHTS,
    "max_bin": [15],
    "early_stopping_round": [1, 2],
}
_XGBOOST = {
    **_RATES,
    "booster": ["gblinear", "dart", "gbtree"],
    "tree_method": ["exact", "approx", "hist"],
    "max_depth": [1, 3],
    "max_leaves": [4],
    "max_bin": [8],
    "grow_policy": ["lossguide"],
    "gamma": [0.5],
    "min_child_weight": [0, 4],
    "subsample": [0.7],
    "colsample_bytree": [0.6],
    "reg_alpha": [0.5],
    "reg_lambda": [3.0],
    "base_score": [0.3],
    "missing": [0.0],
    "num_parallel_tree": [2],
    "monotone_constraints": [tuple(SIGNS)],
    "importance_type": ["weight", "total_gain", "cover"],
    "feature_weights": [np.array([1.0, 5, 1, 2, 1])],
    "early_stopping_rounds": [1, 2],
    "device": ["cpu"],
    "n_jobs": [1, -1],
    "verbosity": [0],
}
_OBJECTIVES = [compute_gradients, compute_weighted_gradients]

# By a part of the class name. A later entry overrides an earlier one, and a scikit-learn class
# takes only the parameters of its signature.
VALUES = {
    "AdaBoost": {**_RATES, "loss": ["linear", "square", "exponential"]},
    "AdaBoostClassifier": {
        "estimator": [*CLASSIFIERS[:3], DecisionTreeClassifier(max_depth=6), DummyClassifier()]
    },
    "AdaBoostRegressor": {"estimator": [*REGRESSORS, DecisionTreeRegressor(), DummyRegressor()]},
    "GradientBoosting": {**_TREE, **_STOPPING, **_SKLEARN, **_RATES, "subsample": [0.3, 0.7, 1.0]},
    "GradientBoostingClassifier": {
        "loss": ["log_loss", "exponential"],
        "init": ["zero", LogisticRegression(), DummyClassifier(strategy="uniform")],
    },
    "GradientBoostingRegressor": {
        "loss": ["squared_error", "absolute_error", "huber", "quantile"],
        "alpha": [0.3, 0.75],
        "init": ["zero", LinearRegression(), DummyRegressor(strategy="median")],
    },
    "HistGradientBoosting": {
        "min_samples_leaf": [1, 3, 8],
        "max_leaf_nodes": [2, 5, None],
        "max_features": [0.5, 1.0],
        "max_bins": [2, 10, 255],
        "l2_regularization": [0.0, 2.0],
        "categorical_features": [[3], [False, False, False, True, False], [2, 3]],
        "monotonic_cst": [SIGNS],
        "interaction_cst": ["pairwise", "no_interactions", [[0, 1]], [[0, 2], [1, 2, 4]]],
        "early_stopping": [True, True, True, False],
        "validation_fraction": [0.3, 20, None],
        "class_weight": CLASS_WEIGHTS,
    },
    "HistGradientBoostingClassifier": {
        "loss": ["log_loss"],
        "scoring": ["loss", "accuracy", "neg_log_loss", None, make_scorer(compute_agreement)],
    },
    "HistGradientBoostingRegressor": {
        "loss": ["squared_error", "absolute_error", "gamma", "poisson", "quantile"],
        "scoring": ["loss", "r2", None, make_scorer(mean_absolute_error, greater_is_better=False)],
    },
    "Forest": _FOREST | _SKLEARN,
    "Trees": _FOREST | _SKLEARN,
    **{
        f"{kind}{task}": {"criterion": criteria}
        for kind in ("Forest", "Trees")
        for task, criteria in (
            ("Classifier", ["gini", "entropy", "log_loss"]),
            ("Regressor", ["squared_error", "absolute_error", "poisson"]),
        )
    },
    "Bagging": {
        **_BOOTSTRAP,
        **_SKLEARN,
        "max_features": [1, 3, 0.1, 0.7, 1.0],
        "bootstrap_features": [True],
    },
    "BaggingClassifier": {"estimator": CLASSIFIERS},
    "BaggingRegressor": {"estimator": REGRESSORS},
    "Stacking": {
        **_SKLEARN,
        "cv": [2, 3, KFold(3, shuffle=True, random_state=0), "prefit"],
        "passthrough": [True],
        "stack_method": ["auto", "predict", "predict_proba", "decision_function"],
    },
    "StackingClassifier": {"final_estimator": CLASSIFIERS},
    "StackingRegressor": {"final_estimator": REGRESSORS},
    "Voting": {
        "voting": ["soft", "soft", "hard"],
        "weights": [[1, 2, 4], [0.5, 0.3, 0.4]],
        "flatten_transform": [False],
        "n_jobs": [2],
        "verbose": [True],
    },
    "XGB": _XGBOOST,
    **{
        f"XGB{kind}Classifier": {
            "objective": ["binary:logitraw", "multi:softmax", "multi:softprob", *_OBJECTIVES],
            "scale_pos_weight": [3.0],
            "eval_metric": ["auc", compute_distance, ["auc", compute_distance]],
        }
        for kind in ("", "RF")
    },
    **{
        f"XGB{kind}Regressor": {
            "objective": ["reg:absoluteerror", "count:poisson", *_OBJECTIVES],
            "eval_metric": ["mae", compute_distance, ["mae", "rmse", compute_distance]],
        }
        for kind in ("", "RF")
    },
    "XGBRanker": {
        "objective": ["rank:pairwise", "rank:ndcg"],
        "eval_metric": ["ndcg@3", compute_total],
    },
    "LGBM": _LIGHTGBM,
    "LGBMClassifier": {
        "objective": ["multiclassova", "cross_entropy", compute_grouped_gradients, *_OBJECTIVES]
    },
    "LGBMRegressor": {
        "objective": ["l1", "poisson", compute_grouped_gradients, *_OBJECTIVES],
        "metric": ["l1", ["huber", "l2"]],
        "application": ["huber"],
    },
    "LGBMRanker": {"objective": ["rank_xendcg", compute_grouped_gradients], "ndcg_at": [[2, 4]]},
}
