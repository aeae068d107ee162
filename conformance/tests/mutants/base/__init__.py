"""The correct base implementations, which share no code with the reference."""
