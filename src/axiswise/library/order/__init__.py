"""Sorting, and what rests on it: ranks, searches and counts."""

from axiswise.library.order import counting, quantiles, searching, sorting, unique

__all__ = ["counting", "quantiles", "searching", "sorting", "unique"]
