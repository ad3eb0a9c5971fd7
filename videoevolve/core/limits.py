"""Stated limits on what users bring. The upload size is a setting."""

MAX_DURATION = 48 * 3600.0
"""The longest video file, in seconds."""
MAX_PIXELS = 8192 * 4352
"""The most pixels in one picture, which admits 8K video."""
MAX_SUBTITLE_BYTES = 32 * 2**20
MAX_QUESTION_CHARS = 4000
MAX_OPTION_CHARS = 2000
MAX_OPTIONS = 26
"""The most options of a multiple-choice question: one for each letter."""
MAX_TOP_K = 100
"""The most hits that one search returns."""
MAX_CLIP_SECONDS = 600.0
MAX_TURNS = 100
"""The most earlier turns of a conversation that one request may carry."""
MAX_SCHEMA_CHARS = 20_000
"""The longest JSON schema that a question may give for its answer."""
MAX_PICTURE_BYTES = 32 * 2**20
