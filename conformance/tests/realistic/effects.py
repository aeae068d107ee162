"""What each library fault does to predictions on ordinary data: python -m realistic.effects

Each function returns the actual and the expected predictions. Other settings are the defaults.
"""

import catboost
import lightgbm
import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, StackingClassifier

X, Y = load_diabetes(return_X_y=True)
BMI = 2
INCREASING = {"monotone_constraints": np.eye(X.shape[1], dtype=int)[BMI].tolist()}
QUIET = {"iterations": 100, "silent": True, "allow_writing_files": False, "thread_count": 1}


def train_lightgbm(parameters, round_count=100, rows=slice(None), w=None, **options):
    data = lightgbm.Dataset(X[rows].copy(), Y[rows].copy(), weight=w)
    return lightgbm.train(
        {"verbose": -1, "num_threads": 1} | parameters, data, round_count, **options
    )


def compare_schedule(name, first, last, **parameters):
    """The expected model changes the parameter after round 10 by continued training."""
    callbacks = [lightgbm.reset_parameter(**{name: [first] * 10 + [last] * 90})]
    actual = train_lightgbm(parameters, callbacks=callbacks)
    start = train_lightgbm(parameters | {name: first}, 10)
    expected = train_lightgbm(parameters | {name: last}, 90, init_model=start)
    return actual.predict(X), expected.predict(X)


def compare_with_running_maximum(booster):
    """Return each row's predictions along the constrained feature, and their running maxima."""
    grid = np.unique(X[:, BMI])
    points = np.repeat(X, len(grid), axis=0)
    points[:, BMI] = np.tile(grid, len(X))
    curves = booster.predict(points).reshape(len(X), -1)
    return curves, np.maximum.accumulate(curves, axis=1)


def compare_mape_row_orders():
    """The first two rows, which weigh 4 and 3, are exchanged."""
    w = np.random.default_rng(0).integers(1, 5, len(Y))
    orders = np.arange(len(Y)), np.r_[1, 0, 2 : len(Y)]
    return [train_lightgbm({"objective": "mape"}, 100, i, w[i]).predict(X) for i in orders]


def compare_unsplit_forest_trees():
    rows = slice(100)
    parameters = {"boosting": "rf", "bagging_fraction": 0.5, "feature_fraction": 0.3}
    booster = train_lightgbm(parameters | {"bagging_freq": 1}, rows=rows)
    share = np.mean([tree["num_leaves"] == 1 for tree in booster.dump_model()["tree_info"]])
    return booster.predict(X), booster.predict(X) + share * Y[rows].mean()


def compare_feature_fraction_schedule():
    return compare_schedule("feature_fraction", 0.5, 1, feature_fraction=0.5)


def compare_bagging_fraction_schedule():
    return compare_schedule("bagging_fraction", 0.8, 1, bagging_fraction=0.8, bagging_freq=1)


def compare_depth_schedule():
    return compare_schedule("max_depth", 2, 6, num_leaves=31)


def compare_quantile_schedule():
    return compare_schedule("alpha", 0.5, 0.7, objective="quantile", alpha=0.5)


def compare_dart_schedule():
    callbacks = [lightgbm.reset_parameter(learning_rate=lambda index: 0.1 - 1e-12 * (index + 1))]
    return [train_lightgbm({"boosting": "dart"}, callbacks=c).predict(X) for c in (callbacks, [])]


def compare_mean_goss_quantile():
    """Means are compared, since sampling also moves each prediction at random."""
    parameters = {"objective": "quantile", "alpha": 0.7}
    strategies = ({"data_sample_strategy": name} for name in ("goss", "bagging"))
    return [train_lightgbm(parameters | strategy).predict(X).mean() for strategy in strategies]


def compare_refitted_medians():
    booster = train_lightgbm({"objective": "l1"})
    return booster.refit(X, Y).predict(X), booster.predict(X)


def compare_refitted_constraints():
    booster = train_lightgbm(INCREASING, rows=slice(221))
    return compare_with_running_maximum(booster.refit(X[221:], Y[221:]))


def compare_renewed_constraints():
    quantized = {"use_quantized_grad": True, "quant_train_renew_leaf": True}
    return compare_with_running_maximum(train_lightgbm(INCREASING | quantized))


def compare_unencoded_labels():
    """The labels are 1 and 2. The probability of the likelier class is compared."""
    features, labels = load_breast_cancer(return_X_y=True)
    held_out = features[400:], labels[400:] + 1

    def predict(**evaluation):
        model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1, early_stopping_round=5)
        return model.fit(features[:400], labels[:400] + 1, **evaluation).predict_proba(features)

    actual = predict(eval_X=held_out[0], eval_y=held_out[1])
    return actual.max(axis=1), predict(eval_set=[held_out]).max(axis=1)


def compare_mape_leaves():
    """The expected model has the same trees, with leaves that minimize the loss."""
    model = catboost.CatBoostRegressor(loss_function="MAPE", learning_rate=0.1, **QUIET).fit(X, Y)
    expected = np.full(len(Y), model.get_scale_and_bias()[1])
    for leaves in model.calc_leaf_indexes(X).T:
        for rows in np.unique(leaves)[:, None] == leaves:
            residuals = (Y - expected)[rows]
            median = np.quantile(residuals, 0.5, method="inverted_cdf", weights=1 / Y[rows])
            expected[rows] += 0.1 * median
    return model.predict(X), expected


def compare_balanced_weights():
    """The case weights sum to 1."""
    features, labels = load_breast_cancer(return_X_y=True)
    counts = np.bincount(labels)
    w = np.full(len(labels), 1 / len(labels))
    settings = {"auto_class_weights": "Balanced"}, {"class_weights": [*counts.max() / counts]}
    models = (
        catboost.CatBoostClassifier(learning_rate=0.1, depth=3, **QUIET, **s) for s in settings
    )
    return [m.fit(features, labels, sample_weight=w).predict_proba(features).max(1) for m in models]


def compare_multilabel_stacking():
    labels = np.c_[Y > 100, Y > 200]
    forest = RandomForestClassifier(20, min_samples_leaf=40, random_state=0)
    model = StackingClassifier([("forest", forest)], forest).fit(X, labels)
    by_label = model.final_estimator_.predict_proba(model.transform(X))
    return model.predict_proba(X), np.array(by_label)[..., 1].T


def compare_warm_start():
    model = GradientBoostingRegressor(n_iter_no_change=3, random_state=0)
    expected = model.fit(X, Y).predict(X)
    model.set_params(n_estimators=10).fit(X, Y)
    return model.set_params(n_estimators=100, warm_start=True).fit(X, Y).predict(X), expected


if __name__ == "__main__":
    helpers = compare_schedule, compare_with_running_maximum
    for name, compare in dict(globals()).items():
        if name.startswith("compare_") and compare not in helpers:
            actual, expected = compare()
            changes = np.abs(actual / expected - 1)
            print(f"{name}: median {np.median(changes):.1%}, maximum {changes.max():.1%}")
