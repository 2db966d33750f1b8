"""Strings. Only exceptions and warnings can use one that depends on the data, and Python words those."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import budget, iteration, lists, operators
from axiswise.frontend.dtypes import VARIABLE, as_object, known
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    Array,
    Choice,
    Items,
    Keywords,
    Opaque,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
)
from axiswise.frontend.weak_numbers import is_weak
from axiswise.types import is_float

_MOST_OPTIONS = 4


def make(t: Tracer, function: Callable[..., Any], args: Sequence[Value]) -> Value:
    """The string `function(*args)`, once samples have shown that making it has no effect and cannot raise."""
    for option in range(_MOST_OPTIONS):
        samples = [_sample(t, arg, option) for arg in args]
        try:
            text = function(*samples)
        except Exception:
            raise Unsupported("a format that may not suit its value") from None
        if all(map(_is_fixed, args)):
            return Static(text)
    return Opaque(str)


def _is_fixed(value: Value) -> bool:
    """How NumPy's numbers are written depends on its settings."""
    if isinstance(value, (Tuple, Keywords)):
        return value.kind in (tuple, dict) and all(map(_is_fixed, value.items))
    return isinstance(value, Static) or (is_weak(value) and known(value) is not VARIABLE)


def call_method(t: Tracer, method: Any, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """One of a constant string, on constants."""
    if method.__name__ == "join" and len(args) == 1:
        args = [Tuple(parts := iteration.spread(t, args[0]))]
        if all((isinstance(it, Opaque) and it.kind is str) or isinstance(known(it), str) for it in parts):
            return Opaque(str) if known(args[0]) is VARIABLE else Static(method(known(args[0])))
    if (constants := known(t.captures.pin(Tuple((*args, *keywords.values()))))) is VARIABLE:
        raise Unsupported(f"`str.{method.__name__}` of a value that depends on the data")
    if not budget.may_fold(method, constants):
        raise Unsupported(f"`str.{method.__name__}` with these arguments")
    result = operators.evaluate(
        t, method, constants[: len(args)], **dict(zip(keywords, constants[len(args) :]))
    )
    if isinstance(words := known(result), list):
        return lists.new_list(t, Items(tuple(map(Static, words))))
    return result


def _sample(t: Tracer, value: Value, option: int) -> Any:
    """An object of the value's type that as few formats as possible accept."""
    match value:
        case Choice(_, _, options) if len(options) <= _MOST_OPTIONS:
            return _sample(t, options[option % len(options)], option)
        case Static(thing) if isinstance(thing, (str, int, np.dtype, type)) or thing is None:
            return thing
        case Scalar() if known(value) is VARIABLE:
            return as_object(value, np.nan if is_float(value.dtype) else np.int64(-1))
        case Scalar():
            return known(value)
        case Opaque(kind):
            return kind("%")
        case Array():
            return np.empty((0,) * len(value.shape), value.dtype)
        case Keywords(names, items) if value.kind is dict:
            return dict(zip(names, _sample(t, Tuple(items), option), strict=True))
        case Tuple(items) if value.kind is tuple:
            return tuple(_sample(t, item, option) for item in items)
    if lists.is_list(value):
        _sample(t, Tuple(getattr(lists.contents_of(t, value), "items", ())), option)
        return []
    raise Unsupported(f"a string made from {describe(value)}")
