"""Whole weights are repeated rows, a zero is a removed row, and scale is irrelevant."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from every_algorithm import FITS
from spec_helpers import assert_close, draw_samples, seeded


@pytest.mark.parametrize("name", FITS)
@settings(seeded, max_examples=8)
@given(st.data(), st.sampled_from(["e-1", "e-300", "e300"]))
def test_scaled_weights_equal_repeated_rows(name, data, scale):
    classes, fit = FITS[name]
    X, y, w = data.draw(draw_samples(classes, weights=(0, 1, 2, 3)))
    weighted = fit(X, y, 3, weights=[f"{w_i}{scale}" for w_i in w])
    repeated = fit(*zip(*((x, y_i) for x, y_i, w_i in zip(X, y, w) for _ in range(w_i))), 3)
    assert_close(weighted.stages(X), repeated.stages(X))
