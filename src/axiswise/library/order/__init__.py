"""Sorting, and what rests on it: ranks, searches and counts."""
