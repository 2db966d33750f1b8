"""Functions that the tests of every holder share, so that each is compiled once."""

import numpy as np

from benchmarks import workloads


def ewma(x, alpha=0.25):
    return workloads.ewma(x, alpha)


def spread(x):
    return x.max() - x.min()


def steps(x):
    return x[1:] - x[:-1]


def weighted(x, w):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * w[i]
    return total


def centre(x):
    first = x[0]
    x -= first
    return first


def cap(x, limit):
    return np.minimum(x, limit), np.sum(x > limit)


def gap(a, b):
    return a - b if a > b else b - a


def in_python(x):
    return float(repr(float(x[0]))) + x[-1]


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)
