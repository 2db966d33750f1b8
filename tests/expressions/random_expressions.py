"""Seeded random whole-array programs, over random views, dtypes and overlaps, compared with NumPy.

A program is grown a line at a time, and NumPy runs each line at once. That gives the next line real shapes to
fit, and lets a line be dropped if its bits are not defined: a float sum that depends on its order, or a cast
out of range. So every result is compared exactly, but for an optional last step that rounds.
"""

import math
import random
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from oracle import DTYPES, LAYOUTS, assert_same, define, quietly, sample
from targets import on_target

import axiswise as aw

LENGTHS = [1, 2, 3, 3, 3, 4, 5, 8, 17, 33, 70]
MOST_ELEMENTS = 200_000
ARITHMETIC = ["+", "+", "-", "-", "*", "*", "/", "//", "%", "&", "|", "^"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
UNARY = [
    "-{}",
    "abs({})",
    "~{}",
    "{} ** 2",
    "np.sqrt(abs({}))",
    "np.floor({})",
    "np.isnan({})",
    "np.sign({})",
]
REDUCTIONS = ["sum", "sum", "mean", "prod", "min", "max", "argmin", "argmax", "any", "all"]
ROUNDING = ["np.var({}, {})", "np.std({}, {})", "np.linalg.norm({}, axis={})", "np.mean(abs({}), {})"]
NAMES = {dtype.name: dtype for dtype in DTYPES}


@dataclass
class Program:
    source: str
    writes: bool  # If so it runs through `fuse`, and otherwise on `lazy` operands.
    rtol: float

    def __str__(self):
        return self.source


def make_inputs(seed):
    """Three arrays, which often share memory. Each call makes new ones with the same values."""
    rng = random.Random(f"inputs {seed}")
    shape = [rng.choice(LENGTHS) for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4]))]
    if rng.random() < 0.25:  # Enough for tiles and threads.
        shape[rng.randrange(len(shape))] = rng.choice([257, 1000, 4099])
    elif rng.random() < 0.05:
        shape[rng.randrange(len(shape))] = 0
    while math.prod(shape) > MOST_ELEMENTS:
        shape.pop(rng.randrange(len(shape)))

    def new_buffer():
        dtype = rng.choice([*DTYPES, *[np.dtype("f4"), np.dtype("f8")] * 3])
        values = sample([n + 2 for n in shape], dtype, rng.randrange(2**32))
        if is_float(dtype) and rng.random() < 0.6:  # Quarters add up exactly in any order.
            values = (np.round(values.astype(float) * 8) / 4).astype(dtype)
        if is_float(dtype) and rng.random() < 0.15:
            values.flat[:: rng.randrange(5, 50)] = rng.choice([np.nan, np.inf])
        plain = dtype.name == "bfloat16" or rng.random() < 0.5
        return LAYOUTS["c" if plain else rng.choice(list(LAYOUTS))](values)

    arrays, buffer = [], new_buffer()
    for _ in range(3):
        if rng.random() < 0.5:
            buffer = new_buffer()
        view = buffer[tuple(slice(start := rng.randrange(3), start + n) for n in shape)]
        if rng.random() < 0.35:
            view = view.copy()
        arrays.append(np.flip(view, rng.randrange(len(shape))) if rng.random() < 0.2 else view)
    return arrays


def is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def adds_exactly(value, axis, dtype):
    """Whether every partial sum, in any order, is a number of `dtype`."""
    sixteenths = abs(np.asarray(value, float)) * 16
    sixteenths = np.where(np.isfinite(sixteenths), sixteenths, 0)
    digits = 8 if dtype.name == "bfloat16" else np.finfo(dtype).nmant + 1
    return (sixteenths % 1 == 0).all() and (sixteenths.sum(axis) < 2**digits).all()


def casts_soundly(value, dtype):
    if not is_float(value.dtype) or dtype.kind not in "iu":
        return True
    wide = np.asarray(value, float)
    return ((wide >= (-100 if dtype.kind == "i" else 0)) & (wide <= 100)).all()


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(f"program {seed}")
        self.values = dict(zip("abc", make_inputs(seed)))
        self.writes = self.rng.random() < 0.4
        self.lines = []

    def run(self, text):
        return eval(text, {"np": np, **NAMES}, self.values)

    def pick(self):
        """Mostly the newest value, so that the program is deep; but any, so that some are shared."""
        names = list(self.values)
        return names[-1] if self.rng.random() < 0.85 else self.rng.choice(names)

    def partner(self, name):
        """An operand that broadcasts to `name`: a scalar, or a view of any value that can be made to fit."""
        if self.rng.random() < 0.15:
            return self.rng.choice(["2", "3", "0.5", "-1.25", "True", "np.float32(1.5)", "np.int16(3)"])
        shape = self.values[name].shape
        for _ in range(20):
            other = self.rng.choice(list(self.values))
            text = self.view(other) if self.rng.random() < 0.6 else other
            try:
                np.broadcast_to(self.run(text), shape)
            except (ValueError, IndexError):
                continue
            return text
        return f"np.flip({name})"

    def axes(self, name):
        rank = self.values[name].ndim
        if rank == 0 or self.rng.random() < 0.2:
            return None
        if self.rng.random() < 0.7:
            return self.rng.randrange(-rank, rank)
        return tuple(self.rng.sample(range(rank), self.rng.randint(1, rank)))

    def index(self, name):
        items = []
        for n in self.values[name].shape:
            cut = self.rng.randrange(n or 1)
            forms = [":", ":", ":", "::-1", "1:", ":-1", "::2", "::-3", f"{cut}:{cut + 3}", f"{cut}::-1"]
            items.append(self.rng.choice([*forms, f"{cut}", f"{cut - n}", f"{cut}:{cut + 1}", "None, :"]))
        return f"{name}[{', '.join(items) or 'None'}]"

    def view(self, name):
        rank = self.values[name].ndim
        order = self.rng.sample(range(rank), rank)
        forms = [self.index(name), self.index(name), f"np.flip({name}, {self.axes(name)})"]
        if rank:
            forms += [f"np.flip({name})", f"{name}.T", f"{name}.transpose({order})"]
            forms += [f"np.moveaxis({name}, {order[0]}, -1)", f"np.swapaxes({name}, 0, {order[-1]})"]
        return self.rng.choice(forms)

    def reshape(self, name):
        size, shape = self.values[name].size, []
        for _ in range(self.rng.randrange(3)):
            shape.append(self.rng.choice([n for n in range(1, 80) if size % n == 0]))
            size //= shape[-1]
        shape.insert(self.rng.randint(0, len(shape)), self.rng.choice([size, -1]))
        return f"{name}.reshape({tuple(shape)})"

    def broadcast(self, name):
        shape = tuple(self.rng.choice([1, 4]) if n == 1 else n for n in (1, *self.values[name].shape))
        return f"np.broadcast_to({name}, {shape})"

    def unary(self, name):
        return self.rng.choice(UNARY).format(name)

    def binary(self, name):
        left, right = self.rng.sample([name, self.partner(name)], 2)
        return f"{left} {self.rng.choice(ARITHMETIC if self.rng.random() < 0.8 else COMPARISONS)} {right}"

    def select(self, name):
        one, other = self.partner(name), self.partner(name)
        where = f"np.where({name} {self.rng.choice(COMPARISONS)} {one}, {other}, {self.pick()})"
        if self.rng.random() < 0.6:
            return where
        forms = [f"np.maximum({name}, {one})", f"np.minimum({one}, {name})", f"np.clip({name}, 1, 4)"]
        return self.without_signed_zeros(self.rng.choice(forms))

    def cast(self, name):
        dtype = self.rng.choice(DTYPES)
        return casts_soundly(self.values[name], dtype) and f"{name}.astype({dtype.name})"

    def cross(self, name):
        shape = self.values[name].shape
        other = f"np.broadcast_to({self.partner(name)}, {shape})"
        return 3 in shape and f"np.cross({name}, {other}, axis={shape.index(3)})"

    def reduce(self, name):
        kind, axis, value = self.rng.choice(REDUCTIONS), self.axes(name), self.values[name]
        text = f"{name}.{kind}(axis={axis}, keepdims={self.rng.random() < 0.5})"
        dtype = self.run(text).dtype
        if is_float(dtype) and kind == "prod":
            return None
        if is_float(dtype) and kind in ("sum", "mean") and not adds_exactly(value, axis, dtype):
            return None
        return self.without_signed_zeros(text)

    def without_signed_zeros(self, text):
        """Which zero comes out of a tie depends on NumPy's own SIMD path."""
        value = self.run(text)
        return f"{text} + 0" if is_float(value.dtype) and (value == 0).any() else text

    def add_value(self):
        makers = [self.view] * 3 + [self.binary] * 5 + [self.reduce] * 2
        makers += [self.reshape, self.broadcast, self.unary, self.select, self.cast, self.cross]
        if text := self.rng.choice(makers)(self.pick()):
            value = self.run(text)
            if value.dtype.newbyteorder("=") in DTYPES and value.size <= 4 * MOST_ELEMENTS:
                name = f"v{len(self.lines)}"
                self.values[name] = value
                self.lines.append(f"{name} = {text}")

    def add_write(self):
        name = self.pick()
        target, source = self.values[name], self.partner(name)
        if target.ndim and casts_soundly(np.asarray(self.run(source)), target.dtype):
            forms = [f"{name} {sign}= {source}" for sign in "+-*/"]
            # NumPy's own 1-D assignment reads what it has just written if the two sides' steps differ.
            forms += [f"{name}[...] = np.copy({source})", f"np.add({source}, 1, out={name})"]
            line = self.rng.choice([*forms, f"{self.index(name)} = 1", f"{self.index(name)} *= 2"])
            exec(line, {"np": np}, self.values)
            self.lines.append(line)

    def finish(self):
        name = list(self.values)[-1]
        value = self.values[name]
        if self.writes:
            return f"{name}, {self.rng.choice(list(self.values))}", 0.0
        wide = np.asarray(value, float)
        tame = value.size and ((wide == 0) | ((abs(wide) > 1e-6) & (abs(wide) < 1e6))).all()
        if tame and self.rng.random() < 0.2:
            axis = self.rng.randrange(value.ndim) if value.ndim else None
            return "1 + " + self.rng.choice(ROUNDING).format(f"{name}.astype(float64)", axis), 1e-9
        return name, 0.0


def program(seed):
    writer = Writer(seed)
    length = writer.rng.randint(2, 9)
    with quietly():
        while len(writer.lines) < length:
            try:
                writer.add_write() if writer.writes and writer.rng.random() < 0.3 else writer.add_value()
            except (TypeError, ValueError, IndexError, OverflowError):  # NumPy refuses that line.
                continue
        result, rtol = writer.finish()
    body = "".join(f"    {line}\n" for line in [*writer.lines, f"return {result}"])
    return Program(f"def f(a, b, c):\n{body}", writer.writes, rtol)


def native(value):
    if isinstance(value, tuple):
        return tuple(map(native, value))
    return np.asarray(value).astype(value.dtype.newbyteorder("="))


def overlapping_out(arrays, like):
    """A flipped view of an input that can take the result, if there is one."""
    fits = [a for a in arrays if a.shape == like.shape and a.dtype == like.dtype]
    return np.flip(fits[0], 0) if fits and like.ndim else None


def call_on_other_values(func, seed):
    arrays = make_inputs(seed)
    for array in (it for it in arrays if it.flags.writeable):
        array[...] = np.roll(array, 1)
    with suppress(ArithmeticError, ValueError):
        aw.fuse(func)(*map(on_target, arrays))


def check_seed(seed):
    made = program(seed)
    func = define(made.source, **NAMES)
    ours, theirs = make_inputs(seed), make_inputs(seed)
    try:
        with quietly():
            expected = native(func(*theirs))
        with aw.options(strict=True, threads=1 + seed % 2):
            if made.writes:
                for _ in range(2 * (seed % 3 > 0)):  # The third call may be a replay.
                    call_on_other_values(func, seed)
                actual = aw.fuse(func)(*map(on_target, ours))
            else:
                meets_ndarray = re.search(r"broadcast_to\((?![abc]\b|v\d)", made.source)
                place = np.asarray if meets_ndarray else on_target
                expression = func(*(aw.lazy(place(array)) for array in ours))
                assert (expression.shape, expression.dtype.name) == (expected.shape, expected.dtype.name)
                out = overlapping_out(ours, expected) if not made.rtol else None
                actual = expression.eval(out=out if out is None else place(out))
                actual = actual if out is None else out
                if out is not None:
                    overlapping_out(theirs, expected)[...] = expected
        assert_same(native(actual), expected, rtol=made.rtol)
        assert_same(tuple(ours), tuple(theirs), what="input", labels="abc")
    except Exception as fault:
        inputs = "".join(f"\n{n}: {a.dtype.str} {a.shape}, strides {a.strides}" for n, a in zip("abc", ours))
        fault.add_note(f"seed {seed}{inputs}\n{made.source}")
        raise
