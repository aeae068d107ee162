"""The formulas that are one edit away from a given one, as in mutation testing."""

import ast
from collections.abc import Callable, Iterator, Sequence

# From a formula and the expressions that may be put into it, to its edits.
type ListEdits = Callable[[str, Sequence[str]], Iterator[str]]

_COMPARISONS = ("<", "<=", ">", ">=")
_OPERATORS = ("+", "-", "*", "/")
_WRAPPERS = ("-{}", "2*{}", "{}/2", "{} + 1", "{} - 1", "1 - {}", "{}**2", "sqrt({})", "abs({})")
_CONSTANTS = ("0", "1", "0.5", "0.25")


def list_replacements(formula: str, operands: Sequence[str]) -> Iterator[str]:
    """Yield `formula` with one part dropped or replaced, or without one pair of parentheses."""
    for before, node, after in _split_formula(formula):
        yield from (f"{before}({text}){after}" for text in _replace_node(node, operands))
        if before.endswith(("*(", "/(", "- (")) and after.startswith(")"):
            yield before[:-1] + ast.unparse(node) + after[1:]


def list_extensions(formula: str, operands: Sequence[str]) -> Iterator[str]:
    """Yield `formula` with one more operation."""
    for before, node, after in _split_formula(formula):
        if not (_is_condition(node) or isinstance(node, ast.Constant)):
            text = f"({ast.unparse(node)})"
            texts = [wrapper.format(text) for wrapper in _WRAPPERS]
            texts += [f"{text} {sign} {operand}" for operand in operands for sign in _OPERATORS]
            yield from (f"{before}({text}){after}" for text in texts)


def normalize_formula(formula: str) -> str:
    """Return `formula` without redundant parentheses."""
    text = ast.unparse(ast.parse(formula))
    return text.replace(" ** ", "**").replace(" * ", "*").replace(" / ", "/")


def _split_formula(formula: str) -> Iterator[tuple[str, ast.expr, str]]:
    """Yield each subexpression, between the text before it and the text after it."""
    for node in _list_expressions(ast.parse(formula, mode="eval").body):
        yield formula[: node.col_offset], node, formula[node.end_col_offset :]


def _list_expressions(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield from _list_expressions(child)


def _is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.BitAnd)


def _replace_node(node: ast.expr, operands: Sequence[str]) -> Iterator[str]:
    """Yield `node` without an operand or with another operator, and what may stand in for it."""
    match node:
        case ast.Compare(left, _, [right]):
            yield from (f"{ast.unparse(left)} {sign} {ast.unparse(right)}" for sign in _COMPARISONS)
        case ast.BinOp(left, _, right):
            first, second = (f"({ast.unparse(side)})" for side in (left, right))
            signs = ("|",) if _is_condition(node) else _OPERATORS
            yield from (first, second, *(f"{first} {sign} {second}" for sign in signs))
            yield from (f"{second} {sign} {first}" for sign in signs if sign in "-/")
        case ast.UnaryOp(_, argument) | ast.Call(_, [argument, *_]):
            yield ast.unparse(argument)
    yield from ["True"] if _is_condition(node) else [*operands, *_CONSTANTS]
