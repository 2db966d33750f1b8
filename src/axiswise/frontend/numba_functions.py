"""Calls to Numba's functions, which compile from their Python code wherever the two agree.

That takes 64-bit types, a few of NumPy's functions, and an exit at any invalid value or overflow, so that the
real function decides. Numba itself says which types it takes and gives, and which globals it has frozen.
"""

import inspect
import io
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import lists, numbers, operators, wrappers
from axiswise.frontend.captures import itself
from axiswise.frontend.dtypes import VARIABLE, known, python_type
from axiswise.frontend.float_errors import raising
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.interpreter import Interpreter
from axiswise.frontend.registry import Native
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Captured,
    Choice,
    Closure,
    List,
    Partial,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import I32

_DTYPES = (BOOL, INT, FLOAT)
_CHECKED = Static(raising(frozenset({"divide", "invalid", "over"})))
_HARMLESS_OPTIONS = {"boundscheck", "error_model", "inline", "nogil", "nopython", "parallel"}
# By name, since each is a function, a method or both. The ufuncs and `math` agree too.
_AGREE = {"abs", "all", "any", "append", "arange", "array", "asarray", "ascontiguousarray", "astype", "bool"}
_AGREE |= {"concatenate", "copy", "cumprod", "cumsum", "diff", "dot", "empty", "empty_like", "enumerate"}
_AGREE |= {"flatten", "float", "float64", "full", "full_like", "int", "int64", "len", "mean", "nanmax"}
_AGREE |= {"nanmean", "nanmin", "nansum", "nonzero", "ones", "ones_like", "prod", "range", "ravel", "reshape"}
_AGREE |= {"roll", "round", "std", "sum", "var", "where", "zeros", "zeros_like", "zip"}
_AGREE_BUT_FOR_NAN = {"argmax", "argmin", "max", "median", "min", "searchsorted", "sort", "unique"}


def is_numbas(kind: type) -> bool:
    return kind.__name__ in ("CPUDispatcher", "DUFunc") and kind.__module__.startswith("numba.")


def _refuse(construct: str) -> NoReturn:
    raise Unsupported(f"{construct} in a Numba function", "call its `py_func`, if Python's answer will do")


def call(t: Tracer, callee: Captured, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    jitted, is_ufunc = t.captures.assume(callee.source, itself), callee.kind.__name__ == "DUFunc"
    function = t.captures.follow(callee.source, getattr, "__wrapped__")
    options = {name for name, value in jitted.targetoptions.items() if value} - _HARMLESS_OPTIONS
    if options or getattr(jitted, "locals", None):
        _refuse(f"the option `{min(options, default='locals')}`")
    if not isinstance(function, Closure) or function.code.co_flags & (
        inspect.CO_VARARGS | inspect.CO_GENERATOR
    ):
        _refuse("`*args` or `yield`")
    if is_ufunc and (keywords or len(args) != jitted.nin):
        _refuse("`out` or a keyword")
    variables = t.bind(function, args, keywords)
    values = [_unified(t, variables[name]) for name in function.code.co_varnames[: len(variables)]]
    return t.dispatch(values, partial(_call_ufunc if is_ufunc else _call_jitted, t, jitted, function))


def _call_jitted(t: Tracer, jitted: Any, function: Closure, *values: Value) -> Value:
    signature = _signature(jitted, values)
    jitted.inspect_types(listing := io.StringIO(), signature.args)
    args = [_as_type(t, value, kind) for value, kind in zip(values, signature.args, strict=True)]
    return _as_type(t, _run(t, function, args, listing.getvalue()), signature.return_type)


def _call_ufunc(t: Tracer, jitted: Any, function: Closure, *values: Value) -> Value:
    numba, operands = sys.modules["numba"], [lists.as_array(t, it) for it in values]
    wanted = (*(it.dtype for it in operands), None)
    try:
        loop = jitted.ufunc.resolve_dtypes(wanted)
    except TypeError:
        _compile(jitted.add, tuple(numba.from_dtype(it.dtype) for it in operands))
        loop = jitted.ufunc.resolve_dtypes(wanted)
    if not all(it in _DTYPES for it in (*loop, *wanted[:-1])):
        _refuse("a type of fewer than 64 bits")
    *kinds, result_type = map(numba.from_dtype, loop)

    def apply(elements: Sequence[Value]) -> Value:
        return _as_type(
            t, _run(t, function, [*map(partial(_as_type, t), elements, kinds)], None), result_type
        )

    (result,) = wrappers.map_function(t, apply, operands, loop[-1:])
    return Scalar(result.value, result.dtype) if isinstance(result, Scalar) else result


def _run(t: Tracer, function: Closure, args: Sequence[Value], listing: str | None) -> Value:
    def run(t: Tracer) -> Value:
        variables = dict(zip(function.code.co_varnames, args, strict=False))
        return t.run(function, variables, interpreter=partial(_NumbaInterpreter, listing))

    return t.invoke("call under", _CHECKED, Static(Native(run)))


def _compile(compiler: Callable[[Any], object], types: tuple[Any, ...]) -> None:
    try:
        compiler(types)
    except Exception:  # Python gets the same error, if a fiber makes the call.
        _refuse("an argument of a type that does not fit")


def _signature(jitted: Any, values: Sequence[Value]) -> Any:
    """The one that Numba would choose. It compiles that if need be, as a call from Python would."""
    numba = sys.modules["numba"]
    wanted = tuple(numba.typeof(_sample(it)) for it in values)

    def fits(kind: Any, given: Any, value: Value, *, is_closed: bool) -> bool:
        if isinstance(kind, numba.types.Array) and isinstance(value, Array):
            is_packed = value.operand is None and value.strides == (ir.ONE,) and kind.layout == "C"
            is_laid_out = kind.layout == "A" or is_packed or not is_closed
            return is_laid_out and (kind.dtype, kind.ndim) == (given.dtype, given.ndim)
        if is_closed and given == numba.int64:
            return kind in (numba.int64, numba.int32, numba.float64)
        return bool(given == (numba.typeof(kind.value) if isinstance(kind, numba.types.Omitted) else kind))

    def matching(*, is_closed: bool) -> list[Any]:
        test = partial(fits, is_closed=is_closed)
        return [it for it in jitted.nopython_signatures if all(map(test, it.args, wanted, values))]

    try:
        jitted.compile(next(iter(jitted.signatures), None) or wanted)
    except RuntimeError:  # It was given its signatures.
        found = matching(is_closed=True)
        found = [it for it in found if it in matching(is_closed=False)] or found
        return found[0] if len(found) == 1 else _refuse("an argument that needs converting")
    except Exception:
        _refuse("an argument of a type that does not fit")
    if not matching(is_closed=False):
        _compile(jitted.compile, wanted)
    return matching(is_closed=False)[0]


def _sample(value: Value) -> Any:
    if isinstance(value, Tuple) and value.kind is tuple:
        return tuple(map(_sample, value.items))
    if isinstance(_checked(value), Array | Scalar):
        number = cast(Array | Scalar, value)
        shape = (1,) * len(number.shape) if isinstance(number, Array) else ()
        return np.zeros(shape, number.dtype) if shape else python_type(number.dtype)()
    return known(value) if isinstance(known(value), str | None) else _refuse(describe(value))


def _checked(value: Value) -> Value:
    for it in options_of(value):
        if isinstance(it, Array | Scalar) and it.dtype not in _DTYPES:
            _refuse(f"the type {it.dtype}")
        if (isinstance(it, Scalar) and it.zero_dimensional) or (isinstance(it, Array) and it.swapped):
            _refuse("a 0-d or byte-swapped array")
    return value


def _as_type(t: Tracer, value: Value, kind: Any) -> Value:
    """As Numba converts an argument or a result. It gives Python's numbers."""
    numba = sys.modules["numba"]
    if isinstance(value, Choice):
        return t.dispatch([value], lambda option: _as_type(t, option, kind))
    kind = numba.typeof(kind.value) if isinstance(kind, numba.types.Omitted) else kind
    if isinstance(kind, numba.types.Optional):
        return value if is_none(value) else _as_type(t, value, kind.type)
    if isinstance(value, Tuple) and isinstance(kind, numba.types.BaseAnonymousTuple):
        return Tuple(tuple(map(partial(_as_type, t), value.items, kind)))
    if isinstance(value, Scalar) and (kind := numba.types.unliteral(kind)) == numba.float64:
        return _as_float(t, value)
    if (
        isinstance(value, Scalar) and value.dtype == INT and kind == numba.int32
    ):  # Its arithmetic has 64 bits.
        t.exit_if(numbers.outside(t, value.value, I32), Cause.UNSUPPORTED, "an int beyond 32 bits")
        return numbers.to_python(t, value)
    if isinstance(value, Scalar) and value.dtype != FLOAT and kind == numba.int64:
        return numbers.truncate(t, value)
    given = numba.typeof(_sample(value))
    if isinstance(value, Array) and isinstance(kind, numba.types.Array):
        given, kind = (given.dtype, given.ndim), (kind.dtype, kind.ndim)
    if given != kind:
        _refuse(f"a conversion of {describe(value)}")
    return numbers.to_python(t, value) if isinstance(value, Scalar) else value


def _as_float(t: Tracer, number: Value) -> Scalar:
    return numbers.to_python(t, numbers.cast_to(t, numbers.scalar(t, number), FLOAT))


def _dtypes(values: Sequence[Value]) -> set[Any]:
    return {it.dtype if isinstance(it, Scalar) else None for value in values for it in options_of(value)}


def _unified(t: Tracer, value: Value) -> Value:
    """A number has one type, which is the widest that any path gives it."""
    if not isinstance(value, Choice) or None in (dtypes := _dtypes([value])):
        return value
    convert = _as_float if FLOAT in dtypes else numbers.truncate if INT in dtypes else numbers.to_python
    return t.dispatch([value], partial(convert, t))


class _NumbaInterpreter(Interpreter):
    """`listing` is Numba's annotated code, which shows each global as it was when that was compiled."""

    def __init__(self, listing: str | None, *args: Any) -> None:
        super().__init__(*args)
        self.listing = listing

    @property
    def failure(self) -> Cause:
        return Cause.FLOAT_ERROR  # Numba may not raise where Python does.

    def do_load(self, name: str) -> None:
        super().do_load(name)
        self.stack.append(_unified(self.t, self.stack.pop()))

    def do_global(self, name: str) -> None:
        super().do_global(name)
        self.require_frozen(name)

    def do_load_cell(self, name: str) -> None:
        super().do_load_cell(name)
        self.require_frozen(name)

    def require_frozen(self, name: str) -> None:
        value = self.stack[-1]
        thing = self.t.captures.objects[value.source] if isinstance(value, Captured) else VARIABLE
        thing = known(self.t.captures.pin(value)) if thing is VARIABLE else thing
        is_library = isinstance(value, Static) and (callable(thing) or inspect.ismodule(thing))
        if thing is VARIABLE or not (f"({name}: {thing})" in self.listing if self.listing else is_library):
            _refuse(f"`{name}`, which may have changed since Numba read it,")

    def do_attribute(self, name: str) -> None:
        owner = self.stack[-1]
        if isinstance(owner, Captured) and self.t.captures.objects[owner.source] is not sys.modules["numba"]:
            _refuse(f"`.{name}` of {describe(owner)}")
        super().do_attribute(name)

    def do_unary(self, symbol: str) -> None:
        if BOOL in _dtypes(self.stack[-1:]):
            _refuse(f"`{symbol}` of a bool")
        super().do_unary(symbol)

    def do_binary(self, symbol: str) -> None:
        self.apply(2, partial(_binary, symbol))

    def do_list(self, count: int) -> None:
        if len(_dtypes(self.stack[len(self.stack) - count :])) > 1:
            _refuse("a list of several types")
        super().do_list(count)

    def do_set_item(self, _: None) -> None:
        self.stack[-3] = _as_item(self.t, self.stack[-2], self.stack[-3])
        super().do_set_item(None)

    def do_dict(self, count: int) -> None:
        _refuse("a dict")

    do_dict_of_keys = do_dict

    def do_call_unpacked(self, _: None) -> None:
        _refuse("a call with `*`")

    def do_call(self, count: int) -> None:
        names = known(self.stack.pop())
        values = [_unified(self.t, it) for it in self.pop_call(count + 2)]
        self.stack.append(_checked(_unified(self.t, self.t.dispatch(values, partial(self.call, names)))))

    def call(self, names: Sequence[str], callee: Value, *values: Value) -> Value:
        t, args = self.t, [*values]
        if isinstance(callee, Partial):
            args, callee = [*callee.args, *args], callee.function
        if isinstance(callee, Captured) and t.captures.objects[callee.source] is sys.modules["numba"].prange:
            callee = Static(range)
        if isinstance(callee, Closure) and callee.origin is self.function.origin:  # A comprehension.
            again = partial(_NumbaInterpreter, self.listing)
            return t.run(callee, t.bind(callee, *args_and_kwargs(args, names)), interpreter=again)
        if not (isinstance(callee, Captured) and is_numbas(callee.kind)):
            args = _agreeing(t, callee, args)
        return t.call(callee, *args_and_kwargs(args, names))


def _agreeing(t: Tracer, callee: Value, args: list[Value]) -> list[Value]:
    """The arguments on which a function of NumPy's or Python's does what Numba's version does."""
    thing = known(callee)
    name = getattr(thing, "__name__", "") if isinstance(callee, Static) else ""
    if thing is list.append:
        return [args[0], _as_item(t, *args)]
    if name in _AGREE_BUT_FOR_NAN:
        for arg in args:
            has_nan = operators.truth(t, t.invoke(np.any, t.invoke(np.isnan, arg)))
            t.exit_if(has_nan, Cause.UNSUPPORTED, f"NaN in Numba's `{name}`")
        are_mixed = thing in (max, min) and len(dtypes := _dtypes(args)) > 1
        return (
            [_as_float(t, it) if FLOAT in dtypes else _refuse("a bool") for it in args] if are_mixed else args
        )
    is_elementwise = (
        len(args) == thing.nin if isinstance(thing, np.ufunc) else getattr(thing, "__self__", 0) is math
    )
    is_rounded = (name == "round" and (thing is not round or len(args) > 1)) or (
        name == "arange" and FLOAT in _dtypes(args)
    )
    if is_rounded or not (is_elementwise or name in _AGREE):
        _refuse(f"this call to {describe(callee)}")
    return args


def _as_item(t: Tracer, container: Value, item: Value) -> Value:
    """All the items of a list have one type."""
    if not isinstance(container, List):
        return item
    held = _dtypes(lists.possible_items(lists.contents_of(t, container)))
    if held == {FLOAT} and None not in _dtypes([item]):
        return t.dispatch([item], partial(_as_float, t))
    return item if held <= _dtypes([item]) else _refuse("a list of several types")


def _binary(symbol: str, t: Tracer, a: Value, b: Value) -> Value:
    plain = symbol if symbol in operators.BINARY else symbol[:-1]
    if isinstance(a, Array) and isinstance(b, Array) and plain != symbol and a.pointer == b.pointer:
        _refuse("an in-place operation on overlapping arrays")
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        a, b = numbers.to_python(t, a), numbers.to_python(t, b)  # So bools add up, and division by 0 raises.
        if plain in ("**", "<<", ">>") and FLOAT not in _dtypes([a, b]):
            count = numbers.as_index(t, b)
            is_far = t.op("or", t.op("lt", count, 0), t.op("gt", count, 63))
            t.exit_if(is_far, Cause.UNSUPPORTED, f"Numba's `{plain}` by a negative or large int")
        elif plain == "/" or (FLOAT in _dtypes([a, b]) and plain != "**"):
            a, b = _as_float(t, a), _as_float(t, b)
    return _checked(operators.binary(t, symbol, a, b))
