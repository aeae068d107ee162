"""Boosting by filtering."""

import numpy as np

from mutants.base.ensemble import Ensemble


class Filtering(Ensemble):
    algorithm = "filtering"
    tasks = ({},)
    is_always_classifier = True
    reports_weights = True

    def run_algorithm(self):
        root = self.fit_level(self.weights / self.weights.sum(), self.round_count)
        return {"predictions": root["outputs"], "details": root}

    def fit_level(self, D, level):
        reported = {"weights": D} if self.reports_weights else {}
        if not level:
            return reported | {"outputs": self.select_class(self.fit_tree(D))}
        parts = [self.fit_level(D, self.get_child_level(level))]
        missed = parts[0]["outputs"][: self.row_count] != self.y
        if D[missed].any() and D[~missed].any():
            parts.append(
                self.fit_level(
                    self.compute_second_distribution(D, missed), self.get_child_level(level)
                )
            )
            h1, h2 = (part["outputs"][: self.row_count] for part in parts)
            if D[h1 != h2].any():
                parts.append(
                    self.fit_level(
                        self.compute_third_distribution(D, h1, h2), self.get_child_level(level)
                    )
                )
        labels = np.array([part["outputs"] for part in parts])
        outputs = self.compute_majority(labels) if len(parts) == 3 else labels[0]
        return reported | {"outputs": outputs, "parts": parts}

    def get_child_level(self, level):
        return level - 1

    def compute_second_distribution(self, D, missed):
        return D / np.where(missed, D[missed].sum(), D[~missed].sum()) / 2

    def compute_third_distribution(self, D, h1, h2):
        return D * (h1 != h2) / D[h1 != h2].sum()

    def compute_majority(self, labels):
        return labels.sum(axis=0) // 2
