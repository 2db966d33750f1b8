"""The dtype in which a kernel stores a result, and the conversion of what each `return` gives to that.

It holds the values of every `return` without loss. The kernel notes which forms the fibers really gave, and
the runtime then settles on the dtype that those join in. A wider dtype than seems needed is a speculation.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import complex_parts, numbers
from axiswise.frontend.dtypes import python_type, register_type
from axiswise.frontend.interface import ResultForm, types_of
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import COMPLEX, FLOAT, Array, Choice, Scalar, Tuple, Value
from axiswise.frontend.weak_numbers import is_exact_in
from axiswise.ir import nodes as ir
from axiswise.ir.types import U64
from axiswise.types import (
    DType,
    is_bool,
    is_complex,
    is_float,
    is_inexact,
    is_integer,
    is_time,
    promoted,
    real_dtype,
)

_WIDTH = "width"  # That each Python number fits the type of its NumPy neighbours.
_DIGITS = "digits"  # That float64 holds each integer.
_FLOATS = "floats"  # Once that is refuted, that no fiber returns a float.
_LARGEST_EXACT = 1 << 53


class Given(NamedTuple):
    """A number or an array's element, which a `return` gives if the `condition` holds."""

    sample: Scalar
    is_array: bool
    is_mixed: bool = False
    condition: ir.Value = ir.TRUE

    @property
    def type(self) -> DType | type:
        is_weak = self.sample.python and self.sample.value.type is not U64
        return python_type(self.sample.dtype) if is_weak else self.sample.dtype

    @property
    def form(self) -> ResultForm:
        return ResultForm(self.type, self.is_array, self.is_mixed)


def givens_of(t: Tracer, value: Value) -> list[Given]:
    """What a `return` of this value may give. A `Tuple` of numbers is a short array."""
    if isinstance(value, Array):
        return [Given(Scalar(ir.Var(register_type(value.dtype)), value.dtype), is_array=True)]
    if not isinstance(value, Tuple):
        return [Given(numbers.scalar(t, value), is_array=False)]
    items: list[tuple[Scalar, ir.Value]] = []
    for item in value.items:
        if isinstance(item, Choice):
            tests = (t.op("eq", item.tag, number) for number in item.numbers)
            items += zip((numbers.scalar(t, it) for it in item.options), tests)
        else:
            items.append((numbers.scalar(t, item), ir.TRUE))
    has_each = (t.any_of(test for it, test in items if it.python is whose) for whose in (True, False))
    is_mixed = t.op("and", *has_each)
    cases = (True, is_mixed), (False, t.op("not", is_mixed))
    givens = (Given(it, True, way, t.op("and", test, case)) for it, test in items for way, case in cases)
    return [given for given in givens if given.condition != ir.FALSE]


def stored_dtype(t: Tracer, givens: Sequence[Given], *, joins_all: bool) -> DType:
    dtype = joined = promoted(types_of([given.form for given in givens]))
    for given in givens:
        if isinstance(given.type, type) and not _may_fit(t, given.sample, dtype):
            dtype = promoted([dtype, given.sample.dtype])
    integers = [given for given in givens if not is_inexact(given.sample.dtype)]
    if is_inexact(dtype) and not joins_all and _DIGITS in t.refuted and _FLOATS not in t.refuted and integers:
        return stored_dtype(t, integers, joins_all=joins_all) if len(integers) < len(givens) else joined
    return dtype


def _may_fit(t: Tracer, number: Scalar, dtype: DType) -> bool:
    """A float that was computed from the data seldom fits a narrower one."""
    if dtype in (FLOAT, COMPLEX) or is_bool(number.dtype) or is_exact_in(dtype, number):
        return True
    sources = list(origins_of(t, number.value))
    if all(isinstance(it, ir.Const) for it in sources):
        return all(is_exact_in(dtype, Scalar(it, number.dtype, python=True)) for it in sources)
    return _WIDTH not in t.refuted and (is_integer(number.dtype) or all(map(t.is_invariant, sources)))


def origins_of(t: Tracer, value: ir.Value) -> Iterator[ir.Value]:
    """The values that `value` is one of, seen through joins."""
    seen, pending = set(), [value]
    while pending:
        if (current := pending.pop()) not in seen:
            seen.add(current)
            if joined := [given for _, given in t.ways_into(current)]:
                pending += joined
            else:
                yield current


def converted(t: Tracer, value: Value, dtype: DType, *, joins_all: bool) -> Scalar:
    """A number as the `stored_dtype`. If that would lose anything, the fiber exits."""
    if isinstance(value, Choice):
        return numbers.scalar(t, t.dispatch([value], partial(converted, t, dtype=dtype, joins_all=joins_all)))
    number = numbers.scalar(t, value)

    def unless(speculation: str, is_wrong: ir.Value) -> None:
        if joins_all:  # Python's value breaks the promise too, which raises.
            t.exit_if(is_wrong, Cause.RESULT)
        elif is_wrong != ir.FALSE and t.may_speculate(speculation):
            t.exit_if(is_wrong, Cause.SPECULATION, speculation)
        elif speculation == _WIDTH:
            t.exit_if(is_wrong, Cause.UNSUPPORTED, "a negative int beside large uint64 results")

    if is_inexact(number.dtype) and not is_inexact(dtype):
        unless(_FLOATS, ir.TRUE)
    elif dtype in (FLOAT, COMPLEX) and is_integer(number.dtype) and number.dtype.itemsize == 8:
        size = t.op("abs", number.value)
        is_large = t.op("gt", t.emit("cast", U64, size), _LARGEST_EXACT)
        unless(_DIGITS, is_large if not joins_all else t.op("and", is_large, is_cut(t, number, dtype)))
    elif is_time(number.dtype) and np.datetime_data(dtype)[0] == "W" and number.dtype != dtype:
        raise Unsupported("results in weeks beside others")  # NumPy joins months in weeks, which cuts them.
    elif number.python and not is_exact_in(dtype, number) and not is_bool(number.dtype):
        unless(_WIDTH, is_cut(t, number, dtype))
    return numbers.cast_to(t, number, dtype)


def is_cut(t: Tracer, number: Scalar, dtype: DType) -> ir.Value:
    """Whether a Python number would change as a `dtype` of at least its kind."""
    if is_complex(dtype):
        parts = complex_parts.parts(t, number) if is_complex(number.dtype) else (number,)
        return t.any_of(is_cut(t, part, real_dtype(dtype)) for part in parts)
    if not is_float(dtype):
        return numbers.outside(t, number.value, register_type(dtype))
    back = numbers.cast_to(t, numbers.cast_to(t, number, dtype), number.dtype).value
    return t.op("and", t.op("ne", back, number.value), t.op("eq", number.value, number.value))


def forms_of(t: Tracer, givens: Sequence[Given]) -> list[ResultForm]:
    """Each distinct one, in order."""
    forms: dict[tuple[object, ...], ResultForm] = {}
    for given in givens:
        is_computed = not all(map(t.is_invariant, origins_of(t, given.sample.value)))
        earlier = forms.get(given.form.key)
        is_computed |= bool(earlier and earlier.is_computed)
        forms[given.form.key] = given.form._replace(is_computed=is_computed)
    return list(forms.values())


def as_on_numpys(t: Tracer, number: Scalar, models: Sequence[ResultForm]) -> Value:
    """For `vectorize`: a value that was computed on Python's scalars, in the type that NumPy's would give it.

    `models` are the forms that the function gives on those. One of its constants stays Python's where it is
    Python's there too, and does not fit.
    """
    if is_time(number.dtype):
        return number
    kind = python_type(number.dtype)
    alike = [it for it in models if (it.type if isinstance(it.type, type) else python_type(it.type)) is kind]
    strong = [form.type for form in alike or models if not isinstance(form.type, type)]
    if not strong or (not number.python and number.dtype in strong):
        return number
    if kind is int and is_bool(promoted(strong)):  # Python's arithmetic on bools, which may leave 0 and 1.
        is_flag = t.op("eq", t.op("shr", number.value, 1), 0)
        return t.branch(is_flag, lambda: numbers.assign(t, number, promoted(strong)), lambda: number)
    if promoted([*strong, kind]) != promoted(strong):
        return number
    dtype, weak = promoted(strong), [form for form in alike if isinstance(form.type, type)]
    stays: ir.Value = ir.FALSE
    if weak and number.python and not is_bool(number.dtype) and dtype != number.dtype:
        fixed = [it for it in origins_of(t, number.value) if t.is_invariant(it)]
        misfits = [it for it in fixed if not is_exact_in(dtype, Scalar(it, number.dtype, python=True))]
        is_constant = t.any_of(ir.TRUE if kind is complex else t.op("eq", number.value, it) for it in misfits)
        stays = t.op("and", ir.TRUE if weak[0].is_computed else is_constant, is_cut(t, number, dtype))
    return t.branch(stays, lambda: number, lambda: numbers.assign(t, number, dtype))
