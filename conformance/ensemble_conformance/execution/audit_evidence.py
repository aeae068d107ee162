"""What makes an audit's report evidence: parameters, digests, and each failure worked out."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.exporter import Exporter
from ensemble_conformance.libraries.own_names import map_parameter_names
from ensemble_conformance.libraries.registry import load_audit_snippet
from ensemble_conformance.reporting.audit_records import AuditedModel, Explanation, count_by_round
from ensemble_conformance.reporting.audit_report import FAILURE, AuditReport
from ensemble_conformance.reporting.environment import get_environment
from ensemble_conformance.reporting.explanation.models import (
    explain_model_failure,
    write_recomputation,
)
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.tree_drawing import select_nodes
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_conformance.verification.trees.partition import Partition

# An array is converted and hashed in chunks of this many entries, which stay in the cache.
CHUNK_SIZE = 1 << 15
MAX_PARAMETER_LENGTH = 120
LEAF_STEPS = ("leaf", "stop", "rows")


def create_report(exporter: Exporter) -> AuditReport:
    """Return a report that has only the versions and the parameters."""
    values = sorted(exporter.values.items())
    parameters = {name: _format_parameter(value) for name, value in values if value is not None}
    return AuditReport(
        exporter.library,
        exporter.version,
        exporter.estimator,
        environment=dict(get_environment()),
        models=[AuditedModel(parameters)],
    )


def add_evidence(
    report: AuditReport,
    exporter: Exporter,
    data: TrainingData,
    model: TrainedModel,
    found: TreeFailure | None,
) -> None:
    """Complete the finished `report` on `model`, which `exporter` made from `data`.

    `found` is the verifier's failure. The report may name a simpler proof of the same fault.
    """
    (audited,) = report.models
    columns = {"features": data.X, "targets": data.y, "weights": data.w, "offset": data.offset}
    audited.digests = {"trees": compute_digest(_list_model_arrays(model))} | {
        name: compute_digest([array]) for name, array in columns.items() if array is not None
    }
    audited.round_count = len(model.rounds)
    audited.rounds = count_by_round(report.round_totals)
    report.round_totals = []
    for known in report.known:
        report.explanations[known.name] = _explain_failure(known.first, exporter, data, model)
        known.first = replace(known.first, inputs=None)
    if failure := report.failure:
        get_location = attrgetter("step", "round", "class_index", "node")
        explained = found if found and get_location(found) == get_location(failure) else failure
        report.explanations[FAILURE] = _explain_failure(explained, exporter, data, model)
        report.failure = replace(failure, inputs=None)
        if failure.node is not None or len(audited.rounds) < failure.round <= len(model.rounds):
            audited.failing_round = failure.round


def compute_digest(arrays: Iterable[Array]) -> str:
    """Return the SHA-256 of the entries of `arrays`, as little-endian doubles in row order."""
    digest = hashlib.sha256()
    for array in arrays:
        row_count = max(CHUNK_SIZE * len(array) // max(array.size, 1), 1)
        for start in range(0, len(array), row_count):
            digest.update(np.ascontiguousarray(array[start : start + row_count], "<f8").data)
    return digest.hexdigest()


def _format_parameter(value: object) -> str:
    text = re.sub(r" at 0x\w+", "", repr(value))
    return text if len(text) <= MAX_PARAMETER_LENGTH else f"{text[:MAX_PARAMETER_LENGTH]}..."


def _list_model_arrays(model: TrainedModel) -> Iterator[Array]:
    yield np.ravel([] if model.initial_scores is None else model.initial_scores)
    yield np.ravel(model.vote_weights)
    for trees in model.rounds:
        for tree in trees:
            is_split = tree.left >= 0
            yield from (tree.left, tree.right, tree.value[~is_split])
            yield from (a[is_split] for a in (tree.feature, tree.threshold, tree.missing_left))
            yield from (np.r_[node, -1, codes] for node, codes in sorted(tree.categories.items()))


def _explain_failure(
    failure: TreeFailure, exporter: Exporter, data: TrainingData, model: TrainedModel
) -> Explanation:
    scale = 1 / model.score_scale if model.loss else 1
    notation = Notation(map_parameter_names(exporter.values), scale)
    with np.errstate(all="ignore"):
        arithmetic = notation.format_lines([*explain_model_failure(notation, model, failure)])
        recomputation = write_recomputation(notation, failure)
    if not 0 < failure.round <= len(model.rounds) or failure.step == "rounds":
        return Explanation(arithmetic)
    trees = model.rounds[failure.round - 1]
    class_index = failure.class_index or 0
    indices = {"round": failure.round, "class_index": class_index}
    indices["tree"] = (failure.round - 1) * len(trees) + class_index
    snippet = load_audit_snippet(exporter.library)
    has_given_data = np.array_equal(model.context.w.astype("f4"), data.weights.astype("f4"))
    if not (snippet.route_rows and recomputation and has_given_data):
        recomputation = ""
    nodes = []
    if failure.node is not None:
        partition = Partition(trees[class_index], model.context.features, len(model.data.y))
        nodes = select_nodes(partition, _find_node(partition, failure), exporter.schema.names)
    return Explanation(
        arithmetic,
        nodes,
        f"{snippet.imports}\n{snippet.print_tree.format(**indices)}",
        recomputation and f"{snippet.route_rows.format(**indices)}\n{recomputation}",
    )


def _find_node(partition: Partition, failure: TreeFailure) -> int | None:
    """Return the node of `failure`. A library may give a leaf and a split the same number."""
    ids = map(partition.get_library_id, range(len(partition.parent)))
    nodes = [node for node, library_id in enumerate(ids) if library_id == failure.node]
    is_leaf = failure.step in LEAF_STEPS or "leaf" in failure.message.split()[:3]
    return max(nodes, key=lambda node: partition.is_leaf[node] == is_leaf, default=None)
