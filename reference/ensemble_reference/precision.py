"""Numbers that carry their own precision, whatever the caller's mpmath settings are."""

import copyreg
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import isfinite

from mpmath import MPContext, mp, mpf

from ensemble_reference.errors import BadInput

type Real = mpf
type Number = Real | float | str | Fraction | Decimal

DIGITS = 50
MAX_DIGITS = 10_000
GUARD_DIGITS = 10
MAX_BINARY_EXPONENT = 3400

_contexts: dict[type, MPContext] = {}


def context(digits: int = DIGITS) -> MPContext:
    """Return the private context for results of `digits` digits. Never change its settings.

    It works with twice as many, as a split's gain is the square of the step that it makes.
    """
    if type(digits) is not int or not 1 <= digits <= MAX_DIGITS:
        raise BadInput(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}")
    return _create_context(2 * max(digits, 17) + GUARD_DIGITS)


def context_of(x: object) -> MPContext:
    """Return the context that made `x`, or the default one for a number from elsewhere."""
    return _contexts.get(type(x)) or context()


def real(x: Number, digits: int = DIGITS) -> Real:
    """Convert a finite number. A float is taken exactly; a string is read as a decimal."""
    return convert(x, context(digits))


def convert(x: Number, to: MPContext, name: str = "the value") -> Real:
    """Return the finite number `x` in the context `to`, or raise `BadInput` naming `name`."""
    if type(x) is float and isfinite(x):  # the usual case, which needs none of the checks
        return to.convert(x)
    try:
        value = to.mpf(to.convert(x.item() if hasattr(x, "item") else x))
    except TypeError, ValueError, AttributeError, ZeroDivisionError:
        raise BadInput(f"{name} is not a real number: {x!r}") from None
    if not to.isfinite(value):
        raise BadInput(f"{name} is {x}, but must be finite")
    if value and abs(to.mag(value)) > MAX_BINARY_EXPONENT:
        raise BadInput(f"{name} is outside the range 1e-1000 to 1e1000")
    return value


def noise(x: Real) -> Real:
    """Return the difference below which two quantities of the size of `x` count as tied."""
    return abs(x) * _compute_relative_noise(context_of(x))


@cache
def _compute_relative_noise(of: MPContext) -> Real:
    return of.mpf(10) ** (GUARD_DIGITS // 2 - of.dps)


@cache
def _create_context(working_digits: int) -> MPContext:
    private = mp.clone()
    private.dps = working_digits
    number_type = type(private.one)
    _contexts[number_type] = private
    # Left alone, pickle and deepcopy round a number to the global precision, or raise.
    copyreg.pickle(number_type, lambda x: (_restore, (working_digits, x._mpf_)))
    return private


def _restore(working_digits: int, parts: tuple[int, int, int, int]) -> Real:
    """Return an unpickled number. Stored pickles refer to this function by name."""
    return _create_context(working_digits).make_mpf(parts)
