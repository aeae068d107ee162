"""A page that starts with `computed: true` is a Jinja template over the project's own code."""

from importlib import import_module
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from ensemble_conformance.core.steps import get_step_title
from statements import list_defects, read_statements

FRONT_MATTER = "---\ncomputed: true\n"
# Each is a directive that defines a stable name, and a role that links to it.
NAMES = ("step", "convention", "check", "test", "source")

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["digits"] = lambda number, digits=4: f"{float(number):.{digits}g}"
_templates.filters["fixed"] = lambda number, decimals: f"{float(number):.{decimals}f}"
_templates.globals.update(
    {name: import_module(name) for name in ("listings", "measurements", "names", "plots")},
    examples=import_module("ensemble_reference.examples"),
    get_step_title=get_step_title,
    module=import_module,
    ref=import_module("ensemble_reference"),
    zip=zip,
)


def _load_statements(app: Sphinx) -> None:
    """Raise ExtensionError, which fails a build without -W too, if a statement lacks a link."""
    directory = app.srcdir / "spec"
    if defects := list(list_defects(directory)):
        raise ExtensionError("\n".join(defects))
    _templates.globals["statements"] = read_statements(directory)


def _render_page(app: Sphinx, page: str, source: list[str]) -> None:
    if source[0].startswith(FRONT_MATTER):
        app.env.note_reread()
        source[0] = _templates.from_string(source[0]).render(pages=app.env.found_docs)


def setup(app: Sphinx) -> None:
    for name in NAMES:
        app.add_object_type(name, name)
    app.connect("builder-inited", _load_statements)
    app.connect("source-read", _render_page)
