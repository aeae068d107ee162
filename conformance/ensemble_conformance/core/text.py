"""Escaping of untrusted text, so that it cannot forge or reorder a line of our output."""

import re
from unicodedata import category

# Control codes, format characters (such as bidirectional overrides), surrogates, line separators.
_ESCAPED_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")


def escape_line(text: str) -> str:
    """Return `text` as one line, with Python's escape sequence for each invisible character."""
    return re.sub(
        r"[^ -~]",
        lambda m: ascii(m[0])[1:-1] if category(m[0]) in _ESCAPED_CATEGORIES else m[0],
        text,
    )


def escape_text(text: str) -> str:
    """Return `text` with each line escaped, and its newlines kept."""
    return "\n".join(map(escape_line, text.split("\n")))


def quote_continuation(text: str) -> str:
    """Return the multi-line `text` escaped, with a bar before each line but the first."""
    return escape_text(text).replace("\n", "\n| ")
