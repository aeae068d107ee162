"""The arithmetic of an audit's failure. It shows sums, and never a row of the user's data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.reporting.explanation.equation import Equation, Line, list_symbols
from ensemble_conformance.reporting.explanation.gradients import explain_gradient
from ensemble_conformance.reporting.explanation.leaves import explain_initial_score, explain_leaf
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.splits import explain_tree_split
from ensemble_conformance.reporting.explanation.voting import create_alpha_equation
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.trees.failure import (
    LeafInputs,
    SplitInputs,
    TreeFailure,
    VoteInputs,
)

# What a recomputation defines, beside the constants of its formulas.
_SUMS = {"G": "g.sum()", "H": "h.sum()", "W": "w.sum()"}
_VARIABLES = {"score", "y", "w", "p", "leaf", *_SUMS}
_DEFINITIONS = {
    "clip": "clip = lambda x, limit: np.clip(x, -limit, limit)",
    "soft_threshold": "soft_threshold = lambda x, l1: x - np.clip(x, -l1, l1)",
    "max": "max = np.maximum",
    **{name: f"{name} = np.{name}" for name in ("exp", "sqrt", "sign")},
}


def explain_model_failure(
    notation: Notation, model: TrainedModel, failure: TreeFailure
) -> Iterator[Line]:
    """Yield the lines for `failure`, if it has the inputs of the rule that it broke."""
    match failure.inputs:
        case LeafInputs(partition, node, gradients, _) as inputs:
            row = int(partition.get_rows(node)[:1].sum())
            yield from _describe_gradients(notation, gradients, row, failure)
            yield from _explain_stored_leaf(notation, inputs, failure)
        case SplitInputs(_, _, splits) as inputs:
            if isinstance(splits.criterion, NewtonCriterion):
                row = int(splits.candidates.rows[0])
                yield from _describe_gradients(notation, splits.criterion.gradients, row, failure)
            yield from explain_tree_split(notation, inputs)
        case VoteInputs(weights, error):
            yield create_alpha_equation(weights, error, failure.got or 0)
        case _ if failure.step == "start" and failure.expected is not None:
            assert model.initial_scores is not None
            context = replace(model.context, w=model.data.weights)
            expected = Interval(failure.expected, failure.bound or 0)
            class_index = failure.class_index or 0
            yield from explain_initial_score(
                notation, context, class_index, expected, model.initial_scores
            )


def write_recomputation(notation: Notation, failure: TreeFailure) -> str:
    """Return code for a wrong leaf's expected value, given each row's `leaves` and `scores`.

    It is empty if the library's predictions and the data do not determine that value.
    """
    if not isinstance(inputs := failure.inputs, LeafInputs):
        return ""
    gradients = inputs.gradients
    context = gradients.context
    rows = inputs.partition.get_rows(inputs.node)
    is_plain = context.sample is None and context.offset is None and gradients.scores is not None
    is_plain &= not (context.class_count or context.growth.categorical or gradients.delta.tolerance)
    if not (is_plain and len(rows) and np.isfinite(failure.got or 0)):
        return ""
    row_lines = [*explain_gradient(notation, gradients, int(rows[0]))]
    lines = [*row_lines, *_explain_stored_leaf(notation, inputs, failure)]
    equations = [line for line in lines if isinstance(line, Equation)]
    if not all(equation.formula for equation in equations):
        return ""
    symbols = {symbol: e for e in equations for symbol in list_symbols(e.formula or "")}
    code = [
        _DEFINITIONS.get(symbol) or f"{symbol} = {float(equation.values[symbol])!r}"
        for symbol, equation in symbols.items()
        if symbol not in {*_VARIABLES, "abs"}
    ]
    has_labels = get_loss(context).classifies and np.isin(context.y, [0, 1]).all()
    y = "np.unique(y, return_inverse=True)[1]" if has_labels else "np.asarray(y, float)"
    code += [
        f"rows = leaves == {failure.node}",
        "w = (np.ones(len(y)) if w is None else np.asarray(w, float))[rows]",
        f"y = {y}[rows]",
        f"actual = {failure.got!r}",
        f"score = scores[rows] - actual{' + initial_score' * ('initial_score' in symbols)}",
    ]
    for equation in equations:
        name = {"leaf value": "leaf", "stored value": "expected"}.get(equation.name)
        used = list_symbols(equation.formula or "")
        code += [f"{symbol} = {total}" for symbol, total in _SUMS.items() if symbol in used]
        code.append(f"{name or equation.name[-1]} = {equation.formula}")
    return "\n".join([*code, 'print("actual", actual, "expected", expected)'])


def _describe_gradients(
    notation: Notation, gradients: Gradients, row: int, failure: TreeFailure
) -> Iterator[str]:
    """Yield the formulas that hold for `row`, without its values."""
    lines = explain_gradient(notation, gradients, row, failure.class_index or 0)
    formulas = [
        f"{line.name} = {notation.format_formula(line.formula)}"
        for line in lines
        if isinstance(line, Equation) and line.formula
    ]
    if formulas:
        yield f"For each row, at its raw score before the round: {'; '.join(formulas)}."
    if gradients.context.sample is not None:
        yield "Only the rows in the round's sample count."


def _explain_stored_leaf(
    notation: Notation, inputs: LeafInputs, failure: TreeFailure
) -> Iterator[Line]:
    partition, node, gradients, rate = inputs
    rows = partition.get_rows(node)
    lines, value = explain_leaf(notation, gradients, rows, partition.get_constraints(node))
    yield from lines
    expected = failure.expected or 0
    learning_rate = rate.center / notation.scale
    # LightGBM adds the initial score to the leaves of its first tree.
    formulas = ["learning_rate*leaf"] + ["initial_score + learning_rate*leaf"] * (
        failure.round == 1
    )
    values = {"leaf": value, "initial_score": expected - learning_rate * value}
    yield Equation.create(
        "stored value", expected, formulas, failure.got, learning_rate=learning_rate, **values
    )
