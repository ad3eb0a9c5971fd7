"""Benchmark readers, scoring, baselines and reports."""
