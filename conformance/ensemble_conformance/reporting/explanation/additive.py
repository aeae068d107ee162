"""The arithmetic of a wrong round of gradient boosting or LogitBoost."""

import re
from collections.abc import Generator, Iterator
from math import inf

import numpy as np

from ensemble_conformance.reporting.explanation.equation import Equation, Line
from ensemble_conformance.reporting.explanation.gradients import explain_gradient, uses_hessian
from ensemble_conformance.reporting.explanation.learners import (
    describe_gaps,
    explain_exported_tree,
    explain_inferred_tree,
)
from ensemble_conformance.reporting.explanation.leaves import explain_factor, explain_leaf
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.symptom import Symptom
from ensemble_conformance.reporting.results import group_by
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.inference.line_fit import LineFit
from ensemble_conformance.verification.inference.nodes import get_constraints
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.replies.additive import AdditiveRound
from ensemble_conformance.verification.replies.exported import WRONG_UPDATE, ExportedTreeFit
from ensemble_reference.learners.criteria import least_squares

MAX_LEAVES = 8


def explain_additive_round(notation: Notation, symptom: Symptom) -> Iterator[Line]:
    """Yield the round's table, and the arithmetic of its failing row."""
    context = symptom.context
    row = symptom.row
    number = symptom.failure.round
    if symptom.failure.expected is None:
        return
    if symptom.step == "update" and re.match(r"class \d", symptom.failure.detail):
        yield from _explain_centering(notation, symptom)
        return
    k = symptom.class_index
    if symptom.step == "stop" or not np.isfinite(symptom.failure.got or 0):
        context = context.strict  # under which the verifier found the expected value
    fit = AdditiveRound(context, symptom.fit, number).create_fit(k)
    gradients = fit.gradients
    scores = notation.scale * symptom.fit.stages[number - 1, :, k]
    steps = notation.scale * fit.steps.center
    columns = {"w": gradients.context.w} if context.has_weights or context.case.subsample else {}
    columns |= {"score": scores, "g": -gradients.G.values}
    columns |= {"h": gradients.H.values} if uses_hessian(gradients) else {}
    columns |= {"z": gradients.G.values / gradients.H.values} if not context.loss else {}
    location = f"Round {number}" + f", class {k}" * bool(context.class_count)
    if number > 1:
        history = notation.format_numbers(notation.scale * symptom.fit.stages[:number, row, k])
        yield f"The marked row's scores before round {number}, from the initial one on: {history}."
    yield f"{location}: each row's score before it, and the step that it added to that score."
    yield "The scores and steps are its own; the other values are computed from them."
    yield from notation.format_table(context, [row], columns | {"step": steps})
    if row < context.row_count and gradients.context.w[row]:
        yield from explain_gradient(notation, gradients, row, k)
    if isinstance(fit, LineFit):
        step = yield from _explain_line(notation, symptom, fit)
    elif symptom.step == "split":
        yield from _explain_shape(notation, fit)
        return
    elif isinstance(fit, ExportedTreeFit) and symptom.failure.detail.startswith(WRONG_UPDATE):
        step = notation.scale * fit.partition.leaf_values[fit.partition.leaf_of_row[row]]
        yield Equation.create("step = the value of its exported leaf", step, [], steps[row])
    else:
        step = yield from _explain_tree_step(notation, symptom, fit)
    if context.algorithm != "logitboost" or not context.class_count:
        values = {"score": scores[row], "step": step}
        got = notation.scale * (symptom.failure.got or 0)
        yield Equation.create("new score", scores[row] + step, ["score + step"], got, **values)


def _explain_tree_step(
    notation: Notation, symptom: Symptom, fit: TreeFit
) -> Generator[Line, None, float]:
    """Yield the lines for the failing row's leaf, and return its expected step."""
    got = notation.scale * fit.steps.center[symptom.row]
    is_finite = np.isfinite(fit.steps.center).all()
    has_own_leaf = is_finite and symptom.step not in ("unseen", "stop")
    own_leaves = fit.list_leaves() if has_own_leaf else []
    rows = next((rows for rows in own_leaves if symptom.row in rows), None)
    if rows is None:
        tree = fit.search.find_tree(fit.fits_leaf, ()) if is_finite else None
        tree = tree or fit.search.find_best_tree()
        rows = tree.find_leaf(fit.context.X[symptom.row])
        yield from describe_gaps(notation, tree)
    shows_leaf = symptom.faulty_step not in ("update", "stop", "unseen")
    lines, value = explain_leaf(
        notation,
        fit.gradients,
        np.array(rows, int),
        get_constraints(rows),
        got / fit.rate.center if shows_leaf else None,
    )
    yield from lines
    step = notation.scale * fit.compute_step(rows).center
    values = {"learning_rate": fit.rate.center, "leaf": value}
    yield Equation.create("step", step, ["learning_rate*leaf"], got, **values)
    return float(step)


def _explain_shape(notation: Notation, fit: TreeFit) -> Iterator[Line]:
    context = fit.context
    leaves = fit.list_leaves()
    if sum(map(len, leaves)) < len(fit.search.rows):  # under constraints, it lists only right ones
        by_step = group_by(fit.search.rows, lambda row: f"{fit.steps.center[row]:.5g}")
        leaves = [tuple(rows) for rows in by_step.values()]
    own = {tuple(sorted(rows)) for rows in leaves}
    best = {tuple(sorted(rows)) for rows in fit.search.find_best_tree().list_leaves()}
    for label, groups in ("its tree", own - best), ("a best tree", best - own):
        texts = map(notation.format_rows, sorted(groups)[:MAX_LEAVES])
        yield f"Leaves that only {label} has: {' | '.join(texts) or 'none'}."
    if context.conventions.growth == "oblivious":
        return
    if isinstance(fit, ExportedTreeFit):
        yield from explain_exported_tree(notation, fit.criterion, fit.partition)
    elif context.growth.max_leaves == inf:
        leaf_of_row = np.zeros(context.row_count, int)
        for index, rows in enumerate(leaves):
            leaf_of_row[[*rows]] = index
        yield from explain_inferred_tree(notation, fit.search, leaf_of_row)


def _explain_line(
    notation: Notation, symptom: Symptom, fit: LineFit
) -> Generator[Line, None, float]:
    """Yield the lines for a componentwise linear fit, and return the failing row's step."""
    context = symptom.context
    row = symptom.row
    got = fit.steps.center[row]
    expected = got + (symptom.failure.expected or 0) - (symptom.failure.got or 0)
    steps = fit.lines.center[row]
    is_finite = np.isfinite(expected)
    column = int(
        np.abs(steps - (expected if is_finite else fit.compute_expected_steps()[row])).argmin()
    )
    design = fit.design[: context.row_count]
    G = -fit.gradients.G.values @ design
    H = fit.gradients.split_weights.values @ design**2
    weight = "h" if fit.gradients.split_weights is fit.gradients.H else "w"
    yield (
        f"u is 1 for the intercept, or a column minus its mean under the weights {weight}."
        f" G is the sum of g*u, and U that of {weight}*u^2."
    )
    names = ["the intercept", *(f"x{j}" for j in range(len(G) - 1))]
    for j in np.argsort(-np.nan_to_num(G * G / H))[:MAX_LEAVES] if symptom.step == "column" else ():
        gain = vectorize(least_squares)(H[j], G[j]) if H[j] else 0
        yield Equation.create(f"gain of {names[j]}", gain, ["G**2/U"], G=G[j], U=H[j])
    yield from explain_factor(notation, fit.gradients)
    factor = fit.gradients.step_scale * notation.scale
    formula = f"learning_rate*{'c*' * (factor != 1)}(-G/U)*u"
    values = {"G": G[column], "U": H[column], "u": fit.design[row, column], "c": factor}
    step = notation.scale * steps[column]
    name = f"step along {names[column]}"
    yield Equation.create(
        name, step, [formula], notation.scale * got, learning_rate=fit.rate.center, **values
    )
    return float(step)


def _explain_centering(notation: Notation, symptom: Symptom) -> Iterator[Line]:
    """LogitBoost for K classes moves each score by its centered fit."""
    assert symptom.fit.learners is not None
    index = symptom.failure.round - 1
    fits = symptom.fit.learners[index, symptom.row]
    yield f"The round's fits for this row, by class: {notation.format_numbers(fits)}."
    yield Equation.create(
        "new score",
        symptom.failure.expected or 0,
        ["score + learning_rate*(K - 1)/K*(fit - mean_fit)"],
        symptom.failure.got,
        score=symptom.fit.stages[index, symptom.row, symptom.class_index],
        learning_rate=symptom.context.learning_rate.center,
        K=len(fits),
        fit=fits[symptom.class_index],
        mean_fit=fits.mean(),
    )
