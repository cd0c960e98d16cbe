"""Benchmarks and studies. Run each with `python -m benchmarks.<name>`."""
