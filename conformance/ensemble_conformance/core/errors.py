"""The errors that end in a message, and never in a traceback."""


class UsageError(ValueError):
    """The user's input is wrong. The command exits with 2."""


class SubjectError(RuntimeError):
    """The subject could not be run, or broke the protocol. The command exits with 3."""
