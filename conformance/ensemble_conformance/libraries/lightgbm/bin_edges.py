"""LightGBM's bins and bundles. It has no accessor for them, but writes them to a binary Dataset."""

import struct
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import lightgbm
import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.lightgbm.bundling import overwrite_conflicts

BIN_PARAMETERS = (
    "bin_construct_sample_cnt",
    "data_random_seed",
    "max_bin",
    "max_bin_by_feature",
    "min_data_in_bin",
    "min_data_in_leaf",
)
BIN_FLAGS = "enable_bundle feature_pre_filter is_enable_sparse use_missing zero_as_missing"
# Byte offsets: of the first block in the file, and of the feature map in the header block.
FIRST_BLOCK = 40
FEATURE_MAP = 80
# Whether a group's features are stored apart, and their number.
GROUP_HEADER = struct.Struct("<?23xi4x")
# A feature's bin count, missing type, whether it is categorical, and its most frequent bin.
FEATURE_HEADER = struct.Struct("<i4xi20xi28xi4x")
MISSING_IS_ZERO = 1
MISSING_IS_NAN = 2
# A smaller magnitude counts as 0.
ZERO_THRESHOLD = float(np.float32(1e-35))
# Two features that each have this share of rows outside their common bin are never bundled.
DENSE = 0.55
MIN_SORTED_ROWS = 2000
DEFAULT_LEAF_ROWS = 20


class FeatureBins(NamedTuple):
    edges: Array  # they end with infinity if NaN has a bin, since that split isolates it
    missing_type: int = MISSING_IS_NAN  # with any other, training reads NaN as 0
    codes: Array | None = None  # of a categorical feature, by bin from the second on
    common_bin: int = 0
    bundle: int | None = None  # the same for all features that share one column

    def find_stored_rows(self, x: Array) -> Array:
        """Return whether each value of `x` lies outside the most frequent bin."""
        if self.codes is not None:
            is_binned = np.isin(x, self.codes)
            return x != self.codes[self.common_bin - 1] if self.common_bin else is_binned
        x = x if self.missing_type == MISSING_IS_NAN else np.where(np.isnan(x), 0, x)
        return np.asarray(self.edges.searchsorted(x) != self.common_bin)


def compute_bins(
    X: Array, params: Mapping[str, str], categorical: Collection[int]
) -> list[FeatureBins] | None:
    """Return each feature's bins under a model's saved `params`, or None if they are unknown."""
    if params.get("forcedbins_filename"):
        return None
    options = {name: params[name] for name in BIN_PARAMETERS if params.get(name)}
    options |= {name: str(params.get(name) != "0").lower() for name in BIN_FLAGS.split()}
    options |= {"verbosity": "-1"}
    try:
        bins = (
            _construct_sample_bins(X, options, categorical) if len(X) >= MIN_SORTED_ROWS else None
        )
        return bins or _construct_bins(X, options, categorical)
    except lightgbm.basic.LightGBMError, struct.error, IndexError, ValueError:
        return None


def _construct_sample_bins(
    X: Array, options: dict[str, str], categorical: Collection[int]
) -> list[FeatureBins] | None:
    """Return the bins from the sorted columns of LightGBM's sample, unless some may be bundled.

    That takes a third of the time, and much less if the sample is a small part of `X`.
    """
    list_rows = getattr(lightgbm.Dataset(X, params=options), "_create_sample_indices", None)
    if list_rows is None:
        return None
    sample = np.asfortranarray(X[list_rows(total_nrow=len(X))])
    if np.count_nonzero(sample, axis=0).min() <= DENSE * len(sample):
        return None
    sample.sort(axis=0)
    # A feature is dropped if no split leaves the sample's share of this many rows on each side.
    min_rows = int(options.get("min_data_in_leaf", DEFAULT_LEAF_ROWS)) * len(sample) // len(X)
    bins = _construct_bins(sample, options | {"min_data_in_leaf": str(min_rows)}, categorical)
    return bins if all(map(_is_never_bundled, bins, sample.T)) else None


def _is_never_bundled(feature: FeatureBins, ordered: Array) -> bool:
    """Return whether a feature with the sorted values `ordered` is unused, or dense."""
    if feature.codes is None:  # a bin is a range, so evenly spaced rows show its share
        ordered = ordered[:: len(ordered) // 1000 + 1]
    is_unused = feature.codes is None and not len(feature.edges)
    return is_unused or bool(feature.find_stored_rows(ordered).mean() > DENSE)


def _construct_bins(
    X: Array, options: dict[str, str], categorical: Collection[int]
) -> list[FeatureBins]:
    dataset = lightgbm.Dataset(X, params=options, categorical_feature=[*categorical] or "auto")
    with TemporaryDirectory() as directory:
        path = Path(directory, "dataset.bin")
        dataset.construct().subset([0]).save_binary(path)
        header, _, *groups = _split_blocks(path.read_bytes())
    features = [*chain(*map(_read_group, groups, range(len(groups))))]
    indices = struct.unpack_from(f"<{X.shape[1]}i", header, FEATURE_MAP)
    return [features[i] if i >= 0 else FeatureBins(np.empty(0)) for i in indices]


def apply_bundles(X: Array, bins: list[FeatureBins]) -> tuple[Array, Array]:
    """Return `X` as its bundles store it, and the rows that lose a value."""
    bundles: dict[int, list[int]] = {}
    for index, feature in enumerate(bins):
        if feature.bundle is not None:
            bundles.setdefault(feature.bundle, []).append(index)
    is_stored = {j: bins[j].find_stored_rows(X[:, j]) for j in chain(*bundles.values())}
    return overwrite_conflicts(X, [*bundles.values()], is_stored)


def replace_unbinned_nans(X: Array, bins: list[FeatureBins], rounds: list[list[Tree]]) -> Array:
    """Return `X` with 0 for the NaNs of numeric features without a bin for them, as in training."""
    is_zeroed = np.array([f.missing_type != MISSING_IS_NAN and f.codes is None for f in bins])
    is_zeroed &= np.isnan(X.min(axis=0))
    for tree in chain(*rounds) if is_zeroed.any() else ():
        # A learned direction shows that the sample of training did have a NaN.
        is_learned = tree.missing_left.astype(bool) != (tree.threshold >= 0)
        is_zeroed[tree.feature[is_learned & tree.is_numeric_split]] = False
    return np.where(np.isnan(X) & is_zeroed, 0, X) if is_zeroed.any() else X


def _split_blocks(content: bytes) -> Iterator[bytes]:
    offset = FIRST_BLOCK
    while offset < len(content):
        (size,) = struct.unpack_from("<Q", content, offset)
        yield content[offset + 8 : offset + 8 + size]
        offset += 8 + size


def _read_group(block: bytes, group: int) -> Iterator[FeatureBins]:
    is_apart, feature_count = GROUP_HEADER.unpack_from(block)
    bundle = None if is_apart or feature_count == 1 else group
    offset = GROUP_HEADER.size
    for _ in range(feature_count):
        count, missing_type, is_categorical, common_bin = FEATURE_HEADER.unpack_from(block, offset)
        offset += FEATURE_HEADER.size
        entries = np.frombuffer(block, "<i4" if is_categorical else "<f8", count, offset)
        offset += entries.nbytes
        if is_categorical:
            yield FeatureBins(np.empty(0), missing_type, entries[1:], common_bin, bundle)
        else:
            yield FeatureBins(entries[:-1], missing_type, None, common_bin, bundle)
