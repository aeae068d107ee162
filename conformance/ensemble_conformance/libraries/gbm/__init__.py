"""The R package gbm."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(__name__, "gbm", program=".program:create_program")
