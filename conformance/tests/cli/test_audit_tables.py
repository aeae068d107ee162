"""How the audit matches a table or a data frame to a model: names, categories, order and digits."""

import numpy as np
import pytest

from ensemble_conformance import audit
from ensemble_conformance.cli.main import main
from ensemble_conformance.core.errors import UsageError
from optional_dependencies import require_package
from trained_models import FEATURE_NAMES, create_estimator, generate_data, save_model, scale_leaf

SUFFIXES = {"xgboost": "json", "lightgbm": "txt", "catboost": "cbm"}


@pytest.fixture
def pd():
    require_package("pandas")
    import pandas

    return pandas


@pytest.fixture
def run_audit(tmp_path, monkeypatch, capsys):
    """Return a function that audits `model` against `table`, and returns exit code and output."""
    monkeypatch.chdir(tmp_path)

    def run_audit(library, model, table, *options, name="data.csv", **csv_options):
        if name.endswith(".parquet"):
            table.to_parquet(name)
        else:
            table.to_csv(name, **csv_options)
        path = save_model(model, library, SUFFIXES.get(library, "skops"))
        defaults = ["--defaults"] * (library == "xgboost")
        exit_code = main(["audit", path, name, "--target", "y", *defaults, *options])
        return exit_code, "".join(capsys.readouterr())

    return run_audit


@pytest.fixture
def frame(pd):
    X, y = generate_data()
    return pd.DataFrame(X, columns=FEATURE_NAMES).assign(y=y)


@pytest.fixture
def categorical_frame(pd, frame):
    """Text, ordered, integer and missing categories, none of them in sorted order."""
    codes = np.random.default_rng(0).integers(0, 4, (3, len(frame)))
    return frame.assign(
        flag=(frame.a > 0) * 1,
        color=pd.Categorical.from_codes(codes[0] - 1, ["None", "é, b", " a"]),
        size=pd.Categorical.from_codes(codes[1], ["S", "M", "L", "XL"], ordered=True),
        floor=pd.Categorical.from_codes(codes[2], [3, 1, 20, 2]),
        y=frame.y + 2 * (codes % 2).sum(axis=0),
    )


def fit_model(library, table, classifies=False, **settings):
    if library == "xgboost":
        settings["enable_categorical"] = True
    return create_estimator(library, classifies, **settings).fit(table.drop(columns="y"), table.y)


def audit_frame(model, table):
    return audit(model, table.drop(columns="y"), table.y)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.parquet"])
def test_compressed_csv_and_parquet_pass(run_audit, categorical_frame, name):
    model = fit_model("lightgbm", categorical_frame)
    assert run_audit("lightgbm", model, categorical_frame, name=name)[0] == 0


def test_dummies_infinities_and_missing_tokens_pass(run_audit, pd, categorical_frame):
    table = pd.get_dummies(categorical_frame.drop(columns="color"))
    table.loc[:30, "a"] = np.inf
    table.loc[20:60, "c"] = np.nan
    for library, token in (("hist", "<NA>"), ("lightgbm", "None")):
        assert run_audit(library, fit_model(library, table), table, na_rep=token)[0] == 0


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_table_categories_are_recoded_by_name(run_audit, categorical_frame, library):
    table = categorical_frame
    model = fit_model(library, table)
    assert run_audit(library, model, table)[0] == 0
    codes = {name: table[name].cat.codes for name in ("color", "floor")}
    assert run_audit(library, model, table.assign(**codes))[0] == 0
    exit_code, output = run_audit(library, model, table.assign(color="teal"))
    assert (exit_code, "'color' has the values 'teal'" in output) == (2, True)
    assert run_audit(library, scale_leaf(library, model, 2), table)[0] == 1


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "hist"])
def test_frame_categories_are_recoded_by_name(categorical_frame, library):
    table = categorical_frame
    model = fit_model(library, table)
    reordered = table.assign(size=table["size"].cat.reorder_categories(["L", "S", "XL", "M"]))
    assert audit_frame(model, reordered).ok
    assert audit_frame(model, table.astype({"color": object, "size": str, "floor": int})).ok
    renamed = table.assign(size=table["size"].cat.rename_categories(["L", "S", "XL", "M"]))
    assert audit_frame(model, renamed).exit_code == 1


def test_renamed_column_is_a_usage_error(run_audit, frame):
    model = fit_model("hist", frame)
    table = frame.rename(columns={"c": "z"}).iloc[:, ::-1]
    exit_code, output = run_audit("hist", model, table)
    assert (exit_code, "the model's features 'c';" in output) == (2, True)
    assert run_audit("hist", model, table, "--features", "a", "b b", "z", "d", "e")[0] == 0
    with pytest.raises(UsageError, match="the model's features 'c';"):
        audit_frame(model, table)


def test_positional_match_is_reported(run_audit, frame):
    model = create_estimator("hist").fit(*generate_data())
    exit_code, output = run_audit("hist", model, frame.iloc[:, ::-1])
    assert (exit_code, "Assumed: The columns 'e', 'd', 'c', 'b b', 'a'" in output) == (1, True)


@pytest.mark.parametrize("library", ["hist", "lightgbm"])
def test_numerically_equal_labels_are_distinct_classes(run_audit, frame, library):
    table = frame.assign(y=np.array(["250.1", "250.10", "401"])[generate_data(3)[1]])
    assert run_audit(library, fit_model(library, table, True), table)[0] == 0


@pytest.mark.parametrize(("library", "expected_exit_code"), [("lightgbm", 1), ("hist", 2)])
def test_class_order_is_shown_and_can_be_set(run_audit, frame, library, expected_exit_code):
    indices = generate_data(3)[1]
    model = fit_model(library, frame.assign(y=indices), True)
    table = frame.assign(y=np.array(["low", "mid", "high"])[indices])
    exit_code, output = run_audit(library, model, table)
    assert (exit_code, "--classes" in output) == (expected_exit_code, True)
    assert ("Assumed: The class order is 'high', 'low', 'mid'" in output) == (exit_code == 1)
    assert run_audit(library, model, table, "--classes", "low", "mid", "high")[0] == 0
    assert run_audit(library, model, table, "--classes", "low", "mid")[0] == 2


@pytest.mark.parametrize(
    ("library", "settings"),
    [("hist", {"early_stopping": True}), ("exact", {"n_iter_no_change": 3})],
)
def test_row_order_is_named_if_rows_were_held_out(run_audit, frame, library, settings):
    shuffled = frame.sample(frac=1, random_state=0)
    exit_code, output = run_audit(library, fit_model(library, frame, **settings), shuffled)
    assert (exit_code, "row order is a likely cause" in output) == (1, True)
    assert "row order" not in run_audit(library, fit_model(library, frame), shuffled.assign(y=1))[1]


@pytest.fixture
def tied_frame(frame):
    """Repeated values, so that bin edges fall on training values."""
    return frame.iloc[np.arange(1500) % 500].assign(
        y=np.resize(frame.y, 1500) + np.arange(1500) % 7 / 7
    )


@pytest.mark.parametrize("library", ["exact", "hist", "xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize("float_format", ["%g", "%.4f", "%.2g", "%.0f"])
def test_correct_model_does_not_fail_on_a_rounded_table(run_audit, frame, library, float_format):
    table = frame.assign(a=frame.a * 1e6, y=frame.y + 10)
    exit_code, output = run_audit(
        library, fit_model(library, table), table, float_format=float_format
    )
    assert (exit_code, "lost digits" in output) == (3, True), output


@pytest.mark.parametrize("library", ["exact", "xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize("column", ["y", "w"])
def test_rounded_target_or_weights_give_no_verdict(run_audit, frame, library, column):
    features = frame.drop(columns="y").round()
    table = features.assign(y=frame.y, w=1 + frame.a.abs())
    model = create_estimator(library).fit(features, table.y, sample_weight=table.w)
    exit_code, output = run_audit(library, model, table.round({column: 2}), "--weight", "w")
    assert (exit_code, "lost digits" in output) == (3, True), output


@pytest.mark.parametrize("library", ["exact", "hist", "xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize(("decimals", "tree_index"), [(0, 0), (1, 3)])
def test_wrong_leaf_fails_on_a_table_of_short_numbers(
    run_audit, frame, library, decimals, tree_index
):
    table = frame.round(decimals)
    model = scale_leaf(library, fit_model(library, table), tree_index, 1.01)
    exit_code, output = run_audit(library, model, table)
    assert (exit_code, f"FAIL: round {tree_index + 1}" in output) == (1, True), output


def test_wrong_initial_score_fails_on_a_table_of_integers(run_audit, frame):
    table = frame.round()
    model = fit_model("exact", table)
    model.init_.constant_ += 0.01
    assert run_audit("exact", model, table)[0] == 1


def test_refused_skops_file_is_audited_as_the_message_says(run_audit, categorical_frame):
    model = fit_model("hist", categorical_frame)
    exit_code, output = run_audit("hist", model, categorical_frame)
    assert (exit_code, "skops.io.load(path, trusted=" in output) == (2, True), output
    skops = pytest.importorskip("skops.io")
    loaded = skops.load("model.skops", trusted=skops.get_untrusted_types(file="model.skops"))
    assert audit_frame(loaded, categorical_frame).ok


@pytest.mark.parametrize("loss_of_digits", ["%.15g", "%.6f", "next double"])
def test_lost_digits_give_no_verdict_unless_the_model_is_wrong(
    run_audit, tied_frame, loss_of_digits
):
    model = fit_model("hist", tied_frame)
    table = tied_frame
    options = {"float_format": loss_of_digits}
    if loss_of_digits == "next double":
        table = table.assign(
            **{name: np.nextafter(table[name], np.inf) for name in FEATURE_NAMES[:4]}
        )
        options = {}
    exit_code, output = run_audit("hist", model, table, **options)
    assert (exit_code, "lost digits" in output) == (3, True), output
    exit_code, output = run_audit("hist", scale_leaf("hist", model, 4), table, **options)
    assert (exit_code, "FAIL: round 5" in output) == (1, True), output


def test_values_merged_by_lost_digits_give_no_verdict(run_audit, frame):
    is_high = frame.a > 0
    table = frame.assign(e=np.where(is_high, 0.3 + 2e-16, 0.3), y=frame.y + 9 * is_high, a=1)
    exit_code, output = run_audit("hist", fit_model("hist", table), table, float_format="%.15g")
    assert (exit_code, "lost digits" in output) == (3, True), output


@pytest.mark.parametrize("library", ["exact", "hist"])
def test_float32_table_passes_unless_the_model_is_wrong(run_audit, tied_frame, library):
    table = tied_frame.astype(np.float32)
    model = fit_model(library, table)
    exit_code, output = run_audit(library, model, table)
    assert (exit_code, "read as float32" in output) == (0, True), output
    exit_code, output = run_audit(library, scale_leaf(library, model, 2), table)
    assert (exit_code, "FAIL: round 3" in output) == (1, True), output


@pytest.mark.parametrize("decimals", [0, 2, 30])
def test_exact_table_does_not_hide_a_small_fault(run_audit, frame, decimals):
    table = frame.round(decimals)
    model = fit_model("exact", table)
    model.estimators_[3, 0].tree_.value[-1] *= 1 + 1e-9
    assert run_audit("exact", model, table)[0] == 1


def test_threshold_moved_onto_a_short_value_fails(run_audit, frame):
    table = frame.round()
    model = fit_model("hist", table)
    model._predictors[2][0].nodes["num_threshold"][0] += 0.5
    assert run_audit("hist", model, table)[0] == 1
