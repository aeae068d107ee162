"""Spark MLlib."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(__name__, "spark", program=".program:create_program")
