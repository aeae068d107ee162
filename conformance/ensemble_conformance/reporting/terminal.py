"""One result as text. A subject's output is escaped, so it is never markup or a control code."""

import json
from textwrap import indent

from ensemble_conformance.core.text import escape_line, escape_text, quote_continuation
from ensemble_conformance.reporting.advice import describe_causes, list_advice
from ensemble_conformance.reporting.results import Result

MAX_TEXT_LENGTH = 1500


def format_failure(result: Result) -> str:
    """Return the message of `result`, its arithmetic, what to do, and code that reproduces it."""
    # An error's message is the subject's own text, from its first line on.
    message = f"| {result.message}" if result.outcome == "error" else result.message
    lines = [quote_continuation(message)]
    if result.causes:
        lines += ["", *map(escape_line, describe_causes(result))]
    if result.arithmetic:
        lines += ["", *(f"  {escape_line(line)}" for line in result.arithmetic), ""]
    texts = *list_advice(result), result.reason, result.hint
    lines += [quote_continuation(text) for text in texts if text]
    if result.case and not 0 < len(result.rerun or "") <= MAX_TEXT_LENGTH:
        lines.append(f"Smallest case: {truncate_text(json.dumps(result.case))}")
    blocks = {"Verify it again:": result.rerun, "With the library alone:": result.snippet}
    for heading, code in blocks.items():
        if code and len(code) <= MAX_TEXT_LENGTH:
            lines += [heading, indent(code, "    ")]
    return escape_text("\n".join(lines))


def format_group(label: str, check: str, check_count: int, body: str, suffix: str = "") -> str:
    """Return a heading such as "FAIL `check` and 2 more`suffix`", and the indented `body`."""
    others = f" and {check_count - 1} more" if check_count > 1 else ""
    heading = escape_line(f"{label.upper()} {check}{others}{suffix}")
    return f"{heading}\n{indent(body, '    ')}".strip()


def truncate_text(text: str) -> str:
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    return f"{text[:MAX_TEXT_LENGTH]} ... (in full in the JSON report)"
