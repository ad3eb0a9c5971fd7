"""A video's transcript, from its subtitles and its speech."""
