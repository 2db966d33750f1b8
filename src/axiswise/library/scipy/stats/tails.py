"""P-values from a statistic, and the result that most tests give."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.scipy import real
from axiswise.library.scipy.stats.samples import one_of


class TestResult(NamedTuple):
    statistic: Number
    pvalue: Number


class ConfidenceInterval(NamedTuple):
    low: Number
    high: Number


def side(alternative: str) -> str:
    return one_of(alternative, "two-sided", "less", "greater")  # type: ignore[no-any-return]


def _of_symmetric(cdf: Callable[[Number], Number], statistic: Number, alternative: str) -> Number:
    if side(alternative) == "two-sided":
        return 2 * cdf(-abs(statistic))
    return cdf(statistic if alternative == "less" else -statistic)


def normal_pvalue(z: Number, alternative: str) -> Number:
    return _of_symmetric(real.special.ndtr, np.float64(z), alternative)


def t_pvalue(t: Number, freedom: Number, alternative: str) -> Number:
    return _of_symmetric(lambda it: real.special.stdtr(np.float64(freedom), it), np.float64(t), alternative)


@unchecked
def exact_pvalue(cdf: Callable[[int], Number], count: int, most: int, alternative: str) -> Number:
    """For a `count` that is symmetric on 0 to `most`. `cdf` is asked only about the lower half."""
    if side(alternative) == "two-sided":
        return np.minimum(2 * cdf(primitive("min", count, most - count)), 1)
    count = count if alternative == "less" else most - count
    is_low = 2 * count <= most
    tail = cdf(select(is_low, count, primitive("max", most - count - 1, 0)))
    return select(is_low, tail, select(count >= most, 1, 1 - tail))
