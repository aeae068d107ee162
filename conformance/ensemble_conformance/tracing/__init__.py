"""The trace command: the reference's run as text, JSON, a table or a plot."""
