"""The transcript as the user's own: written out in common formats, and taken back with corrections."""
