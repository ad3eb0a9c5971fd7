"""Answering a question from a memory."""
