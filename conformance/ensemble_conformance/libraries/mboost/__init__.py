"""The R package mboost."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(__name__, "mboost", program=".program:create_program")
