"""The tree verifier, for every tree that is given as arrays: by a reply, or by a trained model."""
