"""Escaping of untrusted text for Markdown, which Jinja's autoescape does not support."""

import re
from collections.abc import Callable

from markupsafe import Markup, escape

from ensemble_conformance.core.text import escape_text

MAX_TEXT_LENGTH = 1000

_WORD = re.compile(r"([\w@#:/.+%=?-]+)")
# GitHub links these in the rendered text, where escapes are gone: mentions, issues, URLs and
# emoji. It does not link them in code.
_AUTOLINK = re.compile(r"@|#\d|gh-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?=[-+=](?!\d))|^\d+(?=[.)](?: |$))")


def escape_control_codes(value: object) -> str:
    """Return `value` as text with its control codes escaped. Tabs stay, since code needs them."""
    if isinstance(value, Markup):
        return value
    return "\t".join(map(escape_text, str(value).split("\t")))


def escape_markdown(value: object) -> str:
    """Return `value` as one line of plain text, for a paragraph, a heading or a table cell."""
    if isinstance(value, Markup):
        return value
    line = _escape_words(str(value), lambda text: _SYNTAX.sub(r"\\\g<0>", text), "`{}`")
    return _BLOCK_START.sub(r"\g<0>\\", line)


def escape_html(value: object) -> Markup:
    """Return `value` as one line between HTML tags, where Markdown's escapes are not read."""
    return Markup(_escape_words(str(value), escape, "<code>{}</code>"))


def fence_code(code: str) -> Markup:
    """Return a code block whose fence is longer than any run of backticks in `code`."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return Markup(f"{fence}\n{escape_control_codes(code)}\n{fence}")


def _escape_words(text: str, escape_word: Callable[[str], str], code_format: str) -> str:
    text = escape_text(" ".join(text.split()))
    words = _WORD.split(text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]}…")
    return "".join(
        code_format.format(word) if _AUTOLINK.search(word) else escape_word(word) for word in words
    )
