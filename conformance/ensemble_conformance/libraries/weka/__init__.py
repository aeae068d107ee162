"""Weka."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(__name__, "weka", program=".program:create_program", takes_jar=True)
