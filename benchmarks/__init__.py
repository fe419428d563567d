"""Measures the product beside its baselines. See docs/benchmarks.md."""
