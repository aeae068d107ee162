"""A test of random draws, whose rate of false alarms is proved and not estimated.

Let each trial succeed with probability p, which may depend on the trials before it. For any λ,
exp(λ hits - Σ ln(1 - p + p e^λ)) has a mean of at most 1, so by Markov's inequality it exceeds
1/level with a probability of at most `level`. That also holds for negatively associated trials,
such as whether each row is in one sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.verdict import Failure

# The longest run has 200 offers of a million cases each, so its rate is below 1e-6.
FALSE_ALARMS_PER_FIT = 1e-15
MAX_TALLIES_PER_FIT = 8
LAMBDAS = np.array([0.125, 0.25, 0.5, 1, 2, 4])


@dataclass(frozen=True)
class Tally:
    """`hits` and `probabilities` are by trial and event. Each event is tested separately."""

    description: str  # {} stands for the index of the event
    hits: Array
    probabilities: Array
    repetitions: Array | int = 1  # of each trial
    is_by_row: bool = False

    def compute_limits(self) -> tuple[Array, Array]:
        """Return the fewest and the most hits that pass, by event."""
        test_count = MAX_TALLIES_PER_FIT * 2 * len(LAMBDAS) * self.hits.shape[1]
        rates = np.array([-LAMBDAS, LAMBDAS])[..., None]
        terms = self.repetitions * np.log1p(self.probabilities * np.expm1(rates)[..., None])
        lower, upper = (log(test_count / FALSE_ALARMS_PER_FIT) + terms.sum(axis=2)) / rates
        return lower.max(axis=0), upper.min(axis=0)

    def verify(self, fit: Fit, m: int) -> Iterator[Failure]:
        lower, upper = self.compute_limits()
        hits = self.hits.sum(axis=0)
        for j in np.flatnonzero((hits < lower) | (hits > upper))[:1]:
            mean = (self.repetitions * self.probabilities).sum(axis=0)[j]
            expected = Interval(mean, mean - lower[j] if hits[j] < lower[j] else upper[j] - mean)
            detail = f"over all members, chance does not explain {self.description.format(j)}"
            row = j if self.is_by_row else None
            yield fit.create_failure("draws", m, detail, row, hits[j], expected)
