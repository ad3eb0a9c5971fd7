"""A video's notes: its chapters, each with key points that have a time and are checked against their passage."""
