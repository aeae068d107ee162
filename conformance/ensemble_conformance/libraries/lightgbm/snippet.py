"""The code in an audit's bug report."""

from ensemble_conformance.libraries.registry import AuditSnippet

SNIPPET = AuditSnippet(
    "import lightgbm",
    load="lightgbm.Booster(model_file={path!r})",
    print_tree="""\
booster = getattr(model, "booster_", model)
print(booster.model_to_string(num_iteration=-1).split("Tree=")[1 + {tree}].split("\\n\\n")[0])""",
    route_rows="""\
leaves = booster.predict(X, pred_leaf=True, num_iteration={round}).reshape(len(y), -1)[:, {tree}]
scores = booster.predict(X, raw_score=True, num_iteration={round})""",
)
