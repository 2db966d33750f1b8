"""Takes over those of Python's operations that involve pandas' objects. See `Tracer.dialect`."""

import datetime
import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from axiswise.errors import Unsupported
from axiswise.frontend import dicts, lists, operators
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.tracer import Label, Tracer
from axiswise.frontend.values import (
    NONE,
    Captured,
    Closure,
    Frozen,
    Items,
    Keywords,
    Modelled,
    Opaque,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
    python_bool,
)
from axiswise.tabular import sheet
from axiswise.tabular.derived import NA, Derived, Deriver, class_of
from axiswise.tabular.series import AnySeries, Indexer, Row, SeriesRules

_MAKING = {datetime.date, datetime.datetime, datetime.time, datetime.timedelta, pd.Timestamp, pd.Timedelta}
_PURE = {abs, bool, float, format, getattr, hasattr, int, isinstance, len, ord, repr, round, str, type}
_PURE |= {math.isnan, np.isnan, pd.isna, pd.notna, pd.to_datetime, *_MAKING}
_PURE |= {re.findall, re.fullmatch, re.match, re.search, re.split, re.sub}
_READING_TEXT = {pd.Timestamp: sheet.timestamp, pd.to_datetime: sheet.to_datetime}
_MOST_UNPACKED = 64


@dataclass(eq=False, repr=False, slots=True)
class Made(Modelled):
    """`pd.Series(*args, **keywords)`, which can only be returned."""

    WORDS = "a Series that the function has made"
    PARTS = ("args", "keywords")
    args: tuple[Value, ...]
    keywords: Keywords


class Dialect:
    """A method `on_x` is offered the operation `x`, with no `Choice` among its operands."""

    def __init__(self, t: Tracer, source: int) -> None:
        self.t, self.deriver = t, Deriver(t, source)
        self.series = SeriesRules(self.deriver)

    def __call__(self, operation: str, *operands: Any) -> Value | None:
        if operation == "call":
            return self.on_call(*operands)
        handler = getattr(self, f"on_{operation}")
        if any(map(self._involves, operands)):
            return self._on_options(operation, handler, operands)
        return self._on_ordinary(operation, *operands)

    def _on_options(self, operation: str, handler: Any, operands: Sequence[Value]) -> Value | None:
        if all(len(options_of(it)) == 1 for it in operands):
            return handler(*operands)  # type: ignore[no-any-return]
        t = self.t
        match operation:
            case "binary":
                return t.dispatch(operands, lambda a, b, symbol: operators.binary(t, symbol.object, a, b))
            case "identical":
                return t.dispatch(operands, lambda a, b: python_bool(operators.identical(t, a, b)))
            case "format" | "join":
                return t.dispatch(operands, lambda *options: handler(*options) or Opaque(str))
        return None  # The front end takes the options apart itself.

    def _involves(self, value: Value) -> bool:
        for option in options_of(value):
            if isinstance(option, Modelled) or self.deriver.is_object(option):
                return True
            if isinstance(option, Tuple) and any(map(self._involves, option.items)):
                return True
        return False

    def _on_ordinary(self, operation: str, *operands: Value) -> Value | None:
        """Constants make text at once, since it may be a label. A cell may make text, or be a key."""
        if operation == "format" and self.deriver.has_origin(operands[0]):
            return self.on_format(*operands)
        if operation in ("format", "join"):
            texts = [known(it) for it in operands]
            if all(type(it) in (str, int, float) for it in texts[: 2 if operation == "format" else None]):
                return operators.evaluate(
                    self.t, sheet.formatted if operation == "format" else sheet.joined, texts
                )
        elif operation in ("item", "contains") and self._is_table_look_up(*operands):
            return getattr(self, f"on_{operation}")(*operands)  # type: ignore[no-any-return]
        return None

    def _is_table_look_up(self, container: Value, key: Value) -> bool:
        """Of a cell in a container from outside, which Python then does once for each distinct value."""
        is_container = isinstance(container, Captured) and container.kind in (dict, set, frozenset, pd.Series)
        return is_container and self.deriver.has_origin(key)

    def on_binary(self, a: Value, b: Value, symbol: Static) -> Value | None:
        if isinstance(a, AnySeries) or isinstance(b, AnySeries):
            return self.series.binary(symbol.object, a, b)
        if not (self.deriver.is_object(a) or self.deriver.is_object(b) or isinstance(known(a), str)):
            return None
        name = symbol.object if symbol.object in operators.BINARY else symbol.object[:-1]
        is_mutable = lists.is_list(a) or (isinstance(a, Derived) and "mutable" in self.deriver.kinds(a.term))
        if name not in operators.BINARY or (name != symbol.object and is_mutable):
            raise Unsupported(f"`{symbol.object}` on {describe(a)}")
        for side, other in ((a, b), (b, a)):
            if (
                self._is_na(side)
                and isinstance(other, Scalar)
                and name not in ("**", "&", "|", "^", "<<", ">>")
            ):
                return Derived(NA)
        return self.deriver.call(operators.BINARY[name][0], a, b)

    def _is_na(self, value: Value) -> bool:
        if isinstance(value, Derived) and value.term != NA:
            return bool(self.deriver.kinds(value.term) == {"NA"})
        return isinstance(value, Derived) or class_of(value) is type(pd.NA)

    def on_unary(self, value: Value, symbol: Static) -> Value | None:
        if isinstance(value, AnySeries):
            return self.series.unary(symbol.object, value)
        return self.deriver.call(operators.UNARY[symbol.object][0], value)

    def on_truth(self, value: Value) -> Value | None:
        if isinstance(value, AnySeries):
            self.t.fail()
        return self.deriver.call(bool, value) if self.deriver.is_object(value) else None

    def on_contains(self, container: Value, item: Value) -> Value | None:
        if isinstance(container, AnySeries):
            return self.series.has(container, item)
        if isinstance(container, lists.SEQUENCES) and not (
            self.deriver.term(container) and self.deriver.term(item)
        ):
            return None
        if dicts.is_dict(container) and not isinstance(container, Captured):
            container = Static(frozenset(dicts.entries(self.t, container).names))
        return self.deriver.call(operator.contains, container, item)

    def on_identical(self, a: Value, b: Value) -> Value | None:
        """Only for the objects of which there is one, since equal strings may share a code."""
        for lone, other in ((a, b), (b, a)):
            is_missing = class_of(lone) in (type(pd.NA), type(pd.NaT))
            is_lone = isinstance(known(lone), bool | type | None) or lone is self.deriver.numpys_nan
            if (is_missing or is_lone) and self.deriver.is_object(other):
                return self.deriver.call(operator.is_, a, b)
            if is_missing and isinstance(other, Scalar | Static):
                return constant(False)

        if any(map(self.deriver.is_object, (a, b))):
            raise Unsupported(f"`is` between {describe(a)} and {describe(b)}", "use `==` or `pd.isna`")
        return None

    def on_attribute(self, value: Value, name: Static) -> Value | None:
        if isinstance(value, AnySeries):
            return self.series.attribute(value, name.object)
        return self.deriver.call(getattr, value, name) if self.deriver.is_object(value) else None

    def on_item(self, container: Value, key: Value) -> Value | None:
        if isinstance(container, AnySeries | Indexer):
            return self.series.item(container, key)
        if dicts.is_dict(container):
            return self._look_up(container, key, None)
        if isinstance(container, lists.SEQUENCES):
            return None
        if isinstance(key, Slice):
            key = self.deriver.call(slice, key.start, key.stop, key.step)
        return self.deriver.call(operator.getitem, container, key)

    def _look_up(self, mapping: Value, key: Value, default: Value | None) -> Value:
        t, deriver = self.t, self.deriver
        if default is not None:
            has = operators.truth(t, operators.contains(t, key, mapping))
            return t.branch(has, lambda: self._look_up(mapping, key, None), lambda: default)
        term = deriver.call_term(operator.getitem, [mapping, key])
        if term and not {"object", "method"} & deriver.kinds(term):
            return deriver.value(term)
        entries = dicts.entries(
            t, mapping
        )  # Its values are computed, or are functions or the user's objects.
        if len(entries.names) > dicts.MOST_COMPARED:
            raise Unsupported("a look-up in a dict of this many such values")
        places = Keywords(entries.names, tuple(map(constant, range(len(entries.names)))))
        place = deriver.call(operator.getitem, places, key)

        def each(done: Label) -> None:
            for number, item in enumerate(entries.items):
                is_it = operators.truth(t, operators.binary(t, "==", place, constant(number)))
                t.when(is_it, partial(t.jump, done, item))
            t.fail()

        return t.block(each)

    def on_assign(self, container: Value, key: Value, value: Tuple) -> Value | None:
        return self.series.assign(container, key, *value.items) if isinstance(container, Row) else None

    def on_items(self, value: Value) -> Value | None:
        value = value.owner if isinstance(value, Indexer) and self.series.is_raw else value
        if isinstance(value, AnySeries):
            return self.series.items(value)
        if not isinstance(value, Derived):
            return None
        count = self.deriver.ask(sheet.common_length, value.term)
        if count is None or count > _MOST_UNPACKED:
            raise Unsupported("a loop over strings or sequences whose lengths differ")
        self.deriver.call(len, value)  # A row whose object has none exits.
        return Tuple(tuple(self.deriver.call(operator.getitem, value, constant(i)) for i in range(count)))

    def on_format(self, *parts: Value) -> Value | None:
        return self.deriver.call(sheet.formatted, *parts) if all(map(self.deriver.term, parts)) else None

    def on_join(self, *parts: Value) -> Value | None:
        return self.deriver.call(sheet.joined, *parts) if all(map(self.deriver.term, parts)) else None

    def on_call(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
        t, values = self.t, [*args, *keywords.values()]
        if isinstance(callee, Derived):
            return self.deriver.call(operator.call, callee, *args, **keywords)
        if (function := self._function(callee)) is VARIABLE:
            return None
        if function is pd.Series:
            return Made(
                tuple(map(self._as_now, args)),
                Keywords.of({k: self._as_now(it) for k, it in keywords.items()}),
            )
        if function is str and len(values) == len(args) == 1 and self.deriver.has_origin(args[0]):
            return self.deriver.call(str, *args)
        is_involved = any(map(self._involves, values))
        if not (
            is_involved or function in (pd.isna, pd.notna, dict.get, *_MAKING) or _is_text_method(function)
        ):
            return None
        if any(len(options_of(it)) > 1 for it in values):
            return t.dispatch(values, lambda *options: t.call(callee, *args_and_kwargs(options, keywords)))
        if any(isinstance(it, AnySeries) for it in values):
            return (
                None if t.in_library and function is not len else self.series.call(function, args, keywords)
            )
        if function is dict.get and len(args) in (2, 3) and not keywords:
            is_ours = self._involves(args[1]) or self._is_table_look_up(*args[:2])
            return self._look_up(args[0], args[1], args[2] if args[2:] else NONE) if is_ours else None
        if function in (pd.isna, pd.notna) and len(args) == len(values) == 1 and not is_involved:
            return self._is_missing(args[0], function is pd.isna)
        if _is_text_method(function):
            is_ours = is_involved or any(map(self._holds_object, values))
            return self.deriver.call(operator.call, callee, *args, **keywords) if is_ours else None
        is_pure = function in _PURE or getattr(function, "__objclass__", None) is str
        if function in _MAKING or (is_pure and any(map(self.deriver.is_object, values))):
            return self.deriver.call(_READING_TEXT.get(function, function), *args, **keywords)
        return None

    def _function(self, callee: Value) -> Any:
        """One of pandas', NumPy's or Python's own."""
        if isinstance(callee, Static):
            return callee.object if callable(callee.object) and _is_hashable(callee.object) else VARIABLE
        origin = callee.origin if isinstance(callee, Closure) else callee
        thing = self.t.captures.objects[origin.source] if isinstance(origin, Captured) else None
        is_own = not isinstance(callee, Closure) or getattr(thing, "__code__", None) is callee.code
        return thing if is_own and any(thing is it for it in (pd.Series, *_PURE)) else VARIABLE

    def _holds_object(self, value: Value) -> bool:
        contents = lists.contents_of(self.t, value) if lists.is_list(value) else None
        return isinstance(contents, Items) and any(map(self._involves, contents.items))

    def _as_now(self, value: Value) -> Value:
        """A list or a dict as it is now, since the function may go on to change it."""
        if dicts.is_dict(value):
            return dicts.entries(self.t, value)
        return Frozen(lists.contents_of(self.t, value), list) if lists.is_list(value) else value

    def _is_missing(self, value: Value, wanted: bool) -> Value:
        if isinstance(value, Scalar) and not value.zero_dimensional:
            return python_bool(self.t.op("ne" if wanted else "eq", value.value, value.value))
        if not isinstance(known(value), str | None):
            raise Unsupported(f"`pd.isna` of {describe(value)}", "use np.isnan")
        return constant(is_none(value) == wanted)


def _is_text_method(function: Any) -> bool:
    return type(getattr(function, "__self__", None)) is str


def _is_hashable(thing: object) -> bool:
    return type(thing).__hash__ is not None
