"""The NumPy base learners. Each fits the training rows and returns its value for every row."""

import numpy as np

from mutants.base.arithmetic import mean, rescale
from mutants.trees import Node


class Learners:
    """Needs `X` (the training rows), `all_rows` (the rows to score), `max_depth` and `learner`."""

    def fit_classifier(self, t, w):
        """Return a classification tree's vote, ±1, for every row. `t` holds the labels, ±1."""
        return self.grow_tree(t, w, self.compute_error_gains, self.compute_vote)

    def fit_regressor(self, u, w):
        if self.learner == "linear":
            return self.fit_linear(u, rescale(w))
        return self.grow_tree(u, w, self.compute_squared_error_gains, self.compute_leaf_value)

    # Trees

    def grow_tree(self, u, w, compute_gains, compute_leaf_value):
        """Return the value for every row of a tree fitted to `u`, and keep it in `self.root`."""
        g = np.empty(len(self.all_rows), u.dtype)
        self.root = Node()
        pending = [(self.root, np.arange(len(u)), np.arange(len(g)), 0)]
        while pending:
            node, rows, routed_rows, depth = pending.pop()
            X = self.X[rows]
            split = self.can_split(rows, depth) and self.find_split(
                X, u[rows], w[rows], compute_gains
            )
            if not split:
                node.value = u.dtype.type(compute_leaf_value(u[rows], w[rows]))
                g[routed_rows] = node.value
                continue
            column, threshold = split
            node.split(column, threshold)
            left = self.goes_left(X[:, column], threshold)
            routed_left = self.goes_left(self.all_rows[routed_rows, column], threshold)
            pending.append((node.left, rows[left], routed_rows[routed_left], depth + 1))
            pending.append((node.right, rows[~left], routed_rows[~routed_left], depth + 1))
        return g

    def can_split(self, rows, depth):
        return depth < self.max_depth and len(rows) > 1

    def find_split(self, X, u, w, compute_gains):
        """Return the best (column, threshold), or None. Split k follows row k in sorted order."""
        order = np.argsort(X, axis=0, kind="stable")
        x = np.take_along_axis(X, order, axis=0)
        gain, parent_gain = compute_gains(u[order], rescale(w)[order])
        gain = np.where(self.find_valid_splits(x) & ~np.isnan(gain), gain, -np.inf)
        column, k = divmod(self.select_best(gain.T.ravel()), len(gain))
        if not self.accepts_gain(gain[k, column], parent_gain):
            return None
        return column, self.compute_threshold(x[k, column], x[k + 1, column])

    def find_valid_splits(self, x):
        return x[:-1] < x[1:]

    def select_best(self, gain):
        return gain.argmax()

    def accepts_gain(self, gain, parent_gain):
        return gain > parent_gain

    def compute_threshold(self, low, high):
        middle = (low + high) / 2
        return middle if middle < high else low

    def goes_left(self, x, threshold):
        return x <= threshold

    def sum_children(self, values):
        """Return the sums of `values` over the left and the right child of each split."""
        return values.cumsum(axis=0)[:-1], values[::-1].cumsum(axis=0)[-2::-1]

    def compute_error_gains(self, t, w):
        """Return the negated weighted error of each split, and that of the unsplit node."""
        ones = w * (t > 0)
        zeros = w * (t < 0)
        left, right = map(np.minimum, self.sum_children(ones), self.sum_children(zeros))
        return -(left + right), -min(ones[:, 0].sum(), zeros[:, 0].sum())

    def compute_squared_error_gains(self, u, w):
        """Return the square root of each split's gain, which itself may overflow, and 0."""
        w_left, w_right = self.sum_children(w)
        left, right = self.sum_children(w * u)
        size = np.sqrt(w_left) * np.sqrt(w_right / (w_left + w_right))
        return size * np.abs(left / w_left - right / w_right), 0

    def compute_vote(self, t, w):
        return 1 if w[t > 0].sum() > w[t < 0].sum() else -1

    def compute_leaf_value(self, u, w):
        return mean(u, w)

    # The componentwise linear fit

    def fit_linear(self, u, w):
        design = self.build_design_matrix(w)
        columns = design[self.train_indices]
        j = self.select_best(self.compute_column_gains(columns, u, w))
        return self.compute_slope(columns[:, j], u, w) * design[:, j]

    def build_design_matrix(self, w):
        """Return the intercept, then the centered columns, for every row."""
        centered = self.center_columns(w)
        return np.column_stack([np.ones(len(centered), centered.dtype), centered])

    def center_columns(self, w):
        # Measured from one of the rows, constant and nearly constant columns center cleanly.
        origin = self.X[w.argmax()]
        return (self.all_rows - origin) - mean(self.X - origin, w)

    def compute_column_gains(self, columns, u, w):
        x = rescale(columns)
        norms = np.sqrt(w @ (x * x))
        return np.where(norms > 0, np.abs((w * u) @ x) / norms, -np.inf)

    def compute_slope(self, x, u, w):
        weighted = rescale(w * x)
        return (weighted @ u) / (weighted @ x)
