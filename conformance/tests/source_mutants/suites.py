"""The four sets of tests that run on a mutant."""

from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module

import numpy as np
import pytest
from _pytest.runner import runtestprotocol
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.libraries.registry import find_libraries
from source_mutants.mutations import find_path
from source_mutants.observation import is_same_observation, observe_workload
from source_mutants.workloads import ESTIMATORS, create_estimator, list_workloads


@dataclass
class Suite:
    library: str

    def preload(self):
        """Do, before any fork, the work that all mutants share."""
        self.list_tests()

    def run(self, names, consume):
        """Return `consume` of the tests by name. These include `names`, or all if that is None."""
        return consume(self.list_tests())

    def get_rank(self, name, baseline):
        return baseline.seconds

    def is_usable(self, baseline):
        return baseline == "pass"

    def compare(self, baseline, result):
        return "error" if result == "timeout" else result


class Workloads(Suite):
    """The differential test: "fail" is a changed value, and "error" an exception or a timeout."""

    def list_tests(self):
        workloads = list_workloads(self.library)
        return {name: partial(observe_workload, workloads[name]) for name in workloads}

    def is_usable(self, baseline):
        return isinstance(baseline, dict)

    def compare(self, baseline, result):
        if not isinstance(result, dict):
            return "error"
        # An output that raises is absent.
        if not all(is_same_observation(baseline[k], result[k]) for k in baseline.keys() & result):
            return "fail"
        return "error" if baseline.keys() - result else "pass"


class Checks(Suite):
    """The checks of the default `ensemble-oracle check LIBRARY`, without shrinking."""

    @cached_property
    def plans(self):
        """The checks by the repr of their offer, which a mutant may change."""
        return {}

    def list_tests(self):
        library = find_libraries()[self.library]
        subject = open_subject(library.load(library.subject)(), timeout=3600)
        runner = CheckRunner(subject, shrinks=False)
        checks = []
        for offer in subject.hello.algorithms:
            if repr(offer) not in self.plans:
                self.plans[repr(offer)] = plan_checks([offer], runner.known_issues, 0, 0)
            checks += self.plans[repr(offer)]
        return {check.name: lambda check=check: runner.run(check).outcome for check in checks}

    def get_rank(self, name, baseline):
        """A scenario is slower than most checks, but there are few, and they all differ."""
        return not name.startswith("estimator_api"), baseline.seconds

    def is_usable(self, baseline):
        if baseline in ("fail", "error", "timeout"):
            raise RuntimeError(f"a check of the unmutated {self.library} has outcome {baseline}")
        return True


class EstimatorChecks(Suite):
    """What `check_estimator` runs on each class, with 5 rounds as in scikit-learn's own tests."""

    def list_tests(self):
        tests = {}
        for name in ESTIMATORS[self.library]:
            estimator = create_estimator(self.library, name, {})
            sizes = estimator.get_params().keys() & {"n_estimators", "max_iter"}
            estimator.set_params(**dict.fromkeys(sizes, 5))
            for index, (instance, check) in enumerate(estimator_checks_generator(estimator)):
                tests[f"{name}/{index}"] = partial(_run_estimator_check, check, instance)
        return tests


def _run_estimator_check(check, estimator):
    np.random.seed(0)
    try:
        check(clone(estimator))
    except Exception:
        return "fail"
    return "pass"


class LibraryTests(Suite):
    """The tests that scikit-learn ships for `sklearn.ensemble` and `sklearn._loss`."""

    def preload(self):
        import_module("sklearn.ensemble")

    def run(self, names, consume):
        root = find_path("sklearn.base").parent
        paths = {name.partition("::")[0] for name in names} if names else {"ensemble", "_loss"}
        results = []

        class Plugin:
            def pytest_runtestloop(self, session):
                tests = {item.nodeid: partial(_run_pytest_item, item) for item in session.items}
                results.append(("fail", "collection") if session.testsfailed else consume(tests))
                return True

        options = ["--assert=plain", "-p", "no:cacheprovider", "-c", "/dev/null", "--rootdir", root]
        pytest.main([*map(str, options), *(str(root / path) for path in sorted(paths))], [Plugin()])
        return results[0]


def _run_pytest_item(item):
    np.random.seed(0)
    return "fail" if any(report.failed for report in runtestprotocol(item, log=False)) else "pass"


SUITES = {
    "workload": Workloads,
    "check": Checks,
    "check_estimator": EstimatorChecks,
    "library_tests": LibraryTests,
}
