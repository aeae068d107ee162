"""An audit's report as a page, in a comparison, in a notebook and as a bug report."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ensemble_conformance import Case, audit, check
from ensemble_conformance.cli.main import main
from ensemble_conformance.diagnosis.identification import Finding, Identification
from ensemble_conformance.reporting.audit_records import DrawnNode, Explanation
from optional_dependencies import require_package
from report_pages import MARKUP, Page, render_markdown
from subjects import make_adapter, scale_steps
from trained_models import create_estimator, generate_data, generate_weights, save_model, scale_leaf

STORED = Path(__file__).parents[1] / "stored" / "version_1"
X, Y = generate_data()


@pytest.fixture(scope="module")
def passing_audit():
    return audit(create_estimator("exact").fit(X, Y), X, Y)


@pytest.fixture(scope="module")
def failing_audit():
    return audit(scale_leaf("exact", create_estimator("exact").fit(X, Y), 3, 1.5), X, Y)


def inject_text(text, report):
    """Return `report` with `text` in each field that a model or a user controls."""
    model = replace(report.models[0], parameters={text: text}, path=text)
    explanation = Explanation([text], [DrawnNode(0, text, "", True)])
    return replace(
        report,
        **dict.fromkeys(["library", "version", "estimator", "hint"], text),
        **{name: [text] for name in ("notes", "conventions", "assumptions", "audited_parts")},
        failure=replace(report.failure, message=text),
        models=[model],
        files={text: text},
        explanations={"failure": explanation},
    )


def run_snippet(markdown, **variables):
    exec(Page(render_markdown(markdown)).blocks[0], variables)


def test_the_counts_by_round_add_up(passing_audit):
    (model,) = passing_audit.models
    assert [*model.list_ranges()] == [(1, 6, "pass")]
    for part in "leaves", "splits":
        assert sum(counts.verified[part] for counts in model.rounds) == passing_audit.verified[part]


def test_digests_tell_models_and_data_apart(passing_audit, failing_audit):
    digests = passing_audit.models[0].digests
    assert digests["features"] == hashlib.sha256(X.astype("<f8").tobytes()).hexdigest()
    other = failing_audit.models[0].digests
    assert [name for name in digests if digests[name] != other[name]] == ["trees"]
    model = create_estimator("exact").fit(X, Y)
    assert audit(model, np.asfortranarray(X), Y).models[0].digests == digests


def test_a_failure_is_worked_out_and_its_node_is_marked(render_page, failing_audit):
    failure = failing_audit.failure
    assert [*failing_audit.models[0].list_ranges()] == [
        (1, 3, "pass"),
        (4, 4, "fail"),
        (5, 6, "unverified"),
    ]
    (wrong,) = (node for node in failing_audit.get_explanation().tree if node.is_wrong)
    assert (wrong.name.split(",")[0], wrong.text) == (f"leaf {failure.node}", f"{failure.got:.6g}")
    page = render_page(failing_audit)
    assert page.count("wrong leaf value (Algorithm 2.2, step 3)")
    assert page.count(f"= {failure.expected:.6g}; got {failure.got:.6g}")


def test_a_wrong_split_shows_both_gains():
    model = create_estimator("exact", rounds=1, max_depth=1).fit(X * [1, 1, 0, 0, 0], Y)
    report = audit(model, X, Y)
    best, own = map(float, re.findall(r"  gain = .* = (\S+)$", str(report), re.MULTILINE))
    assert best - own == pytest.approx(report.failure.gain_lost, rel=1e-4)


@pytest.mark.parametrize("text", MARKUP[:4])
def test_a_models_text_stays_text(render_page, failing_audit, text):
    plain = render_page(inject_text("Xyzzy", failing_audit))
    marked = render_page(inject_text(text, failing_audit))
    assert marked.elements == plain.elements
    assert marked.count(text) == plain.count("Xyzzy") > 8


def test_stored_audits_open_beside_a_check(run_report):
    names = "audit.json", "audit_failure.json", "check_correct.json"
    stored = [(STORED / name).read_text() for name in names]
    assert run_report(stored, "--html", "page.html") == (0, "")
    assert "| Booster (lightgbm 4.7.0) | fail |" in run_report(stored)[1]
    assert Page(Path("page.html").read_text("utf-8")).count("expected 4.9714285714285715") == 1
    assert "4.042857138315837" in run_report(stored[1:2], "--bug-report")[1]
    assert main(["compare", "0.json", "2.json"]) == 2


def test_a_value_that_is_not_finite_is_read_back(render_page, failing_audit):
    failure = replace(failing_audit.failure, got=float("nan"), bound=float("inf"))
    assert render_page(replace(failing_audit, failure=failure)).count("got nan")


@pytest.mark.parametrize(
    ("before", "after", "exit_code", "expected_text"),
    [
        ("pass", "pass", 0, "0 checks differ"),
        ("pass", "fail", 1, "BROKE model: pass, then fail"),
        ("pass", "fail", 1, "model has other trees"),
        ("fail", "pass", 0, "FIXED model"),
        ("pass", "partial", 1, "LOST splits: pass, then unsupported"),
        ("pass", "none", 1, "LOST the verdict"),
        ("none", "none", 3, "The new audit has no verdict: why"),
        ("stored", "stored_failure", 1, "BROKE model"),
    ],
)
def test_compare_takes_audits(
    before, after, exit_code, expected_text, passing_audit, failing_audit, tmp_path, capsys
):
    reports = {
        "pass": passing_audit,
        "fail": failing_audit,
        "partial": replace(passing_audit, unverified={"splits": "why"}),
        "none": replace(passing_audit, unverified={"leaves": "why"}),
    }
    paths = {"stored": STORED / "audit.json", "stored_failure": STORED / "audit_failure.json"}
    for name, report in reports.items():
        paths[name] = tmp_path / name
        paths[name].write_text(json.dumps(report.as_json()))
    assert main(["compare", str(paths[before]), str(paths[after])]) == exit_code
    assert expected_text in capsys.readouterr().out


@pytest.mark.parametrize(
    ("library", "is_classifier", "tree_index"),
    [("xgboost", True, 2), ("lightgbm", True, 0), ("lightgbm", False, 3)],
)
def test_a_bug_reports_snippet_recomputes_the_leaf(library, is_classifier, tree_index, capsys):
    X, y = generate_data(2 * is_classifier)
    w = generate_weights() + 1
    model = create_estimator(library, is_classifier, reg_lambda=2, reg_alpha=0.5)
    report = audit(scale_leaf(library, model.fit(X, y, sample_weight=w), tree_index), X, y, w)
    markdown = report.as_bug_report()
    assert "ensemble_" not in markdown
    run_snippet(markdown, model=model, X=X, y=y, w=w)
    _, actual, _, expected = capsys.readouterr().out.splitlines()[-1].split()
    assert float(actual) == report.failure.got
    assert float(expected) == pytest.approx(report.failure.expected, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "suffix"),
    [("lightgbm", "txt"), ("catboost", "cbm"), ("exact", "skops"), ("hist", "skops")],
)
def test_a_bug_report_of_the_command_runs_on_the_files(library, suffix, run_report, capsys):
    require_package("pandas")
    model = scale_leaf(library, create_estimator(library).fit(X, Y), 2, 1.5)
    path = save_model(model, library, suffix)
    np.savetxt("data.csv", np.c_[X, Y], "%.17g", ",", header="a,b,c,d,e,y", comments="")
    assert main(["audit", path, "data.csv", "--target", "y", "--json", "audit.json"]) == 1
    stored = Path("audit.json").read_text()
    digest = hashlib.sha256(Path("data.csv").read_bytes()).hexdigest()
    assert json.loads(stored)["files"]["data.csv"] == digest
    capsys.readouterr()
    run_snippet(run_report([stored], "--bug-report")[1])
    numbers = re.findall(r"-?\d+\.\d+(?:e[-+]\d+)?", capsys.readouterr().out)
    value = json.loads(stored)["failure"]["got"] * (10 if library == "exact" else 1)
    assert pytest.approx(value, rel=1e-5) in [*map(float, numbers)]


def test_reports_display_in_a_notebook(failing_audit):
    adapter = scale_steps(2, make_adapter("logitboost"))
    report = check(adapter, case=Case("logitboost", [[0], [1]], [0, 1], 1))
    finding = Finding(
        "a<b>", "adaboost", None, "unexplained", "", {"l2": 1}, broken_by=report.results[0]
    )
    for shown, text in [
        (Identification("subject", "1", [finding]), '"conventions": {"l2": 1}'),
        (report, "step = learning_rate*leaf"),
        (failing_audit, "stored value = learning_rate*leaf"),
    ]:
        page = Page(shown._repr_html_())
        assert page.count(text)
        assert not {tag for tag, _ in page.elements} & {"html", "body", "script", "b"}


@pytest.mark.slow
def test_the_audit_page_in_a_browser(run_report, tmp_path, browser, failing_audit, passing_audit):
    marked = [inject_text(text, failing_audit) for text in (" ".join(MARKUP), "long" * 100)]
    run_report([failing_audit, passing_audit, *marked], "--html", "page.html")
    for width in (1280, 360):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get((tmp_path / "page.html").as_uri())
        section = browser.find_element("css selector", ".audit")
        (wrong,) = section.find_elements("css selector", ".tree .wrong")
        assert wrong.is_displayed()
        assert f"leaf {failing_audit.failure.node}," in wrong.text
        for text in "4 fail", "learning_rate = 0.1", failing_audit.version:
            assert text in section.text
        assert failing_audit.models[0].digests["trees"] in section.text
        assert browser.title == "Audit report"
        assert not browser.find_elements("css selector", "script, img")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert not browser.get_log("browser")
