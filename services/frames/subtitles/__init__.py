"""Cues from subtitle files and from the tracks inside a video."""
