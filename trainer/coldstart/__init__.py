"""The retrieval policy's supervised start (A.3)."""
