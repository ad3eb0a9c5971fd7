"""The video files, their stored keyframes, their sound and their subtitle tracks."""
