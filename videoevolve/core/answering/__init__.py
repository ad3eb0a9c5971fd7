"""From a question to a checked answer: scope, retrieve, rerank, read, verify and decide."""
