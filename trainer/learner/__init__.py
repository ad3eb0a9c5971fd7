"""Gradient steps on torch, transformers and peft. Imports no Ray, gRPC or store."""
