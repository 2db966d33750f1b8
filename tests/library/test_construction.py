"""Arrays that are made by a rule, or from the pieces of others."""

import numpy as np
import pytest
from cases import Case, Direct, table
from numpy.lib.stride_tricks import sliding_window_view
from oracle import check, sample

import axiswise as aw

GRID = "m = x[: len(x) // 3 * 3].reshape(len(x) // 3, 3)"
TALL = {"lengths": (6, 9, 16, 21)}
SOME = {"lengths": (1, 2, 3, 5, 9)}


@table(
    Case("k = len(x); np.arange(k), np.arange(3, k), np.arange(k, -2, -3), np.arange(k, dtype='f4')"),
    Case("k = len(x); np.arange(k / 3), np.arange(0.1, k / 7, 0.1), np.arange(1, k / 9, 0.1, np.float16)"),
    Case("np.arange(x[0], y[0] + 2, 0.3), np.arange(x[0], 1, 0.7, x.dtype)", "f8 f4", special=False, **SOME),
    Case("np.arange(x[0], y[0]), np.arange(x[0], 300, 70, np.int8)", "i2", special=False, **SOME),
    Case("np.arange(0, x[0], y[0] * 0 + 1), np.arange(0, 1, np.inf)", raises=ValueError, **SOME),
    Case("np.arange(0, 9, len(x))", raises=ZeroDivisionError, message=False),
    Case("np.linspace(0, 1, len(x)), np.linspace(-3, 7, len(x), False), np.linspace(-9, 4, 7, dtype=int)"),
    Case("np.linspace(x[0], y[0], len(x)), np.linspace(x[0], 0.1)", "f8 f4 f2 i1", room=50, **SOME),
    Case("np.linspace(0, 1e-323, len(x) + 2, retstep=True)"),
    Case("np.linspace(0, 1, len(x) - 2)", raises=ValueError),
    Case("np.logspace(-1, 2, len(x))", ulps=3),
    Case("np.fromiter((v * 2 for v in x if v > 0), np.float32), np.fromiter(x, float, 2)", raises=ValueError),
    Case("np.eye(len(x)), np.eye(2, len(x), k=1, dtype=bool), np.identity(2, int)", room=81, **SOME),
    Case("*np.triu_indices(len(x), 1), *np.tril_indices(len(x) - 2, -1, 4), *np.triu_indices(3, -9)", **SOME),
    Case(
        "np.geomspace(x[0], 3 * x[0], len(x)), np.geomspace(1, 1000, 4, False)",
        "f8 f4",
        lengths=(1, 2, 9),
        special=False,
        raises=ValueError,
        rtol=1e-14,
        one_fiber=False,
    ),
)
def test_progressions(case):
    case.check()


@table(
    Case("np.concatenate((x, y)), np.concatenate([[0], x[x > 0], y[:1]]), np.append(x, 1.5)", "f4 i1 ?"),
    Case(
        "np.hstack([x, 0, y]), np.r_[0, x, 1.5], np.r_[x, :3, 2:7:2], np.concatenate((x, 1), None)", "f4 u1"
    ),
    Case("np.vstack([x, y]), np.stack((x, y), axis=-1), np.column_stack([x, y > 0]), np.stack([1, 2.5])"),
    Case(f"{GRID}; np.hstack([m, m]), np.vstack([m, y[:3]]), np.append(m, m, 0), np.append(m, y)", **TALL),
    Case("np.vstack([x, y[y > 0]])", raises=ValueError),
    Case("np.stack([x, y[y > 0]])", raises=ValueError),
    Case("np.concatenate([x, 1])", raises=ValueError),
    Case("*np.array_split(x, 3), *np.split(x, [2, -1]), *np.array_split(x[None], 2, axis=1)"),
    Case("*np.split(x, cuts), np.tile(x, cuts), np.pad(x, cuts)", names={"cuts": [1, 2]}),
    Case("a, b = np.split(x, 2); a += b; x", raises=ValueError),
    Direct(np.append, [1, 2]),
)
def test_joining_and_splitting(case):
    case.check()


@table(
    Case("np.pad(x, 2), np.pad(x, (0, 3), constant_values=(1, 2.5)), np.pad(x, [(1, 0)])", "f4 i1 ?"),
    Case("np.pad(x, (2, 1), 'edge'), np.pad(x, (11, 7), mode='wrap')", raises=ValueError),
    Case("np.pad(x, (11, 7), 'reflect'), np.pad(x, (7, 11), 'symmetric')", raises=ValueError),
    Case("np.pad(x, len(x) - 2, constant_values=np.nan)", raises=ValueError),
    Case(f"{GRID}; np.pad(m, ((1, 0), (0, 2)), constant_values=(4, 5)), np.pad(m, 1, 'reflect')", **TALL),
    Case("np.roll(x, 1), np.roll(x, -7), np.roll(x, len(y[y > 0]))", "f8 ?"),
    Case(f"{GRID}; np.roll(m, 1), np.roll(m, -1, axis=0), np.repeat(m, 2, 1), np.tile(m, (2, 1))"),
    Case("np.repeat(x, 3), x.repeat(0), np.repeat(2.5, len(x)), np.tile(x, 2), np.tile([1, 2], len(x))"),
    Case(
        "np.repeat(x, y), np.repeat(x, [2]), np.tile(x, (2, 2))",
        "i1",
        special=False,
        raises=ValueError,
        room=200,
    ),
    Case("np.repeat(x, len(x) - 3), np.tile(x, len(x) - 5)", raises=ValueError, **SOME),
    Direct(np.pad, 2, kwargs={"mode": "edge"}),
    Direct(np.roll, 4),
    Direct(np.repeat, 2),
    Direct(np.tile, 3),
    Case("np.pad(x, (1, 2), 'mean'), np.pad(x, 1, 'maximum')", "f8 i1", raises=ValueError, one_fiber=False),
    Case(
        "np.pad(x, (2, 0), 'reflect', reflect_type='odd'), np.pad(x, 2, 'symmetric', reflect_type='odd')",
        "f8 u1",
        lengths=(3, 9),
        one_fiber=False,
    ),
)
def test_rearranging(case):
    case.check()


@table(
    Case("np.flip(x)[:1] = 5; np.flipud(y)[1:] = x[1:]; x, y"),
    Case(f"{GRID}; np.flip(m), np.flip(m, 1), np.fliplr(m), np.moveaxis(m, 0, 1), m.swapaxes(0, -1)"),
    Case(f"{GRID}; m.mT, np.matrix_transpose(m[None])[0]"),
    Case("np.expand_dims(x, 0), np.expand_dims(x, (0, 2)), np.expand_dims(2, 0), np.atleast_2d(x)"),
    Case("np.squeeze(x[:, None]), x[None, :, None].squeeze(), np.squeeze(np.array([2.5])) + 1", **TALL),
    Case("np.squeeze(x[:2, None], 0)", raises=ValueError),
    Case(f"{GRID}; np.ascontiguousarray(x[::2]), np.ascontiguousarray(m.T, np.float32)"),
    Case("np.lib.stride_tricks.sliding_window_view(x, 3)", raises=ValueError),
    Case(
        f"{GRID}; windows(m, 2, axis=0), windows(x, (2,))[::2]",
        names={"windows": sliding_window_view},
        **TALL,
    ),
    Direct(np.flip),
    Direct(np.reshape, (-1, 3)),
    Case(
        "x.reshape(S), x.reshape(2, -2)",
        names={"S": (-1, 3)},
        raises=ValueError,
        message=False,
        lengths=(0, 4, 6),
    ),
    Case("x.reshape(len(x) - 3, -1)", raises=ValueError, message=False, lengths=(2, 3, 4, 5, 6)),
    Direct(np.squeeze),
    Direct(np.ascontiguousarray),
)
def test_views(case):
    case.check()


def test_windows_are_read_only():
    def write(x):
        sliding_window_view(x, 2)[0] = 1

    check(write, sample((3, 5)), raises=ValueError)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: np.arange(k, len(x)),
        lambda x, k: np.arange(0, len(x), k * 0.25),
        lambda x, k: np.linspace(x[0], x[-1], k),
        lambda x, k: np.concatenate((x, x[k:], [0])),
        lambda x, k: np.pad(x, (k, 1), "reflect"),
        lambda x, k: np.repeat(np.tile(x, k), k),
        lambda x, k: np.insert(np.delete(x, k), k, [1, 2]),
    ],
)
def test_lengths_are_known_without_any_fiber_to_try(function):
    expected = function(np.zeros(7), 2)
    with aw.options(strict=True):
        result = aw.apply_along_axis(function, 1, np.zeros((0, 7)), 2)
    assert (result.shape, result.dtype) == ((0, len(expected)), expected.dtype)
