"""What is remembered: the Base, a Delta, and the documents that retrieval sees."""
