"""The pure Python base learners, with one method for each step."""

import math
from itertools import accumulate

from mutants.trees import Node


def sum_children(values):
    """Return the sums of `values` over the left and the right child of each split."""
    return list(accumulate(values))[:-1], list(accumulate(reversed(values)))[-2::-1]


class ScalarLearners:
    """Each learner takes rows, targets and weights, and returns a function of one row."""

    def compute_sum(self, values):
        return math.fsum(values)

    def compute_mean(self, values, w):
        return self.compute_sum(a * b for a, b in zip(values, w, strict=True)) / self.compute_sum(w)

    def select_columns(self, rows):
        return range(len(rows[0]))

    def select_best(self, candidates):
        return max(candidates, key=lambda candidate: candidate[0])

    def find_valid_splits(self, values):
        return [k for k in range(len(values) - 1) if values[k] < values[k + 1]]

    def compute_threshold(self, low, high):
        middle = low / 2 + high / 2
        return middle if low <= middle < high else low

    def goes_left(self, value, threshold):
        return value <= threshold

    def list_splits(self, rows, u, w, compute_gains):
        """Return (gain, column, value below, value above) for each valid split."""
        splits = []
        for j in self.select_columns(rows):
            order = sorted(range(len(rows)), key=[row[j] for row in rows].__getitem__)
            values = [rows[i][j] for i in order]
            gain = compute_gains([u[i] for i in order], [w[i] for i in order])
            splits += [
                (gain[k], j, values[k], values[k + 1]) for k in self.find_valid_splits(values)
            ]
        return splits

    def build_split_node(self, split, rows, u, w, grow_subtree):
        _, j, low, high = split
        threshold = self.compute_threshold(low, high)

        def grow_child(is_left):
            kept = [i for i, row in enumerate(rows) if (row[j] <= low) == is_left]
            return grow_subtree([rows[i] for i in kept], [u[i] for i in kept], [w[i] for i in kept])

        return Node(0, j, threshold, grow_child(True), grow_child(False), self.goes_left)

    def compute_error_gains(self, t, w):
        ones = sum_children([b if a > 0 else 0.0 for a, b in zip(t, w, strict=True)])
        zeros = sum_children([b if a < 0 else 0.0 for a, b in zip(t, w, strict=True)])
        return [-min(a, c) - min(b, d) for a, b, c, d in zip(*ones, *zeros, strict=True)]

    def compute_vote(self, t, w):
        return 1.0 if self.compute_mean(t, w) > 0 else -1.0

    def grow_stump(self, rows, t, w):
        def build_leaf(_rows, t, w):
            return Node(self.compute_vote(t, w))

        splits = self.list_splits(rows, t, w, self.compute_error_gains)
        if not splits:
            return build_leaf(rows, t, w)
        return self.build_split_node(self.select_best(splits), rows, t, w, build_leaf)

    def compute_gain(self, left_weight, right_weight, left_sum, right_sum):
        if not left_weight or not right_weight:
            return 0.0
        difference = left_sum / left_weight - right_sum / right_weight
        light, heavy = sorted((left_weight, right_weight))
        return light * (heavy / (light + heavy)) * difference * difference

    def compute_squared_error_gains(self, u, w):
        sums = sum_children([a * b for a, b in zip(u, w, strict=True)])
        return [self.compute_gain(*split) for split in zip(*sum_children(w), *sums, strict=True)]

    def accepts_gain(self, gain):
        return gain > 0

    def compute_leaf_value(self, u, w):
        return self.compute_mean(u, w)

    def grow_tree(self, rows, u, w, depth):
        splits = self.list_splits(rows, u, w, self.compute_squared_error_gains) if depth else []
        if splits and self.accepts_gain((split := self.select_best(splits))[0]):
            return self.build_split_node(
                split, rows, u, w, lambda *part: self.grow_tree(*part, depth - 1)
            )
        return Node(self.compute_leaf_value(u, w))

    def fit_centering(self, values, w):
        # Two steps, so that a large offset costs no digits and a constant column becomes 0.
        pivot = values[w.index(max(w))]
        rest = self.compute_mean([value - pivot for value in values], w)
        return lambda value: (value - pivot) - rest

    def compute_sum_of_squares(self, x, w):
        return self.compute_sum(b * a * a for a, b in zip(x, w, strict=True))

    def compute_linear_gain(self, product, sum_of_squares):
        return abs(product) / math.sqrt(sum_of_squares)

    def build_basis_functions(self, rows, w):
        def build_basis(j):
            center = self.fit_centering([row[j] for row in rows], w)
            return lambda row: center(row[j])

        return [lambda _row: 1.0, *map(build_basis, self.select_columns(rows))]

    def fit_linear(self, rows, u, w):
        candidates = []
        for basis in self.build_basis_functions(rows, w):
            x = [basis(row) for row in rows]
            if sum_of_squares := self.compute_sum_of_squares(x, w):
                product = self.compute_sum(c * b * a for a, b, c in zip(x, u, w, strict=True))
                gain = self.compute_linear_gain(product, sum_of_squares)
                candidates.append((gain, product / sum_of_squares, basis))
        _, slope, chosen = self.select_best(candidates)
        return lambda row: slope * chosen(row)
