"""Mutants of K-class boosting and of the other ensembles, by algorithm."""
