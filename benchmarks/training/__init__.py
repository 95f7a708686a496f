"""Benchmarks of training: `quality`, `peers`, `liver`, `speed` and `scale`."""
