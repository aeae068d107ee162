"""The arithmetic of a leaf's value, and of the initial score."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.reporting.explanation.equation import Equation, Line, evaluate_formula
from ensemble_conformance.reporting.explanation.gradients import name_weight_sum
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.gradient import Gradients, compute_gradients
from ensemble_conformance.verification.rules.leaf import (
    compute_leaf_value,
    has_median_leaves,
    sum_leaf,
)
from ensemble_conformance.verification.rules.losses import LogLink, Squared, get_loss
from ensemble_reference.variants.conventions import describe


def explain_leaf(
    notation: Notation,
    gradients: Gradients,
    rows: Array,
    constraints: NodeConstraints = UNCONSTRAINED,
    got: float | None = None,
) -> tuple[list[Line], float]:
    """Return the lines for a leaf with the training `rows`, and its value before the rate."""
    if not len(rows):
        return ["No training row reaches this leaf, so its value is 0."], 0
    conventions = gradients.context.conventions
    value = compute_leaf_value(gradients, rows, constraints).scale(notation.scale)
    heading = f"The leaf holds {notation.format_rows(rows)}."
    if has_median_leaves(gradients):
        return [heading, *_explain_median_leaf(notation, gradients, rows, value, got)], value.center
    G = -sum_leaf(gradients, gradients.G, rows).center
    H = sum_leaf(gradients, gradients.leaf_weights, rows).center
    symbol, meaning = name_weight_sum(gradients, gradients.leaf_weights)
    l2 = conventions.l2 + constraints.extra_l2
    formula = "-soft_threshold(G, l1)" if conventions.l1 else "-G"
    formula += f"/({symbol} + l2)" if l2 else f"/{symbol}"
    formula = f"clip({formula}, leaf_clip)" if conventions.leaf_clip < inf else formula
    factor = gradients.step_scale * notation.scale
    formula = formula if factor == 1 else f"c*({formula})"
    values = {"G": G, symbol: H, "l1": conventions.l1, "l2": l2, "c": factor}
    equation = Equation.create(
        "leaf value", value.center, [formula], got, leaf_clip=conventions.leaf_clip, **values
    )
    lines: list[Line] = [
        f"{heading} G = {notation.format_number(G)} is the sum of the gradients g,"
        f" and {symbol} = {notation.format_number(H)} {meaning}.",
        *explain_factor(notation, gradients),
        equation,
    ]
    if not equation.formula:
        unbounded = evaluate_formula(formula, equation.values)
        reason = "the rule for a tree without a split"
        reason = reason if constraints is UNCONSTRAINED else "the monotone constraints"
        lines.insert(-1, Equation(f"without {reason}", unbounded, formula, equation.values))
    return lines, value.center


def explain_factor(notation: Notation, gradients: Gradients) -> Iterator[str]:
    """Yield what the factor c of a leaf's formula stands for, if it has one."""
    factor = gradients.step_scale * notation.scale
    if factor == 0.5:
        yield "c = 0.5, since a score is half the log-odds."
    elif factor != 1:
        is_printed = factor == get_loss(gradients.context).gradient_scale
        loss = "log2(1 + exp(-2*t*score)), t = 2*y - 1" if is_printed else "its loss"
        text = "2/log(2)" if is_printed else notation.format_number(factor)
        yield f"c = {text}: -c*g is the negative gradient of {loss}."


def _explain_median_leaf(
    notation: Notation, gradients: Gradients, rows: Array, value: Interval, got: float | None
) -> Iterator[Line]:
    context = gradients.context
    if notation.source_rows is not None:
        residuals = notation.format_numbers(gradients.residuals.values[rows])
        yield f"Their residuals y - score are {residuals}."
    name = _name_quantile(notation, context, "the residuals", context.median_rule)
    if context.conventions.leaf == "huber_step":
        delta = notation.format_number(gradients.delta.center)
        name = f"m + mean(clip(residual - m, {delta})), where m is {name},"
    yield Equation.create(f"leaf value = {name}", value.center, [], got)


def _name_quantile(
    notation: Notation, context: VerificationContext, data: str, rule: str | None
) -> str:
    level = get_loss(context).get_quantile_level(context)
    name = "median" if level == 0.5 else f"{notation.format_number(level)} quantile"
    return f"the {'weighted ' * context.has_weights}{name} of {data}" + f" ({rule})" * bool(rule)


def explain_initial_score(
    notation: Notation,
    context: VerificationContext,
    class_index: int,
    expected: Interval,
    actual: Array,
) -> Iterator[Line]:
    """Yield the lines for one of the `actual` initial scores. All are on the subject's scale."""
    loss = get_loss(context)
    rule = context.conventions.start
    values: dict[str, float] = {}
    name = ""
    formula = ""
    if context.offset is not None:
        name = "the offset, alone or plus the constant at which the gradients sum to 0"
    elif rule == "zero" or (rule is None and context.algorithm != "gradient_boosting"):
        formula = "0"
    elif rule == "zero_then_step":
        scores = np.zeros((context.row_count, context.class_count or 1))
        gradients = compute_gradients(context, scores, 0, class_index)
        yield "G and H are the sums of all gradients and hessians at a score of 0."
        values = {"G": -gradients.G.values.sum(), "H": gradients.H.values.sum()}
        formula = "-G/H" if gradients.step_scale * notation.scale == 1 else "-G/H/2"
    elif context.class_count:
        weights = np.bincount(context.y.astype(int), context.w)
        yield f"W_k is the weight of class k: {notation.format_numbers(weights)}."
        yield "The scores may share any constant, so each is measured from that of class 0."
        values = {"W_k": weights[class_index], "W_0": weights[0], "score_0": actual[0]}
        formula = "score_0 + log(W_k/W_0)"
    elif loss.classifies:
        yield "W_1 and W_0 are the weights of the classes 1 and 0."
        values = {"W_1": context.w @ context.y, "W_0": context.w @ (1 - context.y)}
        formula = "log(W_1/W_0)" if notation.scale == 2 else "log(W_1/W_0)/2"
    elif rule == "mean" or (rule is None and isinstance(loss, Squared | LogLink)):
        yield "S is the sum of w*y, and W that of the weights w, which are 1 by default."
        values = {"S": context.w @ context.y, "W": context.w.sum()}
        formula = "log(S/W)" if isinstance(loss, LogLink) else "S/W"
    elif rule is None and loss.has_median_leaves:
        ends = (expected.center + sign * expected.tolerance for sign in (-1, 1))
        span = " to ".join(dict.fromkeys(map(notation.format_number, ends)))
        name = f"{_name_quantile(notation, context, 'y', None)} (allowed: {span})"
    else:
        name = describe("start", rule) if rule else "the constant at which the gradients sum to 0"
    label = "initial score" + f" of class {class_index}" * bool(context.class_count)
    label += f" = {name}" * bool(name)
    got = actual[class_index]
    yield Equation.create(label, expected.center, filter(None, [formula]), got, **values)
