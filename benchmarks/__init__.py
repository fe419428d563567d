"""Measures the product beside its baselines. See docs/lab.md."""
