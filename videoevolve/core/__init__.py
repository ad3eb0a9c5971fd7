"""The method, with no I/O of its own."""
