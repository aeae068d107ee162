"""Verification of a trained model against its training data, for `audit`."""
