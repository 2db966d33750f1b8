"""Sets, deques, and dicts whose keys depend on the data."""

import itertools
import warnings
from collections import Counter, defaultdict, deque

import numpy as np
import pytest
from cases import Case, table
from oracle import assert_same, check, sample

import axiswise as aw

X = np.round(sample((19, 70)) * np.geomspace(0.2, 40, 19)[:, None])  # From one distinct value to dozens.


def test_counting():
    def f(x):
        counts = Counter(x)
        asked = counts[-0.0] + (1e9 in counts) + isinstance(counts, dict)
        return *counts.most_common(1)[0], asked, list(counts)[-1]

    check(f, X)


def test_sums_by_key():
    def f(x):
        sums = defaultdict(float)
        for i, v in enumerate(x):
            sums[int(v) % 5, i % 2] += v
        return *sorted(sums, reverse=True)[1], sum(sums.values()), len(sums)

    check(f, X, one_fiber=False)


def test_sets():
    def f(x):
        seen = set(x.tolist())
        return len(seen), True in seen, (1,) in seen, sorted(seen)[-1]

    check(f, X, one_fiber=False)


def test_comparisons_of_sets():
    def f(x):
        signs, early = set(np.sign(x)), set(x[:35])
        are_equal = signs == {0, 1, -1}, signs != {0}, early == set(x[35:]), set(x[:0]) == set()
        return *are_equal, early.issubset(x[20:]), early.issuperset(x[30:40]), signs == {0, "a"}

    check(f, X, one_fiber=False)


def test_patterns_as_keys():
    def f(x):
        weights = {}
        for i in range(len(x) - 4):
            pattern = tuple(x[i : i + 1 + i % 3] > 0)
            weights[pattern] = weights.get(pattern, 0) + x[i]
        return len(weights), max(weight for _, weight in weights.items()), list(weights.values())[-1]

    check(f, X.astype(np.float32), one_fiber=False)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: len(set(np.where(x > 3, np.nan, x))),
        lambda x: len(set(x.astype(np.int64) + 2**60)),
        lambda x: next(iter(set(x))),
        lambda x: set(x[:0]) == [],
        lambda x: set(x) != 3,
    ],
)
def test_what_is_left_to_python(f):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", aw.FallbackWarning)
        assert_same(aw.apply_along_axis(f, 1, X), np.apply_along_axis(f, 1, X))


def test_an_iterator_is_taken_up_again():
    def f(x):
        values = iter(x)
        total = next(values)
        for i, v in enumerate(values):
            total += i * v * next(values, 1.0)
            if v > 2:
                break
        return total, sum(values), next(values, -1.0)

    check(f, X, one_fiber=False)


def test_deques():
    def f(x):
        window, peak = deque(x[:2], maxlen=5), 0.0
        for v in x:
            window.append(v) if v > 0 else window.appendleft(v)
            peak = max(peak, np.max(window) + sum(window) + window[-1])
        return peak, window.popleft(), window.pop(), len(window)

    check(f, X, one_fiber=False)


@table(
    Case(
        "m = np.round(np.column_stack((x, y))); (*np.unique(m, True, True, True, 0), np.unique(m.T, axis=1))",
        lengths=(1, 2, 9),
        special=False,
        one_fiber=False,
    ),
    Case(
        "m = np.outer(x, y); np.concatenate(m), m[np.triu_indices_from(m, 1)], m[np.ix_([0, 1], [1])],"
        " np.apply_over_axes(np.max, m, [0, -1]), np.squeeze(m[: len(x) // 2]).sum(),"
        " np.squeeze(x[: len(x) // 2]).ndim, np.iterable(x), np.iterable(x[0]), x.__len__(),"
        " np.asarray_chkfinite(x), list(itertools.chain.from_iterable(m)),"
        " list(itertools.compress(x, y > 0))",
        lengths=(2, 4),
        rtol=1e-14,
        special=False,
        names={"itertools": itertools},
        one_fiber=False,
    ),
)
def test_other_forms(case):
    case.check()
