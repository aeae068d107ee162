"""Cosmic Ray's mutations of the installed source, and their application at import."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from random import Random

import parso
from cosmic_ray.ast import ast_nodes
from cosmic_ray.mutating import MutationVisitor
from cosmic_ray.operators.provider import OperatorProvider

_ENSEMBLES = "base bagging bootstrap forest gb stacking voting weight_boosting"
_HISTOGRAM = "binning gradient_boosting grower predictor"
MODULES = [
    *(f"sklearn.ensemble._{name}" for name in _ENSEMBLES.split()),
    *(f"sklearn.ensemble._hist_gradient_boosting.{name}" for name in _HISTOGRAM.split()),
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "xgboost.sklearn",
    "lightgbm.sklearn",
]
_PROVIDER = OperatorProvider()
# The two operators that take arguments need the name of a variable from the user.
OPERATORS = {name: _PROVIDER[name]() for name in _PROVIDER if not _PROVIDER[name].arguments()}
_STATEMENTS = "simple_stmt if_stmt for_stmt while_stmt with_stmt try_stmt funcdef decorated"


@dataclass(frozen=True)
class Mutant:
    module: str
    operator: str
    occurrence: int
    line: int
    lines: range | None  # those of its statement, or None if that runs only at import
    is_declaration: bool  # it is outside every function body, as a default is

    @property
    def name(self):
        return f"{self.module}:{self.line}:{self.operator}:{self.occurrence}"

    @property
    def library(self):
        return self.module.partition(".")[0]

    def is_covered_by(self, lines_by_module):
        # A test that executes no line may still inspect a signature.
        if self.is_declaration and not lines_by_module:
            return True
        executed = lines_by_module.get(self.module, set())
        return bool(executed) if self.lines is None else not executed.isdisjoint(self.lines)

    def create_source(self):
        """Return the mutated module. This changes the cached tree, so only a fork may call it."""
        visitor = MutationVisitor(self.occurrence, OPERATORS[self.operator])
        return visitor.walk(parse_module(self.module)).get_code()


def is_installed(module):
    return bool(find_spec(module.partition(".")[0]))


def find_path(module):
    package, *parts = module.split(".")
    return Path(find_spec(package).origin).parent.joinpath(*parts).with_suffix(".py")


@cache
def parse_module(module):
    return parso.parse(find_path(module).read_text())


@cache
def list_sites(module):
    """Return the mutants of `module`, grouped by the expression that they replace."""
    sites = defaultdict(list)
    nodes = list(ast_nodes(parse_module(module)))
    for name, operator in OPERATORS.items():
        positions = ((node, span) for node in nodes for span in operator.mutation_positions(node))
        for occurrence, (node, span) in enumerate(positions):
            location = span[0][0], _find_lines(node), _is_declaration(node)
            sites[span].append(Mutant(module, name, occurrence, *location))
    return [sites[span] for span in sorted(sites)]


def _is_declaration(node):
    body = node.search_ancestor("suite")
    return not (body and body.search_ancestor("funcdef"))


def _find_lines(node):
    statement = node if node.type in _STATEMENTS.split() else None
    statement = statement or node.search_ancestor(*_STATEMENTS.split())
    is_function = statement and "funcdef" in (statement.type, statement.children[-1].type)
    if not (is_function or node.search_ancestor("funcdef")):
        return None
    return range(statement.start_pos[0], statement.end_pos[0] + 1)


def draw_mutants(seed, count, modules=MODULES):
    """Return one mutant at each of `count` sites. A larger `count` extends the same sample.

    A uniform draw of mutants would favor the 11 replacements of a binary operator, most of which
    only raise a TypeError.
    """
    random = Random(seed)
    mutants = [random.choice(site) for module in modules for site in list_sites(module)]
    random.shuffle(mutants)
    return mutants[:count]


def unload_modules(prefixes):
    """Make the next import of each Python module under `prefixes` execute it again."""
    for name, module in [*sys.modules.items()]:
        if name.startswith(prefixes) and str(getattr(module, "__file__", "")).endswith(".py"):
            del sys.modules[name]
            parent, _, attribute = name.rpartition(".")
            if parent in sys.modules:
                vars(sys.modules[parent]).pop(attribute, None)


class MutantImporter(SourceFileLoader):
    """An entry of `sys.meta_path` that compiles `source` for `module`, and writes no bytecode."""

    def __init__(self, module, source):
        super().__init__(module, str(find_path(module)))
        self.source = source

    def find_spec(self, name, path=None, target=None):
        return spec_from_file_location(name, self.path, loader=self) if name == self.name else None

    def get_code(self, name):
        return self.source_to_code(self.source, self.path)
