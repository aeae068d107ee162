"""Messages, files, tables and errors: the layer that every other one imports."""
