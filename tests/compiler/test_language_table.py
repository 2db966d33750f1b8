"""An example of each entry in the table of docs/language.md."""

import contextlib
import enum
import functools
import textwrap
import warnings
import zlib
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, define, sample

import axiswise as aw

COMPILES = {
    "numbers of every [type](guide.md#numbers)": "r = float(np.float16(r) + np.uint8(3)) + True",
    "tuples and named tuples": "a, b = Point(r, 2.0)\nr = Point(b, a).y + (a, b)[1]",
    "ranges and slices": "r = x[slice(1, None, 2)][0] + range(2, 9)[3]",
    "a variable of several types, or `None` until it is set": (
        "v = None\nif r > 0:\n    v = 1 if r > 1 else r\nr = r if v is None else r + v"
    ),
    "constant strings and dtypes": "r = x.astype('float32')[1] + r if mode == 'fast' else r",
    "instances of plain classes and dataclasses": "made = Settings()\nmade.scale = r\nr = made.double",
    "formatting a message": "text = f'{r:.2f} of {len(x)}'\nassert r < 99, text",
    "arithmetic and bits, also in place": "k = int(r * 9)\nk <<= 2\nr = r // 0.5 + (k ^ 5) % 3",
    "comparisons and their chains": "r += -1 < r <= 1 != r",
    "`and`, `or`, `not`, `in`, `is None`": "r += (r > 0 and not r > 1) or r in x[2:] or r is None",
    "`@`": "r += np.arange(3) @ np.arange(3)",
    "`if`, `for` and `while`, with `break`, `continue` and `else`": (
        "for v in x:\n    if v > 1:\n        break\n    if v < 0:\n        continue\nelse:\n"
        "    while r < 3:\n        r += 1"
    ),
    "early `return`": "for v in x[1:]:\n    if v > 0:\n        return v",
    "unpacking": "a, *rest, b = x\nr = a + b + rest[1]",
    "`match` on constants": "match int(r):\n    case 0 | 1:\n        r += 1\n    case _:\n        r -= 1",
    "`import`, which in a branch needs a module that is loaded": (
        "import math as m\nfrom numpy import pi\nr += m.floor(pi)"
    ),
    "`class`, with no decorator": "class Local:\n    v = x[2]\nr += Local().v",
    "`assert` that holds": "assert r < 99, str(x).upper()",
    "the body, `else` and `finally` of a `try`": (
        "try:\n    r += x[2]\nexcept IndexError:\n    print(x)\nelse:\n    r *= 2\nfinally:\n    r -= 1"
    ),
    "`with` on `np.errstate` or `contextlib.suppress`": (
        "with np.errstate(all='ignore'), contextlib.suppress(KeyError):\n    r /= 3"
    ),
    "`with warnings.catch_warnings()`, and warning filters": (
        "with warnings.catch_warnings():\n    warnings.simplefilter('ignore')\n    r /= 3"
    ),
    "helpers, closures, lambdas and `nonlocal`": (
        "def add(g):\n    nonlocal r\n    r += g(2)\nadd(lambda k: x[k])"
    ),
    "`*args`, `**kwargs` and partials": (
        "g = lambda *a, **k: a[1] + k['c']\nr = functools.partial(g, 1.0, c=2.0)(*(r,))"
    ),
    "methods and properties": "r = settings.scaled(r) + settings.double",
    "generators": "def pairs():\n    yield r\n    yield x[2]\nr = max(pairs())",
    "recursion up to four calls deep": "g = lambda n: r if n < 1 else n + g(n - 1)\nr = g(3 if r > 0 else 1)",
    "`vectorize` objects that have `otypes` or results of one dtype": (
        "r = np.vectorize(lambda v: v if v > 0 else -v)(x)[1]"
    ),
    "`fuse` objects": "r = fused(x)[1]",
    "arithmetic, which is fused": "r = (x * 2 + x[::-1])[1]",
    "any slice": "r = x[-1:0:-2][1]",
    "reads and writes by masks and integer arrays": "a = x[[3, 1, 2]]\na[a < 0] = 0\nr = a.max()",
    "lengths that depend on the data": "r += len(np.zeros(int(abs(r) * 5)))",
    "small arrays of more dimensions": "r = np.outer(x, x).max(axis=0)[1]",
    "any amount of numbers": "a = [v for v in x if v > 0] * 2\ndel a[0]\na.append(r)\nr = a[-2] + len(a)",
    "any amount of tuples of numbers, or of 1-D arrays": (
        "a = [(v, i) for i, v in enumerate(x) if v > 0]\nr += sorted(a, key=lambda p: p[0])[0][1]"
    ),
    "anything, if the length is a constant": "a = ['a', x, None]\nr = a[1][2]",
    "constant keys, also in `**kwargs` and an `OrderedDict`": (
        "d = dict(a=r, b=2.0)\ndel d['b']\nd['c'] = x[2]\nr = {k: v + 1 for k, v in d.items()}['c']"
    ),
    "any numbers, or tuples of them, in a dict that starts empty, a `defaultdict`, `Counter` or set": (
        "d = {}\nfor v in x:\n    d[int(v)] = v\nr = d[int(r)] + len(set(x)) + len({r, 1.0})"
    ),
    "numbers, arrays, lists, tuples and objects' attributes": "r = table[1] + seen[0] + settings.scale * r",
    "dicts, in which the data may choose among 256 numeric keys": "r += weights.get(int(r), 0.5)",
    "enums and sentinels": "r += side.value if side is Side.LEFT else 0",
    "`in` on a set of up to 256 constants": "r += int(r) in allowed",
}
EXITS = {
    "a loop over a set, and its operators other than `==`, `!=`, `<=` and `>=`": "r += sum({r, 1.0})",
    "any other use of a string that depends on the data": "r += len(f'{r}')",
    "instances of classes with their own `__new__` or metaclass": "r += Side(1).value",
    "`is` between numbers": "r += r is x[2]",
    "an exception, caught or not": "try:\n    r = x[9]\nexcept IndexError:\n    r += 1",
    "any other `with`": "with contextlib.nullcontext():\n    r += 1",
    "a warning filter that raises": "with warnings.catch_warnings():\n    warnings.simplefilter('error')",
    "assignment to a global, or to an attribute of an object from outside": "settings.last = r",
    "deeper recursion": "g = lambda n: r if n < 1 else n + g(n - 1)\nr = g(4)",
    "`yield from`": "def each():\n    yield from x\nr = max(each())",
    "`yield` inside a `try`": (
        "def each():\n    try:\n        yield r\n    finally:\n        x[2] = 0\nr = max(each())"
    ),
    "`vectorize` objects with a signature": "r = np.vectorize(lambda v: v[1], signature='(n)->()')(x)[()]",
    "`print` and other side effects": "print(end='')",
    "compiled code that is not listed below": "r += zlib.crc32(b'a')",
    "a write into an array that fibers share": "table[2] = 1",
    "other items, if the length depends on the data": "r += len(['a' for v in x if v > 0])",
    "any other key that depends on the data": "r += len({r: 1})",
    "a change to any of them": "seen.append(1.0)",
}


class Settings:
    scale = 1.5

    def scaled(self, v):
        return v * self.scale

    @property
    def double(self):
        return 2 * self.scale


Point, Side = namedtuple("Point", "x y"), enum.Enum("Side", "LEFT RIGHT")
NAMES = {"Settings": Settings, "Point": Point, "Side": Side, "side": Side.LEFT, "mode": "fast"}
NAMES |= {"weights": {0: 2.0, 1: 3.0}, "allowed": {0, 2}, "fused": aw.fuse(lambda a: a * 2)}
NAMES |= {module.__name__: module for module in (contextlib, functools, warnings, zlib)}


def listed(column):
    page = (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")
    rows = page.partition("|---|---|---|\n")[2].partition("\n\n")[0].splitlines()
    cells = [row.split("|")[column].strip() for row in rows]
    return [entry for cell in cells for entry in (cell[0].lower() + cell[1:]).split("; ")]


def test_each_entry_has_an_example():
    assert (listed(2), listed(3)) == (list(COMPILES), list(EXITS))


@pytest.mark.parametrize("entry", COMPILES | EXITS)
def test_an_entry_that_three_fibers_reach(entry):
    body = textwrap.indent((COMPILES | EXITS)[entry], " " * 8)
    source = f"def f(x):\n    r = x[1]\n    if x[0] > 0:\n{body}\n    return r"
    plain, compiled = (
        define(source, settings=Settings(), table=np.ones(3), seen=[2.0], **NAMES) for _ in "ab"
    )
    x = sample((40, 5))
    x[:, 0] = [1 if row in (2, 20, 39) else -1 for row in range(40)]
    expected = np.array([plain(row) for row in x.copy()])
    with aw.explain() as runs:
        assert_same(aw.apply_along_axis(compiled, 1, x), expected)
    assert "python" not in {run.target for run in runs}
    assert max(run.exits for run in runs[-1 if entry in COMPILES else 0 :]) == (3 if entry in EXITS else 0)
