"""Errors in NumPy's and Python's own words, which differ between their versions."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.frontend.dtypes import as_object, known
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.values import Array, Scalar, Value
from axiswise.ir import nodes as ir

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


@as_primitive
def raise_as(t: "Tracer", function: Value, *args: Value) -> Value:
    """Raises what the real `function` does for `args`. It sees an array as zeros of that shape and dtype."""
    real: Callable[..., Any] = known(function)

    def exception(*numbers: Any) -> BaseException:
        remaining = iter(numbers)
        try:
            real(*[_stand_in(arg, remaining) for arg in args])
        except Exception as refusal:
            return refusal.with_traceback(None)
        return AssertionError(f"{real.__name__} accepts what its compiled form refuses")

    t.fail(exception, *(number for arg in args for number in _run_time_parts(arg)))


def _run_time_parts(value: Value) -> tuple[ir.Value, ...]:
    return value.shape if isinstance(value, Array) else (value.value,) if isinstance(value, Scalar) else ()


def _stand_in(value: Value, numbers: Iterator[Any]) -> Any:
    if isinstance(value, Array):
        return np.broadcast_to(np.zeros((), value.dtype), [next(numbers) for _ in value.shape])
    return as_object(value, next(numbers)) if isinstance(value, Scalar) else known(value)
