"""Measurements that are too slow for the tests. `python -m benchmarks` runs the one for generation."""
