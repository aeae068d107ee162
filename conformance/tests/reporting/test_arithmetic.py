"""A failure's arithmetic is right, is the verifier's, and uses the subject's own terms."""

import re
from dataclasses import replace

import msgspec
import pytest

from ensemble_conformance import Case, adapt, check
from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.reporting.explanation.equation import Equation, evaluate_formula
from ensemble_conformance.reporting.explanation.replies import explain_result
from ensemble_conformance.reporting.results import Result
from mutants import MUTANTS, enable_tree_export
from mutants.options.registry import OPTION_MUTANTS
from optional_dependencies import require_package
from subjects import EditingAdapter, ProtocolAdapter, make_adapter, scale_steps

X = [[0], [1], [2], [3], [4]]
REGRESSION = Case("gradient_boosting", X, [0, 1, 5, 2, 9], 2, "squared", learning_rate=0.5)
BINOMIAL = replace(REGRESSION, y=[0, 1, 0, 1, 1], loss="binomial")
ADABOOST = Case("adaboost", X, [0, 1, 0, 1, 1], 2)
BOOSTING_MUTANTS = OPTION_MUTANTS | {
    name: cls for name, cls in MUTANTS.items() if (cls.step or "").partition(".")[0] in BOOSTING
}


def explain_failure(adapter, case):
    """Return the result of `case`, which must fail, without shrinking or localization."""
    runner = CheckRunner(open_subject(adapter))
    offer = next(o for o in runner.subject.hello.algorithms if o.name == case.offer_name)
    found = runner.run_case(offer, case)
    result = Result("case", offer.name, offer.algorithm, offer.loss, "fail")
    return explain_result(result, offer, found.case, found.reply, found.failure)


def assert_equations_hold(lines):
    """Assert that each printed "name = formula = numbers = result" can be redone by hand."""
    for line in lines:
        parts = line.partition("; got")[0].split(" = ")
        if len(parts) == 4 and not re.search(r"\b(the|is|Fitted)\b", line):
            operands = [abs(float(x)) for x in re.findall(r"\d[\d.]*(?:e[-+]\d+)?", parts[2])]
            value = evaluate_formula(parts[2].replace("^", "**"), {"inf": float("inf")})
            tolerance = 1e-4 * max(operands, default=0) ** (2 if "^" in line else 1)
            assert value == pytest.approx(float(parts[3]), rel=1e-3, abs=tolerance), line


@pytest.mark.parametrize(
    ("case", "overrides", "expected_line"),
    [
        (
            REGRESSION,
            {"compute_initial_score": lambda self: 3},
            "initial score = S/W = 17/5 = 3.4; got 3",
        ),
        (
            BINOMIAL,
            {"compute_initial_score": lambda self: 0},
            "initial score = log(W_1/W_0)/2 = log(3/2)/2 = 0.202733; got 0",
        ),
        (
            REGRESSION,
            {"compute_negative_gradient": lambda self, f: 2 * (self.y - f)},
            "gradient g = score - y = 3.4 - 9 = -5.6",
        ),
        (
            REGRESSION,
            {"update_scores": lambda self, f, step: f + 2 * step},
            "step = learning_rate*leaf = 0.5*5.6 = 2.8; got 5.6",
        ),
        (
            replace(REGRESSION, y=[0, 0, 0, 0, 5]),
            {"iterate_rounds": lambda self: iter(())},
            "new score = score + step = 1 + 2 = 3; got 1",
        ),
        (
            ADABOOST,
            {"compute_alpha": lambda self, error: 1},
            "alpha = learning_rate*log((1 - error)/error) = 1*log((1 - 0.2)/0.2) = 1.38629; got 1",
        ),
        (
            replace(BINOMIAL, y=[0, 0, 1, 1, 1], X=[[0], [1], [0], [1], [1]], rounds=1),
            {"predict": lambda self, stages: 0 * stages[-1]},
            "label = 1 if score > 0 else 0 = 1; got 0",
        ),
    ],
)
def test_each_kind_of_step_shows_its_arithmetic(case, overrides, expected_line):
    result = explain_failure(make_adapter(case.algorithm, case.loss, **overrides), case)
    assert expected_line in result.arithmetic
    assert_equations_hold(result.arithmetic)


@pytest.mark.parametrize("exports_trees", [False, True])
def test_a_wrong_split_shows_both_gains(exports_trees):
    mutant = MUTANTS["first_columns_only"]
    adapter = make_adapter("gradient_boosting", "squared", base=mutant, exports_trees=exports_trees)
    rows = [[a] + [0] * 31 + [b] for a, b in [(0, 0), (1, 0), (1, 1), (1, 1)]]
    case = Case("gradient_boosting", rows, [0, 0, 4, 4], 1, "squared")
    text = "\n".join(explain_failure(adapter, case).arithmetic)
    assert "Best split: x32 <= 0 (rows 0, 1 | rows 2, 3)." in text
    assert "G_L^2/W_L + G_R^2/W_R - G^2/W = 4^2/2 + (-4)^2/2 - 0^2/4 = 16\n" in text
    assert "= 2^2/1 + (-2)^2/3 - 0^2/4 = 5.33333\n" in text


def test_a_wrong_weight_update_shows_the_new_weights():
    adapter = ProtocolAdapter(MUTANTS["hits_shrink_too"]())
    text = str(check(adapter, case=Case("adaboost", [[2], [1], [0]], [0, 1, 0], 2)))
    assert "Wrong weight update (Algorithm 2.1, step 3) in round 2" in text
    assert "= w*exp(alpha)/Z = 0.333333*exp(0.693147)/1.33333 = 0.5" in text
    assert "Next: Compare the new weights" in text


def test_a_formula_that_does_not_give_the_verifiers_value_is_not_shown():
    assert Equation.create("leaf", 1.0, ["-G/H", "-G/(H + 1)"], G=-3, H=2).formula == "-G/(H + 1)"
    assert Equation.create("leaf", 1.0, ["-G/H"], G=-3, H=2).formula is None


def test_the_scale_and_the_names_are_the_librarys():
    require_package("xgboost")
    from xgboost import XGBClassifier

    adapter = adapt(XGBClassifier(reg_lambda=2, min_child_weight=0, n_jobs=1))
    case = Case("gradient_boosting", [[0], [1]], [0, 1], 1, "binomial")
    result = explain_failure(scale_steps(9, adapter), case)
    assert "Scores are log-odds (margins)." in result.arithmetic
    line = "leaf value = -G/(H + reg_lambda) = -0.5/(0.25 + 2) = -0.222222"
    assert any(text.startswith(line) for text in result.arithmetic)
    assert "expected -0.2222" in result.message
    assert result.score_scale == 2


def test_half_the_log_odds_are_named_and_a_parameter_name_stays_one_line():
    adapter = EditingAdapter(scale_steps(2, make_adapter("logitboost")), lambda case, reply: reply)
    names = {"learning_rate": "eta\nConforms"}
    adapter.algorithms = [replace(adapter.algorithms[0], parameter_names=names)]
    text = str(check(adapter, case=Case("logitboost", [[0], [1]], [0, 1], 1)))
    assert "Scores are half the log-odds." in text
    assert r"step = eta\nConforms*leaf" in text
    assert not re.search(r"\boffer|ν", text)


@pytest.mark.slow
@pytest.mark.sampled
@pytest.mark.parametrize("name", BOOSTING_MUTANTS)
def test_the_arithmetic_of_each_mutant_holds(name):
    cls = BOOSTING_MUTANTS[name]
    adapter = ProtocolAdapter((enable_tree_export(cls) if len(name) % 2 else cls)())
    runner = CheckRunner(open_subject(adapter), shrinks=False)
    checks = plan_checks(runner.subject.hello.algorithms, [], seed=0, examples=0)
    failing = next(result for result in map(runner.run, checks) if result.outcome == "fail")
    result = explain_failure(adapter, msgspec.convert(failing.case, Case))
    assert (
        result.arithmetic
        or failing.step.endswith((".sample", ".nan"))
        or failing.case.get("compare")
    )
    assert_equations_hold(result.arithmetic or ())
