"""`fuse`"""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from traceback import walk_tb
from types import MethodType, ModuleType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import numpy as np

from axiswise.api.pickling import by_name_or_value
from axiswise.containers.detection import has_own_protocols, is_duck
from axiswise.errors import Unsupported
from axiswise.expressions.fused import FusedCall
from axiswise.expressions.replays import record, replay_among, replays_for, start_recording
from axiswise.graph.eager import library_within
from axiswise.graph.handle import current_scope
from axiswise.graph.nodes import can_compute
from axiswise.interop.containers import class_of, container_class, holder_of
from axiswise.interop.ndarrays import ARRAYS, as_array, is_tensor
from axiswise.plan.overlap import overlap
from axiswise.runtime.aliases import Reach, arrays_among, reach_of
from axiswise.runtime.axes import require_callable
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.operands import Lazy, StandIn
from axiswise.runtime.options import require_compiling

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
_RUNS_LATER = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
_TYPE_TESTS = frozenset(
    {"isinstance", "isscalar", "__class__", "registry"}
)  # The last is `singledispatch`'s.
_ABOUT_CHUNKS = frozenset({"chunk", "chunks", "chunksizes", "compute", "load", "map_blocks", "persist"})
_BYTES_PER_OBJECT = 1024  # Copying so many takes about as long as searching one object.


class fuse(Generic[P, R]):
    """Decorator for a function of whole arrays, which then runs in as few passes over memory as it can.

    Parameters
    ----------
    func
        It runs on stand-ins that record its operations, and kernels are cached by their graph.
        Its values, labels and effects are those of the plain call, on each library's own terms.

    Examples
    --------
    >>> @aw.fuse
    ... def distance(a, b):
    ...     return np.sqrt(((a - b) ** 2).sum(axis=1))
    >>> distance(np.array([[3.0, 4.0], [1.0, 0.0]]), np.zeros(2))
    array([5., 1.])
    """

    def __init__(self, func: Callable[P, R]) -> None:
        require_callable(func, "func")
        self.func, self._runs_later = func, any(test(func) for test in _RUNS_LATER)
        update_wrapper(self, func, updated=())

    def __reduce__(self) -> str | tuple[Any, ...]:
        return by_name_or_value(self, self.func)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "fuse[Concatenate[Any, Q], R]", instance: object, owner: type | None = None
    ) -> Callable[Q, R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        values = (*args, *kwargs.values())
        if current_scope() or any(map(_is_in_open_call, values)):  # It joins its fused caller.
            return self.func(*args, **kwargs)
        replays = replays_for(self.func, values, tuple(kwargs))
        if replays and (replay := replay_among(replays, self.func, values)):
            return replay.run(values)  # type: ignore[no-any-return]
        call = FusedCall()
        if replays is not None:
            start_recording(replays, call.scope)
        with call.scope:
            try:
                self._prepare(call, values)
            except Unsupported as why:
                refusal = why
            else:
                return self._run(call, args, kwargs, replays)  # type: ignore[no-any-return]
        fall_back(self.func, refusal, library_within(values))
        return self.func(*args, **kwargs)

    def _prepare(self, call: FusedCall, values: tuple[Any, ...]) -> None:
        """Raises `Unsupported` if the function has to run as it is."""
        require_compiling()
        if self._runs_later:
            raise Unsupported("a generator or a coroutine, which would run after the call")
        for value in values:
            _check(value)
        others = [value for value in values if call.argument(value) is value]
        reach = reach_of([self.func, *others], sum(it.nbytes for it in call.memory) // _BYTES_PER_OBJECT)
        call.scope.exposed += arrays_among(reach.things) if reach.is_complete else call.memory
        if call.memory and (frames := [it for it in values if class_of(it) in ("Series", "DataFrame")]):
            held = arrays_among(reach_of(frames).things)
            call.scope.exposed += [array for array in call.memory if any(overlap(array, it) for it in held)]
        if call.has_chunks_in_xarray and (names := sorted(_ABOUT_CHUNKS & reach.names)):
            raise Unsupported(
                f"`{names[0]}`, on xarray's objects that Dask holds", "use it outside the function"
            )
        if "lax" in reach.names and _uses_module(reach, "jax"):
            raise Unsupported("`jax.lax`, which takes only real arrays")
        # torch takes an expression for a sequence, and as an index even for a tuple.
        if "torch" in sys.modules and np.ndarray in map(type, values) and _has_tensors(reach):
            raise Unsupported("an ndarray beside torch's tensors", "pass it as a tensor")
        call.scope.has_type_tests = _has_type_tests(reach, values)
        if _meets_others(reach, values):
            call.prepare_for_others(values)

    def _run(
        self, call: FusedCall, args: tuple[Any, ...], kwargs: dict[str, Any], replays: list[Any] | None
    ) -> Any:
        given = call.argument
        try:
            returned: Any = self.func(*map(given, args), **{key: given(it) for key, it in kwargs.items()})
            result = call.finish(returned)
            if replays is not None:
                record(replays, self.func, (*args, *kwargs.values()), call.scope, returned)
            del returned  # Or its expressions would count as outliving the call.
        except Exception as error:
            if _pandas_had_expression(error):
                error.add_note("pandas got a stand-in for an array inside `fuse`; give it `np.asarray(a)`.")
            elif type(error) is TypeError and re.search(r"\bExpr\b", str(error)):
                error.add_note("That is a stand-in inside `fuse`; pass `float(a)` or `np.asarray(a)`.")
            with suppress(Exception):  # What it did before it raised still counts.
                call.finish(None)
                call.release_the_rest([self.func, args, kwargs])
            raise
        call.release_the_rest([result, self.func, args, kwargs])
        return result


def _pandas_had_expression(error: Exception) -> bool:
    frames = [
        it for it, _ in walk_tb(error.__traceback__) if "pandas.core" in it.f_globals.get("__name__", "")
    ]
    return any(issubclass(type(value), Lazy) for it in frames for value in it.f_locals.values())


def _is_in_open_call(value: Any) -> bool:
    return isinstance(value, (Lazy, StandIn)) and getattr(value._scope, "is_open", False)  # type: ignore[union-attr]


def _check(value: Any) -> None:
    if type(value) is np.ndarray and can_compute(value.dtype):
        return
    if is_duck(value):
        if getattr(value, "ndim", 0):
            raise Unsupported(f"a call on an array of the class {type(value).__name__}")
    elif issubclass(type(value), ARRAYS) or is_tensor(value):
        dtype = as_array(value, "argument").dtype
        if not can_compute(dtype):
            raise Unsupported(f"a call on an array of dtype {dtype}")


def _has_type_tests(reach: Reach, values: tuple[Any, ...]) -> bool:
    """Raises `Unsupported` if no stand-in can safely give them their usual answers."""
    has_tests = not _TYPE_TESTS.isdisjoint(reach.names)
    asks_torch = {"as_tensor", "is_tensor"} & reach.names or (has_tests and _uses(reach, "torch", "Tensor"))
    if asks_torch and any(map(is_tensor, values)):
        raise Unsupported("a test of whether an argument is a Tensor")
    # pandas would keep an expression that passes for an ndarray as a column.
    if has_tests and (_uses(reach, "pandas", "Series") or _uses(reach, "pandas", "DataFrame")):
        raise Unsupported("a test of a type, in a function that also uses pandas")
    return has_tests


def _meets_others(reach: Reach, values: tuple[Any, ...]) -> bool:
    """Whether an expression without labels may reach another library's own code."""
    classes = {*map(container_class, map(type, (*values, *reach.things))), *reach.names}
    if not classes.isdisjoint(("Series", "DataFrame")):
        return True
    has_others = any(map(has_own_protocols, map(type, reach.things)))
    return np.ndarray in map(type, values) and (
        has_others or not classes.isdisjoint(("DataArray", "Dataset"))
    )


def _uses(reach: Reach, module: str, name: str) -> bool:
    """Whether the function can get at this class, or at an instance of it."""
    kind = getattr(sys.modules.get(module), name, None)
    return bool(kind) and (name in reach.names or any(it is kind or type(it) is kind for it in reach.things))


def _uses_module(reach: Reach, name: str) -> bool:
    return any(
        issubclass(type(it), ModuleType) and it.__name__.partition(".")[0] == name for it in reach.things
    )


def _has_tensors(reach: Reach) -> bool:
    """Whether the function captures one, or makes one of an array."""
    makes = not reach.names.isdisjoint(("as_tensor", "from_numpy", "tensor")) and _uses_module(reach, "torch")
    return makes or "torch" in map(holder_of, map(type, reach.things))
