"""Choosing the tuples that a study shows, and the file formats of tuples and ratings."""

from survey.design.pool import TuplePool, describe_tuples, design_tuples

__all__ = ["TuplePool", "describe_tuples", "design_tuples"]
