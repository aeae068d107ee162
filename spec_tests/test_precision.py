"""All the digits asked for are right, whatever else the process does with mpmath."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp

import ensemble_reference as ref
from every_algorithm import FITS, X, fit_fixed_data
from spec_helpers import assert_close, draw_samples, hp, seeded, to_fraction

every_fit = pytest.mark.parametrize("name", FITS)


@every_fit
@settings(seeded, max_examples=8)
@given(st.data())
def test_50_digits_against_100(name, data):
    classes, fit = FITS[name]
    X, y, w = data.draw(draw_samples(classes))
    coarse, fine = (fit(X, y, 5, weights=w, digits=digits) for digits in (50, 100))
    assert_close(coarse.stages(X), fine.stages(X))


@every_fit
def test_more_digits_on_request(name):
    coarse, fine = (fit_fixed_data(name, digits=digits).stages(X) for digits in (300, 400))
    assert_close(coarse, fine, digits=300)


def test_ties_are_found_in_data_far_from_zero():
    X = [[0], [1], [2], [3], [4], [5], [6]]
    y = [0, 1, 0, 3, 0, 1, 0]
    near = ref.gradient_boosting(X, y, 12).scores(X)
    far = ref.gradient_boosting(X, [y_i + 10**15 for y_i in y], 12).scores(X)
    assert_close([f - 10**15 for f in far], near)


@every_fit
@pytest.mark.parametrize("dps", [3, 500])
def test_the_callers_precision_is_neither_used_nor_changed(name, dps):
    expected = fit_fixed_data(name).stages(X)
    with mp.workdps(dps):
        assert fit_fixed_data(name).stages(X) == expected
        assert mp.dps == dps


def test_a_delta_made_by_the_caller_keeps_its_digits():
    with mp.workdps(60):
        third = mp.mpf(1) / 3
    U = ref.gradient_boosting([[0], [1]], [0, 10], 1, ref.Huber(third)).rounds[0].U
    assert_close(U, ["-1/3", "1/3"])


def test_threads_at_different_precisions():
    def run_job(job):
        name, digits = job
        mp.dps = digits // 10
        return fit_fixed_data(name, digits=digits).stages(X)

    jobs = [(name, digits) for name in FITS for digits in (31, 83, 217)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with mp.workdps(15):
        try:
            with ThreadPoolExecutor(4) as pool:
                together = list(pool.map(run_job, jobs))
        finally:
            sys.setswitchinterval(interval)
        assert together == list(map(run_job, jobs))


@every_fit
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_every_bit_and_its_precision(name, duplicate):
    model = fit_fixed_data(name, digits=70)
    assert duplicate(model) == model
    assert duplicate(model).stages(X) == model.stages(X)


def test_a_pickle_keeps_its_precision_in_another_process():
    model = fit_fixed_data("logitboost", digits=70)
    script = (
        "import pickle, sys; model = pickle.load(sys.stdin.buffer);"
        f"pickle.dump(model.probabilities({X}), sys.stdout.buffer)"
    )
    reply = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(model))
    assert pickle.loads(reply) == model.probabilities(X)


@pytest.mark.parametrize("tenth", ["0.1", Fraction(1, 10), Decimal("0.1"), hp.mpf("0.1")])
def test_exact_kinds_of_number_never_pass_through_a_double(tenth):
    assert_close(ref.real(tenth), "1/10", digits=100)


@pytest.mark.parametrize("x", [0.1, np.float64(0.1), np.float32(0.1), np.int64(3), np.True_])
def test_binary_kinds_of_number_are_taken_exactly(x):
    assert to_fraction(ref.real(x)) == float(x)


@pytest.mark.parametrize("delta", [Fraction(3, 2), Decimal("1.5"), np.float32(1.5)])
def test_delta_may_be_any_kind_of_number(delta):
    assert ref.gradient_boosting([[0], [1]], [0, 10], 1, ref.Huber(delta)).rounds[0].U == [
        -1.5,
        1.5,
    ]


def test_the_default_rate_is_exactly_a_tenth():
    assert_close(ref.gradient_boosting([[0], [1]], [0, 2], 1).scores([[0]]), ["0.9"])
    assert_close(ref.multinomial_boosting([[0], [1]], [0, 1], 1, 2).rounds[0].nu, "0.1")


def test_logitboost_goes_on_after_p_rounds_to_one():
    model = ref.logitboost([[0], [1]], [0, 1], 300)
    assert model.rounds[-1].p[1] == 1
    assert_close(model.rounds[-1].z, [-1, 1])
