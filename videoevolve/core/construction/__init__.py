"""Writing a video into memory."""
