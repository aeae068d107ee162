"""Which step of an additive round is wrong: the gradient, the base learner or the update.

Scores show the three only together, but each has inputs of its own. Only the update reads ν and
the round's number, and only the base learner reads X and combines rows.
"""

import numpy as np

from ensemble_conformance.core.steps import AMBIGUOUS_STEPS, VALUE_STEPS
from ensemble_conformance.diagnosis.localization.conditions import remove_penalty
from ensemble_conformance.diagnosis.localization.fit import Fit, Location, is_failing, is_passing
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_reference.link import probability
from ensemble_reference.logitboost import working_weight

SMALL_RATE = 2.0**-10
# Under these conventions, repeating every row correctly changes the fit.
SIZE_DEPENDENT_CONVENTIONS = {"l1", "l2", "min_gain", "min_leaf_weight", "min_leaf_rows"}


def localize_additive_round(fit: Fit) -> Location | None:
    """Return the location from the first rule that gives one."""
    m = fit.failure.round
    if fit.symptom not in AMBIGUOUS_STEPS or (fit.failure.row or 0) >= len(fit.case.y):
        return None
    # If the subject breaks ties at random, a changed fit proves nothing.
    if not np.isfinite(fit.stages[m]).all() or fit.differs_from(fit.refit()):
        return None
    rules = [_vary_rate] if m == 1 else []
    if fit.symptom in VALUE_STEPS:
        rules += [
            _check_increment_shape,
            _remove_l2,
            _rescale_features,
            _repeat_rows,
            _check_common_factor,
        ]
        rules += [_regroup_rows] if m == 1 else [_reduce_rate, _replay_as_first_round]
        rules += [_default_to_gradient]
    return next(filter(None, (rule(fit) for rule in rules)), None)


def _vary_rate(fit: Fit) -> Location | None:
    other = fit.refit(learning_rate=1.0 if fit.case.learning_rate != 1 else 0.625)
    if not other or not fit.differs_from(other):
        return None
    # The first class's update may have leaked into the gradients of the others.
    if np.abs(other.get_increment(1) - fit.get_increment(1)).max(axis=0).min() <= fit.tolerance:
        return Location(
            fit.gradient_step, "The first step of only some classes depends on the learning rate."
        )
    return Location("update", "The first step is not in proportion to the learning rate.")


def _check_increment_shape(fit: Fit) -> Location | None:
    """For any gradients, a tree has few values, a line is straight, and equal rows move alike."""
    if fit.case.classes:
        return None
    X = np.array(fit.case.X)
    with_copies = fit.refit(X_query=np.r_[X, X / 2 + X[::-1] / 2])
    for other in filter(None, (with_copies, fit.fit_plain_case())):
        if _has_invalid_shape(other, fit.tolerance, other is with_copies):
            return Location(
                "update", "What a round adds is not the output of any one tree or line."
            )
    return None


def _has_invalid_shape(fit: Fit, tolerance: float, has_copies: bool) -> bool:
    case = fit.case
    n = len(case.y)
    X = np.array(case.rows if has_copies else case.X)
    stages = np.array(fit.result.reply.scores, dtype=float)[:, : len(X)] / case.learning_rate
    if len(stages) < 2 or not np.isfinite(stages).all():
        return False
    increments = np.diff(stages, axis=0).T
    tolerance = max(tolerance, 1e3 * fit.unit * np.abs(stages).max())
    if has_copies and np.abs(increments[:n] - increments[n : 2 * n]).max() > tolerance:
        return True
    if case.learner == "tree":
        gap_counts = (np.diff(np.sort(increments[:n], axis=0), axis=0) > tolerance).sum(axis=0)
        return bool(gap_counts.max() >= 2**case.max_depth)
    X = X - X[0]
    design = np.c_[np.ones(len(X)), X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1)]
    residuals = increments - design @ np.linalg.lstsq(design, increments, rcond=None)[0]
    return bool(np.abs(residuals).max() > tolerance)


def _remove_l2(fit: Fit) -> Location | None:
    for change, other in remove_penalty(fit, "l2").items():
        if is_passing(other):
            return Location("leaf", f"This case is right {change}.")
    return None


def _rescale_features(fit: Fit) -> Location | None:
    X = np.array(fit.case.X)
    if fit.differs_from(fit.refit(X=0.5**0.5 * (X - X.min(axis=0) + np.ptp(X, axis=0)))):
        step = "split" if fit.case.learner == "tree" else "slope"
        return Location(step, "The scores change with the units of X.")
    return None


def _repeat_rows(fit: Fit) -> Location | None:
    """A row's gradient and update do not depend on the row count, except through a quantile."""
    if SIZE_DEPENDENT_CONVENTIONS & fit.conventions.keys():
        return None
    has_quantile = can_apply(fit.runner.offer, "huber_quantile")
    if not has_quantile and fit.differs_from(fit.refit_rows(np.tile(range(len(fit.case.y)), 2))):
        return Location(fit.value_step, "The scores change when every row is given twice.")
    return None


def _check_common_factor(fit: Fit) -> Location | None:
    """On a few rows any fault can look like a wrong factor, so it is measured on more."""
    if is_failing(plain := fit.fit_plain_case()) and plain.symptom == "update":
        return Location("update", f"On ordinary data, {plain.failure.detail}.")
    return None


def _regroup_rows(fit: Fit) -> Location | None:
    """Fit the failing row alone, then mixed with others: round 1's gradients do not depend on X.

    If the learner averages correctly, the mixed increment is the mean of the separate ones.
    """
    n = len(fit.case.y)
    if n == 1 or {"leaf", *SIZE_DEPENDENT_CONVENTIONS} & fit.conventions.keys():
        return None
    rows = np.tile(np.arange(n), 4)
    is_alone = rows == fit.failure.row
    is_mixed = is_alone ^ (np.arange(4 * n) >= 3 * n)
    first, second = (fit.refit_rows(rows, X=x[:, None], max_depth=1) for x in (is_alone, is_mixed))
    if not first or not second or not (is_failing(first) or is_failing(second)):
        return None
    separate = first.get_increment(1)
    mixed = second.get_increment(1)
    if min(np.ptp(separate, axis=0).max(), np.ptp(mixed, axis=0).max()) <= fit.tolerance:
        return None
    mixed_weights = fit.weights[rows][is_mixed]
    mean = np.average(separate[is_mixed], axis=0, weights=mixed_weights)
    if abs(mixed[fit.failure.row] - mean).max() > 4 * fit.tolerance:
        return Location(
            fit.value_step,
            "Rows in one leaf do not get the mean of the steps that each gets alone.",
        )
    return Location(fit.gradient_step, "It averages correctly, but a row's own step is wrong.")


def _reduce_rate(fit: Fit) -> Location | None:
    """At a very small ν every round has nearly the gradients of round 1, which passes."""
    m = fit.failure.round
    other = fit.refit(learning_rate=SMALL_RATE / m, sample_weight=None)
    if is_failing(other) and other.failure.round == m:
        error = abs((other.failure.got or 0) - (other.failure.expected or 0))
        if error > 8 * SMALL_RATE * np.abs(other.stages[1] - other.stages[0]).max():
            return Location(
                "update", "This round is wrong even where the scores have hardly moved."
            )
    return None


def _replay_as_first_round(fit: Fit) -> Location | None:
    """Pass the failing round's residuals, or its working weights, to round 1."""
    F = fit.stages[fit.failure.round - 1, :, 0]
    if not fit.case.classifies:
        replay = fit.refit(rounds=1, y=fit.case.y - F)
    elif fit.case.algorithm == "logitboost" and not fit.case.classes:
        w = vectorize(working_weight)(*vectorize(probability)(np.array([F, -F])))
        replay = fit.refit(rounds=1, sample_weight=4 * w * fit.weights)
    else:
        return None
    if is_passing(replay) and "leaf" not in fit.conventions:
        return Location(fit.gradient_step, "Given this round's inputs in round 1, it is right.")
    return localize_additive_round(replay) if is_failing(replay) else None


def _default_to_gradient(fit: Fit) -> Location | None:
    """In one fit, any wrong line looks like a wrong slope, and many faults like a factor."""
    if fit.symptom in ("slope", "update"):
        evidence = "No further fit shows a fault in the base learner or the update."
        return Location(fit.gradient_step, evidence)
    return None
