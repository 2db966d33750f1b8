"""The functions that spell Python's operators, and `functools.partial`."""

import operator
from functools import partial
from typing import Any

import numpy as np

from axiswise.frontend import indexing, operators
from axiswise.frontend.primitives import Number
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Keywords, Partial, Value
from axiswise.types import Kind


def _binary(symbol: str, t: Tracer, a: Value, b: Value) -> Value:
    return operators.binary(t, symbol, a, b)


def _unary(symbol: str, t: Tracer, value: Value) -> Value:
    return operators.unary(t, symbol, value)


for _symbol, _binary_row in operators.BINARY.items():
    native(_binary_row[0], kinds=Kind.NUMBER)(partial(_binary, _symbol))
for _symbol, _unary_row in operators.UNARY.items():
    native(_unary_row[0], kinds=Kind.NUMBER)(partial(_unary, _symbol))
native(operator.getitem, kinds=Kind.NUMBER)(indexing.get_item)


@implements(pow, kinds=Kind.ARITHMETIC)
def power(base: Number, exp: Number) -> Number:
    return base**exp


@implements(divmod, kinds=Kind.ORDERED)
def divide_with_remainder(a: Number, b: Number) -> tuple[Number, Number]:
    if isinstance(a, (np.generic, np.ndarray)) or isinstance(b, (np.generic, np.ndarray)):
        return np.divmod(a, b)
    return a // b, a % b


@native(partial, kinds=Kind.NUMBER)
def make_partial(t: Tracer, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return Partial(function, args, Keywords.of(keywords))


@implements(operator.itemgetter, kinds=Kind.NUMBER)
def item_getter(item: Any, /) -> Any:
    return partial(_item_of, item)


def _item_of(item: Any, container: Any, /) -> Any:
    return container[item]
