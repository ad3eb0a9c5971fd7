"""Runs live sources: records each into its memory, and keeps track of which process runs it."""
