"""The componentwise linear fit of Bühlmann and Hothorn."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.averages import mean
from ensemble_reference.data import Row, Table
from ensemble_reference.elementary import dot, total
from ensemble_reference.learners.criteria import least_squares
from ensemble_reference.precision import Real, noise


@dataclass(frozen=True)
class Line:
    """slope (x[feature] - centre). With no feature it is the intercept, a constant `slope`."""

    feature: int | None
    centre: Real
    slope: Real

    def __call__(self, x: Row) -> Real:
        return self.slope if self.feature is None else self.slope * (x[self.feature] - self.centre)


def componentwise_linear(X: Table, u: Sequence[Real], w: Sequence[Real]) -> Line:
    """Fit u on the one centred column, or the intercept, that leaves the least squared error."""
    wu = [w_i * u_i for w_i, u_i in zip(w, u)]
    best = Line(None, 0 * w[0], mean(u, w))
    best_gain = least_squares(total(w), total(wu))
    # Rounding in u moves a gain in proportion to the gain of its sizes.
    sizes = [abs(wu_i) for wu_i in wu]
    best_tolerance = noise(least_squares(total(w), total(sizes)))
    for j, column in enumerate(zip(*X)):
        if len({rank for rank, w_i in zip(X.ranks[j], w) if w_i}) == 1:
            continue
        centre = mean(column, w)
        x = [x_i - centre for x_i in column]
        xx = dot(w, [x_i * x_i for x_i in x])
        xu = dot(wu, x)
        if (gain := least_squares(xx, xu)) > best_gain + best_tolerance:
            tolerance = noise(least_squares(xx, dot(sizes, [abs(x_i) for x_i in x])))
            if gain > best_gain + tolerance:
                best = Line(j, centre, xu / xx)
                best_gain = gain
                best_tolerance = tolerance
    return best
