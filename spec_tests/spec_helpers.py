"""Data and comparisons that the spec suite shares."""

from fractions import Fraction

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from mpmath import MPContext

# The tests' own arithmetic, apart from both the reference's and the global one.
hp = MPContext()
hp.dps = 130

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.too_slow],
)

ORDINARY_WEIGHTS = (1, 1, 2, 3, 0.375)


@st.composite
def draw_samples(draw, classes=None, weights=ORDINARY_WEIGHTS, levels=4):
    """Return X, y and case weights, full of ties. Each class, if there are any, carries weight."""
    # Hypothesis's own lists are mostly short and constant, which ends a fit in one round.
    rng = draw(st.randoms(use_true_random=True))
    n = rng.randint(classes or 2, 12)
    columns = rng.randint(1, 3)
    X = [[rng.randrange(levels) for _ in range(columns)] for _ in range(n)]
    y = [rng.randrange(classes) if classes else rng.randint(-4, 4) for _ in range(n)]
    w = [rng.choice(weights) for _ in range(n)]
    for k, i in enumerate(rng.sample(range(n), classes or 1)):
        y[i] = k if classes else y[i]
        w[i] = w[i] or 1
    return X, y, w


def to_fraction(x):
    if not hasattr(x, "_mpf_"):
        return Fraction(x)
    assert hp.isfinite(x)
    negative, mantissa, exponent, _ = x._mpf_
    return (-1) ** negative * int(mantissa) * Fraction(2) ** exponent


def assert_close(actual, expected, digits=50):
    """Numbers, or nested lists of them, agree to `digits` decimals, or digits if above 1."""
    if isinstance(expected, list | tuple):
        for a, b in zip(actual, expected, strict=True):
            assert_close(a, b, digits)
    elif actual != expected:
        gap = abs(to_fraction(actual) - to_fraction(expected)) / max(1, abs(to_fraction(expected)))
        assert gap * 10**digits <= 1, f"got {actual}, expected {expected}"


def assert_rounds_to(actual, printed):
    """Each number rounds to its printed form."""
    for value, text in zip(actual, printed.split(), strict=True):
        decimals = len(text.partition(".")[2])
        assert round(to_fraction(value), decimals) == Fraction(text), f"got {value}, printed {text}"


def weighted_mean(values, w):
    return hp.fdot(values, w) / hp.fsum(w)
