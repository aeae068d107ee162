"""The libraries that have built-in support, one directory each, and the code that they share."""
