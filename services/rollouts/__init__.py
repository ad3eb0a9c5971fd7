"""Scored groups of episodes."""
