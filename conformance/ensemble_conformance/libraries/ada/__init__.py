"""The R package ada."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(__name__, "ada", program=".program:create_program")
