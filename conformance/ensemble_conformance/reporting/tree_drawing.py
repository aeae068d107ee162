"""A tree with its wrong node marked: which nodes are drawn, and where."""

from collections.abc import Sequence
from typing import NamedTuple

from ensemble_conformance.reporting.audit_records import DrawnNode
from ensemble_conformance.reporting.explanation.splits import describe_condition
from ensemble_conformance.verification.trees.partition import Partition

# Beside those on the path to the wrong node. Each other subtree is drawn as one node.
MAX_EXPANDED_NODES = 15
MAX_EXPANDED_DEPTH = 4
DIGITS = 6


class PlacedNode(NamedTuple):
    node: DrawnNode
    row: float  # leaves have consecutive rows, and a split is midway between its children
    parent_row: float | None
    is_left: bool


def select_nodes(
    partition: Partition, wrong_node: int | None, feature_names: Sequence[str] | None
) -> list[DrawnNode]:
    """Return the nodes of `partition` to draw, which include `wrong_node` and its children."""
    tree = partition.tree
    expanded = set() if wrong_node is None else {wrong_node, *partition.list_ancestors(wrong_node)}
    splits = (~partition.is_leaf & (partition.depth < MAX_EXPANDED_DEPTH)).nonzero()[0].tolist()
    expanded |= {*sorted(splits, key=partition.depth.__getitem__)[:MAX_EXPANDED_NODES]}
    nodes = []
    for node, node_id in enumerate(partition.node_ids.tolist()):
        if node and partition.parent[node] not in expanded:
            continue
        if partition.is_leaf[node]:
            values = tree.value[node_id].ravel()[:3].tolist()
            text = ", ".join(f"{value:.{DIGITS}g}" for value in values)
        elif node in expanded:
            name = feature_names[tree.feature[node_id]] if feature_names else ""
            text = describe_condition(tree, node_id, DIGITS, str(name))
        else:
            text = f"{partition.end_leaf[node] - partition.first_leaf[node]:,} leaves, not drawn"
        kind = "leaf" if partition.is_leaf[node] else "node"
        name = f"{kind} {partition.get_library_id(node)}, {partition.node_row_counts[node]:,} rows"
        nodes.append(DrawnNode(int(partition.depth[node]), name, text, node == wrong_node))
    return nodes


def place_nodes(nodes: Sequence[DrawnNode]) -> list[PlacedNode]:
    """Return the position of each of `nodes`, for a drawing whose root is on the left."""
    children: list[list[int]] = [[] for _ in nodes]
    last_at_depth: dict[int, int] = {}
    for index, node in enumerate(nodes):
        if node.depth - 1 in last_at_depth:
            children[last_at_depth[node.depth - 1]].append(index)
        last_at_depth[node.depth] = index
    leaves = [index for index, own in enumerate(children) if not own]
    rows = {index: float(row) for row, index in enumerate(leaves)}
    parents: dict[int, int] = {}
    for index, own in reversed([*enumerate(children)]):
        if own:
            rows[index] = (rows[own[0]] + rows[own[-1]]) / 2
            parents |= dict.fromkeys(own, index)
    return [
        PlacedNode(
            node, rows[index], rows.get(parents.get(index, -1)), parents.get(index) == index - 1
        )
        for index, node in enumerate(nodes)
    ]
