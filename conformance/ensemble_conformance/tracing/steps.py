"""A round as its printed steps, each with the quantities that it computes."""

from dataclasses import dataclass, field, replace
from typing import Any

from ensemble_conformance.tracing.run import Run
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_reference import Binomial, empirical_risk
from ensemble_reference.averages import mean, normalise
from ensemble_reference.elementary import exp, ln2, log
from ensemble_reference.learners import Split
from ensemble_reference.multiclass.model import class_probability
from ensemble_reference.precision import Real


@dataclass(frozen=True)
class Step:
    """`columns` are by training row. For K classes, an entry may be a list by class."""

    number: str
    text: str
    columns: dict[str, list[Any]]
    values: dict[str, Real] = field(default_factory=dict)
    learners: list[Any] = field(default_factory=list)


def get_title(run: Run) -> str:
    suffix = " for K classes" * run.is_multiclass
    if run.problem.variant.half_alpha:
        return "AdaBoost (Algorithm 2.1 in the half-alpha form)"
    if run.problem.variant.penalties is not None:
        return f"Newton boosting, {run.case.loss} loss"
    if run.case.algorithm == "adaboost":
        return f"{'SAMME' if run.is_multiclass else 'AdaBoost'} (Algorithm 2.1{suffix})"
    if run.case.algorithm == "logitboost":
        return f"LogitBoost{suffix}"
    return f"Gradient descent boosting (Algorithm 2.2), {run.case.loss} loss"


def build_first_step(run: Run) -> Step:
    if run.case.algorithm == "adaboost":
        return Step("1", "start from weights w that sum to 1", {"w": normalise(run.weights)})
    columns = {"weight": run.weights} if run.case.sample_weight else {}
    if run.case.algorithm == "logitboost":
        return Step("1", "start from F = 0, with all classes equally likely", columns)
    f_0 = run.model.start
    values = {f"f_0[{k}]": f for k, f in enumerate(f_0)} if run.is_multiclass else {"f_0": f_0}
    is_given = run.problem.variant.initial_score is not None
    title = "the given initial score" if is_given else get_loss(run.case).initial_score_title
    return Step("1", f"start from {title}", columns, values)


def list_steps(run: Run, m: int) -> list[Step]:
    """Return the steps of round `m`, which counts from 1."""
    functions = {"adaboost": _list_adaboost_steps, "logitboost": _list_logitboost_steps}
    function = functions.get(run.case.algorithm, _list_gradient_steps)
    if run.problem.variant.half_alpha:
        function = _list_half_alpha_steps
    elif run.problem.variant.penalties is not None:
        function = _list_newton_steps
    return function(run, run.model.rounds[m - 1], run.scores[m][: len(run.y)])


def compute_metrics(run: Run, m: int) -> dict[str, Real]:
    """Return the weighted training error and mean loss after round `m`, where they apply."""
    metrics = {}
    if run.case.classifies:
        is_misclassified = [k != y_i for k, y_i in zip(run.compute_predictions(m), run.y)]
        metrics["training_error"] = mean(is_misclassified, run.weights)
    if run.case.algorithm != "adaboost":
        metrics["mean_loss"] = _compute_mean_loss(run, m)
    return metrics


def _list_adaboost_steps(run: Run, result: Any, scores: list[Any]) -> list[Step]:
    g = [int(result.g(x)) for x in run.X]
    alpha = "alpha = ln((1 - err)/err)" + " + ln(K - 1)" * run.is_multiclass
    score = "each class's votes" if run.is_multiclass else "the vote for 1 less the vote for 0"
    return [
        Step("2", "fit the classifier g to the weighted rows", {"g": g}, learners=[result.g]),
        Step(
            "3",
            f"err is the weight of the misses, and {alpha};"
            " multiply w by exp(alpha) at each miss, and divide by the total",
            {"missed": result.missed, "w": result.w},
            {"err": result.err, "alpha": result.alpha},
        ),
        Step("4", f"give g a vote of alpha; the score is {score}", {"score": scores}),
    ]


def _list_half_alpha_steps(run: Run, result: Any, scores: list[Any]) -> list[Step]:
    g = _convert_to_signs(result.g)
    alpha = result.alpha / 2
    Z = 2 * (1 - result.err) * exp(-alpha)
    signs = {"g": [int(g(x)) for x in run.X]}
    return [
        Step("2", "fit the classifier g to the weighted rows", signs, learners=[g]),
        Step(
            "3",
            "err is the weight of the misses, and alpha = ln((1 - err)/err)/2;"
            " multiply w by exp(-alpha y g), and divide by the total Z",
            {"missed": result.missed, "w": result.w},
            {"err": result.err, "alpha": alpha, "Z": Z},
        ),
        Step("4", "add alpha g to the score, whose sign is the prediction", {"score": scores}),
    ]


def _convert_to_signs(g: Any) -> Any:
    """Return the tree `g` with the votes -1 and +1 for 0 and 1."""
    if isinstance(g, Split):
        return replace(g, left=_convert_to_signs(g.left), right=_convert_to_signs(g.right))
    return replace(g, value=2 * g.value - 1)


def _list_newton_steps(run: Run, result: Any, scores: list[Any]) -> list[Step]:
    """Step 3, the row sample, is left out, since every round has all rows."""
    penalties = run.problem.variant.penalties or {}
    fit = "fit a tree T whose leaves are G/(H + l2), with G and H the weighted sums of g and h"
    fit += ", and G moved toward 0 by l1" * ("l1" in penalties)
    fit += "".join(f"; {name} = {value:g}" for name, value in penalties.items())
    derivatives = {"g": result.g, "h": result.h}
    return [
        Step(
            "2", "take the negative gradient g and the hessian h", derivatives, _get_delta(result)
        ),
        _build_fit_step(run, "4", fit, "T", result.tree),
        Step("5", f"add {run.case.learning_rate} T to the score f", {"f": scores}),
    ]


def _get_delta(result: Any) -> dict[str, Real]:
    return {"delta": result.loss.delta} if hasattr(result.loss, "delta") else {}


def _list_gradient_steps(run: Run, result: Any, scores: list[Any]) -> list[Step]:
    delta = {} if run.is_multiclass else _get_delta(result)
    gradients = {"U": _index_by_row(run, result.U)}
    return [
        Step("2", "take the negative gradient U of the loss", gradients, delta),
        _build_fit_step(run, "3", "fit g to U by least squares", "g", result.g),
        Step("4", f"add {run.case.learning_rate} g to the score f", {"f": scores}),
    ]


def _list_logitboost_steps(run: Run, result: Any, scores: list[Any]) -> list[Step]:
    working = {"z": _index_by_row(run, result.z), "w": _index_by_row(run, result.w)}
    if run.is_multiclass:
        update = "add (K - 1)/K times (f less its mean over the classes) to F; p is the softmax"
        p = [[class_probability(F_i, k)[0] for k in range(len(F_i))] for F_i in scores]
    else:
        update = "add f/2 to F; p = 1/(1 + exp(-2F))"
        p = result.p
    weighted = " times the case weight" * bool(run.case.sample_weight)
    return [
        Step("2a", f"z = (y - p)/(p(1 - p)), and w = p(1 - p){weighted}", working),
        _build_fit_step(run, "2b", "fit f to z by least squares, weighted by w", "f", result.f),
        Step("2c", update, {"F": scores, "p": p}),
    ]


def _build_fit_step(run: Run, number: str, text: str, name: str, fitted: Any) -> Step:
    learners = fitted if run.is_multiclass else [fitted]
    values = [[g(x) for g in fitted] if run.is_multiclass else fitted(x) for x in run.X]
    return Step(number, text, {name: values}, learners=learners)


def _index_by_row(run: Run, values: list[Any]) -> list[Any]:
    return [list(row) for row in zip(*values)] if run.is_multiclass else values


def _compute_mean_loss(run: Run, m: int) -> Real:
    """Return the mean loss. For LogitBoost and K classes, that is -ln p of the row's class."""
    f = run.scores[m]
    w = run.weights
    if run.is_multiclass:
        return -mean([log(class_probability(f_i, int(k))[0]) for k, f_i in zip(run.y, f)], w)
    if run.case.algorithm == "logitboost":
        return empirical_risk(Binomial(), run.y, f, w) * ln2(w[0])
    return empirical_risk(run.model.rounds[m - 1].loss, run.y, f, w)
