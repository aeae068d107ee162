"""The trace command, as a user runs it."""

import csv
import json
import signal
import sys
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

import ensemble_reference as ref
from ensemble_conformance.cli.main import main
from ensemble_conformance.verification.rules.losses import LOSSES, Loss
from ensemble_reference.examples import EXAMPLES, LI_HANG_8_1

# The example of the protocol.
HUBER = {
    "op": "fit",
    "id": 7,
    "algorithm": "gradient_boosting",
    "loss": "huber",
    "huber_delta": 1.5,
    "learner": "tree",
    "max_depth": 1,
    "rounds": 1,
    "learning_rate": 1.0,
    "X": [[0], [1], [2]],
    "y": [0, 1, 10],
    "sample_weight": None,
    "X_query": [[5]],
}
X = [[0, 3], [1, 1], [2, 4], [3, 1], [4, 5], [5, 9], [6, 2], [6, 2]]
WEIGHTS = [1, 2, 1, 3, 1, 0.5, 1, 2]
ADABOOST = {"algorithm": "adaboost", "rounds": 2, "X": X, "y": [0, 1, 1, 0, 1, 1, 0, 1]}
TABLE = "x;Kind\n" + "".join(
    f"{x},0;{'yes' if y else 'no'}\n" for (x,), y in zip(LI_HANG_8_1.X, LI_HANG_8_1.y)
)
AS_ADABOOST = ("--target", "kind", "--algorithm", "adaboost")
AS_NEWTON = ("--algorithm", "newton_boosting")


@pytest.fixture
def trace(tmp_path, capsys, monkeypatch):
    """Trace a case, a table or no file; return the exit code, the output and the JSON."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def trace(content, *options):
        path = tmp_path / ("table.csv" if isinstance(content, str) else "case.json")
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        source = [] if content is None else [path]
        written = tmp_path / "trace.json"
        code = main(["trace", *map(str, [*source, "--json", written, *options])])
        record = json.loads(written.read_text()) if written.exists() else None
        return code, "".join(capsys.readouterr()), record

    return trace


def to_floats(values):
    return [to_floats(v) if isinstance(v, list) else float(v) for v in values]


def test_the_example_of_the_protocol(trace):
    code, output, record = trace(HUBER)
    assert (code, record["format"], record["stopped"]) == (0, 1, None)
    assert record["scores"] == [["1.0"] * 4, ["0.5", "0.5", "2.5", "2.5"]]
    (first,) = record["rounds"]
    assert (first["delta"], first["U"]) == ("1.5", ["-1.0", "0.0", "1.5"])
    assert first["learners"][0]["threshold"] == "1.5"
    assert float(first["mean_loss"]) == (0.125 + 0.125 + 1.5 * 6.75) / 3
    assert "query 0" in output
    assert trace(record["case"])[2] == record


@pytest.mark.parametrize(
    ("settings", "fit", "arguments"),
    [
        ({"algorithm": "adaboost", "max_depth": 2}, ref.adaboost, [ref.ClassificationTree(2)]),
        ({"algorithm": "adaboost", "classes": 3}, ref.samme, [3]),
        ({"algorithm": "logitboost", "max_depth": 2}, ref.logitboost, [ref.RegressionTree(2)]),
        ({"algorithm": "logitboost", "classes": 3}, ref.multiclass_logitboost, [3]),
        ({"loss": "multinomial", "classes": 3}, ref.multinomial_boosting, [3]),
        ({"loss": "multinomial"}, ref.multinomial_boosting, [2]),
        ({"learner": "linear"}, ref.gradient_boosting, [ref.Squared(), ref.componentwise_linear]),
        ({"loss": "absolute"}, ref.gradient_boosting, [ref.Absolute()]),
        ({"loss": "huber_adaptive"}, ref.gradient_boosting, [ref.AdaptiveHuber()]),
        ({"loss": "binomial"}, ref.gradient_boosting, [ref.Binomial()]),
        ({"loss": "exponential"}, ref.gradient_boosting, [ref.Exponential()]),
    ],
)
def test_each_algorithm_gives_the_scores_of_the_reference(trace, settings, fit, arguments):
    y = [value % settings.get("classes", 2) for value in (2, 7, 1, 8, 3, 9, 4, 5)]
    case = {"X": X, "y": y, "rounds": 2, "sample_weight": WEIGHTS, "X_query": [[9, 0]]} | settings
    rate = {}
    if "algorithm" not in settings:
        case |= {"algorithm": "gradient_boosting", "learning_rate": 0.5}
        rate = {"nu": 0.5}
    code, output, record = trace(case)
    model = fit(X, y, 2, *arguments, weights=WEIGHTS, **rate)
    assert code == 0
    assert to_floats(record["scores"]) == to_floats(model.stages([*X, [9, 0]]))
    assert to_floats(record["predictions"]) == to_floats(model.predict([*X, [9, 0]]))
    assert "Round 2" in output


def test_a_table_with_words_for_classes(trace):
    code, output, record = trace(TABLE, *AS_ADABOOST, "--rounds", 3, "--digits", 80)
    assert (code, record["classes"]) == (0, ["no", "yes"])
    assert abs(Fraction(record["rounds"][1]["err"]) - Fraction(3, 14)) < Fraction(1, 10**80)
    assert to_floats(entry["training_error"] for entry in record["rounds"]) == [0.3, 0.3, 0]
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert {"if x <= 2.5: 1", "err = 0.3", "6 1 0 yes 0.166667 -0.847298"} <= set(lines)
    assert all(f"Step {number}: " in output for number in "1234")


def test_classes_option_sets_the_class_order(trace):
    table = "x,kind\n0,250.1\n1,250.10\n2,401\n"
    code, output, _ = trace(table, *AS_ADABOOST)
    assert (code, "'250.1' and '250.10' may be one class or two" in output) == (2, True)
    record = trace(table, *AS_ADABOOST, "--classes", "401", "250.10", "250.1")[2]
    assert (record["classes"], record["case"]["y"]) == (["401", "250.10", "250.1"], [2, 1, 0])
    assert "the label '401'" in trace(table, *AS_ADABOOST, "--classes", "250.10", "250.1")[1]


def test_the_options_of_a_table(trace):
    options = "--target y --weight w --algorithm gradient_boosting --loss huber --depth 2"
    case = trace("x,w,y\n0,1,5\n1,2,7\n", *options.split())[2]["case"]
    assert (case["X"], case["sample_weight"], case["max_depth"]) == ([[0], [1]], [1, 2], 2)
    assert (case["rounds"], case["learning_rate"], case["huber_delta"]) == (5, 0.1, 1)


def test_a_new_loss_needs_only_its_class(trace, monkeypatch):
    @dataclass(frozen=True)
    class Shifted(ref.Squared):
        parameter = "huber_delta"
        delta: float

        def negative_gradient(self, y, f):
            return y + self.delta - f

    monkeypatch.setitem(LOSSES, "shifted", Loss("shifted", Shifted))
    options = "--target y --algorithm gradient_boosting --loss shifted --rounds 1"
    for delta_option, gradients in (([], [0, 2]), (["--delta", 3], [2, 4])):
        code, _, record = trace("x,y\n0,5\n1,7\n", *options.split(), *delta_option)
        assert (code, to_floats(record["rounds"][0]["U"])) == (0, gradients)


def test_long_runs_are_truncated_without_the_all_option(trace):
    table = "x,y\n" + "".join(f"{1000 + i},{i % 7}\n" for i in range(20))
    options = ["--target", "y", "--algorithm", "gradient_boosting", "--rounds", 9]
    _, short, record = trace(table, *options)
    complete = trace(table, *options, "--all")[1]
    assert "rounds 4 to 6 are left out" in short
    assert len(record["rounds"]) == 9
    for text in ("Round 5", " 1010 "):
        assert text in complete
        assert text not in short


def test_names_stay_text(trace):
    table = "[/bold]:smile:,kind\n0,[red]a\n1,b\x1b[2J\n"
    output = trace(table, *AS_ADABOOST)[1]
    assert "if [/bold]:smile: <= 0.5" in output
    assert "[red]a" in output
    assert "\x1b" not in output


def test_an_early_stop_is_explained(trace):
    code, output, record = trace(ADABOOST | {"X": [[0], [1]], "y": [0, 1]})
    assert (code, record["scores"][1]) == (0, ["-Infinity", "Infinity"])
    assert "round 1 makes no mistake" in output
    assert "round 1 is no better than chance" in trace(ADABOOST | {"X": [[0]] * 2, "y": [0, 1]})[1]


def test_a_diverging_fit_keeps_its_rounds(trace):
    data = {"X": [[1, 1], [2, 3], [0, 1], [0, 1], [3, 2]], "y": [0, 1, 0, 1, 1]}
    weights = [100, 1000, 1, 10, 100]
    case = data | {"algorithm": "logitboost", "rounds": 50, "sample_weight": weights}
    code, output, record = trace(case)
    assert (code, record["diverged"], len(record["scores"])) == (3, True, 5)
    assert output.index("Round 4") < output.index("diverged in round 5")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (ADABOOST | {"learning_rate": 0.5}, (), "adaboost as printed has no learning rate"),
        (ADABOOST | {"algorithm": "logitboost"}, ("--learning-rate", 0.5), "no learning rate"),
        (ADABOOST | {"algorithm": "AdaBoost"}, (), "did you mean adaboost?"),
        (ADABOOST | {"learner": "svm"}, (), "no learner 'svm'; it knows tree, linear"),
        (ADABOOST | {"learner": "linear"}, (), "adaboost needs a classifier"),
        (ADABOOST | {"loss": "binomial"}, (), "adaboost takes no loss"),
        (ADABOOST | {"sample_weights": WEIGHTS}, (), "did you mean sample_weight?"),
        (ADABOOST | {"sample_weight": []}, (), "weights has 0"),
        (ADABOOST | {"y": [1] * 8}, (), "only one class"),
        (ADABOOST | {"X_query": [[1]]}, (), "X_query[0] has 1 values, but X has 2"),
        (ADABOOST | {"labels": ["a"]}, (), "1 labels for 2 classes"),
        (ADABOOST | {"rounds": 10**400}, (), "rounds, but the limit of trace is 10,000"),
        (ADABOOST | {"rounds": -1}, (), "rounds must be a whole number from 0"),
        (ADABOOST | {"classes": 10**9}, (), "classes, but the limit"),
        (ADABOOST | {"X_query": X * 100}, ("--rounds", 1000), "scores (rows"),
        (ADABOOST, ("--digits", 10**6), "digits must be a whole number from 1 to 10000"),
        (ADABOOST, ("--target", "y"), "--target is for a table"),
        (HUBER | {"loss": "hinge"}, (), "no loss 'hinge'"),
        (HUBER | {"huber_delta": None}, (), "huber needs huber_delta"),
        (HUBER | {"loss": "squared"}, (), "squared takes no huber_delta"),
        (HUBER | {"learning_rate": 2}, (), "above 0 and at most 1"),
        (HUBER | {"classes": 3}, (), "3 classes need the loss multinomial"),
        (None, ("--example", "li-hang-8.3"), "did you mean li-hang-8."),
        (None, ("--example", "text-vote", "--target", "y"), "--target is for a table"),
        (None, ("--list-examples", "--table", "a.md"), "give --example NAME"),
        (HUBER, ("--half-alpha",), "--half-alpha is for adaboost with two classes"),
        (ADABOOST | {"classes": 3}, ("--half-alpha",), "adaboost with two classes"),
        (ADABOOST, ("--initial-score", 0), "adaboost takes no initial_score"),
        (HUBER, ("--initial-score", "nan"), "start"),
        (HUBER, ("--l2", 1), "only newton_boosting takes l2"),
        (HUBER, (*AS_NEWTON, "--l2", -1), "l2 must be at least 0"),
        (HUBER, (*AS_NEWTON, "--learner", "linear"), "only trees"),
        (HUBER | {"subsample": 0.5}, AS_NEWTON, "trace takes no `subsample`"),
        (HUBER | {"X_query": [["NaN"]]}, (), "only --algorithm newton_boosting does"),
        (HUBER, ("--panel", "rows"), "--panel needs --plot"),
        (HUBER, ("--table", "rounds.doc"), "ends in .tex, .md, .csv"),
        ([1, 2], (), "not a valid case"),
        (TABLE, (), "a table needs --target COLUMN and --algorithm NAME"),
        (TABLE + ";no\n", AS_ADABOOST, "row 12, column 'x': the cell is empty"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(trace, content, options, message):
    code, output, record = trace(content, *options)
    assert (code, record) == (2, None)
    assert message in output


def test_the_input_is_never_overwritten(trace, tmp_path):
    assert trace(HUBER, "--json", tmp_path / "case.json")[0] == 2
    assert json.loads((tmp_path / "case.json").read_text()) == HUBER


def test_a_plot(trace, tmp_path):
    pytest.importorskip("matplotlib", reason="the extra `plot` is not installed")
    table = TABLE.replace("yes", r"$\frac{$")
    assert trace(table, *AS_ADABOOST, "--plot", tmp_path / "run.svg")[0] == 0
    assert "bound on the training error" in (tmp_path / "run.svg").read_text("utf-8")
    assert "ends in .png" in trace(table, *AS_ADABOOST, "--plot", tmp_path / "run.doc")[1]
    huge = HUBER | {"X": [[-1e308], [0], [1e308]]}
    assert "cannot draw" in trace(huge, "--plot", tmp_path / "run.png")[1]


@pytest.mark.parametrize(
    ("panel", "title"),
    [("metrics", "Fit to the"), ("rows", "Score of each"), ("fit", "Mean along the feature")],
)
def test_a_panel_is_saved_alone(trace, tmp_path, panel, title):
    pytest.importorskip("matplotlib", reason="the extra `plot` is not installed")
    options = "--example", "poisson-counts", "--panel", panel, "--plot"
    assert trace(None, *options, tmp_path / "panel.svg")[0] == 0
    svg = (tmp_path / "panel.svg").read_text("utf-8")
    assert (title in svg, svg.count('id="axes_')) == (True, 1)


def test_a_panel_as_pdf_and_one_that_does_not_apply(trace, tmp_path):
    pytest.importorskip("matplotlib", reason="the extra `plot` is not installed")
    path = tmp_path / "panel.pdf"
    assert "one numeric feature" in trace(ADABOOST, "--plot", path, "--panel", "fit")[1]
    assert trace(ADABOOST, "--plot", path, "--panel", "rows")[0] == 0
    assert path.read_bytes().startswith(b"%PDF")


def test_each_listed_example_runs_all_its_rounds(trace):
    code, output, listed = trace(None, "--list-examples")
    assert (code, [line.split()[0] for line in output.splitlines()]) == (0, [*EXAMPLES])
    for name, settings in listed.items():
        code, _, record = trace(None, "--example", name)
        assert (code, len(record["rounds"])) == (0, settings["rounds"])


def test_an_example_has_exact_data_and_options_replace_its_settings(trace):
    record = trace(None, "--example", "text-vote", "--rounds", 2)[2]
    assert [entry["alpha"] for entry in record["rounds"]] == ["0.3", "0.22"]
    record = trace(None, "--example", "li-hang-8.2")[2]
    assert (record["scores"][0][0], record["rounds"][0]["U"][0]) == ("0.0", "5.56")


def test_the_half_alpha_form_follows_its_own_formulas(trace):
    _, output, record = trace(None, "--example", "li-hang-8.1", "--half-alpha")
    y = 2 * np.array(LI_HANG_8_1.y) - 1
    w = np.full(10, 0.1)
    score = np.zeros(10)
    for entry, stage in zip(record["rounds"], record["scores"][1:], strict=True):
        g = np.array(entry["g"])
        alpha = np.log(w[g == y].sum() / w[g != y].sum()) / 2
        w = w * np.exp(-alpha * y * g)
        assert to_floats([entry["alpha"], entry["Z"]]) == pytest.approx([alpha, w.sum()])
        w /= w.sum()
        score += alpha * g
        assert to_floats(entry["w"]) == pytest.approx(w)
        assert to_floats(stage) == pytest.approx(score)
    assert "else: -1" in output
    assert trace(ADABOOST | {"X": [[0], [1]], "y": [0, 1]}, "--half-alpha")[0] == 0


def test_newton_boosting_gives_the_scores_of_the_reference(trace):
    rows = [[x if x != 3 else "NaN", code] for x, code in X]
    y = [2, 7, 1, 8, 3, 9, 4, 5]
    features = {"categorical_features": [1], "monotone_constraints": [1, 0], "max_leaves": 3}
    case = HUBER | features | {"X": rows, "y": y, "X_query": [["NaN", 1]], "max_depth": 3}
    penalties = "--l1", 0.25, "--l2", 2, "--min-gain", 0.125
    code, output, record = trace(case, *AS_NEWTON, *penalties, "--rounds", 3)
    tree = ref.LeafWiseTree(3, l1=0.25, l2=2, min_gain=0.125, **features)
    model = ref.newton_boosting(rows, y, 3, ref.Huber(1.5), tree, nu=1)
    assert (code, " in {" in output) == (0, True)
    assert to_floats(record["scores"]) == to_floats(model.stages([*rows, ["NaN", 1]]))
    output = trace("x,y\n,0\n1,0\n2,8\n", "--target", "y", *AS_NEWTON)[1]
    assert "if x <= 1.5 or missing:" in output


def test_the_table_of_rounds_in_each_format(trace, tmp_path):
    lines = {}
    for suffix in "tex", "md", "csv":
        path = tmp_path / f"rounds.{suffix}"
        trace(None, "--example", "li-hang-8.1", "--half-alpha", "--digits", 8, "--table", path)
        lines[suffix] = path.read_text().splitlines()
    assert lines["tex"][2] == r"round & learner & err & $\alpha$ & $Z$ & training error \\"
    assert lines["tex"][4].startswith(r"$1$ & if x0 $\le$ 2.5 then 1 else -1 & $0.3$ & $0.423649$")
    assert (
        lines["md"][2] == r"| 1 | if x0 \<= 2.5 then 1 else -1 | 0.3 | 0.423649 | 0.916515 | 0.3 |"
    )
    assert lines["csv"][1] == "1,if x0 <= 2.5 then 1 else -1,0.3,0.42364893,0.91651514,0.3"


def test_latex_writes_exponents_and_infinity_as_mathematics(trace, tmp_path):
    path = tmp_path / "rows.tex"
    trace(ADABOOST | {"X": [[-1e-30], [1e30]], "y": [0, 1]}, "--row-table", path)
    for number in r"$-1 \times 10^{-30}$", r"$1 \times 10^{30}$", r"$-\infty$":
        assert number in path.read_text()


@pytest.mark.parametrize("rounds", [0, 2])
@pytest.mark.parametrize("algorithm", ["adaboost", "gradient_boosting", "logitboost"])
def test_tables_of_three_classes_are_rectangular(trace, tmp_path, algorithm, rounds):
    case = {"algorithm": algorithm, "X": X, "y": [0, 0, 1, 1, 2, 2, 0, 0], "classes": 3}
    paths = tmp_path / "rounds.csv", tmp_path / "rows.csv"
    trace(case | {"rounds": rounds}, "--table", paths[0], "--row-table", paths[1])
    by_round, by_row = ([*csv.reader(path.read_text().splitlines())] for path in paths)
    assert len(by_round) == 1 + rounds + (algorithm == "gradient_boosting")
    assert len(by_row) == 1 + rounds * len(X)
    assert [len(set(map(len, table))) for table in (by_round, by_row)] == [1, 1]


@pytest.mark.parametrize(
    ("suffix", "name", "label"),
    [
        ("tex", r"=a\_b \& \$\textbackslash{}x\{\}\textbar{}\textless{}i\textgreater{}", "@-{}-{}"),
        ("md", r"=a_b \& \$\\x{}\|\<i\>", "`@--`"),
        ("csv", r"'=a_b & $\x{}|<i>", "'@--"),
    ],
)
def test_names_stay_text_in_a_table(trace, tmp_path, suffix, name, label):
    paths = tmp_path / f"rounds.{suffix}", tmp_path / f"rows.{suffix}"
    table = '"=a_b & $\\x{}|<i>",kind\n0,@--\n1,b\n'
    assert trace(table, *AS_ADABOOST, "--table", paths[0], "--row-table", paths[1])[0] == 0
    by_round, by_row = (path.read_text() for path in paths)
    assert name.lstrip("'") in by_round
    assert name in by_row
    assert label in by_row


def test_a_plot_without_matplotlib_says_how_to_install_it(trace, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, output, _ = trace(HUBER, "--plot", tmp_path / "run.png")
    assert (code, "pip install 'ensemble-oracle[plot]'" in output) == (2, True)
