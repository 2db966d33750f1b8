"""Run a function through axiswise and through plain Python, and compare the two.

`check` covers `dim_apply`, `check_along` covers `apply_along_axis` and `check_elements` covers `vectorize`.
They compare values, dtypes, shapes, what was written into the inputs, and exceptions with their notes. The
first two run all fibers in one call and then each fiber alone, because a 1-D input gets its own schedule.
"""

import contextlib
import itertools
import linecache
import math
import os
import re
import subprocess
import sys
import textwrap
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from systems import OWN_CONSOLE

import axiswise as aw

try:
    from ml_dtypes import bfloat16
except ImportError:
    bfloat16 = None

INTEGERS = [np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")]
FLOATS = [np.dtype(kind) for kind in (np.float16, np.float32, np.float64, bfloat16) if kind]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS]

_PYTHON_SCALARS = (bool, int, float, complex)
_MOST_LONE_FIBERS = 400
_source_numbers = itertools.count()


# Inputs


def sample(shape, dtype=np.float64, seed=0):
    """Small values of both signs. Integers have ties and zeros."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.integers(0, 2, shape).astype(dtype)
    if dtype.kind in "iu":
        return rng.integers(-9 if dtype.kind == "i" else 0, 10, shape).astype(dtype)
    return rng.standard_normal(shape).astype(dtype)


def edge_values(dtype):
    """The values of a type at which arithmetic tends to go wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = {0, 1, 2, 7, -1, -2, -7, 100, info.bits - 1, info.bits, 2**24 + 1, 2**53 + 1}
        values |= {info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max}
        return np.array(sorted(v for v in values if info.min <= v <= info.max), dtype)
    info = sys.modules["ml_dtypes"].finfo(dtype) if dtype.name == "bfloat16" else np.finfo(dtype)
    limits = [float(v) for v in (info.max, info.tiny, info.smallest_subnormal)]
    sizes = [0.0, 0.1, 1.0, 2.5, 7.0, math.inf]
    values = [*sizes, *(-v for v in sizes), *limits, -limits[0], 1 + float(info.eps), math.nan]
    return np.array(values).astype(dtype)


def _spread(array, steps):
    """The same values, in a view that takes the given step along each axis."""
    base = np.zeros([n * abs(step) for n, step in zip(array.shape, steps, strict=True)], array.dtype)
    view = base[tuple(slice(None, None, step) for step in steps)]
    view[...] = array
    return view


def _unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def _record_field(array):
    """Strides that are no multiple of the item size."""
    records = np.zeros(array.shape, [("pad", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


# Each gives a writable copy of an array, laid out another way.
LAYOUTS = {
    "c": lambda a: a.copy(order="C"),
    "fortran": lambda a: a.copy(order="F"),
    "rotated": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "reversed": lambda a: _spread(a, [-1] * a.ndim),
    "stepped": lambda a: _spread(a, [(3, -2, 2)[i % 3] for i in range(a.ndim)]),
    "unaligned": _unaligned,
    "record_field": _record_field,
    "byte_swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}


def define(source, name="f", **names):
    """The function `name` from source text. Its `assert`s are Python's own, not pytest's rewritten ones."""
    source = textwrap.dedent(source).lstrip("\n")
    filename = f"generated_{next(_source_numbers)}.py"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = {"np": np, "math": math, **names}
    exec(compile(source, filename, "exec"), namespace)
    return namespace[name]


def report(number):
    """A number's value and exact type, as results whose own types never vary."""
    return float(number), np.asarray(number).dtype.num + 100 * isinstance(number, np.generic)


def run_python(source, *, stdin=False, **environment):
    """Run source text in a new interpreter, which must succeed, and give what it printed."""
    source = textwrap.dedent(source)
    paths = [str(Path(aw.__file__).parents[1]), str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    done = subprocess.run(
        [sys.executable, *(["-"] if stdin else ["-c", source])],
        input=source if stdin else "",
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths)), **environment},
        capture_output=True,
        text=True,
        timeout=600,  # Only so that a hang fails the test.
        check=False,
        creationflags=OWN_CONSOLE,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout.strip()


@contextlib.contextmanager
def quietly():
    """Plain NumPy without the `RuntimeWarning`s, which kernels do not issue."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


# Comparing


def _is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _native(array):
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _ulps_apart(a, b):
    unsigned = np.dtype(f"u{a.itemsize}")
    sign = 1 << (8 * a.itemsize - 1)
    a, b = a.view(unsigned), b.view(unsigned)
    size_a, size_b = a & (sign - 1), b & (sign - 1)
    return np.where((a ^ b) & sign, size_a + size_b, np.maximum(size_a, size_b) - np.minimum(size_a, size_b))


def _agree(actual, expected, ulps, rtol, atol):
    if expected.dtype.kind == "c":
        real, imag = (
            _agree(part(actual).copy(), part(expected).copy(), ulps, 0, 0) for part in (np.real, np.imag)
        )
        is_near = abs(actual - expected) < atol + rtol * abs(expected)
        return real & imag | is_near | np.isnan(actual) & np.isnan(expected)
    if not _is_float(expected.dtype):
        return (actual == expected) | ((actual != actual) & (expected != expected))
    a, e = actual.astype(np.float64), expected.astype(np.float64)
    agree = (np.isnan(a) & np.isnan(e)) | ((a == e) & (np.signbit(a) == np.signbit(e)))
    finite = np.isfinite(a) & np.isfinite(e)
    if ulps:
        agree |= finite & (a != e) & (_ulps_apart(actual, expected) <= ulps)
    if rtol or atol:
        agree |= finite & (abs(a - e) <= atol + rtol * abs(e))
    return agree


def assert_same(actual, expected, *, ulps=0, rtol=0.0, atol=0.0, what="result", labels=None):
    """Equal shape, dtype and bits, or values within a tolerance. Any NaN equals any other.

    Tuples are compared item by item, and `labels` names their items in the message.
    """
    if expected is None:
        assert actual is None, f"{what} should be None"
        return
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple), f"{what} should be a tuple"
        assert len(actual) == len(expected), f"{what} has the wrong number of items"
        faults = []
        for label, a, e in zip(labels or range(len(expected)), actual, expected, strict=True):
            try:
                assert_same(a, e, ulps=ulps, rtol=rtol, atol=atol, what=f"{what}[{label}]")
            except AssertionError as fault:
                faults.append(str(fault))
        if faults:
            raise AssertionError("\n".join(faults))
        return
    assert isinstance(actual, np.ndarray | np.generic), f"{what} is a {type(actual).__name__}"
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        raise AssertionError(f"{what} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
    if actual.ravel().tobytes() == expected.ravel().tobytes():  # NumPy 2.0 refuses over 32 axes.
        return
    with quietly():
        wrong = np.argwhere(~_agree(_native(actual), _native(expected), ulps, rtol, atol))
    if len(wrong):
        places = [tuple(map(int, index)) for index in wrong[:4]]
        examples = "; ".join(f"at {at} {actual[at]!r}, not {expected[at]!r}" for at in places)
        raise AssertionError(f"{what} differs in {len(wrong)} of {expected.size} places: {examples}")


def error_note(error):
    """The noun, the index, the file's name and the line in the note on a kernel's exception."""
    notes = [note for note in getattr(error, "__notes__", ()) if note.startswith("axiswise:")]
    assert len(notes) == 1, f"{error!r} should have one note from axiswise"
    match = re.match(r"axiswise: in (fiber|element) \(([\d, ]*)\)(?:, at (.+?):(\d+))?", notes[0])
    assert match, f"unreadable note: {notes[0]}"
    noun, index, file, line = match.groups()
    place = (Path(file).name, int(line)) if file else (None, None)  # NumPy's own function as `func1d`.
    return noun, tuple(int(i) for i in re.findall(r"\d+", index)), *place


def _assert_raises_like(run, expected, noun, index, message):
    try:
        run()
    except Exception as error:
        if type(error) is not type(expected):
            raise AssertionError(f"{noun} {index} should raise {expected!r}, not {error!r}") from error
        actual = error
    else:
        raise AssertionError(f"{noun} {index} should raise {expected!r}") from expected
    if message:
        assert str(actual) == str(expected), f"{actual!r} should be {expected!r}"
    note = error_note(actual)
    assert note[:2] == (noun, index), f"{note} should name {noun} {index}"
    frames = traceback.extract_tb(expected.__traceback__)
    libraries = (__file__, *(str(Path(np.__file__).parents[1] / name) for name in ("numpy", "scipy")))
    if own := [frame for frame in frames if not frame.filename.startswith(libraries)]:
        place = (Path(own[-1].filename).name, own[-1].lineno)
        assert note[2:] == place, f"{note} should name {place}"


# Joining the fibers' results


def _meet(dtype, scalar):
    """NumPy's promotion with a Python scalar, widened unless it holds the scalar exactly."""
    if type(scalar) is complex or dtype.kind == "c":
        dtype = np.result_type(dtype, scalar)
        return dtype if complex(dtype.type(scalar)) == scalar or scalar != scalar else np.dtype(complex)
    if not _is_float(dtype):
        dtype = np.result_type(dtype, scalar)
    if _is_float(dtype):
        is_held = float(np.float64(scalar).astype(dtype)) == scalar or math.isnan(scalar)
        return dtype if is_held else np.dtype(np.float64)
    if dtype.kind == "b" or np.iinfo(dtype).min <= scalar <= np.iinfo(dtype).max:
        return dtype
    return np.result_type(dtype, np.int64)


def joined_dtype(values):
    """The dtype that holds what each fiber returned."""
    rows = [v if isinstance(v, tuple | list) else [v] for v in values]
    if not any(row and all(type(v) not in _PYTHON_SCALARS for v in row) for row in rows):
        rows = [row if all(type(v) in _PYTHON_SCALARS for v in row) else [np.array(row)] for row in rows]
    numbers = [v for row in rows for v in row]
    weak = {(type(v), v) for v in numbers if type(v) in _PYTHON_SCALARS}
    strong = {_native(np.asarray(v)).dtype for v in numbers if type(v) not in _PYTHON_SCALARS}
    if not strong:
        return np.result_type(*{kind for kind, _ in weak} or {float})
    dtype = np.result_type(*strong)
    for _, scalar in sorted(weak, key=lambda pair: pair[0] is not float):
        dtype = _meet(dtype, scalar)
    return dtype


def _stack(values, dtype):
    """One row for each value. Scalars broadcast against arrays."""
    shapes = {np.shape(v) for v in values} - {()}
    assert len(shapes) <= 1, f"the fibers' results have unequal shapes: {shapes}"
    rows = np.empty((len(values), *next(iter(shapes), ())), joined_dtype(values) if dtype is None else dtype)
    for i, value in enumerate(values):
        rows[i] = value
    return rows


def _join(values, dtype, split_tuples):
    if values[0] is None:
        return None
    if not (split_tuples and isinstance(values[0], tuple)):
        return _stack(values, dtype)
    dtypes = dtype or [None] * len(values[0])
    return tuple(_stack(column, d) for column, d in zip(zip(*values, strict=True), dtypes, strict=True))


def _each(change, result):
    if result is None:
        return None
    return tuple(map(change, result)) if isinstance(result, tuple) else change(result)


def _place(rows, outer, axis):
    """Rows in C order, as an array whose `axis` is replaced by the rows' own axes."""
    own = range(rows.ndim - 1)
    return np.moveaxis(
        rows.reshape(outer + rows.shape[1:]), [len(outer) + i for i in own], [axis + i for i in own]
    )


# Running both ways


@dataclass
class _Fiber:
    """What plain Python did with one fiber of each array."""

    index: tuple
    before: list
    after: list
    result: object = None
    error: Exception | None = None


def _run_plainly(func, arrays, axis):
    moved = [a if a.ndim == 1 else np.moveaxis(a, axis, -1) for a in arrays]
    outer = np.broadcast_shapes(*(a.shape[:-1] for a in moved))
    moved = [np.broadcast_to(a, outer + a.shape[-1:]) for a in moved]
    fibers = []
    for index in np.ndindex(outer):
        fiber = _Fiber(index, [a[index].copy() for a in moved], [a[index].copy() for a in moved])
        try:
            fiber.result = func(*fiber.after)
        except Exception as error:
            fiber.error = error
        fibers.append(fiber)
    return outer, fibers


@contextlib.contextmanager
def _compiled_only(arrays=()):
    """Forbid the fallback, and afterwards undo any write so that the arrays can be used again."""
    saved = [a.copy() for a in arrays]
    try:
        with aw.options(strict=True):
            yield
    finally:
        for array, copy in zip(arrays, saved, strict=True):
            if array.tobytes() != copy.tobytes():
                array[...] = copy


def _check_fibers(
    plain,
    compiled,
    arrays,
    axis,
    raises,
    *,
    split_tuples,
    dtype=None,
    one_fiber=True,
    message=True,
    labels=None,
    **tolerance,
):
    arrays = [np.asarray(a) for a in arrays]
    rank = max(a.ndim for a in arrays)
    with quietly():
        outer, fibers = _run_plainly(plain, arrays, axis)
        passing = [fiber for fiber in fibers if fiber.error is None]
        failing = [fiber for fiber in fibers if fiber.error is not None]
        rows = _join([fiber.result for fiber in passing], dtype, split_tuples) if passing else None
    assert fibers, "with no fibers Python gives nothing to compare with"
    _expected(failing[0].error if failing else rows, raises)

    def expect_values(inputs, axis, shape, members, rows, what):
        expected = _each(lambda r: _place(r, shape, axis % (len(shape) + 1)), rows)
        with _compiled_only(inputs):
            assert_same(compiled(inputs, axis), expected, what=what, labels=labels, **tolerance)
            for i, array in enumerate(inputs):
                after = np.array([_native(fiber.after[i]) for fiber in members])
                after = after.reshape(shape + after.shape[1:])
                held = _native(array if array.ndim == 1 else np.moveaxis(array, axis, -1))
                assert_same(np.broadcast_to(held, after.shape), after, what=f"{what}: input {i}", **tolerance)
        return expected

    def expect_error(inputs, axis, index, error):
        with _compiled_only(inputs):
            _assert_raises_like(lambda: compiled(inputs, axis), error, "fiber", index, message)

    if not failing:
        expected = expect_values(arrays, axis, outer, fibers, rows, "result")
    else:
        expected = failing[0].error
        expect_error(arrays, axis, failing[0].index, expected)
        if passing:
            side = -1 if axis % rank == rank - 1 else 0
            rest = [np.stack([fiber.before[i] for fiber in passing], 1 + side) for i in range(len(arrays))]
            expect_values(rest, side, (len(passing),), passing, rows, "result without the failing fibers")
    if one_fiber and rank > 1:
        for fiber in passing[:: len(passing) // _MOST_LONE_FIBERS + 1]:
            with quietly():
                row = _join([fiber.result], dtype, split_tuples)
            expect_values(fiber.before, 0, (), [fiber], row, f"fiber {fiber.index} alone")
        for fiber in failing[:_MOST_LONE_FIBERS]:
            expect_error(fiber.before, 0, (), fiber.error)
    return expected


def _expected(outcome, raises):
    """Keep a slip in the test itself from passing because both sides raise."""
    if isinstance(outcome, Exception):
        if not isinstance(outcome, raises or ()):
            raise AssertionError("plain Python raises; pass raises= if that is meant") from outcome
    else:
        assert raises in (None, Exception), f"plain Python should raise {raises}"
    return outcome


def check(func, *arrays, axis=-1, params=None, raises=None, **how):
    """Compare `aw.dim_apply` with Python, and give Python's result or its first exception.

    `raises` is the exception that some fiber must raise, or `Exception` to allow any or none. The fibers that
    do not raise are then compared too. `how` may hold `ulps`, `rtol`, `atol` and `labels` (see
    `assert_same`), `dtype` (the result's, a tuple for a tuple), `one_fiber=False` to skip that schedule, and
    `message=False` to ignore an exception's wording.
    """
    params = params or {}
    return _check_fibers(
        lambda *fibers: func(*fibers, **params),
        lambda inputs, axis: aw.dim_apply(func, *inputs, axis=axis, **params),
        arrays,
        axis,
        raises,
        split_tuples=True,
        **how,
    )


def check_along(func, axis, arr, *args, kwargs=None, raises=None, **how):
    """Compare `aw.apply_along_axis` with Python. The keywords are those of `check`."""
    kwargs = kwargs or {}
    return _check_fibers(
        lambda fiber: func(fiber, *args, **kwargs),
        lambda inputs, axis: aw.apply_along_axis(func, axis, inputs[0], *args, **kwargs),
        [arr],
        axis,
        raises,
        split_tuples=False,
        **how,
    )


def check_elements(func, *arrays, otypes=None, dtype=None, raises=None, message=True, **how):
    """Compare `aw.vectorize` with Python. The keywords are those of `check`.

    As in NumPy, values come from calls on Python scalars, and dtypes from calls on NumPy scalars.
    """
    spread = np.broadcast_arrays(*arrays)
    shape = spread[0].shape
    values, typed = [], []

    def run():
        with _compiled_only():
            return aw.vectorize(func, otypes=otypes)(*arrays)

    with quietly():
        for index in np.ndindex(shape):
            try:
                values.append(func(*(a[index].item() for a in spread)))
            except Exception as error:
                _assert_raises_like(run, _expected(error, raises), "element", index, message)
                return error
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                typed.append(func(*(a[index] for a in spread)))
        if otypes is not None:
            dtype = tuple(otypes) if isinstance(values[0], tuple) else otypes[0]
        elif dtype is None:
            dtype = _each(lambda rows: rows.dtype, _join(typed, None, split_tuples=True))
        expected = _each(lambda rows: rows.reshape(shape), _join(values, dtype, split_tuples=True))
    assert_same(run(), _expected(expected, raises), **how)
    return expected
