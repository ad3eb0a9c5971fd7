"""Answering from many videos: choosing among them, listing them and comparing them."""
