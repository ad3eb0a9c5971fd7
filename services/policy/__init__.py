"""Sampling and scoring by role."""
