"""The normative statements of the specification, with their code, tests and checks."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import listings
import names
from ensemble_conformance.core.steps import STEPS

REGISTRY = "statements.toml"
_CALL = re.compile(r'\{% call m\.statement\("([^"]*)".*?\{% endcall %\}', re.S)


@dataclass(frozen=True)
class Statement:
    code: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    no_checks: str = ""
    failures: list[str] = field(default_factory=list)


def read_statements(directory: Path) -> dict[str, Statement]:
    """Return the statements of the specification in `directory`, by id."""
    entries = tomllib.loads((directory / REGISTRY).read_text(encoding="utf-8"))
    return {name: Statement(**entry) for name, entry in entries.items()}


def list_defects(directory: Path) -> Iterator[str]:
    """Yield a message for each missing or broken link of the specification in `directory`."""
    statements = read_statements(directory)
    page_counts: Counter[str] = Counter()
    for path in sorted(directory.glob("*.md")):
        text = path.read_text(encoding="utf-8")
        page_counts.update(_CALL.findall(text))
        if "$$" in _CALL.sub("", text):
            yield f"{path.name} has a formula outside a statement, so it has no test"
    for name in sorted(page_counts.keys() - statements):
        yield f"statement {name} has no test: it is not in {REGISTRY}"
    tests = {name for _, _, sources in listings.list_tests() for name in sources}
    for name, statement in statements.items():
        if page_counts[name] != 1:
            yield f"statement {name} is in the pages {page_counts[name]} times; expected once"
        yield from (f"statement {name} {text}" for text in _list_link_defects(statement, tests))


def _list_link_defects(statement: Statement, tests: set[str]) -> Iterator[str]:
    for kind, links, exists in (
        ("code", statement.code, _has_source),
        ("test", statement.tests, tests.__contains__),
        ("check", statement.checks, names.is_check),
    ):
        if not links and not (kind == "check" and statement.no_checks):
            yield f"has no {kind}"
        yield from (f"has the unknown {kind} {link}" for link in links if not exists(link))
    yield from (f"has the unknown step {step}" for step in statement.failures if step not in STEPS)


def _has_source(name: str) -> bool:
    try:
        return bool(listings.extract_source(name))
    except ImportError, AttributeError, LookupError:
        return False
