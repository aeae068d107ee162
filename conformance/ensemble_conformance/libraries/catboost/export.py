"""The trees of a CatBoost model."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np

from ensemble_conformance.core.trees import Tree

# By categorical feature, the name of each code.
CategoryNames = Mapping[int, Sequence[str]]


def create_pool(X: Any, names: CategoryNames, **fields: Any) -> Any:
    """Return a `Pool` of `X` with `names` in place of its codes. `fields` go to the constructor."""
    if names:
        X = X.astype(object)
        for feature, labels in names.items():
            X[:, feature] = np.array(labels, object)[X[:, feature].astype(int)]
    return catboost.Pool(X, cat_features=[*names], thread_count=1, **fields)


def export_rounds(model: Any, names: CategoryNames) -> list[list[Tree]] | None:
    """Return the trees by round and score, or None if they split on target statistics.

    Raise CatBoostError if the model cannot be saved as JSON.
    """
    saved = _save_as_json(model, names)
    info = saved["features_info"]
    if info.get("ctrs"):
        return None
    # A one-hot split has the hash of its category, as a signed integer.
    hashes = {entry["value"]: entry["hash"] for entry in info.get("cat_features_hash", ())}

    def read_split(split: dict[str, Any] | None) -> tuple[int, float, bool, list[int] | None]:
        if not split:
            return 0, 0, False, None
        if "border" in split:
            column = info["float_features"][split["float_feature_index"]]
            missing_left = column["nan_value_treatment"] != "AsTrue"
            return column["flat_feature_index"], split["border"], missing_left, None
        feature = info["categorical_features"][split["cat_feature_index"]]["flat_feature_index"]
        codes = [
            k for k, name in enumerate(names[feature]) if hashes[name] == split["value"] % 2**32
        ]
        return feature, 0, False, codes

    scale, biases = saved["scale_and_bias"]
    rounds = []
    for tree in saved.get("trees") or saved["oblivious_trees"]:
        read_nodes = _read_symmetric_tree if "splits" in tree else _read_nested_tree
        first_child, splits, split_of_node, values = read_nodes(tree, len(biases))
        *fields, sets = zip(*map(read_split, splits))
        feature, border, missing_left = (np.array(field)[split_of_node] for field in fields)
        # The category goes to CatBoost's second child, and to the left child of a `Tree`.
        is_one_hot = np.array([codes is not None for codes in sets])[split_of_node]
        categories = {
            node: np.array(sets[split_of_node[node]], int)
            for node in np.flatnonzero(is_one_hot).tolist()
        }
        left = first_child + is_one_hot
        right = np.where(left < 0, -1, first_child + ~is_one_hot)
        shape = left, right, feature, border.astype(np.float32), missing_left
        rounds.append([Tree(*shape, scale * value, categories=categories) for value in values.T])
    return rounds


def read_first_leaf_weights(model: Any) -> list[float]:
    """Return the sum of the weights in each leaf of the first tree, in no particular order."""
    saved = _save_as_json(model, {})
    if "trees" not in saved:
        return list(saved["oblivious_trees"][0]["leaf_weights"])
    return [node["weight"] for node in _list_nodes(saved["trees"][0]) if "split" not in node]


def _save_as_json(model: Any, names: CategoryNames) -> Any:
    """Return the model's JSON form, with the hash of each of `names`."""
    pool = None
    if names:
        codes = np.zeros((max(map(len, names.values())), len(model.feature_names_)))
        for feature, labels in names.items():
            codes[: len(labels), feature] = range(len(labels))
        pool = create_pool(codes, names)
    with TemporaryDirectory() as directory:
        path = Path(directory, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        with path.open(encoding="utf-8") as file:  # most of it is indentation
            blocks = iter(partial(file.readlines, 2**16), [])
            text = "".join("".join(map(str.strip, lines)) for lines in blocks)
    return json.loads(text, object_hook=partial(_compact_object, {}))


def _compact_object(splits: dict[Any, Any], saved: dict[str, Any]) -> Any:
    """Return a JSON object in less memory. Equal splits share the object that `splits` keeps."""
    if "border" in saved and "split_type" in saved:
        return splits.setdefault(tuple(saved.items()), saved)
    return saved | {k: np.array(saved[k]) for k in ("leaf_values", "leaf_weights") if k in saved}


def _read_symmetric_tree(saved: dict[str, Any], score_count: int) -> tuple[Any, ...]:
    """Return each node's first child, the splits, and each node's index into those and values.

    The nodes are in the order of a binary heap, whose root has the split that was chosen first.
    """
    splits = saved["splits"] or []
    depth = len(splits)
    nodes = np.arange(2 ** (depth + 1) - 1)
    depths = np.repeat(np.arange(depth + 1), 2 ** np.arange(depth + 1))
    # In CatBoost's leaf index, the first split is the lowest bit.
    order = np.arange(2**depth).reshape((2,) * depth).T.ravel()
    leaf_values = np.reshape(saved["leaf_values"], (-1, score_count))[order]
    values = np.vstack([np.zeros((2**depth - 1, score_count)), leaf_values])
    return np.where(depths < depth, 2 * nodes + 1, -1), [*splits, None], depths, values


def _read_nested_tree(root: dict[str, Any], score_count: int) -> tuple[Any, ...]:
    """Return the same as `_read_symmetric_tree`, in breadth-first order."""
    nodes = _list_nodes(root)
    is_split = np.array(["split" in node for node in nodes])
    first_child = np.where(is_split, 2 * is_split.cumsum() - 1, -1)
    values = np.array([np.broadcast_to(node.get("value", 0), score_count) for node in nodes])
    splits = [node.get("split") for node in nodes]
    return first_child, splits, np.arange(len(nodes)), values


def _list_nodes(root: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = [root]
    for node in nodes:
        nodes += (node["left"], node["right"]) if "split" in node else ()
    return nodes
