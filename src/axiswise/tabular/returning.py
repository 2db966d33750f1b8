"""Traces a function on a fiber of a `Sheet`, and turns what it returns into numbers and a layout.

No result is converted: the kernel stores which form each fiber's has, and `outcomes` has pandas join them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, dicts, lists, numbers, operators
from axiswise.frontend.dtypes import known
from axiswise.frontend.precomputing import term_of
from axiswise.frontend.sites import Cause
from axiswise.frontend.terms import Term
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    FLOAT,
    INT,
    Array,
    Captured,
    Choice,
    Items,
    Keywords,
    Modelled,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    options_of,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import F64, I32, I64, U8, U64
from axiswise.tabular import sheet
from axiswise.tabular.derived import Derived, literal
from axiswise.tabular.dialect import Dialect, Made
from axiswise.tabular.outcomes import SERIES, Layout
from axiswise.tabular.series import WHOLE, Row, Series
from axiswise.types import DType, Kind, is_float, is_half, is_integer, kind_of

_LARGEST_EXACT = 1 << 53
_ITEMIZED = (*lists.SEQUENCES, Keywords)


@dataclass(eq=False, repr=False, slots=True)
class Whole(Modelled):
    """A result of several `parts`, of which the last few have `names`, and the `function` that makes it."""

    WORDS = "a result"
    PARTS = ("parts",)
    function: Term
    parts: tuple[Value, ...]
    names: tuple[str, ...] = ()


def trace_call(t: Tracer, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """The kernel's results. The first two `args` are a placeholder for the fiber, and the sheet."""
    t.dialect = dialect = Dialect(t, cast(Captured, args[1]).source)
    fiber = dialect.series.argument()
    call = partial(t.call, function, [fiber, *args[2:]], keywords)
    if dialect.series.skips_missing:
        result = t.branch(operators.truth(t, t.invoke(pd.isna, fiber)), lambda: fiber, call)
    else:
        result = call()
    storer = _Storer(dialect)
    dialect.deriver.ask(sheet.stored_as, storer.layout(storer.settled(result)))
    return Tuple((*storer.results,) or (Scalar(ir.Const(U8, 0), np.dtype(np.uint8)),))


class _Storer:
    def __init__(self, dialect: Dialect) -> None:
        self.t, self.deriver, self.series = dialect.t, dialect.deriver, dialect.series
        self.results: list[Value] = []

    def settled(self, value: Value, *, is_part: bool = False) -> Value:
        """With only the forms that a layout has. A path that returns any other exits."""
        t, part = self.t, partial(self.settled, is_part=True)
        if isinstance(value, Choice):
            if all(isinstance(it, Scalar) or isinstance(known(it), str | None) for it in value.options):
                return Choice(value.tag, value.numbers, tuple(map(part, value.options)))
            return t.dispatch([value], partial(self.settled, is_part=is_part))
        if isinstance(value, Scalar) and kind_of(value.dtype) in Kind.REAL and not is_half(value.dtype):
            return value
        if isinstance(value, Static) and isinstance(value.object, str | int | None):
            return Derived(literal(value.object))
        if self.deriver.is_object(value) and (term := self.deriver.term(value)):
            if "mutable" in self.deriver.kinds(term):  # Rows must not share what is made for each.
                raise Unsupported(
                    "a list or a dict that is made from a string, as a result", "make it a tuple"
                )
            return Derived(term)
        if (
            isinstance(value, Made)
            and value.args
            and all(isinstance(it, _ITEMIZED) for it in options_of(value.args[0]))
        ):
            data, *others = *value.args, *value.keywords.items
            terms = map(self.deriver.term, others)
            parts = (Derived(term) if term else part(it) for it, term in zip(others, terms))
            return Whole(SERIES, (part(data), *parts), value.keywords.names)
        if dicts.is_dict(value) and not isinstance(value, Captured):
            entries = dicts.entries(t, value)
            if all(type(name) in (str, int) for name in entries.names):
                return Whole(("constant", "keys", entries.names), tuple(map(part, entries.items)))
        elif isinstance(value, lists.SEQUENCES) and isinstance(
            contents := lists.contents_of(t, value), Items
        ):
            if (kind := list if lists.is_list(value) else getattr(value, "kind", tuple)) in (list, tuple):
                return Whole(literal(kind), tuple(map(part, contents.items)))
            if "_field_defaults" in vars(kind) and (own := t.captures.tuple_classes.get(kind)):
                return Whole(cast(Term, term_of(t, own)), tuple(map(part, contents.items)))
        elif not is_part and self.series.unit != "element":
            return self._settled_line(value)
        raise Unsupported(f"{describe(value)} as a result")

    def _settled_line(self, value: Value) -> Value:
        series = self.series
        if isinstance(value, Row) and (series.is_changed(value) or not series.has_numbers):
            return series.with_added(value, partial(self._settled_row, value))
        value = series.as_series(value)
        if isinstance(value, Series) and value.labels == WHOLE:
            return Series(self._line(value.data), WHOLE)
        if not (isinstance(value, Array) and len(value.shape) == 1 and series.has_numbers):
            raise Unsupported(f"{describe(value)} as a result, unless it has the labels of the {series.unit}")
        is_other = self.t.op("ne", value.shape[0], self.deriver.block().shape[0])
        self.t.exit_if(is_other, Cause.UNSUPPORTED, f"an array of another length than the {series.unit}")
        return self._line(value)

    def _line(self, array: Array) -> Array:
        """A copy, so that all of one dtype have one form."""
        return arrays.tabulate(self.t, self.deriver.block().shape, partial(arrays.load, self.t, array))

    def _settled_row(self, row: Row, added: tuple[object, ...]) -> Value:
        if self.series.dtype == sheet.UNKNOWN:
            raise Unsupported("a row whose dtype is one of pandas' own, as a result")
        cells, dtype = self.settled(self.series.cells(row, added)), Derived(literal(self.series.dtype))
        return Whole(SERIES, (cells, Derived(("labels", added)), dtype), ("index", "dtype"))

    def _stored(self, value: Value) -> int:
        self.results.append(value)
        return len(self.results) - 1

    def layout(self, value: Value) -> Layout:
        t = self.t
        if isinstance(value, Choice) and (
            lines := [it for it in value.options if isinstance(it, Series | Array)]
        ):
            line = max(lines, key=lambda it: is_float((it.data if isinstance(it, Series) else it).dtype))
            is_other = t.op("ne", value.tag, value.numbers[value.options.index(line)])
            t.exit_if(is_other, Cause.UNSUPPORTED, "a result that is not a Series of the usual dtype")
            value = line
        scalars = [it for it in options_of(value) if isinstance(it, Scalar)]
        has_floats = any(is_float(it.dtype) for it in scalars)
        dtype = scalars[0].dtype if len(scalars) == 1 else FLOAT if has_floats else INT
        cases: list[tuple[ir.Value, Layout, ir.Value | None]] = []
        for place, option in enumerate(options_of(value)):
            is_it = t.op("eq", value.tag, value.numbers[place]) if isinstance(value, Choice) else ir.TRUE
            cases += (
                self._numbers(is_it, option, dtype)
                if isinstance(option, Scalar)
                else [(is_it, self._option(option), None)]
            )
        tag: ir.Value = ir.Const(U8 if len(cases) < 256 else I32, 0)
        payload = None
        for number, (is_it, _, stored) in enumerate(cases):  # A later case overrides an earlier one.
            tag = t.op("select", is_it, ir.Const(tag.type, number), tag)
            if stored is not None:
                payload = stored if payload is None else t.op("select", is_it, stored, payload)
        return (
            self._stored(Scalar(tag, tag.type.dtype)) if len(cases) > 1 else None,
            None if payload is None else self._stored(Scalar(payload, dtype)),
            *(option for _, option, _ in cases),
        )

    def _numbers(
        self, is_it: ir.Value, number: Scalar, dtype: DType
    ) -> list[tuple[ir.Value, Layout, ir.Value | None]]:
        """Its value as the payload's `dtype`, which spares a later pass, or its bits if that loses any."""
        t = self.t
        form = (
            "number",
            number.dtype,
            "array" if number.zero_dimensional else "python" if number.python else "numpy",
        )
        cases: list[tuple[ir.Value, Layout, ir.Value | None]] = [
            (is_it, (*form, False), numbers.cast_to(t, number, dtype).value)
        ]
        if is_integer(number.dtype) and number.dtype.itemsize == 8 and dtype != number.dtype:
            is_large = t.op("gt", t.emit("cast", U64, t.op("abs", number.value)), _LARGEST_EXACT)
            if is_large != ir.FALSE:
                bits = t.emit("bitcast", F64 if is_float(dtype) else I64, number.value)
                cases.append((t.op("and", is_it, is_large), (*form, True), bits))
        return cases

    def _option(self, value: Value) -> Layout:
        if isinstance(value, Derived):
            self.deriver.form(value.term)  # It is evaluated before any fiber can change what it reads.
            return "term", value.term
        if isinstance(value, Whole):
            return "call", value.function, value.names, *map(self.layout, value.parts)
        data = value.data if isinstance(value, Series) else cast(Array, value)
        return (
            "line",
            self._stored(replace(data, shape=self.deriver.block().shape)),
            isinstance(value, Series),
        )
