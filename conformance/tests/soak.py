"""Count false alarms in long runs on correct subjects: python conformance/tests/soak.py"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.verification.families import FAMILIES, Boosting
from mutants import CORRECT, Booster
from mutants.base.scalar_booster import ScalarBooster
from subjects import ProtocolAdapter

SEEDS = 20
ROUNDS = 20_000
BASES = {"Booster": Booster, "ScalarBooster": ScalarBooster}
SUBJECTS = [*BASES, "sklearn", "xgboost", "lightgbm", "catboost"]


def run_soak(subject, rounds):
    """Return the counts of the fixed cases, and of searches until SEEDS and `rounds` are met."""
    tally = Counter()
    seed = 0
    with open_subject(subject) as opened:
        runner = CheckRunner(opened, shrinks=False)
        offers = [o for o in opened.hello.algorithms if isinstance(FAMILIES[o.algorithm], Boosting)]
        while seed < SEEDS or tally["random"] < rounds:
            for check in plan_checks(offers, [], seed, examples=0):
                if seed == 0 or check.seed is not None:
                    tally += count_rounds(runner, check)
            seed += 1
    return tally


def count_rounds(runner, check):
    result = runner.run(check)
    if is_alarm := result.outcome in ("fail", "error"):
        print(runner.subject.hello.name, replace(result, snippet=None), file=sys.stderr)
    rounds = result.rounds + result.undecided_rounds
    search_counts = (
        {"random": rounds, "undecided": result.undecided_rounds} if check.seed is not None else {}
    )
    return Counter(rounds=rounds, alarms=is_alarm, **search_counts)


def run_variant_soak(name):
    return run_soak(ProtocolAdapter(CORRECT[name]()), 0)


def list_variants(base):
    """Return the names of the correct implementations that derive from `base`."""
    return [name for name, cls in CORRECT.items() if issubclass(cls, base)]


def main(subjects):
    print(
        "| Subject | Rounds | On random data | Of those undecided | Alarms |\n|---|--:|--:|--:|--:|"
    )
    with ProcessPoolExecutor() as pool:
        jobs = {
            subject: [pool.submit(run_variant_soak, n) for n in list_variants(BASES[subject])]
            if subject in BASES
            else [pool.submit(run_soak, subject, ROUNDS)]
            for subject in subjects
        }
        for subject, futures in jobs.items():
            totals = sum((future.result() for future in futures), Counter())
            name = subject if len(futures) == 1 else f"{len(futures)} variants of `{subject}`"
            undecided = f"{totals['undecided'] / totals['random']:.2%}"
            cells = (
                name,
                f"{totals['rounds']:,}",
                f"{totals['random']:,}",
                undecided,
                str(totals["alarms"]),
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SUBJECTS)
