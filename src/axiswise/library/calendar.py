"""The proleptic Gregorian calendar, on NumPy's integers. Days count from 1970-01-01, and months from 1.

Years here start in March, so that the leap day comes last. An era of 400 years always has the same days,
so all but one division is in 32 bits, which vectorise.
"""

import numpy as np

from axiswise.frontend.primitives import Number, primitive, select

DAYS_IN_ERA = 146_097
_FIRST_OF_ERA = -719_468  # 0000-03-01


def floored(dividend: Number, divisor: Number) -> Number:
    """`dividend // divisor`, for a positive divisor."""
    quotient = primitive("quot", dividend, divisor)
    return select(quotient * divisor > dividend, quotient - 1, quotient)


def _over(dividend: Number, divisor: int) -> Number:
    return primitive("quot", dividend, divisor)


def _days_before_year(year_of_era: Number) -> Number:
    return 365 * year_of_era + _over(year_of_era, 4) - _over(year_of_era, 100)


def _days_before_month(months_since_march: Number) -> Number:
    return _over(153 * months_since_march + 2, 5)


def civil_from_days(days: Number) -> tuple[Number, Number, Number]:
    """The year, month and day."""
    era = floored(days - _FIRST_OF_ERA, DAYS_IN_ERA)
    day = np.uint32(days - _FIRST_OF_ERA - era * DAYS_IN_ERA)
    year = _over(day - _over(day, 1460) + _over(day, 36_524) - _over(day, DAYS_IN_ERA - 1), 365)
    day -= _days_before_year(year)
    month = _over(5 * day + 2, 153)
    day -= _days_before_month(month)
    is_next_year = month >= 10
    month = select(is_next_year, month - 9, month + 3)
    return 400 * era + np.int64(year) + np.int64(is_next_year), np.int64(month), np.int64(day) + 1


def days_from_civil(year: Number, month: Number, day: Number) -> Number:
    year, month = np.int64(year) - np.int64(month < 3), np.uint32(month)
    era = floored(year, 400)
    before = _days_before_year(np.uint32(year - 400 * era))
    before += _days_before_month(select(month < 3, month + 9, month - 3))
    return era * DAYS_IN_ERA + _FIRST_OF_ERA + np.int64(before) + day - 1


def day_of_week(days: Number) -> Number:
    """Monday is 0."""
    return days + 3 - 7 * floored(days + 3, 7)


def day_of_year(days: Number) -> Number:
    """The first of January is 1."""
    return days - days_from_civil(civil_from_days(days)[0], 1, 0)
