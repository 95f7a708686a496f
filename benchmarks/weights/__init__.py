"""Benchmarks of the social weights: recovery, real ratings, the paper's simulation, and speed."""
