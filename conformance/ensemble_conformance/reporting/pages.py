"""Summaries as a page. Each template escapes whatever it prints."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ensemble_conformance.reporting.advice import describe_causes, list_advice
from ensemble_conformance.reporting.case_table import build_case_table
from ensemble_conformance.reporting.escaping import (
    escape_control_codes,
    escape_html,
    escape_markdown,
    fence_code,
)
from ensemble_conformance.reporting.summary import Summary
from ensemble_conformance.reporting.terminal import format_failure
from ensemble_conformance.reporting.tree_drawing import place_nodes
from ensemble_conformance.verification.families import FAMILIES

MAX_COMMENT_LENGTH = 65_000  # GitHub refuses a comment of more than 65,536 characters

ALGORITHM_TITLES = {
    "adaboost": "AdaBoost",
    "logitboost": "LogitBoost",
    "adaboost_r2": "AdaBoost.R2",
    "stacking_c": "StackingC",
    "estimator_api": "Documented behavior",
}
MEANINGS = {
    "pass": "Every decided round is one that the algorithm allows, under the declared conventions.",
    "known": "A recorded deviation, with its reason. It does not fail the run.",
    "fail": "A step is wrong, and no record explains it.",
    "error": "The subject crashed, hung or broke the protocol.",
    "undecided": "Rounding leaves too wide a tolerance to detect a fault. It is never a pass.",
    "unsupported": "The subject does not take the case, or no rule applies to it.",
}


def render_html(summaries: Sequence[Summary], audits: Sequence[object] = ()) -> str:
    """Return one self-contained page, with no script, on runs and on reports of `audits`."""
    return render_template("page.html", summaries, audits=audits, is_notebook=False)


def render_notebook(template: str, **values: Any) -> str:
    """Return `template` as a notebook's output, whose styles apply to nothing else."""
    return render_template("notebook.html", [], content=template, is_notebook=True, **values)


def render_markdown(summaries: Sequence[Summary], audits: Sequence[object] = ()) -> str:
    """Return as much as fits one comment. Known deviations are omitted first, then the others."""
    ranked = sorted(
        (deviation for summary in summaries for deviation in summary.deviations),
        key=lambda deviation: deviation.example.outcome == "known",
    )
    count = len(ranked)
    while True:
        included = {id(deviation) for deviation in ranked[:count]}
        page = render_template(
            "comment.md", summaries, audits=audits, included=included, sections=True
        )
        if len(page) <= MAX_COMMENT_LENGTH:
            return page
        if not count:
            return render_template("comment.md", summaries, audits=audits, sections=False)
        count = count * 3 // 4


def render_template(template: str, summaries: Sequence[Summary], **values: Any) -> str:
    is_html = template.endswith(".html")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=is_html,
        finalize=escape_control_codes if is_html else escape_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(fence=fence_code, html=escape_html, id=id, comma="{:,}".format)
    environment.globals.update(
        summaries=summaries,
        algorithms=_get_algorithm_titles(summaries),
        meanings=MEANINGS,
        build_case_table=build_case_table,
        place_nodes=place_nodes,
        describe_causes=describe_causes,
        list_advice=list_advice,
        format_failure=format_failure,
    )
    return environment.get_template(template).render(values)


def _get_algorithm_titles(summaries: Sequence[Summary]) -> dict[str, str]:
    """Return the matrix's column headings by algorithm, with unknown algorithms last."""
    offered = dict.fromkeys(row.algorithm for summary in summaries for row in summary.rows)
    return {
        name: ALGORITHM_TITLES.get(name, name.replace("_", " ").capitalize())
        for name in FAMILIES
        if name in offered
    } | {name: name for name in offered if name and name not in FAMILIES}
