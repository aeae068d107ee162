"""Fault localization and the convention search."""
