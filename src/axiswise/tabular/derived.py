"""Strings, dates and other objects in a trace.

None is ever in the kernel. Each is a term of the `Sheet`, and so is whatever the function does with it:
Python does that before the kernel runs, once for each distinct value. Only when the answers are numbers
does the kernel look them up, by the row's code. It is the same kernel for any strings.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from operator import getitem
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, dicts, lists, numbers
from axiswise.frontend.captures import Step, itself
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.precomputing import term_of
from axiswise.frontend.sites import Cause
from axiswise.frontend.terms import Term
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    Array,
    Captured,
    Choice,
    Items,
    Modelled,
    Scalar,
    Static,
    Value,
    describe,
    is_none,
    options_of,
    python_bool,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import I32, I64
from axiswise.tabular import sheet
from axiswise.tabular.columns import IMMUTABLE, NUMBERS

NA: Term = ("named", "pandas.NA")
_FAILURES = {"raises", "refused"}


@dataclass(eq=False, repr=False, slots=True)
class Derived(Modelled):
    WORDS = "a string, a date or another object of pandas'"
    term: Term


def literal(thing: object) -> Term:
    return "constant", type(thing).__name__, thing


def class_of(value: Value) -> type | None:
    """Of an object from outside."""
    return (
        value.kind
        if isinstance(value, Captured)
        else type(value.object)
        if isinstance(value, Static)
        else None
    )


class Deriver:
    """Turns terms into values, and values into terms."""

    def __init__(self, t: Tracer, source: int) -> None:
        self.t, self._sheet = t, source
        self._sources: dict[tuple[object, ...], int] = {}
        self._origins: dict[Value, Term] = {}  # Of the numbers that came straight from a term.

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """The sheet is a snapshot, so no exited fiber changes what is read from it."""
        start = len(self.t.captures.reads)
        yield
        del self.t.captures.reads[start:]

    def _source(self, step: Step, key: Any, assumption: Callable[[Any], Any]) -> int:
        if (step, key) not in self._sources:
            with self.unwatched():
                self._sources[step, key] = self.t.captures.add(self._sheet, step, key, assumption)
        return self._sources[step, key]

    def ask(self, step: Step, key: Any) -> Any:
        """`step(sheet, key)`, which the kernel then assumes."""
        return self.t.captures.sources[self._source(step, key, itself)].expected

    def block(self) -> Array:
        with self.unwatched():
            return self.t.captures.follow_to_operand(self._sheet, getattr, "block")

    def form(self, term: Term) -> Any:
        return self.t.captures.sources[self._source(getitem, term, sheet.form)].expected

    def kinds(self, term: Term) -> set[str]:
        """Of the objects that it may be. See `columns.kind_of`."""
        form = self.form(term)
        return set(form[1]) - _FAILURES if form[0] == "objects" else {"plain"}

    def _own(self, term: Term, name: str) -> Scalar:
        """This row's element of one of a column's arrays."""
        with self.unwatched():
            array = self.t.captures.follow_to_operand(self._source(getitem, term, sheet.form), getattr, name)
        return arrays.load(self.t, array, ())

    def value(self, term: Term) -> Value:
        match self.form(term):
            case ("numbers", kind, missing):
                found: Value = self._number(self._own(term, "values"), kind)
                if missing:
                    absent = Derived(NA) if missing == "NA" else constant(np.nan)
                    found = self._choice([(self._own(term, "mask").value, absent)], found)
            case ("objects", _, _, _, str() as text):
                return Static(text)
            case ("objects", kinds, has_codes, *_):
                found = self._looked_up(term, set(kinds), has_codes)
            case _:
                return Derived(term)
        for option in options_of(found):  # Where paths meet, a constant may come to stand for another's.
            if isinstance(option, Scalar) and known(option) is VARIABLE:
                self._origins[option] = term
        return found

    def _number(self, stored: Scalar, kind: str) -> Scalar:
        if kind.startswith("np."):
            return numbers.cast_to(self.t, stored, np.dtype(NUMBERS[kind]))
        return numbers.to_python(self.t, stored)

    def _choice(self, cases: Sequence[tuple[ir.Value, Value]], otherwise: Value) -> Value:
        tag: ir.Value = ir.Const(I32, 0)
        for number, (condition, _) in enumerate(cases, 1):
            tag = self.t.op("select", condition, ir.Const(I32, number), tag)
        options = (otherwise, *(option for _, option in cases))
        return Choice(tag, tuple(range(len(options))), options) if cases else otherwise

    def _looked_up(self, term: Term, kinds: set[str], has_codes: bool) -> Value:
        t, source = self.t, self._source(getitem, term, sheet.form)
        code = t.emit("cast", I64, self._own(term, "codes").value) if has_codes else ir.ZERO

        def entry(*request: str) -> Scalar:
            with self.unwatched():
                table = t.captures.follow(source, getitem, request)
            if isinstance(table, Array):
                return arrays.load(t, table, (code,))
            return Scalar(t.op("and", t.op("shr", cast(Scalar, table).value, code), 1), np.dtype(np.int64))

        def is_among(*chosen: str) -> ir.Value:
            return ir.TRUE if kinds.issubset(chosen) else t.op("ne", entry("among", *chosen).value, 0)

        if "refused" in kinds:
            t.exit_if(is_among("refused"), Cause.UNSUPPORTED, "an operation on an object of this class")
        if "raises" in kinds:
            t.fail_if(is_among("raises"))
        kinds -= _FAILURES
        objects = kinds - {*NUMBERS, "nan", "none"}
        if objects and "float" not in kinds:  # NaN or None among strings is one more distinct value.
            objects |= kinds & {"nan"}
        options: list[tuple[tuple[str, ...], Value]] = []
        if objects:
            options.append(((*sorted(objects), "none"), Derived(term)))
        elif "none" in kinds:
            options.append((("none",), NONE))
        for kind in sorted({"float" if it == "nan" else it for it in kinds - objects - {"none"}}):
            is_flag = np.dtype(NUMBERS[kind]) == bool
            stored = python_bool(t.op("ne", entry("true").value, 0)) if is_flag else entry("values", kind)
            options.append(((kind, "nan") if kind == "float" else (kind,), self._number(stored, kind)))
        if not options:
            t.fail()
        return self._choice([(is_among(*chosen), option) for chosen, option in options[1:]], options[0][1])

    @cached_property
    def numpys_nan(self) -> Value:
        """pandas' missing string is this very object, which `is` and `in` can tell from another NaN."""
        return self.t.captures.module_attribute(np, "nan")

    def is_object(self, value: Value) -> bool:
        """Whether only a term can stand for it."""
        return isinstance(value, Derived) or class_of(value) in IMMUTABLE

    def has_origin(self, value: Value) -> bool:
        return value in self._origins

    def term(self, value: Value) -> Term | None:
        """None if the kernel computes any of it."""
        t = self.t
        if isinstance(value, Derived):
            return value.term
        if value in self._origins:
            return self._origins[value]
        if value is self.numpys_nan:
            return "named", "numpy.nan"
        if dicts.is_dict(value) and not isinstance(value, Captured):
            entries = dicts.entries(t, value)
            return self.call_term(sheet.dict_of, [Static(entries.names), *entries.items])
        if isinstance(value, lists.SEQUENCES) and isinstance(parts := lists.contents_of(t, value), Items):
            is_plain = getattr(value, "kind", list) in (list, tuple)
            kind = Static(list if lists.is_list(value) else tuple)
            return self.call_term(sheet.sequence_of, [kind, *parts.items]) if is_plain else None
        found = None if isinstance(value, Array) else term_of(t, value)
        return found and self._watched(found)

    def _watched(self, term: Term) -> Term | None:
        """An exited fiber may change an object from outside, such as a dict that serves as a cache."""
        if not _reaches_outside(term):
            return term
        return None if is_none(self.t.captures.follow(self._sheet, sheet.contents_of, term)) else term

    def call_term(
        self, function: Any, args: Sequence[Value], keywords: Mapping[str, Value] = {}
    ) -> Term | None:
        operands = [self.term(it) for it in (*args, *keywords.values())]
        return ("apply", literal(function), tuple(keywords), *operands) if all(operands) else None

    def call(self, function: Any, *args: Value, **keywords: Value) -> Value:
        """`function`, which has no effects, of values of which the kernel computes none."""

        def on_options(*values: Value) -> Value:
            term = self.call_term(function, *args_and_kwargs(values, keywords))
            if term is None:
                culprit = next(it for it in values if not self.term(it))
                raise Unsupported(f"an operation on a string or a date and {describe(culprit)} from the row")
            return self.value(term)

        return self.t.dispatch([*args, *keywords.values()], on_options)

    def pinned(self, value: Value) -> Any:
        """The object that it is, or `VARIABLE`."""
        return known(self.t.captures.pin(value))


def _reaches_outside(term: object) -> bool:
    if type(term) is not tuple or term[:1] == ("constant",):
        return False
    return term[:1] == ("step",) or any(map(_reaches_outside, term))
