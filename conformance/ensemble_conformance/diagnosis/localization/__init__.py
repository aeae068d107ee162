"""Fault localization: the failing case is fitted again with one input changed."""
