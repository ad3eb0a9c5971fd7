"""Memories, versions, published pointers, jobs, caches and the vector index."""
