"""Stubs that `make protos` generates from protos/videoevolve/v1."""
