"""Benchmarks and studies. `python -m bench --help` describes the benchmark suites."""
