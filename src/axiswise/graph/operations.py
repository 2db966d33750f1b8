"""The steps that a program is made of. Each traces itself by calling the front end, as a user's code would.

A value is a scalar, a fiber as an array, or a short fiber as a `Tuple` of scalars. For a fiber that exits,
each also runs `in_python`, on NumPy's scalars and 1-D arrays.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import compress, repeat
from typing import Any, TypeVar, cast

import numpy as np

from axiswise.frontend import arrays, lists, numbers
from axiswise.frontend.dtypes import constant
from axiswise.frontend.interface import Expectation, args_and_kwargs
from axiswise.frontend.primitives import select
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Static, Tuple, Value
from axiswise.runtime.columns import broken_promise
from axiswise.runtime.joining import holds
from axiswise.runtime.kernel_call import Prescribed
from axiswise.types import DType, Shape, is_inexact, kind_of

LONGEST_UNROLLED = 4  # Fibers up to this length become straight-line code.


class Operation:
    def trace(self, t: Tracer, *values: Value) -> Value:
        raise NotImplementedError

    def in_python(self, *values: Any) -> Any:
        raise NotImplementedError


_Kind = TypeVar("_Kind", bound=Callable[..., Operation])


def interned(kind: _Kind) -> _Kind:
    """A constructor that makes equal operations once, so that plans are found without comparing them."""
    return cast(_Kind, cache(kind))


class Elementwise(Operation):
    @property
    def name(self) -> str:
        raise NotImplementedError

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        raise NotImplementedError

    def trace(self, t: Tracer, *values: Value) -> Value:
        return _map(t, values, lambda *scalars: self.on_scalars(t, *scalars))


def _map(t: Tracer, values: Sequence[Value], function: Callable[..., Value]) -> Value:
    length = next((len(value.items) for value in values if isinstance(value, Tuple)), 0)
    if not length:
        return arrays.map_elements(t, values, function)
    columns = [value.items if isinstance(value, Tuple) else (value,) * length for value in values]
    return Tuple(tuple(function(*scalars) for scalars in zip(*columns)))


@dataclass(frozen=True)
class Function(Elementwise):
    """One of NumPy's, or the library's routine for `power` by its name. `result` picks among several."""

    function: Callable[..., Any] | str
    result: int | None = None

    @property
    def name(self) -> str:
        name = str(getattr(self.function, "__name__", self.function))
        return name if self.result is None else f"{name}[{self.result}]"

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        value = t.invoke(self.function, *values)
        return value if self.result is None else cast(Tuple, value).items[self.result]

    def in_python(self, *values: Any) -> Any:
        value = (np.power if isinstance(self.function, str) else self.function)(*values)
        return value if self.result is None else value[self.result]


@dataclass(frozen=True)
class Where(Elementwise):
    """Of a bool and two values of one dtype."""

    @property
    def name(self) -> str:
        return "where"

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        return t.invoke(select, *values)

    def in_python(self, *values: Any) -> Any:
        return np.where(*values)[()]


@dataclass(frozen=True)
class Cast(Elementwise):
    """Also a copy, which may prescribe the `order` of its axes in memory."""

    dtype: DType
    order: Shape | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.dtype.name

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        return numbers.cast_to(t, numbers.scalar(t, values[0]), self.dtype)

    def in_python(self, *values: Any) -> Any:
        return values[0].astype(self.dtype)


@dataclass(frozen=True)
class CallOnElements(Elementwise):
    """A function under `vectorize`, which is the first operand. Those `mapped` become Python's scalars.

    Its results must fit the `dtype`, unless the user has chosen that.
    """

    mapped: tuple[bool, ...]
    keywords: tuple[str, ...]
    dtype: DType
    is_dtype_chosen: bool

    @property
    def name(self) -> str:
        return "vectorize"

    def trace(self, t: Tracer, *values: Value) -> Value:
        def on_elements(*elements: Value) -> Value:
            rest = iter(elements)
            return self.on_scalars(t, *(next(rest) if m else v for v, m in zip(values, self.mapped)))

        return _map(t, [value for value, mapped in zip(values, self.mapped) if mapped], on_elements)

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        given = [numbers.to_python(t, numbers.scalar(t, v)) if m else v for v, m in zip(values, self.mapped)]
        result = _call(t, given, self.keywords)
        return t.dispatch(
            [result], lambda it: numbers.assign(t, it.items[0] if isinstance(it, Tuple) else it, self.dtype)
        )

    def in_python(self, *values: Any) -> Any:
        if length := max(np.size(it) * np.ndim(it) for it in compress(values, self.mapped)):
            columns = [np.broadcast_to(v, length) if m else repeat(v) for v, m in zip(values, self.mapped)]
            return np.array(list(map(self.in_python, *columns)))
        value = _call_in_python([v.item() if m else v for v, m in zip(values, self.mapped)], self.keywords)
        result = np.asarray(value[0] if isinstance(value, tuple) else value)
        is_rounded = kind_of(self.dtype) is kind_of(result.dtype) and is_inexact(
            self.dtype
        )  # As it would be on NumPy's scalars.
        if not (self.is_dtype_chosen or is_rounded or holds(self.dtype, result)):
            raise broken_promise(result.dtype, self.dtype)
        return result.astype(object).astype(self.dtype)[()]


@dataclass(frozen=True)
class CallOnFibers(Operation):
    """A user's function, which is the first operand, with the rest of its call. It ends its program."""

    kinds: tuple[str | None, ...]
    keywords: tuple[str, ...]
    shape: Shape
    axis: int
    expectation: Expectation
    prescribed: Prescribed
    count: int
    views: tuple[int, ...] = ()  # The operands that are the caller's memory, which a write should reach.

    def trace(self, t: Tracer, *values: Value) -> Value:
        given = list(values)
        for position, kind in enumerate(self.kinds):
            if kind == "fiber":
                given[position] = lists.as_array(t, values[position])
            elif kind == "python":
                given[position] = numbers.to_python(t, numbers.scalar(t, values[position]))
        return _call(t, given, self.keywords)

    def in_python(self, *values: Any) -> Any:
        given = [it.item() if kind == "python" else it for it, kind in zip(values, self.kinds)]
        given = [np.array(it) if kind == "fiber" else it for it, kind in zip(given, self.kinds)]
        result = _call_in_python(given, self.keywords)
        if any(given[i].tobytes() != np.asarray(values[i]).tobytes() for i in self.views):
            raise ValueError(
                "the function writes into a fiber after an exit, which cannot reach an expression's array; "
                "pass the array itself, or work on the fiber's `.copy()`"
            )
        return result


def _call_in_python(values: Sequence[Any], keywords: tuple[str, ...]) -> Any:
    (function, *args), kwargs = args_and_kwargs(values, keywords)
    return function(*args, **kwargs)


def _call(t: Tracer, values: Sequence[Value], keywords: tuple[str, ...]) -> Value:
    (function, *args), kwargs = args_and_kwargs(values, keywords)
    return t.call(function, args, kwargs)


@dataclass(frozen=True)
class Reduction(Operation):
    """A ufunc's `reduce`, in the fiber's own dtype; or `np.argmin` or `np.argmax`.

    A few values may be added `in_turn`, which is as accurate as pairwise and keeps its sums in registers.
    """

    function: Callable[..., Any]
    in_turn: bool = False

    def trace(self, t: Tracer, *values: Value) -> Value:
        (fiber,) = values
        if not isinstance(self.function, np.ufunc):
            return t.invoke(self.function, fiber)
        if isinstance(fiber, Tuple):
            return Fold(self.function).on_scalars(t, *fiber.items)
        if self.in_turn and self.function is np.add:
            return t.invoke("sum in chains", fiber)
        return t.invoke(
            np.ufunc.reduce, Static(self.function), fiber, dtype=Static(cast(Array, fiber).dtype.type)
        )

    def in_python(self, *values: Any) -> Any:
        function, (fiber,) = self.function, values
        return (
            function.reduce(fiber, dtype=fiber.dtype.type)
            if isinstance(function, np.ufunc)
            else function(fiber)
        )


@dataclass(frozen=True)
class Fold(Elementwise):
    """A reduction whose values are separate operands."""

    ufunc: np.ufunc

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        if self.ufunc is np.add:  # NumPy starts from 0, so no sum is -0.0.
            zero = constant(np.zeros((), cast(Scalar, values[0]).dtype)[()])
            values = (zero, *values)
        return reduce(lambda total, value: t.invoke(self.ufunc, total, value), values)

    def in_python(self, *values: Any) -> Any:
        return self.ufunc.reduce(np.broadcast_arrays(*values), dtype=values[0].dtype.type)


@dataclass(frozen=True)
class Determinant(Elementwise):
    """`a * b - c * d`: one component of a cross product."""

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        return t.invoke(np.subtract, t.invoke(np.multiply, *values[:2]), t.invoke(np.multiply, *values[2:]))

    def in_python(self, *values: Any) -> Any:
        return np.multiply(*values[:2]) - np.multiply(*values[2:])


def factors_of(component: int) -> list[tuple[int, int]]:
    """The operand, and the index in it, of each value of a component's `Determinant`."""
    i, j = (component + 1) % 3, (component + 2) % 3
    return [(0, i), (1, j), (0, j), (1, i)]


@dataclass(frozen=True)
class CrossProduct(Operation):
    """Some components of the product of two short fibers. A lone one is a scalar."""

    components: tuple[int, ...]

    def trace(self, t: Tracer, *values: Value) -> Value:
        vectors = [cast(Tuple, value).items for value in values]
        parts = [
            Determinant().on_scalars(t, *(vectors[side][i] for side, i in factors_of(component)))
            for component in self.components
        ]
        return Tuple(tuple(parts)) if len(parts) > 1 else parts[0]

    def in_python(self, *values: Any) -> Any:
        parts = [
            Determinant().in_python(*(values[side][i] for side, i in factors_of(it)))
            for it in self.components
        ]
        return np.array(parts) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Repeat(Elementwise):
    """A scalar, as a fiber of the second operand's length."""

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        return values[0]

    def in_python(self, *values: Any) -> Any:
        return np.full(len(values[1]), values[0])
