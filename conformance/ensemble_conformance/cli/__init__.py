"""The command line. Each command is a module with `run(arguments)`, which returns the exit code."""
