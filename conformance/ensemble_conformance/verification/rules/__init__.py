"""Each formula and each bound, once. Every verifier applies these rules."""
