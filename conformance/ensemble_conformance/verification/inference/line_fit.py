"""Whether what a round added is the componentwise linear fit of its gradients."""

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.inference.mismatch import Mismatch, compute_ratio
from ensemble_conformance.verification.rules.criteria import bound_squares
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_typical_value, divide_sums
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.verdict import RoundResult, Step


class LineFit:
    """`steps` has what the round added to each row's score, at the learning `rate`.

    The other arrays are by row and column. Column 0 is the intercept.
    """

    def __init__(self, gradients: Gradients, steps: Interval, rate: Interval) -> None:
        self.context = context = gradients.context
        self.gradients = gradients
        self.steps = steps
        self.rate = rate
        self._training = slice(context.row_count)
        self._typical_step = rate.center * compute_typical_value(gradients)
        self.design, design_errors = _center_columns(gradients)
        arithmetic = context.arithmetic
        sum_error = arithmetic.get_sum_error(context.row_count)
        products, squares = self._sum_columns(gradients, design_errors[self._training])

        # A constant column is zero once centered, or rounding noise that may be given any slope.
        self._varies = np.r_[True, np.ptp(context.X[self._training], axis=0) > 0]
        lower, upper = bound_squares(arithmetic, *products, *squares)
        upper += 4 * sum_error * (gradients.G.values**2 / gradients.split_weights.values).sum()
        upper += arithmetic.min_normal * context.row_count
        best_lower = lower.max(where=self._varies, initial=-np.inf)
        self._is_admissible = self._varies & (upper >= best_lower)
        self._best_column = int(np.argmax(np.where(self._is_admissible, lower, -np.inf)))

        slopes = (
            divide_sums(arithmetic, products, squares).scale(gradients.step_scale).multiply(rate)
        )
        errors = slopes.tolerance * (np.abs(self.design) + design_errors)
        errors += np.abs(slopes.center) * design_errors
        if arithmetic.lenient and get_loss(context).has_centered_gradients:
            # Their mean is 0 but for the rounding of the initial score, so a line may include it.
            max_intercept = 2 * sum_error * np.abs(context.y).max()
            errors += slopes.tolerance[0] + min(abs(slopes.center[0]), max_intercept)
        errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf) + steps.tolerance[:, None]
        self.lines = Interval(slopes.center * self.design, errors)
        self._fits = self.lines.contains(steps.center[:, None]) & self._varies

    def verify(self) -> RoundResult | None:
        """Return the result of the round, or None if no allowed line gives its steps."""
        is_match = self._is_admissible & self._fits.all(axis=0)
        if not is_match.any():
            may_be_noise = self._is_admissible[0] and self._fits[self._training, 0].all()
            return RoundResult.UNDECIDED if may_be_noise and not self._varies.all() else None
        sizes = np.abs(self.lines.center[self._training]).max(axis=0)
        min_sizes = self.lines.tolerance[self._training].max(axis=0) / MAX_RELATIVE_TOLERANCE
        is_decided = (min_sizes <= np.maximum(self._typical_step, sizes))[is_match].any()
        must_be_zero = not self._typical_step and not self.steps.center.any()
        # Every line through two rows fits them exactly.
        has_slope = self.context.row_count > 2 and (is_match & (min_sizes < sizes))[1:].any()
        is_selective = (self._varies & ~self._is_admissible)[1:].any()
        return (
            RoundResult.create(must_be_zero or is_decided)
            .add_step(Step.COLUMN, has_slope and is_selective)
            .add_step(Step.SLOPE, has_slope)
        )

    def compute_expected_steps(self) -> Array:
        """Return each row's step under the line that the reference would fit."""
        return np.asarray(self.lines.center[:, self._best_column])

    def find_mismatch(self) -> Mismatch:
        """Return the likeliest reason why `verify` found no line."""
        fits_training = self._fits[self._training].all(axis=0)
        for column in np.flatnonzero(self._is_admissible & fits_training):
            detail = "the line is right, but this row is off it"
            return self._create_mismatch("unseen", detail, column, slice(None))
        if fits_training.any():
            detail = "another column fits the gradients better"
            return self._create_mismatch("column", detail, self._best_column, self._training)
        # The admissible column that the steps are most nearly in proportion to.
        x = self.design[self._training]
        alignment = np.abs(self.steps.center[self._training] @ x) / np.linalg.norm(x, axis=0)
        column = np.argmax(np.where(self._is_admissible, np.nan_to_num(alignment), -1))
        detail = "the step is not the least-squares line of the gradients on any centered column"
        return self._create_mismatch("slope", detail, column, self._training)

    def _sum_columns(self, gradients: Gradients, errors: Array) -> tuple[Interval, Interval]:
        """Return Σ G x and Σ H x² for each column x of the design, whose entries have `errors`."""
        context = self.context
        G = gradients.G
        H = gradients.split_weights
        design = self.design[self._training]
        sizes = np.abs(design)
        sum_error = context.arithmetic.get_sum_error(context.row_count)
        products = Interval(
            G.values @ design,
            (G.errors + sum_error * G.magnitudes) @ sizes + (G.magnitudes + G.errors) @ errors,
        )
        squares = Interval(
            H.values @ sizes**2,
            (H.errors + sum_error * H.values) @ sizes**2
            + (H.values + H.errors) @ (errors * (2 * sizes + errors)),
        )
        context.arithmetic.require_range(np.sqrt(squares.center), products.center)
        if context.overrides.column_squares:
            center = context.overrides.column_squares(context, squares.center)
            is_unchanged = center == squares.center
            squares = Interval(
                center, np.where(is_unchanged, squares.tolerance, sum_error * center)
            )
        return products, squares

    def _create_mismatch(
        self, step: str, detail: str, column: int | np.intp, rows: slice
    ) -> Mismatch:
        line = self.lines.select((slice(None), column))
        row = int(np.argmax((np.abs(self.steps.center - line.center) - line.tolerance)[rows]))
        actual = self.steps.select(row)
        expected = line.select(row).widen(-actual.tolerance)
        return Mismatch(
            step, detail, row, expected, compute_ratio(actual, expected) * (step == "slope")
        )


def _center_columns(gradients: Gradients) -> tuple[Array, Array]:
    """Return the design, and a bound on the error of each entry."""
    context = gradients.context
    X = context.X
    weights = gradients.split_weights.values
    weight_errors = gradients.split_weights.errors
    if context.overrides.centering_weights:
        weights = context.overrides.centering_weights(context)
        weight_errors = np.zeros_like(weights)
    rows = slice(len(weights))
    centered = X - weights @ X[rows] / weights.sum()
    center_errors = 2 * context.arithmetic.get_sum_error(len(weights)) * (weights @ np.abs(X[rows]))
    center_errors += weight_errors @ np.abs(centered[rows])
    errors = center_errors / weights.sum() + 4 * context.arithmetic.unit * np.abs(centered)
    return np.c_[np.ones(len(X)), centered], np.c_[np.zeros(len(X)), errors]
