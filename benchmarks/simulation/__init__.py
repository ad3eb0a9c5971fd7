"""Scripted GPUs, episodes and learner, on which `busy_gpus` runs a cycle of the real trainer."""
