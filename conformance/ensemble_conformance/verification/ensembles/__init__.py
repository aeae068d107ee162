"""The verifiers of AdaBoost.R2, filtering, bagging, random forests and stacking."""
