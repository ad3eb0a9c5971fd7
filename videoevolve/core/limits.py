"""Stated limits on what users bring. The upload size is a setting."""

MAX_DURATION = 48 * 3600.0
MAX_PIXELS = 8192 * 4352
MAX_SUBTITLE_BYTES = 32 * 2**20
MAX_QUESTION_CHARS = 4000
MAX_OPTION_CHARS = 2000
MAX_OPTIONS = 26
MAX_TOP_K = 100
MAX_CLIP_SECONDS = 600.0
MAX_TURNS = 100
"""Of a conversation's history, in one request."""
MAX_SCHEMA_CHARS = 20_000
MAX_PICTURE_BYTES = 32 * 2**20
