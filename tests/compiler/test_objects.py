"""Objects from outside a function: `vectorize` and `fuse`, enums, ranges, sets, classes of tuples."""

import enum
from collections import namedtuple
from typing import NamedTuple

import numpy as np
import pytest
from oracle import assert_same, check, define, quietly, sample

import axiswise as aw


def shrink(v, by=0.25):
    return v - by if v > by else v + by if v < -by else 0 * v


class Trend(enum.Enum):
    UP, DOWN = 1, -1

    def scaled(self, v):
        return self.value * v


class Point(NamedTuple):
    a: float
    b: float = 2.0

    def dot(self, other):
        return self.a * other.a + self.b * other.b

    @property
    def twice(self):
        return 2 * self.a


class Vector(NamedTuple):
    a: float
    b: float

    def __add__(self, other):
        return Vector(self.a + other.a, self.b + other.b)


class Band:
    def __init__(self, weight):
        self.weight = weight


class Loose(enum.Enum):
    ANY = 1

    def __eq__(self, other):
        return helper.gain > 1


def helper(v):
    return v


async def later(v):
    return v


helper.gain = 2.0
NAMES = {
    "aw": aw,
    "shrink": shrink,
    "numpys": np.vectorize(shrink),
    "ours": aw.vectorize(shrink),
    "typed": np.vectorize(lambda v, table: table[int(v > 0)] * v, "i", excluded={"table"}),
    "pair": aw.vectorize(lambda a, b: (a * b, a > b)),
    "fused": aw.fuse(lambda a: a * 2 + 1),
    "Trend": Trend,
    "TREND": Trend.DOWN,
    "Loose": Loose,
    "GAINS": {Trend.UP: 2.0, Trend.DOWN: 3.0},
    "Point": Point,
    "POINT": Point(1.0),
    "Vector": Vector,
    "VECTOR": Vector(1.0, 2.0),
    "WIDE": namedtuple("Wide", [f"f{i}" for i in range(20)])(*map(float, range(20))),
    "LAGS": range(1, 6, 2),
    "CODES": {0, 2, 0.1},
    "WEIGHTS": {"a": 0.5, "b": 2.0},
    "MASK": [True, False, False] * 30,
    "UNSET": object(),
    "helper": helper,
    "later": later,
}

COMPILE = {
    "vectorize objects": "return numpys(x), ours(x, by=x[0] * x[0]), numpys(x[0]) + ours(x[1], np.int8(2))",
    "otypes and excluded": "return typed(x, table=(10, 100))",
    "two results, broadcast": "a, b = pair(x[:2, None], x[2:5])\nreturn a.ravel(), b.ravel()",
    "made inside": "return np.vectorize(shrink, otypes=[float])(x), aw.vectorize(lambda v: v * x[0])(x)",
    "side effects": "seen = []\nnp.vectorize(lambda v: seen.append(v) or v, 'd')(x)\nreturn seen[-1]",
    "an operand written": "y = x.copy()\ndef f(v):\n y[3] = 0\n return v\nreturn np.vectorize(f, 'd')(y)",
    "no else": "def f(v):\n if v > 0: return v\n elif not v > 0: return -v\nreturn np.vectorize(f)(x)",
    "fuse": "return fused(x)",
    "is False": "found = False\nfor v in x:\n if found is False: found = v > 0\nreturn found",
    "an enum": "return TREND.scaled(x[0]), TREND == Trend.UP, TREND in (Trend.UP, Trend.DOWN)",
    "a state machine": "s, n = TREND, 0\nfor v in x:\n"
    " if (v > 0) != (s is Trend.UP): s, n = Trend.UP if v > 0 else Trend.DOWN, n + 1\nreturn n * s.value",
    "enums as keys": "return sum(w * x[0] for trend, w in GAINS.items() if trend is TREND) + GAINS[TREND]",
    "a sentinel": "return (lambda v=UNSET: x[0] if v is UNSET else v)(), type(POINT) is Point",
    "members of a named tuple": "return Point(x[0]).dot(POINT), Point(x[1], x[2]).twice, WIDE.f3",
    "a range": "return sum(x[k] for k in LAGS), len(LAGS), LAGS.stop, x[LAGS]",
    "a set": "return int(x[0]) in CODES, x.dtype.type(0.1) in CODES, x.dtype.type(0.1) in {0.1, 7}",
    "a float32 key": "return {0.1: 1}.get(np.float32(0.1), 2)",
    "a dict": "return sum(WEIGHTS[k] * x[0] for k in WEIGHTS) if WEIGHTS else 0",
    "a long list of bools": "return (np.arange(90) * x[0])[MASK][-1], MASK[3] + MASK[6]",
    "a string": "return sum(x[0] if c == 'a' else x[1] for c in 'aba')",
}


def function(body):
    return define("def f(x):\n" + "".join(f"    {line}\n" for line in body.splitlines()), **NAMES)


@pytest.mark.parametrize("name", COMPILE)
def test_compiles(name):
    check(function(COMPILE[name]), sample((19, 7)).astype(np.float32), one_fiber=False)


@pytest.mark.parametrize("wrapper", [np.vectorize, aw.vectorize])
def test_a_vectorize_object_as_the_function(wrapper, strict):
    x = sample((19, 7)).astype(np.float32)
    expected = np.vectorize(shrink)(x)
    assert_same(aw.apply_along_axis(wrapper(shrink), 0, x), expected)
    assert_same(aw.vectorize(wrapper(shrink))(x), expected)


def test_changed_objects_take_effect(strict):
    x = sample((19, 7))
    f = function("return sum(x[k] for k in LAGS) * TREND.value + (int(x[0]) in CODES) + (TREND is Trend.UP)")
    for change in ({}, {"LAGS": range(6, 0, -1)}, {"TREND": Trend.UP}, {"CODES": {1, -1}}):
        f.__globals__.update(change)
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


def test_a_key_that_is_replaced_by_an_equal_one(strict):
    x = sample((19, 7)).astype(np.float32)
    f = function("return [x[0] / key for key in TABLE][0]")
    for key in (2, np.float64(2), 0.0, -0.0):
        f.__globals__["TABLE"] = {key: 1}
        with quietly():
            assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


@pytest.mark.parametrize(
    "body",
    [
        "return sum(band.weight * gain * x[0] for band, gain in BANDS.items())",
        "return sum(band.weight * x[k] for k, band in PAIRS)",
        "return sum(kind.weight * x[0] for kind in KINDS)",
    ],
)
def test_a_changed_attribute_of_a_key_takes_effect(body, strict):
    x, f, band, kind = sample((19, 7)), function(body), Band(1.0), type("Kind", (), {})
    f.__globals__.update(BANDS={band: 2.0}, PAIRS={(3, band): 2.0}, KINDS={kind: 2.0})
    for weight in (2.0, 5.0):
        band.weight = kind.weight = weight
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


@pytest.mark.parametrize("body", ["return x * GAIN.filled(0)", "return x * WEIGHTS.keys().isdisjoint('z')"])
def test_an_attribute_that_only_the_real_object_has(body):
    x, f = sample((19, 7)), function(body)
    f.__globals__["GAIN"] = np.ma.array(sample(7))
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


@pytest.mark.parametrize(
    "body, raises",
    [
        ("v = x[0]\nreturn shrink(v, v=v)", TypeError),
        ("return shrink()", TypeError),
        ("return shrink(1, 2, 3)", TypeError),
        ("return (lambda *, k, m=1: k)()", TypeError),
        ("return x[:1] in CODES", TypeError),
        ("return numpys(x, x[1:])", ValueError),
    ],
)
def test_errors(body, raises):
    check(function(body), sample((19, 7)), raises=raises, message=raises is not ValueError)


# Each would otherwise give an answer that Python does not.
REFUSED = {
    "return np.array(Vector(x[0], x[1]) + Vector(x[1], x[2]))": "its own `__add__`",
    "return np.array(VECTOR + VECTOR)": "its own `__add__`",
    "return later(x[0])": "async def",
    "return range(3) == range(3)": "between",
    "return np.add(x, 1, out=x.copy(), where=None)": "None",
    "v = np.nan if x[0] > 0 else x[0]\nreturn v is np.nan": "`is`",
    "return np.vectorize(lambda v: max(v, 0.0))(x.astype(np.float32))": "no one type",
    "return np.vectorize(np.sum, signature='(n)->()')(x)": "signature",
    "return np.vectorize(lambda v: 0 if v < 0 else v)(x)": "no one type",
    "return np.apply_along_axis(lambda r: r[0] > 0 and r[1], 1, np.outer(x, x))": "several types",
    "return np.mean(x, out=x)": "`out` of another rank",
    "return np.mean(x, weights=x)": "`numpy.mean`, which got an unexpected keyword",
    "return CODES is CODES": "`is`",
    "return Loose.ANY == 1": "Loose",
    "y = x.astype(np.int8)\nreturn np.einsum('i,i,i', y, y, x, optimize=True)": "`optimize`",
    "return x.summ()": "`.summ`",
    "return np.tri(len(x) / 2).sum()": "a float in place",
    "return np.triu(np.outer(x, x), 1.0)[0]": "a float in place",
    "return np.rot90(np.outer(x, x), 90 / 90)[0]": "a float in place",
    "return np.polyder(x, 1.0)": "a float in place",
    "return np.linalg.matrix_rank(np.outer(x, x), np.ones(1))": "tolerances",
    "return Trend(1)": "the class `Trend`",
}


@pytest.mark.parametrize("body", REFUSED)
def test_is_refused(body, strict):
    with pytest.raises(aw.UnsupportedError, match=REFUSED[body]):
        aw.apply_along_axis(function(body), 1, sample((19, 7)))
