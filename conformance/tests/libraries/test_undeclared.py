"""check(estimator) for a class that has no adapter and declares nothing."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from ensemble_conformance import Case, Offer, adapt, check, parametrize_with_checks
from ensemble_conformance.diagnosis.bin_limits import list_bin_limits
from ensemble_conformance.diagnosis.fits import FitCache
from ensemble_conformance.diagnosis.presets import is_deliberate
from ensemble_conformance.diagnosis.undeclared import _describe_inference, _Match
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.targets import open_subject
from mutants import Booster
from mutants.protocol import Entry
from optional_dependencies import require_package
from plain_estimators import create_plain_estimator, infer_and_check

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
X = [[0], [1], [2], [3], [4], [5]]
REGRESSION = Case("gradient_boosting", X, [0, 1, 5, 3, 9, 4], 3, "squared", learning_rate=0.5)
VOTING = Case("adaboost", X, [0, 1, 0, 1, 1, 0], 3)


class Stumps:
    """Squared loss with an L2 penalty."""

    def __init__(self, n_rounds=5, eta=0.3, reg_lambda=2.0):
        self.n_rounds = n_rounds
        self.eta = eta
        self.reg_lambda = reg_lambda

    def fit(self, X, y):
        self.start = y.mean()
        self.stumps = []
        for _ in range(self.n_rounds):
            r = y - self.predict(X)
            splits = [(j, t) for j, x in enumerate(X.T) for t in np.unique(x)]
            j, t = max(
                splits, key=lambda split: r @ self.fit_sides(r, X[:, split[0]] > split[1])[1]
            )
            self.stumps.append((j, t, self.get_rate() * self.fit_sides(r, X[:, j] > t)[0]))

    def fit_sides(self, r, is_right):
        values = np.bincount(is_right, r, 2) / (np.bincount(is_right, None, 2) + self.reg_lambda)
        return values, values[is_right * 1]

    def get_rate(self):
        return self.eta

    def predict(self, X):
        steps = (values[(X[:, j] > t) * 1] for j, t, values in self.stumps)
        return sum(steps, np.full(len(X), self.start))


class Decaying(Stumps):
    def get_rate(self):
        return self.eta / (1 + len(self.stumps) / 7)


class Scheduled(Decaying):
    def __init__(self, n_rounds=5, eta=0.3, reg_lambda=2.0, schedule="harmonic"):
        super().__init__(n_rounds, eta, reg_lambda)
        self.schedule = schedule


class Voter:
    """AdaBoost with stumps. It takes labels of ±1, and shows nothing but labels."""

    def __init__(self, n_clf=5):
        self.n_clf = n_clf

    def fit(self, X, y):
        w = np.ones(len(y))
        self.stumps = []
        stumps = [(j, t, sign) for j, x in enumerate(X.T) for t in np.unique(x) for sign in (1, -1)]
        for _ in range(self.n_clf):
            stump = min(stumps, key=lambda stump: w @ (self.vote(X, *stump) != y))
            is_missed = self.vote(X, *stump) != y
            if not is_missed.any():
                self.stumps = [(1, stump)]
                break
            self.stumps.append((np.log(w @ ~is_missed / (w @ is_missed)) / 2, stump))
            w = w * np.exp(2 * self.stumps[-1][0] * is_missed)

    def vote(self, X, j, t, sign):
        return np.where(X[:, j] > t, sign, -sign)

    def predict(self, X):
        return np.sign(self.add_votes(X))

    def add_votes(self, X):
        return sum(alpha * self.vote(X, *stump) for alpha, stump in self.stumps)


def limit_rounds(estimator, **arguments):
    return adapt(estimator, max_rounds=8, **arguments)


def test_conventions_are_inferred_and_tied_to_parameters():
    report = check(limit_rounds(Stumps()), case=REGRESSION)
    assert report.ok, report
    assert report.entries[0].conventions == {"l2": 2}
    assert "an L2 penalty of 2 (its reg_lambda)" in str(report)
    assert "conventions={'l2': 2.0})" in str(report)


def test_an_empty_declaration_is_the_strict_check():
    assert check(adapt(Stumps(), conventions={}), case=REGRESSION).exit_code == 1
    assert check(adapt(Stumps(), conventions={"l2": 2}), case=REGRESSION).ok


def test_a_declared_estimator_that_samples_rows_is_unsupported():
    class Sampling(Stumps):
        def __init__(self, n_rounds=5, eta=0.3, subsample=1.0):
            super().__init__(n_rounds, eta)
            self.subsample = subsample

    assert check(adapt(Sampling(), conventions={"l2": 2}), case=REGRESSION).ok
    report = check(adapt(Sampling(subsample=0.5), conventions={"l2": 2}), case=REGRESSION)
    assert (report.exit_code, "subsample is not modelled" in str(report)) == (3, True)


@pytest.mark.slow
def test_a_mismatch_fails_only_if_all_parameters_are_understood():
    assert check(limit_rounds(Decaying(), loss="squared"), case=REGRESSION).exit_code == 1
    report = check(limit_rounds(Scheduled(), loss="squared"))
    assert report.exit_code == 3
    assert "we do not model schedule='harmonic'" in str(report)


def test_a_parameter_without_effect_is_reported():
    class Ignoring(Stumps):
        def __init__(self, n_rounds=5, eta=0.3, reg_lambda=2.0, dropout=0.0):
            super().__init__(n_rounds, eta, reg_lambda)
            self.dropout = dropout

    report = check(limit_rounds(Ignoring(reg_lambda=3.0, dropout=0.5)), case=REGRESSION)
    assert [notice for notice in report.notices if "was set" in notice] == [
        "The parameter dropout was set, but changes nothing on any case."
    ]


@pytest.mark.slow
def test_the_scores_behind_labels_are_found_and_verified():
    class Unweighted(Voter):
        def add_votes(self, X):
            return sum(self.stumps[0][0] * self.vote(X, *stump) for _, stump in self.stumps)

    class RowByRow(Voter):
        def predict(self, X):
            labels = []
            for row in X:
                score = self.add_votes(row[None]).item()
                labels.append(1 if score > 0 else -1)
            return labels

    for estimator in Voter(), RowByRow():
        report = check(limit_rounds(estimator), case=VOTING)
        assert (report.ok, report.results[0].rounds) == (True, 3)
        assert "It shows only labels, so its scores are" in str(report)
    assert (
        check(
            adapt(Unweighted(), scores=Unweighted.add_votes, conventions={}), case=VOTING
        ).exit_code
        == 1
    )


def test_labels_alone_give_no_pass_but_can_fail():
    class Opaque(Voter):
        def predict(self, X):
            return np.where(sum(a * self.vote(X, *s) for a, s in self.stumps) > 0, 1, -1)

    class OffByOne(Opaque):
        def vote(self, X, j, t, sign):
            return super().vote(X + (sign < 0) * hasattr(self, "is_fitted"), j, t, sign)

        def fit(self, X, y):
            super().fit(X, y)
            self.is_fitted = True

    class Counting(Opaque):
        def predict(self, X):
            return super().predict(X) * len(self.stumps)

    assert "output.predict" in {result.step for result in check(Counting()).results}
    report = check(Opaque())
    assert report.exit_code == 3
    assert "adapt(estimator, scores=" in str(report)
    assert {result.step for result in check(OffByOne()).results} == {None, "output.separable"}


class Trees:
    """It keeps its parameters under other names, and takes the rest in `fit`."""

    def __init__(self, n_trees, alpha=0.1):
        self.count = n_trees
        self.step = alpha

    def fit(self, X, y, max_depth, min_samples_leaf):
        self.start = self.fit_start(X, y)
        self.trees = []
        for _ in range(self.count):
            tree = DecisionTreeRegressor(max_depth=max_depth, min_samples_leaf=min_samples_leaf)
            self.trees.append(tree.fit(X, y - self.predict(X)))

    def fit_start(self, X, y):
        return lambda X: np.full(len(X), y.mean())

    def predict(self, X):
        return self.start(X) + self.step * sum(tree.predict(X) for tree in self.trees)


class FixedDepth(Trees):
    def fit(self, X, y):
        super().fit(X, y, 2, 1)


class RootIsLevel(Trees):
    def fit(self, X, y, max_depth=3):
        super().fit(X * (max_depth > 1), y, max(max_depth - 1, 1), 1)


class TreeStart(FixedDepth):
    def __init__(self, n_trees, learning_rate=0.1):
        super().__init__(n_trees, learning_rate)

    def fit_start(self, X, y):
        return DecisionTreeRegressor(max_depth=2).fit(X, y).predict


class HalfStart(FixedDepth):
    def fit_start(self, X, y):
        return lambda X: np.full(len(X), 0.5)


class TakesFrames(FixedDepth):
    def fit(self, X, y):
        super().fit(X.iloc[:, :], y.iloc[:])


@pytest.mark.parametrize(
    ("estimator_class", "expected"),
    [
        (Trees, "conventions={}"),
        (FixedDepth, "conventions={}"),
        (RootIsLevel, "increments={'max_depth': 1}"),
        (TreeStart, "increments={'rounds': -1}"),
        (HalfStart, "conventions={'start_value': 0.5}"),
        (TakesFrames, "conventions={}"),
    ],
)
def test_the_usual_ways_to_write_a_booster_are_probed(estimator_class, expected):
    if estimator_class is TakesFrames:
        require_package("pandas")
    (offer, *_) = (adapter := adapt(estimator_class(5))).algorithms
    match = _Match(CheckRunner(open_subject(adapter)), offer, offer.undeclared)
    assert (len(match.fits.cases) > 3, match.measure_mismatch()) == (True, (0, 0))
    pinned = _describe_inference(replace(offer, conventions=match.declaration), offer.undeclared, 1)
    assert expected in pinned


@pytest.mark.slow
def test_a_penalty_is_held_to_its_parameter():
    class Doubling(Stumps):
        def fit_sides(self, r, is_right):
            return Stumps(reg_lambda=2 * self.reg_lambda).fit_sides(r, is_right)

    assert check(limit_rounds(Doubling(), loss="squared"), case=REGRESSION).exit_code == 1


@pytest.mark.parametrize(
    ("convert", "expected"),
    [(lambda X: X, False), (lambda X: X // 6, True), (lambda X: X % 256, False)],
    ids=["exact", "binned", "overflowing"],
)
def test_a_bin_limit_needs_evidence_of_bins(convert, expected):
    class Converting(Trees):
        def fit(self, X, y):
            super().fit(convert(X), y, 1, 1)
            self.is_fitted = True

        def predict(self, X):
            return super().predict(convert(X) if hasattr(self, "is_fitted") else X)

    adapter = adapt(Converting(5), loss="squared", max_depth=1, conventions={})
    runner = CheckRunner(open_subject(adapter))
    fits = FitCache(runner.create_case_runner(runner.subject.hello.algorithms[0]))
    assert (255 in list_bin_limits(fits)) == expected


@pytest.mark.parametrize(
    ("stated", "declaration", "expected"),
    [
        ({"min_leaf_weight": 0.25}, {}, False),
        ({"min_leaf_weight": 0.25}, {"min_leaf_weight": 0.125}, True),
        ({"min_leaf_rows": 5}, {}, False),
        ({"min_leaf_rows": 5}, {"min_leaf_rows": 6}, True),
    ],
)
def test_a_limit_that_a_parameter_states_cannot_be_dropped(stated, declaration, expected):
    assert is_deliberate(Offer("gradient_boosting", "squared"), stated, declaration) == expected


def test_a_floor_that_the_estimator_itself_breaks_is_refuted():
    (offer, *_) = (adapter := adapt(Stumps(reg_lambda=0.5))).algorithms
    match = _Match(CheckRunner(open_subject(adapter)), offer, offer.undeclared)
    assert match._list_broken(match._boundaries, match.declaration | {"min_split_rows": 5})
    assert not match._list_broken(match._boundaries, match.declaration | {"leaf": "newton"})


def test_a_tie_between_the_trees_of_two_classes_is_not_a_fault():
    class Softmax:
        def __init__(self, n_estimators=5, learning_rate=0.5):
            self.n_estimators = n_estimators
            self.learning_rate = learning_rate

        def fit(self, X, y):
            self.pairs = []
            for _ in range(self.n_estimators):
                r = y - 1 / (1 + np.exp(-self.decision_function(X)))
                self.pairs.append([DecisionTreeRegressor(max_depth=1).fit(X, u) for u in (r, -r)])

        def decision_function(self, X):
            steps = (one.predict(X) - zero.predict(X) for one, zero in self.pairs)
            return self.learning_rate * sum(steps, np.zeros(len(X)))

        def predict(self, X):
            return (self.decision_function(X) > 0) * 1

    adapter = adapt(Softmax())
    case = Case("gradient_boosting", X, [0, 0, 0, 1, 0, 1], 1, "binomial", X_query=[[0]])
    assert adapter.fit(case).scores
    tied = replace(case, X=[row * 2 for row in X], X_query=[[0, 5]])
    assert "may break a tie differently" in adapter.fit(tied).unsupported


def test_only_a_deliberate_error_in_the_first_round_is_a_refusal():
    class Refusing(Stumps):
        def fit(self, X, y):
            if len(y) == 6:
                raise ValueError("too few rows")
            np.ones(len(y) - 5).max()
            super().fit(X, y)

    adapter = adapt(Refusing(), conventions={"l2": 2})
    case = replace(REGRESSION, rounds=1)
    assert check(adapter, case=case).results[0].outcome == "unsupported"
    assert check(adapter, case=replace(case, X=X[:5], y=case.y[:5])).results[0].outcome == "error"


def test_scores_can_be_given_as_a_function():
    assert check(limit_rounds(Voter(), scores=Voter.add_votes), case=VOTING).results[0].rounds == 3


def test_one_message_lists_what_is_missing():
    class Demanding(Trees):
        def fit(self, X, y, flavor):
            super().fit(X, y, 1, len(flavor))

    class TakesTable(Stumps):
        def __init__(self, n_rounds=5, loss="squared"):
            super().__init__(n_rounds)

        def fit(self, table):
            super().fit(table[:, 1:], table[:, 0])

    (result,) = check(TakesTable()).results
    assert "fit(X, y) and predict(X) fail on arrays (TypeError" in result.message
    assert "adapt(estimator, fit_arguments={'flavor': 'VALUE'})" in str(check(Demanding(5)))
    assert not adapt(Demanding(5), fit_arguments={"flavor": "a"}).algorithms[0].unsupported

    class Odd(Stumps):
        def __init__(self, steps=5, eta=0.3):
            super().__init__(steps, eta)
            self.steps = steps

    report = check(Odd())
    assert report.exit_code == 3
    assert "adapt(estimator, parameters={'rounds': 'NAME'})" in str(report)
    named = adapt(Odd(), parameters={"rounds": "steps"}, conventions={"l2": 2})
    assert check(named, case=REGRESSION).ok


def test_what_is_no_estimator_is_one_failing_test():
    (test,) = parametrize_with_checks(object()).args[1]
    with pytest.raises(pytest.fail.Exception, match="fit and predict"):
        test.values[0]()


def test_a_subclass_that_overrides_training_is_not_its_parent():
    class Logged(GradientBoostingRegressor):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, y, sample_weight)

    assert (adapt(Logged()).name, adapt(Logged(), like="sklearn").name) == (
        "Logged",
        "scikit-learn",
    )
    assert adapt(Logged()).algorithms[0].undeclared.unmodelled == {}
    pruned = adapt(Logged(min_impurity_decrease=0.1))
    assert [*pruned.algorithms[0].undeclared.unmodelled] == ["min_impurity_decrease"]


@pytest.mark.slow
def test_the_plain_classifier_of_the_tutorial_conforms():
    estimator = runpy.run_path(EXAMPLES / "plain_booster.py")["PlainBooster"]()
    report = check(limit_rounds(estimator))
    assert report.ok, report
    assert report.entries[0].conventions["leaf"] == "newton"


@pytest.mark.slow
@pytest.mark.parametrize(
    "entry", [Entry("adaboost"), Entry("gradient_boosting", "absolute"), Entry("logitboost")]
)
def test_the_printed_algorithms_need_no_convention(entry):
    offer, failure = infer_and_check(create_plain_estimator(Booster(), entry))
    assert (offer.algorithm, offer.loss, offer.conventions, failure) == (*entry[:2], {}, None)
