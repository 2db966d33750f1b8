"""Runs tables of library calls against NumPy.

    @table(
        Case("np.sum(x)", "f8 f4 i1"),
        Case("np.dot(x, y)", rtol=1e-12, special=False),
        Case("x.min(), x.argmin()", raises=ValueError),
        Case("x[x > 0] = 0; x"),
        Direct(np.percentile, [10, 90]),
    )
    def test_family(case):
        case.check()

A `Case` costs two compiles for each dtype, one for each schedule, and a `Direct` costs one. Calls that share
a row share those compiles, but one that raises hides the others on that fiber.
"""

import re
import warnings

import numpy as np
import pytest
from oracle import bfloat16, check, check_along, define, edge_values, sample

import axiswise as aw

LENGTHS = (0, 1, 2, 3, 5, 8, 9, 16, 21)


def fibers(length, dtype, special=True, seed=0):
    """Rows of plain, tied and constant values and, if `special`, of NaNs, infinities and extreme integers."""
    dtype, rng = np.dtype(dtype), np.random.default_rng([seed, length])
    if dtype.kind in "Mm":
        rows = rng.integers(-40_000, 40_000, (8, length))
        rows[2], rows[3], rows[4] = rows[2] % 3, 1, 0
        is_nat = rng.random(rows.shape) < np.array([0, 0, 0, 0, 0, 0.1, 0.5, 1])[:, None] * special
        return np.where(is_nat, np.iinfo(np.int64).min, rows).view(dtype)
    plain = sample((8, length), dtype, seed=rng)
    tied = rng.integers(0, 3, length).astype(dtype)
    rows = [*plain[:2], tied, np.ones(length, dtype), np.zeros(length, dtype)]
    if special and dtype.kind in "iu":
        rows.append(rng.choice(edge_values(dtype), length))
    elif special and dtype.kind != "b":
        strangers = ([np.nan], [np.nan], [np.inf], [np.nan, np.inf, -np.inf], [np.nan])
        for row, values, share in zip(plain[2:], strangers, (0.1, 0.5, 0.2, 0.4, 1.0)):
            rows.append(np.where(rng.random(length) < share, rng.choice(values, length).astype(dtype), row))
    return np.array(rows, dtype)


def observed(result, room):
    """Each part of a result as outputs of fixed length: a scalar and its kind, or values and their shape."""
    outputs = ()
    for part in result if isinstance(result, tuple) else (result,):
        if isinstance(part, (np.ndarray, list)):
            values = np.asarray(part)
            padded = np.zeros(room, values.dtype)
            padded[: values.size] = values.reshape(values.size)
            outputs += (padded, *values.shape)
        else:
            outputs += (part, isinstance(part, np.generic))
    return outputs


class Case:
    """`source` is an expression, after any statements that end in `;`. Its `x` and `y` are equally long.

    It may give a scalar, an array of any shape with at most `room` elements, a list, or a tuple of those.
    `dtypes` are those of `x` and `y`, one run for each. All `lengths` share one gang, unless `ragged=False`
    gives each its own call. `special=False` leaves out NaNs, infinities and extreme integers. `names` are
    further globals. The rest (`raises`, `ulps`, `rtol`, `atol`, `message`, `one_fiber`) goes to `check`.
    """

    def __init__(
        self, source, dtypes="f8", *, lengths=LENGTHS, ragged=True, special=True, room=None, names=None, **how
    ):
        self.name, self.dtypes, self.lengths, self.ragged = source, dtypes, lengths, ragged
        self.special, self.names, self.how = special, names or {}, how
        self.room = room or 4 * max(lengths) + 16

    def function(self):
        statements, _, expression = self.name.rpartition(";")
        source = f"""
            def f(x, y, n):
                {"x, y = x[: n[0]], y[: n[0]]" if self.ragged else "pass"}
                {statements or "pass"}
                return observed(({expression}), {self.room})
            """
        return define(source, observed=observed, **self.names)

    def check(self):
        function = self.function()
        for dtype in _dtypes(self.dtypes):
            for lengths in [self.lengths] if self.ragged else [[n] for n in self.lengths]:
                how = self.how
                if "raises" in how and not self.ragged:
                    how = how | {"raises": Exception}  # Not every length need raise.
                check(function, *self._inputs(lengths, dtype), **how)

    def _inputs(self, lengths, dtype):
        """Past its length a fiber holds values that would show if they were read."""
        blocks = []
        for n in lengths:
            x, y = fibers(n, dtype, self.special), fibers(n, dtype, self.special, seed=1)
            beyond = np.full((len(x), max(lengths) - n), 77).astype(dtype)
            y = np.roll(y, 1, axis=0)
            blocks.append((np.hstack([x, beyond]), np.hstack([y, beyond]), np.full((len(x), 1), n)))
        order = np.random.default_rng(0).permutation(sum(len(block[0]) for block in blocks))
        return [np.concatenate(column)[order] for column in zip(*blocks)]


class Signal(Case):
    """A `Case` whose ordinary fibers must compile, and whose NaNs and infinities may exit.

    Its `tolerance` counts the dtype's epsilons, times the largest of a fiber's values and results.
    """

    def __init__(self, source, dtypes="f8", *, tolerance=32, one_fiber=False, exits=False, **how):
        super().__init__(source, dtypes, **{"ragged": False, "lengths": (1, 2, 5, 8, 21, 40)} | how)
        self.tolerance, self.one_fiber, self.exits = tolerance, one_fiber, exits

    def check(self):
        function = self.function()
        for dtype in _dtypes(self.dtypes):
            for lengths in [self.lengths] if self.ragged else [[n] for n in self.lengths]:
                with warnings.catch_warnings(action="ignore"):
                    self._check_fibers(function, self._inputs(lengths, dtype))

    def _check_fibers(self, function, inputs):
        expected = {}
        for i, row in enumerate(zip(*inputs)):
            try:
                expected[i] = function(*(it.copy() for it in row))
            except (ValueError, RuntimeError) as error:
                with pytest.raises(type(error), match=re.escape(str(error))):
                    aw.dim_apply(function, *(it[[i, i]] for it in inputs), axis=1)
        sizes = abs(np.array(inputs[:2], complex))
        ordinary = [i for i in expected if sizes[:, i].max(initial=0) < 1e3]
        runs = [(list(expected), False), (ordinary, not self.exits)] + [(ordinary[:1], True)] * self.one_fiber
        for rows, strict in filter(lambda run: run[0], runs):
            with aw.options(strict=strict), aw.explain() as kernels:
                results = aw.dim_apply(function, *(it[rows] for it in inputs), axis=1)
            assert kernels[-1].target != "python"
            for place, i in enumerate(rows):
                size = sizes[:, i, : inputs[2][i, 0]]
                for got, wanted in zip(results, expected[i], strict=True):
                    self._compare(got[place], np.asarray(wanted), size[np.isfinite(size)].max(initial=0))

    def _compare(self, got, wanted, size):
        assert got.dtype == wanted.dtype
        if wanted.dtype.kind == "c":
            got, wanted = (np.array([it.real, it.imag]) for it in (got, wanted))
        largest = max(size, abs(wanted[np.isfinite(wanted)]).max(initial=0))
        epsilon = np.finfo(wanted.dtype).eps if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(got, wanted, rtol=0, atol=self.tolerance * epsilon * largest)


class Direct:
    """`function` itself as `func1d`, with `args` and `kwargs`. The other keywords are those of `Case`."""

    def __init__(self, function, *args, kwargs=None, dtypes="f8", length=9, special=True, **how):
        self.name, self.function, self.args, self.kwargs = (
            f"{function.__name__} as func1d",
            function,
            args,
            kwargs,
        )
        self.dtypes, self.length, self.special, self.how = dtypes, length, special, {"one_fiber": False} | how

    def check(self):
        for dtype in _dtypes(self.dtypes):
            columns = fibers(self.length, dtype, self.special).T.copy()
            check_along(self.function, 0, columns, *self.args, kwargs=self.kwargs, **self.how)


def _dtypes(names):
    """NumPy's codes, and "bf16" where ml_dtypes is installed."""
    return [np.dtype(bfloat16 if n == "bf16" else n) for n in names.split() if n != "bf16" or bfloat16]


def table(*cases):
    """Gives a test each row in turn, as `case`."""
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])
