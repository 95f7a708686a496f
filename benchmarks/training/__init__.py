"""Benchmarks of training: `quality`, `peers`, `speed` and `scale`."""
