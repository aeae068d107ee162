from dataclasses import replace
from importlib.util import find_spec

import pytest

from ensemble_conformance import Case, check, identify
from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.diagnosis import identification
from ensemble_conformance.diagnosis.candidates import UNSEARCHED
from ensemble_conformance.execution.targets import open_subject, resolve_target
from ensemble_conformance.libraries.registry import find_libraries
from mutants import MUTANTS
from optional_dependencies import get_interpreter
from subjects import (
    EditingAdapter,
    find_first_failure,
    make_adapter,
    make_clipping_adapter,
    scale_steps,
)


@pytest.mark.slow
def test_a_number_is_measured_and_its_declaration_conforms():
    subject = make_clipping_adapter(3.5)
    (found,) = identify(subject).results
    assert found.summary == "LogitBoost, with z clipped at 3.5."
    assert '"conventions": {"response_clip": 3.5}' in str(found)
    subject.algorithms = [replace(subject.algorithms[0], conventions=found.conventions)]
    assert check(subject).ok


@pytest.mark.slow
def test_equivalent_declarations_are_listed():
    halved = make_adapter(
        "gradient_boosting", "squared", compute_negative_gradient=lambda self, f: (self.y - f) / 2
    )
    (found,) = identify(halved).results
    declarations = [found.conventions, *found.alternatives]
    assert sorted(declarations, key=str) == [{"gradient_scale": 0.5}, {"shrinkage": 0.5}]


@pytest.mark.slow
@pytest.mark.parametrize("factor", [1 - 1e-9, 0.999, 1.01])
@pytest.mark.sampled
def test_a_wrong_step_length_is_not_explained(factor):
    mutant = make_adapter(
        "gradient_boosting", "squared", update_scores=lambda _, f, step: f + factor * step
    )
    report = identify(mutant)
    assert (report.exit_code, report.results[0].conventions) == (1, {})
    assert report.results[0].broken_by.case


def test_check_names_the_convention_that_would_explain_a_failure():
    case = Case("logitboost", [[0]] * 6, [0, 0, 0, 0, 0, 1], 3)
    assert "z clipped at 3" in check(make_clipping_adapter(3), case=case).results[0].hint
    mutant = scale_steps(1.001, make_adapter("logitboost"))
    assert check(mutant, case=case).results[0].hint is None


@pytest.mark.slow
def test_a_floor_below_the_rounding_of_one_is_measured():
    subject = make_adapter("logitboost", base=MUTANTS["faint_weight_floor"], floor=1e-18)
    assert identify(subject).results[0].conventions == {"weight_floor": 1e-18}
    subject.algorithms = [replace(subject.algorithms[0], conventions={"weight_floor": 1e-38})]
    assert find_first_failure(subject), "a lower floor must not match this one"


def test_stages_of_the_wrong_shape_are_not_verified():
    def drop_first_score(case, reply):
        return replace(reply, scores=[reply.scores[0][1:], *reply.scores[1:]])

    (found,) = identify(EditingAdapter(make_adapter("logitboost"), drop_first_score)).results
    assert found.outcome == "not judged"
    assert "wrong shape" in found.broken_by.message


def create_library(name):
    declaration = find_libraries()[name]
    return declaration.load(declaration.subject)()


OFFERS = [
    pytest.param(name, offer, id=f"{name}-{offer.name}")
    for name in filter(find_spec, ("sklearn", "xgboost", "lightgbm", "catboost"))
    for offer in create_library(name).algorithms
    if offer.algorithm in BOOSTING and offer.variant in (None, "hist")
    if offer.loss not in ("quantile", "poisson", "gamma", "tweedie")
    if not offer.conventions.keys() & {"growth", "l1", "class_weights", "class_balance"}
]


@pytest.fixture
def long_timeout(monkeypatch):
    """The result is under test here, and not the machine's speed."""
    monkeypatch.setattr(identification, "MAX_SEARCH_WORK", 1e6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "offer"), OFFERS)
@pytest.mark.sampled
def test_an_adapter_s_conventions_are_recovered(name, offer, long_timeout):
    subject = EditingAdapter(create_library(name), lambda case, reply: reply)
    subject.algorithms = [replace(offer, conventions={})]
    (found,) = identify(subject).results
    searched = {key: value for key, value in offer.conventions.items() if key not in UNSEARCHED}
    if offer.loss == "squared" and offer.monotone_constraints and name == "sklearn":
        del searched["unsplit_tree"]  # only a monotone bound gives an unsplit tree a step to skip
    assert (found.outcome, found.conventions) == ("explained", searched)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_an_unexplained_case_hides_no_floor(long_timeout):
    """Under another name it has no record of its clipped start, which one case reaches."""
    subject = EditingAdapter(create_library("sklearn"), lambda case, reply: reply)
    subject.name = "a fork"
    subject.algorithms = [next(o for o in subject.algorithms if o.loss == "multinomial")]
    assert identify(subject).results[0].conventions == subject.algorithms[0].conventions


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_conventions_of_logitboost_are_recovered(long_timeout):
    subject = resolve_target("logitboost", get_interpreter("LOGITBOOST"))
    with open_subject(subject) as running:
        declared = [offer.conventions for offer in running.hello.algorithms]
    assert [found.conventions for found in identify(subject).results] == declared
