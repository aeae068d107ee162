"""One seed's trial: a genuine model must not fail, and two changed copies of it must."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ensemble_conformance.execution.auditing import audit_data
from ensemble_conformance.libraries.exporter import create_exporter
from ensemble_conformance.libraries.model_files import read_model
from ensemble_conformance.verification.trees.partition import Partition
from realistic.data import Size

MIN_MOVED_SHARE = 0.25


@dataclass
class Trained:
    model: Any
    X: Any
    y: Any
    w: Any = None
    offset: Any = None
    options: list[str] = field(default_factory=list)  # the names of those that it was trained with
    # Saves a model in a directory, and returns its path and the settings that the file lacks.
    save: Callable[[Any, Path], tuple[Path, dict | None]] | None = None

    def load(self, model):
        """Return the exporter of `model`, through a file if this one is saved, and the data."""
        with TemporaryDirectory() as directory:
            saved = self.save and self.save(model, Path(directory))
            exporter = read_model(*saved) if saved else create_exporter(model)
        return exporter, exporter.read_data(self.X, self.y, self.w, self.offset)

    def audit(self, model):
        return audit_data(*self.load(model), lambda *_: None)


@dataclass
class Trial:
    trained: Trained
    genuine: Any
    changed: dict[str, Any]  # the report of each changed copy

    def list_faults(self):
        """Return each wrong verdict, with its report."""
        faults = [f"false alarm: {self.genuine}"] * (self.genuine.exit_code == 1)
        missed = {name: report for name, report in self.changed.items() if report.exit_code != 1}
        return faults + [f"missed {name}: {report}" for name, report in missed.items()]


def run_trial(kind, seed):
    module = import_module(f"realistic.{kind}")
    rng = np.random.default_rng([seed, *kind.encode()])
    with warnings.catch_warnings(action="ignore"):
        trained = module.train_model(rng, Size())
        genuine = trained.audit(trained.model)
        changed = dict(_list_changed_models(module, trained, genuine, rng)) if genuine.ok else {}
        return Trial(trained, genuine, {name: trained.audit(m) for name, m in changed.items()})


def _list_changed_models(module, trained, genuine, rng):
    exporter, data = trained.load(trained.model)
    model = exporter.create_trained_model(data)
    round_index = int(rng.integers(len(model.rounds)))
    class_index = int(rng.integers(len(model.rounds[round_index])))
    tree = model.rounds[round_index][class_index]
    location = trained.model, round_index, class_index
    sizes = np.abs(tree.value).reshape(len(tree.left), -1).max(axis=1) * (tree.left < 0)
    if sizes.any():
        yield "leaf", module.scale_leaf(*location, int(sizes.argmax()), 1.01)
    if "splits" not in genuine.unverified and (move := _choose_move(model, tree, rng)):
        yield "split", module.move_threshold(*location, *move)


def _choose_move(model, tree, rng):
    """Return a node and a threshold that sends many of its rows to the other side, if any does."""
    partition = Partition(tree, model.bins, len(model.data.y))
    for node in rng.permutation(np.flatnonzero(tree.is_numeric_split[partition.node_ids])):
        node_id = int(partition.node_ids[node])
        x = model.data.X[partition.get_rows(node), tree.feature[node_id]].astype(np.float32)
        values = np.unique(x[np.isfinite(x)]).astype(float)
        if len(x) < 40 or len(values) < 3:
            continue
        for threshold in np.quantile(values[:-1] / 2 + values[1:] / 2, [0.1, 0.9], method="lower"):
            moved_share = np.mean((x <= threshold) != (x <= tree.threshold[node_id]))
            if moved_share >= MIN_MOVED_SHARE:
                return node_id, float(threshold)
    return None
