"""Measurement of a floor on p(1 - p) that is below the verifier's tolerance.

The verifier lets p be off by a rounding of 1, so it passes a lower floor, declared or not. But
most implementations compute a p near 0 accurately, and there the floor shortens the Newton steps.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ensemble_conformance.cases.template import CaseTemplate, to_column
from ensemble_conformance.diagnosis.candidates import GRIDS, Declaration, count_digits
from ensemble_conformance.diagnosis.fits import FitCache
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE, OutOfRangeError
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import NO_OVERRIDES
from ensemble_conformance.verification.rules import gradient
from ensemble_reference.variants.conventions import Conventions

TOTAL_WEIGHT = 2.0**60  # so that no floor on the gain or on a leaf's weight applies first
MIN_MATCHING_ROUNDS = 4


def add_hessian_floor(fits: FitCache, declaration: Declaration, leaf_rows: int) -> Declaration:
    """Return `declaration` with the measured `weight_floor`, if the subject has one."""
    is_newton = fits.offer.algorithm == "logitboost" or declaration.get("leaf") == "newton"
    if not is_newton or not can_apply(fits.offer, "weight_floor"):
        return declaration
    conventions = replace(Conventions(**declaration), weight_floor=0)
    with np.errstate(all="ignore"):
        hessians = list(_infer_floored_hessians(fits, conventions, leaf_rows))
    for floor in sorted(dict(GRIDS)["weight_floor"], key=count_digits):
        count = np.isclose(hessians, floor, MAX_RELATIVE_TOLERANCE / 10, 0).sum()
        if count >= MIN_MATCHING_ROUNDS and fits.passes_all(declaration | {"weight_floor": floor}):
            return declaration | {"weight_floor": floor}
    return declaration


def _infer_floored_hessians(fits: FitCache, conventions: Conventions, rows: int) -> Iterator[float]:
    """Yield the hessian implied by each step that is too short, on two separable classes."""
    offer = fits.offer
    w = [TOTAL_WEIGHT / rows] * 2 * rows
    X = to_column(0, 1) * rows
    template = CaseTemplate(X, labels=[0, 1] * rows, w=w, rounds=60, rate=1.0, X_query=[])
    if not (case := template.create_case(offer) or template.replace(w=None).create_case(offer)):
        return
    context = CaseContext.from_case(case, conventions, offer.precision or "float64", NO_OVERRIDES)
    with suppress(OutOfRangeError):
        for before, after in pairwise(fits.fit_stages(case)):
            gradient.require_scores_in_range(context, before)
            gradients = gradient.compute_gradients(context, before)
            gradient.require_gradients_in_range(gradients)
            step = (after - before)[0, 0] / (context.learning_rate.center * gradients.step_scale)
            H = gradients.G.values[0] / step - conventions.l2 / rows
            if 2 * gradients.H.values[0] < H:
                yield H / context.w[0]
