"""The methods of lists, tuples and dicts, and the tools of `functools` and `itertools`."""

import functools
import itertools
import operator

import numpy as np
import pytest
from cases import Case, table
from oracle import check, sample

import axiswise as aw

TOOLS = {"it": itertools, "reduce": functools.reduce, "operator": operator}
SOME = {"lengths": (1, 2, 5, 9)}


@table(
    Case("a = list(x); a.pop(), a.pop(0), a.pop(-2), a", raises=IndexError),
    Case("a = x.tolist(); a.pop(int(y[0])), a", "i2", raises=IndexError, special=False, lengths=(2, 5, 9)),
    Case("a = [1.5, x[0], 2.5, x[-1]]; a.pop(1), a.pop(), a.insert(-1, 4.0) is None, a", **SOME),
    Case("a = [1, 2, 3]; a.pop(len(x) % 3), a"),
    Case("a = list(x); a.insert(0, y[0]); a.insert(int(y[0]), x[0]); a", "i2", special=False, **SOME),
    Case("a = []; a.insert(len(x), 1.5); a.insert(len(x) - 3, 2.5); a"),
    Case("a = x.tolist(); a.count(1), tuple(a).count(0), (1, 2, 1).count(len(x))", "f8 i1"),
    Case("a = x.tolist(); a.index(1), a.index(1, -4), a.index(1, 0, 2)", "f8 i1", raises=ValueError),
    Case("(1, 2, 5).index(len(x))", raises=ValueError),
    Case("a = list(x); np.nan in [1.0, len(x)], 1 in a, np.nan in x, a == [1.0] * len(x)"),
    Case("a = list(x); a.remove(1); a", raises=ValueError),
    Case("a = list(x); b = a.copy(); a.reverse(); b.append(1.0); a, b"),
    Case("a = list(x); b = a; b.clear(); a.append(len(x)); a"),
)
def test_lists(case):
    case.check()


def test_lists_as_a_stack_and_a_queue():
    def spans(x):
        stack, recent, out = [], [], np.empty(len(x))
        for i, value in enumerate(x):
            while stack and x[stack[-1]] <= value:
                stack.pop()
            recent.append(value)
            if len(recent) > 3:
                recent.pop(0)
            if value > 1.5:
                recent.clear()
            out[i] = (stack[-1] if stack else -1) + sum(recent)
            stack.append(i)
        return out

    check(spans, sample((70, 90)))


@pytest.mark.parametrize(
    "match", [lambda a: a.count(a[0]), lambda a: a[0] in a, lambda a: a == a[:], lambda a: a.index(a[1])]
)
def test_matching_nans_is_left_to_python(match):
    with pytest.warns(aw.FallbackWarning, match="NaN"), aw.options(strict=False):
        assert aw.apply_along_axis(lambda x: match(list(x)), 0, np.array([np.nan, np.nan])) == 1


def test_a_captured_dict_is_read_at_each_call():
    weights = {0: 0.5, 2: 1.5}

    def blend(x):
        return sum(x[k] * w for k, w in weights.items()), max(weights.keys()), sum(weights.values())

    check(blend, sample((5, 4)))
    weights.update({2: -1.0, 3: 4.0})
    check(blend, sample((5, 4)))


@table(
    Case(
        "reduce(operator.mul, x, 1), reduce(max, x), reduce(max, (1, len(x)))", raises=TypeError, names=TOOLS
    ),
    Case("list(it.accumulate(x)), list(it.accumulate(x, max, initial=0.5))", names=TOOLS),
    Case("[b - a for a, b in it.pairwise(x)], list(it.chain(x, y[:2]))", names=TOOLS),
    Case("[b - a for a, b in it.combinations(x, 2)]", names=TOOLS, **SOME),
    Case("[x[i] - x[j] * k for i, j, k in it.combinations(range(len(x)), 3)]", names=TOOLS, room=84, **SOME),
    Case("[a * b for a, b in it.product(x, (1, 2))]", names=TOOLS),
    Case("[a - b for a, b in it.product(x[:3], repeat=2)]", names=TOOLS),
)
def test_iterator_tools(case):
    case.check()


def test_rows_whose_length_differs_between_fibers():
    def f(x):
        width = 2 + (x[0] > 0)
        return np.array([x[i : i + width] for i in range(len(x) - 3)]).sum(axis=1)

    check(f, sample((20, 9)))
