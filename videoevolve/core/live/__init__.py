"""The memory of a source that is still being recorded."""
