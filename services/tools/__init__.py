"""The seven retrieval tools over one memory version."""
