"""Mutants of regression and two-class boosting, by step."""
