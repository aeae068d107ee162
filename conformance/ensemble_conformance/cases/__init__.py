"""The fixed, random and metamorphic cases of each algorithm, their validation and shrinking."""
