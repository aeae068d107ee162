"""The report command, on reports of real runs."""

import json
import shutil
from dataclasses import replace

import pytest

from ensemble_conformance import Case, Program, check
from ensemble_conformance.reporting.pages import MAX_COMMENT_LENGTH
from mutants import MUTANTS, Booster
from report_pages import MARKUP, Page, render_markdown
from subjects import ProtocolAdapter

CASE = Case("adaboost", [[0], [0], [0], [1], [2]], [0, 1, 1, 1, 0], rounds=5)


@pytest.fixture(scope="module")
def failing_report():
    gini = next(mutant for mutant in MUTANTS.values() if mutant.__name__ == "UndeclaredGini")
    return check(ProtocolAdapter(gini()), case=CASE)


@pytest.fixture(scope="module")
def passing_report():
    return check(ProtocolAdapter(Booster()), case=replace(CASE, algorithm="logitboost"))


def inject_text(text, report):
    """Return `report` with `text` in each field that a subject or a user controls."""
    words = dict.fromkeys(["check", "offer", "algorithm", "message", "hint"], text)
    code = {"snippet": text, "rerun": text, "arithmetic": [text]}
    first = replace(report.results[0], **words, **code, case=CASE.request() | {text: text})
    results = [
        first,
        replace(first, outcome="known", reason=text),
        replace(first, outcome="unsupported"),
    ]
    names = dict.fromkeys(["offer", "estimator", "title", "precision"], text)
    entries = [replace(report.entries[0], **names, in_words=[text])]
    return replace(
        report, subject=text, version=text, results=results, entries=entries, notices=[text]
    )


def test_the_matrix_has_releases_against_algorithms(run_report, failing_report, passing_report):
    undecided = replace(
        passing_report.results[0], check="another", outcome="undecided", undecided_rounds=7
    )
    code, markdown = run_report(
        [failing_report, replace(passing_report, results=[*passing_report.results, undecided])]
    )
    assert code == 0
    assert "| Release | AdaBoost | LogitBoost | Verdict |" in markdown
    assert f"| {failing_report.subject} | **fail** | – | Does not conform |" in markdown
    assert "| booster | – | pass (7 undecided) | Conforms |" in markdown


def test_a_deviation_shows_its_step_its_values_and_its_case(render_page, failing_report):
    result = failing_report.results[0]
    page = render_page(failing_report)
    assert page.count(result.message) == 1
    assert page.count("adaboost.split") == 1
    words = page.text.replace(":", " ").replace("Got", "Got ").replace("Expected", "Expected ")
    assert f"Got {result.got} Expected {result.expected}" in " ".join(words.split())
    assert any(json.dumps(result.case["X"]) in block for block in page.blocks)


def test_a_snippet_from_the_page_shows_a_real_fault(render_page, capsys):
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    y = [1, 0, 0, 0, 1, 0]
    case = Case("adaboost", [[x] for x in range(6)], y, rounds=2, max_depth=2)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2))
    page = render_page(check(model, case=case, known=False))
    assert page.count("Gini splits")
    assert "ensemble_" not in page.blocks[1]
    exec(page.blocks[1], scope := {})
    assert capsys.readouterr().out
    assert min(scope["model"].estimator_errors_) == 0
    assert page.count("adaboost.perfect")


def test_checks_that_show_one_fault_are_one_deviation(render_page, failing_report):
    first = failing_report.results[0]
    larger = replace(first, check="larger", case=first.case | {"X_query": [[77]] * 9})
    other = replace(first, check="other", step="adaboost.alpha")
    page = render_page(replace(failing_report, results=[larger, first, other]))
    assert page.count(f"{first.check} and 1 more") == page.count("adaboost.alpha") == 1
    assert not page.count("[77]")


def test_a_subject_that_never_answered_has_no_verdict(render_page):
    report = check(Program([shutil.which("false")]))
    page = render_page(report)
    assert page.count("No verdict")
    assert page.count(report.results[0].message)


@pytest.mark.parametrize("text", MARKUP)
def test_a_subjects_text_stays_text(render_page, failing_report, text):
    plain = render_page(inject_text("Xyzzy", failing_report))
    marked = render_page(inject_text(text, failing_report))
    assert marked.elements == plain.elements
    assert marked.count(text) == plain.count("Xyzzy") > 20
    assert {block.rstrip("\n") for block in marked.blocks} == {text}


def test_markdown_mentions_and_links_nothing(run_report, failing_report):
    prose = Page(render_markdown(run_report([inject_text(MARKUP[-1], failing_report)])[1])).prose
    assert not [word for word in ("@", "#12", ":smile:", "://", "www.") if word in prose]


def test_control_codes_and_surrogates_are_escaped(render_page, failing_report):
    assert (
        render_page(inject_text("a\x1b[2J\x00\ud800", failing_report)).count(r"a\x1b[2J\x00\ud800")
        > 20
    )


@pytest.mark.parametrize("case", [{"X": "no"}, CASE.request() | {"X": [[], [1, 2]], "y": []}])
def test_a_case_that_is_not_valid_is_still_shown(render_page, failing_report, case):
    results = [replace(failing_report.results[0], case=case, rerun=None, row=99)]
    assert render_page(replace(failing_report, results=results)).count(json.dumps(case))


def test_markdown_fits_a_comment_and_keeps_failures_before_known_deviations(
    run_report, failing_report
):
    first = failing_report.results[0]
    known = [replace(first, outcome="known", reason=f"Reason {i}.") for i in range(200)]
    _, markdown = run_report([replace(failing_report, results=known), failing_report])
    assert len(markdown) <= MAX_COMMENT_LENGTH
    assert "<b>fail</b>" in markdown
    assert f"do not fit a comment: {200 - markdown.count('<b>known</b>')}." in markdown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[" * 100_000, "is not valid JSON"),
        ("[]", "Expected `object`"),
        (json.dumps(CASE.request()), "missing required field `subject`"),
        ('{"subject": "s", "version": "", "results": [1]}', "$.results[0]"),
        ('{"subject": "s", "version": "", "results": [], "format": 9}', "format 9"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invalid_report_is_named_with_the_cause(
    run_report, tmp_path, passing_report, text, cause
):
    code, message = run_report([passing_report, text], "--html", "page")
    assert code == 2
    assert "1.json" in message
    assert cause in message
    assert not (tmp_path / "page").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--html ./0.json", "would overwrite"),
        ("--html a --markdown a", "would overwrite"),
        ("--html missing/a", "cannot write"),
        ("missing.json", "cannot read"),
    ],
)
def test_a_path_that_cannot_be_used_is_refused(run_report, passing_report, options, cause):
    code, message = run_report([passing_report], *options.split())
    assert code == 2
    assert cause in message


def test_the_summary_as_json(run_report, tmp_path, failing_report):
    assert run_report([inject_text("\ud800", failing_report)], "--json", "broken.json")[0] == 0
    assert run_report([failing_report], "--json", "summary.json")[0] == 0
    (summary,) = json.loads((tmp_path / "summary.json").read_text())["summaries"]
    assert summary["tally"]["checks"] == {"fail": 1}
    assert summary["deviations"][0]["example"]["step"] == "adaboost.split"


@pytest.mark.slow
def test_the_page_in_a_browser(run_report, tmp_path, browser, failing_report, passing_report):
    marked = [inject_text(text, failing_report) for text in (" ".join(MARKUP), "long" * 100)]
    run_report([failing_report, passing_report, *marked], "--html", "page.html")
    for width in (1280, 360):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get((tmp_path / "page.html").as_uri())
        select = lambda selector: browser.find_elements("css selector", selector)  # noqa: E731

        assert not select("#release-1 .data")[0].is_displayed()
        for summary in select("summary"):
            summary.click()
        assert select("#release-1 .data .wrong th")[0].text == str(failing_report.results[0].row)
        assert failing_report.results[0].message in select("#release-1 details")[0].text

        assert browser.title == "Conformance report"
        assert not select("script, img")
        assert MARKUP[0] in select("#release-3 h2")[0].text
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert not browser.get_log("browser")
