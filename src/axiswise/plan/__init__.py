"""Decides how work is laid out: loop order, overlap and schedule. Pure functions of shapes and strides."""
