"""What the generators of scikit-learn's boosting share."""

from importlib import import_module
from importlib.util import find_spec


def draw_options(rng, **candidates):
    """Return some of `candidates`, each of which is a probability and a value."""
    return {name: value for name, (share, value) in candidates.items() if rng.random() < share}


def fit_rounds(rng, size, model, parameter, X, y, **options):
    """Fit `model`, whose number of rounds is `parameter`: in two parts, if it has `warm_start`."""
    round_count = size.draw_round_count(rng)
    for count in [*[int(rng.integers(1, round_count))] * model.warm_start, round_count]:
        model.set_params(**{parameter: count}).fit(X, y, **options)


def draw_saver(rng, share=1 / 3):
    """Return the function that saves a model, for `share` of all models if skops is installed."""
    return _save_model if rng.random() < share and find_spec("skops") else None


def _save_model(model, directory):
    import_module("skops.io").dump(model, directory / "model.skops")
    return directory / "model.skops", None
