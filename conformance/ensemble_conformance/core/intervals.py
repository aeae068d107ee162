"""Values that are known only to within a tolerance."""

from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

type Array = NDArray[Any]


class Interval(NamedTuple):
    """Every number within `tolerance` of `center`. Both are numbers, or both are arrays."""

    center: Any
    tolerance: Any

    @classmethod
    def from_bounds(cls, lower: Any, upper: Any) -> Self:
        return cls(lower / 2 + upper / 2, upper / 2 - lower / 2)

    def contains(self, value: Any) -> Any:
        return abs(value - self.center) <= self.tolerance

    def overlaps(self, other: Interval) -> Any:
        return abs(other.center - self.center) <= self.tolerance + other.tolerance

    def widen(self, amount: Any) -> Interval:
        return Interval(self.center, self.tolerance + amount)

    def scale(self, factor: Any) -> Interval:
        return Interval(self.center * factor, self.tolerance * abs(factor))

    def multiply(self, factor: Interval) -> Interval:
        """Return the product, to first order in the two tolerances."""
        return self.scale(factor.center).widen(factor.tolerance * abs(self.center))

    def select(self, index: Any) -> Interval:
        """Return the entries at `index` of an interval of arrays."""
        return Interval(self.center[index], self.tolerance[index])
