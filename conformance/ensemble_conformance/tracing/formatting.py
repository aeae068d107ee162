"""Numbers and learners as text. The caller escapes the result for its medium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mpmath import nstr

from ensemble_reference.learners import Line, Split
from ensemble_reference.newton_trees import Branch, CategorySet

TABLE_DIGITS = 6


def format_decimal(value: Any, digits: int) -> str:
    return str(nstr(value, digits)).removeprefix("+").replace("inf", "Infinity")


@dataclass(frozen=True)
class Formatter:
    features: Sequence[str]
    digits: int

    def format_number(self, value: Any) -> str:
        text = format_decimal(value, self.digits) if hasattr(value, "_mpf_") else str(value)
        return text.removesuffix(".0").replace("nan", "NaN")

    def format_lines(self, g: Any) -> Iterator[str]:
        """Yield the learner `g` as indented lines."""
        if not isinstance(g, Split | Branch):
            yield self.format_inline(g) if _is_linear(g) else f"always {self.format_inline(g)}"
            return
        for head, child in ((f"if {self._format_condition(g)}:", g.left), ("else:", g.right)):
            if isinstance(child, Split | Branch):
                yield from (head, *(f"  {line}" for line in self.format_lines(child)))
            else:
                yield f"{head} {self.format_inline(child)}"

    def format_inline(self, g: Any, is_nested: bool = False) -> str:
        """Return the learner `g` as one line."""
        if isinstance(g, Split | Branch):
            left, right = (self.format_inline(child, True) for child in (g.left, g.right))
            text = f"if {self._format_condition(g)} then {left} else {right}"
            return f"({text})" if is_nested else text
        if _is_linear(g):
            shift = f"{'+' if g.centre < 0 else '-'} {self.format_number(abs(g.centre))}"
            return f"{self.format_number(g.slope)} * ({self.features[g.feature]} {shift})"
        return self.format_number(g.slope if isinstance(g, Line) else g.value)

    def _format_condition(self, node: Split | Branch) -> str:
        """Return the condition under which a row goes left at `node`."""
        condition = node.condition if isinstance(node, Branch) else node
        name = self.features[condition.feature]
        if isinstance(condition, CategorySet):
            codes = sorted(float(code) for code in condition.categories if code is not None)
            test = f"{name} in {{{', '.join(map(self.format_number, codes))}}}"
            is_missing_left = None in condition.categories
        else:
            test = f"{name} <= {float(condition.threshold):.15g}"
            is_missing_left = getattr(condition, "missing_left", False)
        return test + " or missing" * is_missing_left


def _is_linear(g: Any) -> bool:
    return isinstance(g, Line) and g.feature is not None
