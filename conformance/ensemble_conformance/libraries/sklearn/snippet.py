"""The code in an audit's bug report."""

from ensemble_conformance.libraries.registry import AuditSnippet

SNIPPET = AuditSnippet(
    "from sklearn.tree import export_text",
    load="skops.io.load({path!r}, trusted=skops.io.get_untrusted_types(file={path!r}))",
    load_imports="import skops.io",
    print_tree="""\
if hasattr(model, "estimators_"):  # gradient boosting applies the learning rate at prediction
    print(export_text(np.ravel(model.estimators_)[{tree}], max_depth=100, decimals=12))
else:
    print(model._predictors[{round} - 1][{class_index}].nodes)""",
)
