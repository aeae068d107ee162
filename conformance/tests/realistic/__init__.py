"""A seeded generator of models as practitioners train them, and its trial of `audit`.

Each module named in KINDS has three functions:

    train_model(rng, size) -> Trained
    scale_leaf(model, round_index, class_index, node, factor) -> a changed copy
    move_threshold(model, round_index, class_index, node, threshold) -> a changed copy

`node` indexes the arrays of the exported `Tree`.
"""

# Each kind of model, with the package that it needs.
KINDS = {
    "gradient_boosting": "sklearn",
    "hist_gradient_boosting": "sklearn",
    "forests": "sklearn",
    "xgboost_models": "xgboost",
    "lightgbm_models": "lightgbm",
    "catboost_models": "catboost",
}
