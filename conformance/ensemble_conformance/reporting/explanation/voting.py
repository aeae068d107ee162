"""The arithmetic of a wrong round of AdaBoost."""

from collections.abc import Iterator

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.reporting.explanation.equation import Equation, Line
from ensemble_conformance.reporting.explanation.learners import (
    describe_gaps,
    explain_exported_tree,
    explain_inferred_tree,
)
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.symptom import Symptom
from ensemble_conformance.verification.replies.voting import VotingRound
from ensemble_conformance.verification.rules.vote import RowWeights
from ensemble_conformance.verification.trees.partition import Partition


def explain_voting_round(notation: Notation, symptom: Symptom) -> Iterator[Line]:
    """Yield the round's table, and the arithmetic of its weights, its learner and its vote."""
    context = symptom.context
    fit = symptom.fit
    if symptom.failure.round > min(fit.round_count + 1, context.case.rounds):
        return
    weights = RowWeights(context)
    reweighting: list[Line] = []
    for number in range(1, symptom.failure.round + 1):
        weights.start_round(fit.score_error[number - 1].max())
        current = VotingRound(context, fit, number, weights)
        if number == symptom.failure.round or (symptom.step == "perfect" and not current.error):
            break
        if not current.is_idle:
            before = weights.values
            weights.reweight(current.is_missed, current.vote.weight.center)
            reweighting = [*_explain_reweighting(notation, current, before, weights.values)]

    columns = {"sample weight": context.w} if context.has_weights else {}
    columns |= {"w": weights.values} | ({} if current.is_idle else {"vote": current.vote.labels})
    if not context.class_count:
        columns |= {"score": fit.stages[number - 1, :, 0], "new score": current.after[:, 0]}
    yield f"Round {number}: each row's weight w, of a total of 1, and the label that it votes for."
    yield from notation.format_table(context, [symptom.row], columns)
    if symptom.faulty_step == "reweight":
        yield from reweighting
    if current.is_idle:
        leaves = [
            *map(current.criterion.sum_classes, current.search.find_best_tree().list_leaves())
        ]
        error = sum(sums.sum() - sums.max() for sums in leaves)
        chance = notation.format_number(1 - 1 / weights.class_count)
        yield f"A best tree's error is {notation.format_number(error)}; only {chance} ends a fit."
        if error:
            yield create_alpha_equation(current.weights, error, 0)
    elif symptom.step in ("split", "vote", "unseen"):
        yield from _explain_learner(notation, symptom, current)
    else:
        yield from _explain_vote_weight(notation, symptom, current)


def _explain_reweighting(
    notation: Notation, previous: VotingRound, before: Array, after: Array
) -> Iterator[Line]:
    alpha = previous.vote.weight.center
    missed = np.flatnonzero(previous.is_missed)
    total = before @ np.exp(alpha * previous.is_missed)
    yield (
        f"Round {previous.number} had alpha = {notation.format_number(alpha)} and misclassified"
        f" {notation.format_rows(missed)}. Z is the sum of the weights before they are normalized."
    )
    for rows, formula in (missed, "w*exp(alpha)/Z"), (np.flatnonzero(~previous.is_missed), "w/Z"):
        for row in rows[:1].tolist():
            name = f"new weight of {notation.format_rows([row])}"
            yield Equation.create(name, after[row], [formula], w=before[row], alpha=alpha, Z=total)


def _explain_learner(notation: Notation, symptom: Symptom, current: VotingRound) -> Iterator[Line]:
    context = symptom.context
    tree = current.search.find_best_tree()
    rows = tree.find_leaf(context.X[symptom.row])
    trees = symptom.fit.trees
    partition = trees and Partition(
        trees[current.number - 1][0], context.features, context.row_count
    )
    if symptom.step == "unseen":
        yield from describe_gaps(notation, tree)
    elif symptom.faulty_step != "vote" and partition:
        yield from explain_exported_tree(notation, current.criterion, partition)
    elif symptom.faulty_step != "vote" and context.case.max_depth == 1:
        yield from explain_inferred_tree(notation, current.search, current.vote.labels)
    if partition:
        rows = tuple(partition.get_rows(partition.leaves[partition.leaf_of_row[symptom.row]]))
    sums = current.criterion.sum_classes([*rows])
    yield (
        f"In {'its' if partition else 'a best'} tree, the marked row's leaf holds"
        f" {notation.format_rows(rows)}, with the class weights {notation.format_numbers(sums)}."
    )
    got = current.vote.labels[symptom.row]
    yield Equation.create("vote = the class of the largest weight", int(sums.argmax()), [], got)


def _explain_vote_weight(
    notation: Notation, symptom: Symptom, current: VotingRound
) -> Iterator[Line]:
    missed = np.flatnonzero(current.is_missed)
    yield f"The learner misclassifies {notation.format_rows(missed)}."
    if not current.error:
        yield "Its error is 0, so alpha is infinite: it must outvote all other rounds together."
        return
    terms = {f"w_{symptom.context.source_rows[i]}": current.weights.values[i] for i in missed[:6]}
    yield Equation.create("error", current.error, [" + ".join(terms)], **terms)
    yield create_alpha_equation(current.weights, current.error, current.vote.weight.center)
    if symptom.faulty_step == "reweight" and not symptom.context.class_count:
        odds = np.exp(current.vote.weight.center / symptom.context.learning_rate.center)
        implied = notation.format_number(1 / (1 + odds))
        yield f"So in its own weights, the misclassified rows have a share of {implied}."
    if current.vote.wrong_row is not None:
        yield "Each row's score must move by that one alpha, towards the label of its vote."


def create_alpha_equation(weights: RowWeights, error: float, got: float) -> Equation:
    """Return the vote weight for a learner with the weighted `error`."""
    context = weights.context
    expected, _ = weights.match_vote_weight(error, Interval(got, 0))
    formula = "log((1 - error)/error)"
    formula = f"({formula} + log(K - 1))" if context.class_count else formula
    rate = context.learning_rate.center
    values = {"learning_rate": rate, "error": error, "K": weights.class_count}
    return Equation.create("alpha", expected.center, [f"learning_rate*{formula}"], got, **values)
