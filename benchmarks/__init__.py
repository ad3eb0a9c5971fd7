"""Side-by-side measurements: `python -m benchmarks [NAME]...`."""
