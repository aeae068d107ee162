"""Gradient boosting with trees as a table of formulas, about one for each line of usual code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.diagnosis.localization.edits import ListEdits
from ensemble_conformance.reporting.explanation.gradients import GRADIENTS, HESSIANS
from ensemble_conformance.verification.rules.losses import get_loss

ROUTINGS = ("partition", "routing", "output_routing")
_SIDES = "_L and _R mark the left and the right side"
_COUNTS = "n is the row count, and W the sum of the weights"
_NEIGHBORS = "below and above are the sorted training values on either side of a split"
_CONDITIONS = ("x <= below", "x < above", "x <= (below + above)/2", "x < (below + above)/2")


@dataclass(frozen=True)
class Formula:
    """The `forms` are the usual ways to write it. An edit may put in one of the `operands`.

    If `term` is set, the only form is a template, in which {_L}, {_R} and {node} stand for `term`
    on the left side, the right side and the whole node.
    """

    step: str
    quantity: str
    forms: Sequence[str]
    operands: Sequence[str] = ()
    legend: str = ""
    term: str = ""
    shared_with: Sequence[str] = ()  # the symbols whose formulas an edit replaces too

    @property
    def text(self) -> str:
        return self._expand(self.term) if self.term else self.forms[0]

    def list_variants(self, list_edits: ListEdits) -> Iterator[tuple[str, str]]:
        """Yield each form with each of its edits. Another form counts as an edit of the first."""
        yield from ((self.text, form) for form in self.forms[1:])
        if self.term:
            shared = [name for name in self.operands if not name.endswith(("_L", "_R"))]
            yield from ((self.text, self._expand(edit)) for edit in list_edits(self.term, shared))
        for form in self.text, *self.forms[1:]:
            yield from ((form, edit) for edit in list_edits(form, self.operands))

    def _expand(self, term: str) -> str:
        sides = {side: re.sub(r"\b([GHWn])\b", rf"\1{side}", term) for side in ("_L", "_R")}
        terms = {name: f"({text})" for name, text in (sides | {"node": term}).items()}
        return self.forms[0].format(**terms)


def can_build_formulas(offer: Offer) -> bool:
    """Return whether `offer` has one tree a round, whose leaves follow from sums of gradients."""
    is_summed = offer.conventions.get("leaf", "newton") == "newton"
    has_gradient = "delta" not in re.findall(r"\w+", GRADIENTS.get(offer.loss or "", "delta"))
    is_additive = offer.algorithm in ("gradient_boosting", "logitboost") and not offer.multiclass
    return is_additive and offer.learner == "tree" and is_summed and has_gradient


def get_score_scale(offer: Offer) -> int:
    """Return the formulas' score for a protocol score of 1. Theirs is the whole log-odds."""
    return 2 if offer.loss in (None, "binomial") else 1


def build_formulas(offer: Offer) -> dict[str, Formula]:
    """Return the formulas by the symbol that each defines."""
    groups = _list_loss_formulas(offer), _list_tree_formulas(offer), _list_score_formulas(offer)
    return dict(chain(*groups, _list_routings()))


def _has_convention(offer: Offer, name: str) -> bool:
    return name in offer.conventions or name in (offer.parameter_names or {})


def _uses_hessian(offer: Offer, convention: str) -> bool:
    is_newton = offer.conventions.get(convention) == "newton"
    return is_newton or offer.algorithm == "logitboost" or offer.loss == "squared"


def _list_loss_formulas(offer: Offer) -> Iterator[tuple[str, Formula]]:
    loss = offer.loss or ""
    step = "gradient" if loss else "response"
    has_link = get_score_scale(offer) == 2
    operands = ["w", "y", "score", "initial_score", "learning_rate", *["p"] * has_link]
    operands = operands if offer.sample_weight else operands[1:]
    legend = "w is the row's sample weight" * offer.sample_weight
    weighting = "w*({})" if offer.sample_weight else "{}"
    gradient = weighting.format(GRADIENTS[loss])
    hessian = weighting.format(HESSIANS.get(loss, 1)).replace("*(1)", "")
    yield "g", Formula(step, "gradient", [gradient], [*operands, "n"], legend)
    yield "h", Formula(step, "hessian", [hessian], [*operands, "g"], legend)
    if has_link:
        quantity = "probability p in the gradient and the hessian"
        link = "1/(1 + exp(-score))"
        yield "p", Formula(step, quantity, [link], ["initial_score", "learning_rate"])
    operands = ["sum(sample_weight)", "mean(sample_weight)"]
    yield "w", Formula(step, "weight of a row in all steps", ["sample_weight"], operands)
    has_start = offer.conventions.keys() & {"start", "start_value"}
    if loss in ("squared", "binomial") and not has_start:
        mean = "sum(w*y)/sum(w)" if offer.sample_weight else "sum(y)/n"
        operands = ["mean(y)", "median(y)", "n"]
        quantity = "mean of y in the initial score"
        yield "mean_y", Formula("start", quantity, [mean], operands, legend)
        form = "log(mean_y/(1 - mean_y))" if has_link else "mean_y"
        legend = "mean_y is the weighted mean of y"
        operands = ["mean_y", "learning_rate"]
        yield "initial_score", Formula("start", "initial score", [form], operands, legend)


def _list_score_formulas(offer: Offer) -> Iterator[tuple[str, Formula]]:
    quantity = "learning rate of both training and prediction"
    operands = ["learning_rate", "-learning_rate", "round_number", "rounds"]
    yield "rate", Formula("update", quantity, ["learning_rate"], operands)
    update = ["score + learning_rate*leaf"]
    operands = ["initial_score", "learning_rate", "leaf"]
    for name, use in ("training", "fit keeps for the next gradients"), ("output", "is predicted"):
        step = "update" if name == "training" else "predict"
        quantity = f"update of the score that {use}"
        yield f"{name}_update", Formula(step, quantity, update, [*operands, "round_number"])
        quantity = f"start of the score that {use}"
        yield f"{name}_start", Formula(step, quantity, ["initial_score"], ["learning_rate"])
    legend = "score is the sum of the initial score and the steps"
    yield "output", Formula("predict", "final output", ["score"], operands[:2], legend)
    yield "first_tree", Formula("predict", "index of the first tree that is summed", ["0"])
    yield "tree_count", Formula("stop", "number of trees that are built or summed", ["rounds"])
    if "score_source" in offer.conventions:
        quantity = "argument of the sigmoid in both training and prediction"
        yield "link_argument", Formula("probability", quantity, ["score"])


def _list_routings() -> Iterator[tuple[str, Formula]]:
    """A row meets a split while its tree grows, when fit applies the tree, and in prediction."""
    legend = f"the condition on the split's column x to go to the left child; {_NEIGHBORS}"
    for symbol, step, quantity, shared_with in (
        ("threshold", "split", "threshold stored for a split", ROUTINGS),
        ("partition", "split", "partition of a node's rows while the tree grows", ()),
        ("routing", "predict", "routing of a row through a finished tree", ["output_routing"]),
        ("output_routing", "predict", "routing of a row in prediction but not in fit", ()),
    ):
        operands = ["below", "above", "before_below"] if symbol == "threshold" else ["x0"]
        yield symbol, Formula(step, quantity, _CONDITIONS, operands, legend, "", shared_with)


def _list_tree_formulas(offer: Offer) -> Iterator[tuple[str, Formula]]:
    penalties = [name for name in ("l2", "min_gain") if _has_convention(offer, name)]
    G = "soft_threshold(G, l1)" if "l1" in offer.conventions else "G"
    leaf_sum, split_sum = ("H" if _uses_hessian(offer, rule) else "W" for rule in ("leaf", "split"))
    divisor = "({} + l2)" if "l2" in penalties else "{}"
    leaf = f"-{G}/{divisor.format(leaf_sum)}"
    leaf = f"clip({leaf}, leaf_clip)" if "leaf_clip" in offer.conventions else leaf
    factor = offer.conventions.get("gradient_scale", 1) * get_loss(offer).gradient_scale
    if offer.loss and offer.conventions.get("leaf") != "newton" and factor != 1:
        leaf = f"{factor * get_score_scale(offer):.12g}*({leaf})"
    sums = ["G", "H", "n", "W", *penalties]
    yield "leaf", Formula("leaf", "leaf value", [leaf], sums, _COUNTS)

    sides = [f"{symbol}_{side}" for symbol in "GH" for side in "LR"]
    term = f"{G}**2/{divisor.format(split_sum)}"
    form = "{_L} + {_R} - {node}"
    legend = f"{_SIDES}; {_COUNTS}"
    yield "gain", Formula("split", "gain of a split", [form], [*sums, *sides], legend, term)
    if "l2" in penalties:
        quantity = "L2 penalty in both the gain and the leaf value"
        yield "l2", Formula("leaf", quantity, ["l2"], ["min_gain", "min_leaf_weight"])
    for symbol, other in ("G", "h"), ("H", "g"):
        term = symbol.lower()
        operands = [other, "w", f"mean({term})"]
        yield symbol, Formula("leaf", f"sum {symbol} of a node", [f"sum({term})"], operands)
        quantity = f"running sum {symbol}_L of the left side in the split search"
        yield f"{symbol}_L", Formula("split", quantity, [f"cumsum({term})"], ["g", "h", "w"])
        quantity = f"sum {symbol}_R of the right side in the split search"
        yield f"{symbol}_R", Formula("split", quantity, [f"{symbol} - {symbol}_L"], sides[::2])
    # A subject that misuses its minimum does not show whether its gain has a factor of ½.
    forms = ["gain > min_gain", "gain/2 > min_gain"] if "min_gain" in penalties else ["gain > 0"]
    yield "has_gain", Formula("split", "test of a split's gain", forms, penalties)
    both = ["{_L} & {_R}"]
    if _has_convention(offer, "min_leaf_weight"):
        quantity = "test of each side's hessian sum"
        term = "H >= min_leaf_weight"
        operands = [*sums, "H_L", "H_R"]
        yield "has_weight", Formula("split", quantity, both, operands, legend, term)
    term = f"n >= {'min_leaf_rows' if _has_convention(offer, 'min_leaf_rows') else 1}"
    quantity = "range of the thresholds that are tried"
    yield "has_rows", Formula("split", quantity, both, ["2"], legend, term)
    quantity = "test that skips a split between equal values"
    yield "has_gap", Formula("split", quantity, ["above > below"], [], _NEIGHBORS)
    quantity = "range of the columns that are searched"
    legend = "j is the index of a column, from 0"
    forms = ["(j >= 0) & (j < column_count)"]
    yield "is_searched", Formula("split", quantity, forms, [], legend)
    quantity = "choice of the best split"
    legend = "it takes the allowed split for which this is largest; index counts the candidates"
    yield "rank", Formula("split", quantity, ["gain"], ["index", "-index"], legend)
    legend = "the root has depth 0"
    yield "has_depth", Formula("split", "depth limit of a split", ["depth < max_depth"], [], legend)
    for side in "left", "right":
        yield f"{side}_depth", Formula("split", f"depth of the {side} child", ["depth + 1"])
    if _has_convention(offer, "min_split_rows"):
        forms = ["n >= min_split_rows"]
        yield "has_size", Formula("split", "test of a node's row count", forms, [], _COUNTS)
