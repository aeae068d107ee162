"""The Hypothesis strategy `cases(offer)`, for your own property tests."""

from ensemble_conformance.cases.search import build_case_strategy as cases

__all__ = ["cases"]
