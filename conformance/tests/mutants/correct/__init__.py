"""Correct implementations, which the harness must pass."""
