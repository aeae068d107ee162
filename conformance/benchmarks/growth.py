"""How the time of an audit grows with the rows, columns and rounds, up to 5 million rows."""

from collections.abc import Iterator

from boosters import FIT, Cost, create_regressors, generate_data, measure_cost
from measure import Row

# Rows, columns and rounds.
BASE_SHAPE = 20_000, 10, 20
LARGER_SHAPES = {
    "rows": (200_000, 10, 20),
    "columns": (20_000, 100, 20),
    "rounds": (20_000, 10, 200),
}
LARGE_ROW_COUNT = 5_000_000


def measure_rows() -> Iterator[Row]:
    base = _measure_shape(*BASE_SHAPE, repeats=3)
    for name, shape in LARGER_SHAPES.items():
        yield _compare_costs(f"ten times the {name}", _measure_shape(*shape), base)
    small = _measure_shape(LARGE_ROW_COUNT // 10, 10, 20)
    large = _measure_shape(LARGE_ROW_COUNT, 10, 20)
    yield _compare_costs(f"ten times {LARGE_ROW_COUNT // 10:,} rows", large, small)
    what = f"Audit of LGBMRegressor, {LARGE_ROW_COUNT:,} x 10"
    detail = f"{large.audit:.1f} s to {large.fit:.1f} s; {large.wall:.1f} s of wall time"
    yield Row(what, FIT, large.ratio, 0.5, 0.25, detail, large.numba_ratio)


def _measure_shape(row_count: int, column_count: int, rounds: int, repeats: int = 1) -> Cost:
    _, lightgbm_model, _ = create_regressors(rounds)
    return measure_cost(lightgbm_model, *generate_data(row_count, column_count), repeats)


def _compare_costs(change: str, larger: Cost, smaller: Cost) -> Row:
    with_numba = larger.numba_audit and larger.numba_audit / smaller.numba_audit
    what = f"Audit of LGBMRegressor with {change}"
    return Row(what, "the smaller audit", larger.audit / smaller.audit, 12, with_numba=with_numba)
