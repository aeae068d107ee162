"""A benchmark of mutants of the libraries' own Python source. docs/power.md gives the method."""
