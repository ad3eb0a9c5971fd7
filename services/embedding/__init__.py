"""Vectors for text and keyframes."""
