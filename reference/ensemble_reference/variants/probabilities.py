"""Algorithm 2.1 defines no probabilities. These are the ones that libraries give it."""

from collections.abc import Sequence

from ensemble_reference.multiclass.model import class_probability
from ensemble_reference.precision import Real


def compute_vote_probabilities(votes: Sequence[Real], total: Real | float, rule: str) -> list[Real]:
    """Return the softmax of the votes over K - 1, after scaling them according to `rule`.

    A signed vote also counts -1/(K - 1) against each other class, which scales the
    differences by K/(K - 1).
    """
    K = len(votes)
    if rule != "logistic":
        votes = [vote / total for vote in votes]
    scale = K / (K - 1) if rule == "signed_mean_vote" else 1
    scores = [vote * scale / (K - 1) for vote in votes]
    return [class_probability(scores, k)[0] for k in range(K)]
