"""The arithmetic of a failure, from the values that the verifier used."""
