"""The ensembles beside the three printed algorithms. Each takes its random draws as input."""

from ensemble_reference.ensembles.adaboost_r2 import adaboost_r2
from ensemble_reference.ensembles.bagging import bagging
from ensemble_reference.ensembles.filtering import boost_by_filtering
from ensemble_reference.ensembles.forest import random_forest
from ensemble_reference.ensembles.linear import linear_regression
from ensemble_reference.ensembles.stacking import stacking
from ensemble_reference.ensembles.stacking_c import stacking_c
from ensemble_reference.ensembles.voting import voting

__all__ = [
    "adaboost_r2",
    "bagging",
    "boost_by_filtering",
    "linear_regression",
    "random_forest",
    "stacking",
    "stacking_c",
    "voting",
]
