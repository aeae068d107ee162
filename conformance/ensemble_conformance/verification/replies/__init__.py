"""Verification of a boosted fit from a subject's reply, for `check`."""
