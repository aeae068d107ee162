"""Inference of the learner from a round's scores, for a subject that does not export it."""
