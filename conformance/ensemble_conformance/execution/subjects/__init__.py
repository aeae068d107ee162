"""Running the implementation under test, in this process or in another."""
