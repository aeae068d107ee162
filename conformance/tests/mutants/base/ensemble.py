"""The base of the other ensembles and of K-class boosting, with trees for any number of classes."""

import numpy as np

from mutants.base.arithmetic import mean
from mutants.base.learners import Learners
from mutants.protocol import Implementation
from mutants.trees import Node

REGRESSION = {}
TWO_CLASSES = {"loss": "zero_one"}
K_CLASSES = TWO_CLASSES | {"multiclass": True}


class Ensemble(Learners, Implementation):
    """Has one offer for each of `tasks`. `run_algorithm` returns the fields of a reply."""

    tasks = (REGRESSION, TWO_CLASSES, K_CLASSES)
    is_always_classifier = False
    learner = "tree"

    @classmethod
    def restrict_offers(cls, task=None):
        """Offer only `task`, which defaults to the first."""
        cls.tasks = (task or cls.tasks[0],)

    def describe_offers(self):
        return [self.describe_offer(task) for task in self.tasks]

    def describe_offer(self, task):
        return {"algorithm": self.algorithm, "max_depth": 6, "sample_weight": True} | task

    def build_reply(self, request):
        self.load_request(request)
        return self.run_algorithm()

    def load_request(self, request):
        self.dtype = np.dtype(self.precision).type
        self.options = request.get("options") or {}
        self.rng = np.random.default_rng(self.options.get("seed", 0))
        self.round_count = request["rounds"]
        self.max_depth = request.get("max_depth", 1)
        self.learning_rate = self.dtype(request.get("learning_rate", 1))
        is_classifier = self.is_always_classifier or request.get("loss") == "zero_one"
        self.class_count = request.get("classes", 2) if is_classifier else 0
        self.all_rows = np.array([*request["X"], *request.get("X_query", [])], self.dtype)
        self.y = np.array(request["y"], self.dtype)
        self.row_count = len(request["y"])
        self.weights = np.array(request.get("sample_weight") or [1] * self.row_count, self.dtype)

    def encode_one_hot(self, labels):
        return (labels[..., None] == np.arange(self.class_count)).astype(self.dtype)

    def build_predictions(self, values):
        """Return the reply's predictions, given each row's value or class probabilities."""
        if not self.class_count:
            return {"predictions": values}
        reported = values if self.class_count > 2 else values[:, 1]
        return {"predictions": self.select_class(values), "probabilities": reported}

    def select_class(self, probabilities):
        return probabilities.argmax(axis=-1)

    def fit_tree(self, w, u=None):
        """Return a tree's class probabilities for every row, or its regression on `u` or y.

        The tree is kept in `self.root`, and its splits by path in `self.splits`.
        """
        u = self.y if u is None and not self.class_count else u
        targets = self.encode_one_hot(self.y) if u is None else u
        y = self.y if u is None else u
        compute_gains = self.compute_class_gains if u is None else self.compute_squared_error_gains
        values = np.empty((len(self.all_rows), *targets.shape[1:]), self.dtype)
        self.splits = {}
        self.root = Node()
        pending = [(self.root, "", np.flatnonzero(w), np.arange(len(self.all_rows)))]
        for node, path, rows, routed_rows in pending:
            split = None
            if self.can_split(rows, len(path)):
                columns = self.select_columns(rows)
                split = self.find_split(
                    self.all_rows[rows][:, columns], y[rows], w[rows], compute_gains
                )
            if split is None:
                node.value = mean(targets[rows], w[rows])
                values[routed_rows] = node.value
                continue
            node.split(columns[split[0]], split[1])
            self.splits[path] = node.feature, node.threshold
            left = self.goes_left(self.all_rows[:, node.feature], node.threshold)
            for child, side, is_routed in ((node.left, "L", left), (node.right, "R", ~left)):
                pending.append(
                    (child, path + side, rows[is_routed[rows]], routed_rows[is_routed[routed_rows]])
                )
        return values

    def select_columns(self, rows):
        return np.arange(self.all_rows.shape[1])

    def compute_class_gains(self, y, w):
        class_weights = self.encode_one_hot(y) * w[..., None]
        left, right = map(self.compute_purity, self.sum_children(class_weights))
        return left + right, self.compute_purity(class_weights[:, 0].sum(axis=0))

    def compute_purity(self, class_weights):
        return class_weights.max(axis=-1)
