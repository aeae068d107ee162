"""Keeps the arguments of a subject's command, which may hold secrets, out of published files."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

REDACTED = "[redacted]"
# Stands for the value of --command in a stored rerun command.
COMMAND_PLACEHOLDER = '"${SUBJECT_COMMAND:?}"'
# Shorter tokens are ordinary words and numbers more often than secrets.
MIN_SECRET_LENGTH = 4
# A subject's output may be truncated or escaped, so any substring of this length is matched.
SUBSTRING_LENGTH = 8
# The fields of a report that can quote a subject's output.
TEXT_FIELDS = ("message", "notices", "summary", "arithmetic")


def split_argument(argument: str) -> set[str]:
    """Return the values within one `argument`, such as those of --key=VALUE or of `sh -c`."""
    return set(re.findall(r"""[^\s=:,;@&|<>()'"]+""", argument))


def redact_report(report: dict[str, Any], argv: Sequence[str]) -> dict[str, Any]:
    """Return the JSON `report` without the arguments in `argv`, nor snippets that contain one."""
    pattern = _compile_secrets(argv, report.get("subject", ""))

    def redact_value(value: Any, field: str) -> Any:
        if isinstance(value, list):
            return [redact_value(item, field) for item in value]
        if isinstance(value, dict) and field != "case":
            keys = (key for key in value if key != "snippet" or not pattern.search(value[key]))
            return {key: redact_value(value[key], key) for key in keys}
        return _mask_matches(value, pattern) if field in TEXT_FIELDS else value

    return dict(redact_value(report, "")) if argv else report


def redact_text(text: str, argv: Sequence[str]) -> str:
    """Return `text` without the arguments in `argv`."""
    return _mask_matches(text, _compile_secrets(argv))


def _compile_secrets(argv: Sequence[str], subject_name: str = "") -> re.Pattern[str]:
    """Return a pattern whose group 1 matches at each position where a secret starts.

    The program, option names, existing paths and the subject's own name are not secrets.
    """
    arguments = [argument for index, argument in enumerate(argv) if index or "=" in argument]
    substrings = {
        token[start : start + SUBSTRING_LENGTH]
        for argument in arguments
        for token in split_argument(argument)
        if len(token) >= MIN_SECRET_LENGTH and token != subject_name
        if not (re.fullmatch(r"--[a-z-]+", token) or os.path.exists(token))
        for start in range(max(len(token) - SUBSTRING_LENGTH, 0) + 1)
    }
    # In a short option such as -pVALUE, the value has no separator before it.
    option_values = [text[2:] for text in substrings if text[0] == "-"]
    substrings |= {text for text in option_values if len(text) >= MIN_SECRET_LENGTH}
    alternatives = "|".join(map(re.escape, sorted(substrings, key=len, reverse=True)))
    return re.compile(f"(?=({alternatives or '(?!)'}))")


def _mask_matches(text: str, pattern: re.Pattern[str]) -> str:
    masked = {index for match in pattern.finditer(text) for index in range(*match.span(1))}
    return "".join(
        REDACTED if is_masked else "".join(text[index] for index in indices)
        for is_masked, indices in groupby(range(len(text)), masked.__contains__)
    )
