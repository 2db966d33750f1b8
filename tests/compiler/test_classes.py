"""Objects that the function makes: of its author's classes, and of the library's."""

import abc
import textwrap
from dataclasses import dataclass, field

import numpy as np
import pytest
from oracle import assert_same, check, check_along, sample

import axiswise as aw

X = sample((21, 9))


class Smoother:
    rate = 0.25

    def __init__(self, start):
        self.level, self.history = start, []

    def __call__(self, value):
        self.level += self.rate * (value - self.level)
        self.history.append(self.level)
        return self.level

    @property
    def double(self):
        return 2 * self.level

    @double.setter
    def double(self, value):
        self.level = value / 2

    @classmethod
    def at_zero(cls):
        return cls(0)

    @staticmethod
    def square(value):
        return value * value


class Clipped(Smoother):
    def __init__(self, start, top=0.5):
        super().__init__(start)
        self.top = top

    def __call__(self, value):
        return super().__call__(min(value, self.top))


@dataclass
class Extent:
    low: float
    high: float = 0.0
    seen: list = field(default_factory=list)

    def __post_init__(self):
        self.width = self.high - self.low


@dataclass(frozen=True, slots=True)
class Fixed:
    value: float


class Abstract(abc.ABC):
    @abc.abstractmethod
    def value(self): ...


def test_attributes_methods_and_inheritance():
    def f(x):
        a, b = Smoother(x[0]), Clipped.at_zero()
        alias = a
        for v in x:
            (a if v > 0 else b)(v)
        if x[1] > 0:
            alias.rate, alias.double = 0.5, x[2]
        return (
            a(1.0),
            a.double,
            b.square(b.level),
            len(a.history),
            isinstance(b, Smoother),
            a is alias,
            a is b,
        )

    check(f, X)


def test_dataclasses():
    def f(x):
        total = 0.0
        for v in x:
            extent = Extent(v, high=x.max())
            extent.seen.append(v)
            total += extent.width + len(extent.seen) + Extent(v, seen=[1, 2]).seen[1]
        return total + Fixed(x[0]).value

    check(f, X)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda: Smoother(0).top, AttributeError),
        (lambda: setattr(Fixed(0), "value", 1), AttributeError),
        (lambda: Smoother(), TypeError),
        (lambda: Abstract(), TypeError),
    ],
)
def test_misuse_raises_as_in_python(fault, error):
    with pytest.raises(error):
        aw.apply_along_axis(lambda x: x[0] if x[0] < 1 else fault(), 1, X)


def test_a_changed_class_is_seen(monkeypatch):
    def f(x):
        return Clipped(x[0])(x[1])

    check_along(f, 1, X, one_fiber=False)
    monkeypatch.setattr(Smoother, "rate", 0.75)
    check_along(f, 1, X, one_fiber=False)
    monkeypatch.setattr(Smoother, "__call__", lambda self, value: value - self.top)
    check_along(f, 1, X, one_fiber=False)


LIBRARY = """
    from dataclasses import dataclass
    from typing import NamedTuple
    from axiswise.frontend.primitives import with_attributes

    class Fit(NamedTuple):
        slope: float
        offset: float = 1.0

        @property
        def gain(self):
            return self.slope

        def at(self, t):
            return self.slope * t + self.offset + self.error

    def fit(x):
        if x[2] > 0:
            return with_attributes(Fit(x[0]), error=x[1])
        return with_attributes(Fit(x[1], 2.0), error=0.0)

    @dataclass(frozen=True)
    class Base:
        x: float

        def __call__(self, i):
            return self.x[i]

    class Line(Base):
        shift = 1

        def __call__(self, i):
            return super().__call__(i) + self.shift
"""


def test_the_librarys_classes_and_results():
    library = {"__name__": "axiswise.library.scalars"}
    exec(textwrap.dedent(LIBRARY), library)
    fit, line = library["fit"], library["Line"]

    def f(x):
        slope, _ = result = fit(x)
        return result.at(2.0) + result.gain + slope + line(x)(3)

    a, b, c, d = X.T[:4]
    slope, offset, error = np.where(c > 0, a, b), np.where(c > 0, 1.0, 2.0), np.where(c > 0, b, 0.0)
    with aw.options(strict=True):
        assert_same(aw.apply_along_axis(f, 1, X), slope * 2 + offset + error + slope + slope + (d + 1))
