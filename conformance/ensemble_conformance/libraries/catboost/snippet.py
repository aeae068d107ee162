"""The code in an audit's bug report."""

from ensemble_conformance.libraries.registry import AuditSnippet

SNIPPET = AuditSnippet(
    "import catboost",
    load="catboost.CatBoost().load_model({path!r})",
    print_tree="""\
leaf_counts = model.get_tree_leaf_counts()
values = model.get_leaf_values().reshape(leaf_counts.sum(), -1)
print(values[leaf_counts[: {round} - 1].sum() : leaf_counts[: {round}].sum()])""",
)
