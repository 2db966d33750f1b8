"""Functions in the styles that scientists write, composed without regard to what compiles.

They are model-written, and none may be reworded to suit the compiler: they measure its coverage.
"""
