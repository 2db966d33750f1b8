"""How NumPy's ufuncs and functions reach the graph, or else run in NumPy."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from axiswise.containers.dask_graph import as_dask_arrays
from axiswise.containers.detection import any_container, has_own_protocols, is_duck
from axiswise.containers.wrapping import node_for
from axiswise.errors import Unsupported
from axiswise.expressions import fallbacks, labelled
from axiswise.expressions.concrete import Concrete, in_its_scope
from axiswise.frontend import bytecode
from axiswise.frontend.interface import trapped_flags
from axiswise.graph import elementwise, layouts, provenance, views
from axiswise.graph.eager import call_on_arrays, items_within, library_within, map_nested
from axiswise.graph.functions import (
    COMPUTED,
    DESCRIPTIVE,
    IMMEDIATE,
    LIKE,
    TAKE_LISTS,
    TAKE_TIMES,
    UFUNC_METHODS,
    VERDICTS,
    VIEWS,
)
from axiswise.graph.handle import (
    Handle,
    computed_now,
    current_scope,
    is_chunked,
    is_scalar,
    node_of,
    owner_of,
    read,
)
from axiswise.graph.nodes import Node, Reshape, View, asked_for, can_compute, leaf
from axiswise.graph.writing import deliver, in_place_of, store
from axiswise.interop.containers import class_of, is_xarray
from axiswise.interop.tensors.array_library import NUMPY, ArrayLibrary
from axiswise.numpy_release import COUNT_TYPE
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.operands import StandIn
from axiswise.types import WEAK_TYPES, is_time

Keywords = dict[str, Any]
_Expr = TypeVar("_Expr", bound=Handle)
_Built = TypeVar("_Built")
_signature = cache(inspect.signature)


class HiddenIf:
    """Decorator for a method that some instances lack, though NumPy still finds it on their class.

    Without `__array_function__`, xarray does not take one for bare data, which it would pair by position.
    """

    def __init__(self, condition: Callable[[Any], Any]) -> None:
        self.condition = condition

    def __call__(self, method: Callable[..., Any]) -> Any:
        self.method = method
        return self

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is not None and self.condition(instance):
            raise AttributeError(self.method.__name__)
        return self.method.__get__(instance, owner)


def is_operator_or_ufunc(function: Callable[..., Any]) -> bool:
    return isinstance(function, np.ufunc) or getattr(function, "__module__", None) == "_operator"


def note_fallback(function: Any, why: Unsupported, library: ArrayLibrary | None = None) -> None:
    """For one operation. A fused function warns only of its first."""
    scope = current_scope()
    if not (scope and scope.has_fallen_back):
        fall_back(function, why, library)
    if scope:
        scope.has_fallen_back = True


class Dispatching(Concrete):
    """NumPy calls one operand's method with all of them, so `self` only shows which class a result is of."""

    __slots__ = ()

    @in_its_scope
    def _with_others(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Keywords) -> Any:
        """Leaves an operation to an operand that has rules of its own. `NotImplemented` if none has.

        An expression with labels lines containers up itself, as any does outside `fuse`.
        """
        operands = items_within([*args, *kwargs.values()])
        for other in (it for it in operands if has_own_protocols(type(it))):  # type: ignore[arg-type]
            if any(map(labelled.labels_of, operands)):
                if is_duck(other):
                    name = type(other).__name__
                    raise TypeError(f"an expression with labels cannot meet a {name}; use its `.eval()`")
                continue
            scope, is_arithmetic = current_scope(), is_operator_or_ufunc(function)
            proxy = other if isinstance(other, StandIn) else None
            if proxy is None and scope and is_arithmetic:
                proxy = scope.proxy_for(other)
            if proxy is not None:
                return proxy._beside_expression(function, args, kwargs)  # type: ignore[attr-defined]
            if is_duck(other) or (scope and class_of(other) and not (is_arithmetic and is_xarray(other))):
                why = Unsupported(f"an operand of the class {type(other).__name__}")
                return self._in_numpy(function, args, kwargs, why)
        return NotImplemented

    @in_its_scope
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        is_bare = not kwargs and {type(self), *WEAK_TYPES}.issuperset(map(type, inputs))
        if not is_bare:
            function = ufunc if method == "__call__" else getattr(ufunc, method)
            if (result := self._with_others(function, inputs, kwargs)) is not NotImplemented:
                return result
            if current_scope() and any(map(is_xarray, inputs)) and not any(map(labelled.labels_of, inputs)):
                return NotImplemented  # xarray's own method comes back with the data, lined up.
        if (provenance.is_in_use or not is_bare) and any_container(*inputs, *kwargs.values()):
            is_elementwise = method == "__call__" and not ufunc.signature
            bare = partial(self._ufunc, ufunc, method)
            return labelled.operate(type(self), bare, inputs, kwargs, is_elementwise=is_elementwise)
        return self._ufunc(ufunc, method, inputs, kwargs)

    @HiddenIf(labelled.labels_of)
    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Keywords) -> Any:
        return self._call(func, args, kwargs)

    def _ufunc(self, ufunc: np.ufunc, method: str, inputs: Sequence[Any], kwargs: Keywords) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        try:
            if method == "__call__" and not ufunc.signature:
                return self._elementwise(ufunc, inputs, **kwargs)
            builder = COMPUTED.get(ufunc) if method == "__call__" else UFUNC_METHODS.get(method)
            if builder is None or ufunc.nout > 1:
                raise Unsupported(f"`{ufunc.__name__}.{method}` on an expression".replace(".__call__", ""))
            named = {**kwargs, "out": kwargs["out"][0]} if "out" in kwargs else kwargs
            return self._computed(builder, ufunc, inputs if ufunc.signature else (ufunc, *inputs), named)
        except Unsupported as refusal:
            return self._in_numpy(function, inputs, kwargs, refusal)

    def _elementwise(
        self, ufunc: np.ufunc, inputs: Any, out: Any = None, dtype: Any = None, **others: Any
    ) -> Any:
        if not (out or others):
            nodes = elementwise.ufunc_results(ufunc, list(map(read, inputs)), dtype)
            return type(self)(nodes[0]) if ufunc.nout == 1 else tuple(map(type(self), nodes))
        # An integer `power` can raise, which it must not do for an element that `where` skips.
        where = others.pop("where", True) if out and ufunc is not np.power else True
        if others or ufunc.nout > 1:
            raise Unsupported(f"`{ufunc.__name__}` on an expression with `{next(iter(others), 'out')}`")
        operands = list(map(read, inputs))
        if where is not True and trapped_flags():  # What it skips must raise no flag.
            operands = [
                elementwise.where(read(where), it, np.ones((), it.dtype)[()]) if isinstance(it, Node) else it
                for it in operands
            ]
        (node,) = elementwise.ufunc_results(ufunc, operands, dtype)
        store(node, out[0], broadcasts=True, where=where)
        return out[0]

    @in_its_scope
    def _call(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Keywords) -> Any:
        if (result := self._with_others(function, args, kwargs)) is not NotImplemented:
            return result
        if function is np.copy and not current_scope() and isinstance(args[0], Dispatching):
            return snapshot(self._function(function, args, kwargs))
        if any_container(*args, *kwargs.values()):
            bare = partial(self._function, function)
            is_elementwise = function in (np.where, np.clip, np.isclose) and len(args) > 1
            return labelled.operate(type(self), bare, args, kwargs, is_elementwise=is_elementwise)
        return self._function(function, args, kwargs)

    def _function(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Keywords) -> Any:
        try:
            if function in COMPUTED:
                result = self._computed(COMPUTED[function], function, args, kwargs)
                if function in (np.copy, np.where, np.select, np.astype):
                    return as_scalar_if(result, function is np.astype and is_scalar(args[0]))
                is_int = COUNT_TYPE is int and _counts_all(function, args, kwargs) and not result.shape
                return int(result) if is_int and current_scope() else result
            if function in VERDICTS:
                return bool(self._computed(VERDICTS[function], function, args, kwargs))
            if function in IMMEDIATE:
                return _build(IMMEDIATE[function], function, args, kwargs)
            if function in DESCRIPTIVE and not any(isinstance(it, Handle) for it in kwargs.values()):
                return function(*map(_without_values, args), **kwargs)
            if args and isinstance(source := args[0], Concrete):
                if view := VIEWS.get(function):
                    build = partial(_build, view, function)
                    return view_of(source, lambda node: build((node, *args[1:]), kwargs))
                if function in LIKE:
                    return _make_like(function, source, args[1:], kwargs)
            raise Unsupported(f"`{function.__name__}` on an expression")
        except Unsupported as refusal:
            return self._in_numpy(function, args, kwargs, refusal)

    def _computed(
        self, builder: Callable[..., Node], function: Any, args: Sequence[Any], kwargs: Keywords
    ) -> Any:
        out, reader = kwargs.get("out"), _read_items if function in TAKE_LISTS else read
        named = {name: reader(value) for name, value in kwargs.items() if name != "out"}
        args = list(map(reader, args))
        if function not in TAKE_TIMES and _has_times(function, [*args, *named.values()]):
            raise Unsupported(f"`{function.__name__}` on an expression of dates or durations")
        node = _build(builder, function, args, named)
        if getattr(out, "dtype", node.dtype) != node.dtype:  # NumPy would accumulate in that dtype.
            raise Unsupported("an `out` of another dtype than the result's", "pass `dtype` too")
        return deliver(type(self), node if kwargs.get("dtype") is None else asked_for(node), out)

    @in_its_scope
    def _in_numpy(self, function: Callable[..., Any], args: Any, kwargs: Keywords, why: Unsupported) -> Any:
        """Falls back for one operation."""
        scope = current_scope()
        note_fallback(function, why, library_within((args, kwargs)))
        if provenance.is_in_use:
            result = fallbacks.run(type(self), function, args, kwargs)
        else:
            result = call_on_arrays(type(self), function, args, kwargs)
        if bytecode.IS_TESTED or scope or "out" in kwargs or not _would_be_lazy(function):
            return result
        return map_nested(lambda it: labelled.lift(type(self), it, "result"), result)


def as_scalar_if(new: Any, is_one: bool) -> Any:
    """Inside `fuse`, says whether a result with no axes is a scalar, or an array that `+=` changes."""
    if current_scope() and isinstance(new, Handle) and not new.shape:
        new._is_scalar = is_one
    return new


def snapshot(expr: Any) -> Any:
    """An expression of the values that it has now."""
    if not isinstance(expr, Handle):
        return expr
    node = node_of(expr)
    now = node_for(as_dask_arrays([node])[0], "copy") if is_chunked(expr) else computed_now(node)
    copy = type(expr)(provenance.with_labels_of(node, now))
    copy._is_scalar = is_scalar(expr)
    return copy


def _has_times(function: Any, operands: Sequence[Any]) -> bool:
    """For a ufunc's methods that is no matter, since NumPy says which loops it has."""
    dtypes = (it.dtype for it in operands if isinstance(it, (Node, np.ndarray, np.generic)))
    return getattr(function, "signature", True) is not None and any(map(is_time, dtypes))


def _counts_all(function: Any, args: Sequence[Any], kwargs: Keywords) -> bool:
    return function is np.count_nonzero and [*args, kwargs.get("axis")][1] is None


def _would_be_lazy(function: Any) -> bool:
    """Whether it gives an expression where it compiles, so that the caller expects one."""
    is_listed = function in COMPUTED or function in VIEWS or isinstance(function, np.ufunc)
    return is_listed or function.__name__ in ("astype", *UFUNC_METHODS)


def view_of(source: _Expr, build: Callable[[Node], Node]) -> _Expr:
    """What `build` makes of the source's node: a view if it would be one in NumPy, and else a copy."""
    if is_scalar(source):
        return type(source)(elementwise.copy(build(read(source))))
    if is_chunked(source):  # Dask has no views.
        return type(source)(build(node_of(source)))
    origin = node_of(source)
    node = step = build(origin)
    while step is not origin and (isinstance(step, View) or _is_reshaped_view(step)):
        (step,) = step.operands
    return type(source)(node, owner_of(source)) if step is origin else type(source)(build(read(source)))


def _is_reshaped_view(node: Node) -> bool:
    return isinstance(node, Reshape) and layouts.reshape_is_view(node)


def _read_items(value: Any) -> Any:
    return list(map(read, value)) if type(value) in (list, tuple) else read(value)


def _build(builder: Callable[..., _Built], function: Any, args: Sequence[Any], kwargs: Keywords) -> _Built:
    try:
        return builder(*args, **kwargs)
    except TypeError:
        try:
            _signature(builder).bind(*args, **kwargs)
        except TypeError as mismatch:
            raise Unsupported(f"this call to `{function.__name__}` on an expression ({mismatch})") from None
        if any(isinstance(it, Node) and not it.shape for it in (*args[1:], *kwargs.values())):
            raise Unsupported(
                f"an expression as an option of `{function.__name__}`", "use int() of it"
            ) from None
        raise


def _without_values(value: Any) -> Any:
    return views.stand_in(node_of(value), value.dtype) if isinstance(value, Concrete) else value


def _is_plain_value(value: Any) -> bool:
    return not isinstance(value, (Handle, np.ndarray, list, tuple))


def _make_like(function: Callable[..., Any], model: Concrete, args: Sequence[Any], kwargs: Keywords) -> Any:
    """A tiny array shows NumPy the model's dtype and layout."""
    node = node_of(model)
    sample = layouts.empty_like(node, tuple(min(length, 2) for length in node.shape))
    shape = node.shape if kwargs.get("shape") is None else kwargs["shape"]
    is_filled = function is not np.empty_like and all(map(_is_plain_value, (*args, *kwargs.values())))
    is_lazy = (
        current_scope() and is_filled and can_compute(function(sample, *args, **kwargs | {"shape": ()}).dtype)
    )
    if not is_lazy and (node.library is None or node.library is NUMPY):
        return call_on_arrays(type(model), function, (sample, *args), {**kwargs, "shape": shape})
    shape = np.broadcast_shapes(shape)
    tiny = function(sample, *args, **{**kwargs, "shape": tuple(min(max(n, 1), 2) for n in shape)})
    values = elementwise.constant(function(sample, *args, **{**kwargs, "shape": ()}), shape, node)
    filled = type(model)(in_place_of(leaf(tiny), values))
    return as_scalar_if(filled, False) if current_scope() else filled.eval()
