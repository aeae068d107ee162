"""The code in an audit's bug report."""

from ensemble_conformance.libraries.registry import AuditSnippet

SNIPPET = AuditSnippet(
    "import xgboost",
    load="xgboost.Booster(model_file={path!r})",
    print_tree="""\
booster = model.get_booster() if hasattr(model, "get_booster") else model
print(booster.get_dump(with_stats=True)[{tree}])""",
    route_rows="""\
data = xgboost.DMatrix(X)
options = dict(iteration_range=(0, {round}), validate_features=False)
leaves = booster.predict(data, pred_leaf=True, **options).reshape(len(y), -1)[:, {tree}]
scores = booster.predict(data, output_margin=True, **options)""",
)
