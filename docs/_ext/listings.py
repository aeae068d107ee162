"""Lines of the project's source, as it stands."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent

ROOT = Path(__file__).parents[2]


def extract_source(*names: str) -> str:
    """Return the source of the reference's objects `names`, each as module:name.

    With `#3` after a name, only the lines from `# Step 3:` to the next empty line or dedent.
    """
    return "\n\n".join(map(_extract_object, names))


def _extract_object(name: str) -> str:
    path, _, step = name.partition("#")
    source = inspect.getsource(resolve_name(f"ensemble_reference.{path}"))
    if step:
        if not (match := re.search(rf"^( *)# Step {step}:.*\n(\1.*\n)*", source, re.M)):
            raise LookupError(f"{path} has no comment for step {step}")
        source = match[0]
    return dedent(source).rstrip()


def list_objects(names: Iterable[str]) -> list[str]:
    """Return the distinct objects of `names`, without their steps."""
    return list(dict.fromkeys(name.partition("#")[0] for name in names))


def list_tests() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield the name, the docstring and the tests' sources of each file of the spec suite."""
    for path in sorted((ROOT / "spec_tests").glob("test_*.py")):
        text = path.read_text(encoding="utf-8")
        tree = ast.parse(text)
        lines = text.splitlines()
        sources = {
            node.name: "\n".join(
                lines[(node.decorator_list or [node])[0].lineno - 1 : node.end_lineno]
            )
            for node in tree.body
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
        }
        yield path.name, ast.get_docstring(tree) or "", sources
