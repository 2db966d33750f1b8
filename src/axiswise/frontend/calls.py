"""Calls. Every function is inlined: a user's, or the library's stand-in for one of NumPy's or Python's."""

import inspect
import math
import types
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import (
    attributes,
    boxes,
    budget,
    classes,
    dicts,
    holders,
    iteration,
    list_dtypes,
    numba_functions,
    operators,
    stand_ins,
    texts,
    ufuncs,
    wrappers,
)
from axiswise.frontend.captures import is_library_class, is_library_function, is_traced
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.float_errors import in_routine
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.interpreter import Interpreter
from axiswise.frontend.registry import IMPLEMENTATIONS, STATIC, UNCHECKED, Native, is_implemented
from axiswise.frontend.tracer import Label, Tracer
from axiswise.frontend.values import (
    FLOAT,
    NONE,
    Array,
    Captured,
    Cell,
    Choice,
    Closure,
    Instance,
    Iterator,
    Keywords,
    LocalClass,
    Opaque,
    Partial,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
)
from axiswise.frontend.weak_numbers import sole_host
from axiswise.numpy_release import UFUNCS_WARN_OF_OUT
from axiswise.types import is_supported, is_time

RUNS_LATER = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_MOST_ACTIVATIONS = 4  # A decorator's wrapper may be on the stack a few times without being recursive.
_PLAIN_EXCEPTIONS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError, Warning)
_INERT = {Scalar, Array, Static, Cell}  # No call changes a variable that holds one. It may narrow a `Choice`.


class Inliner(Tracer):
    """The complete tracer."""

    _called: object = None  # What the user's code last called in the library, for messages.

    def call(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if own := self.dialect("call", callee, args, keywords):
            return own
        callee = self.stand_in_for(callee) or callee
        match callee:
            case Closure():
                return self.inline(callee, args, keywords)
            case Partial(function, first, named):
                return self.call(function, [*first, *args], {**named.as_dict(), **keywords})
            case Choice():
                return self.dispatch([callee], lambda option: self.call(option, args, keywords))
            case Captured() if issubclass(callee.kind, type):
                return classes.construct(self, callee, args, keywords)
            case Captured() if numba_functions.is_numbas(callee.kind):
                return numba_functions.call(self, callee, args, keywords)
            case LocalClass():
                return classes.construct(self, callee, args, keywords)
            case Instance() if method := classes.special(self, callee, "__call__"):
                return self.call(method, args, keywords)
            case Captured() if inner := wrappers.unwrap(self, callee):
                return self.call(inner, args, keywords)
            case Captured() if is_traced(inspect.getattr_static(callee.kind, "__call__", None)):
                return self.call(attributes.get_attribute(self, callee, "__call__"), args, keywords)
            case Captured() if is_implemented(callee.kind) and callee.kind.__call__ in IMPLEMENTATIONS:
                return self.call(Static(callee.kind.__call__), [callee, *args], keywords)
            case Static(thing):
                if thing is max or thing is min:  # They only compare their arguments, and pass one on.
                    return self.call_object(thing, args, dict(keywords))
                if Choice in map(type, args) and not keywords:
                    args = _absorbed(self, thing, args)
                call = self.call_numpy if not self.in_library and _is_numpys(thing) else self.call_object

                def run(*values: Value) -> Value:
                    return call(thing, *args_and_kwargs(values, keywords))

                if not self.in_library and (_is_numpys(thing) or thing in holders.BUILT_INS):
                    run = partial(holders.operate, self, getattr(thing, "__name__", ""), run)
                return self.dispatch([*args, *keywords.values()], run)
        raise self.unknown_call(callee)

    def unknown_call(self, callee: Value) -> Unsupported:
        spelt = self.running[-1].callee_name if self.frames else ""
        return Unsupported(f"a call to {spelt or describe(callee)}")

    def stand_in_for(self, callee: Value) -> Value | None:
        """What `aw.implements` has put in its place. A stand-in's own call of it is the real one's."""
        if isinstance(callee, Captured) and callee.kind is stand_ins.WithStandIn:
            found = self.captures.follow(callee.source, getattr, "stand_in")
            return (
                self.captures.follow(callee.source, getattr, "function") if self.is_running(found) else found
            )
        if not self.captures.has_stand_ins():
            return None
        source = (
            attributes.source_of(self, callee)
            if isinstance(callee, Closure)
            else getattr(callee, "source", None)
        )
        position = (
            stand_ins.position_of(known(callee))
            if source is None
            else self.captures.assume(source, stand_ins.position_of)
        )
        if position is None or (
            isinstance(callee, Static) and self.in_library and is_implemented(callee.object)
        ):
            return None
        found = self.captures.follow(-1, stand_ins.stand_in_at, position)
        return None if self.is_running(found) else found

    def is_running(self, function: Value) -> bool:
        return isinstance(function, Closure) and any(it.function.code is function.code for it in self.running)

    def call_numpy(self, thing: Any, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
        """A user's call, which may make arrays of lists, and 0-d arrays of numbers."""

        def run(args: Sequence[Value], keywords: dict[str, Value]) -> Value:
            if args and isinstance(args[0], Instance) and attributes.type_of(self, args[0]) is deque:
                args = [self.invoke(list, args[0]), *args[1:]]
            dtype = keywords.get("dtype", args[1] if thing in (np.array, np.asarray) and args[1:] else NONE)
            values = [*args, *keywords.values()] if is_none(dtype) else []
            return list_dtypes.dispatch(self, values, lambda: self.call_object(thing, args, keywords))

        return boxes.call(self, thing, run, args, keywords)

    def call_object(self, thing: Any, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
        owner = getattr(thing, "__self__", None)
        self._called = self._called if self.in_library else thing
        if isinstance(owner, np.ufunc):
            return self.call_object(getattr(np.ufunc, thing.__name__), [Static(owner), *args], keywords)
        if isinstance(owner, str) and thing.__name__ != "format":
            return texts.call_method(self, thing, args, keywords)
        if (folded := self.fold(thing, args, keywords)) is not None:
            return folded
        implementation = IMPLEMENTATIONS.get(thing, thing) if isinstance(thing, Hashable) else None
        if keywords and implementation is not thing:
            keywords = _without_defaults(self, thing, implementation, keywords)
        if isinstance(implementation, Native):
            run = partial(self.call_native, implementation.function, thing)
            is_registered = implementation is not thing  # An expression's steps check their own kinds.
            return self.call_registered(thing, run, args, keywords) if is_registered else run(args, keywords)
        if traced := self.library_code(implementation):
            if thing in IMPLEMENTATIONS:
                return self.call_registered(thing, traced, args, keywords)
            return traced(args, keywords)
        if isinstance(thing, np.ufunc):
            return self.call_ufunc(thing, args, keywords)
        if wrappers.is_vectorize(thing):
            return self.call_native(wrappers.vectorize, thing, args, keywords)
        if isinstance(thing, type) and issubclass(thing, np.generic) and _is_plain_scalar_type(thing):
            return self.invoke("scalar type", Static(np.dtype(thing)), *args, **keywords)
        is_exception = thing is Exception or (
            isinstance(thing, type) and issubclass(thing, _PLAIN_EXCEPTIONS)
        )
        if is_exception and not (keywords or inspect.isfunction(thing.__init__)):
            return Opaque(thing)
        if isinstance(owner, str) or thing in (str, repr, format):
            parts = Tuple(tuple(args)), Keywords.of(keywords)
            return texts.make(self, lambda given, named: thing(*given, **named), parts)
        if implementation is thing and is_implemented(thing):
            return self.call_object(thing, args, keywords)
        raise self.unknown_call(Static(thing))

    def library_code(self, implementation: Any) -> Callable[..., Value] | None:
        """What traces a call of it, if it is a function or a class of the library's."""
        if is_library_class(implementation):
            return partial(classes.construct, self, Static(implementation))
        if is_library_function(implementation) or implementation in UNCHECKED:
            return partial(self.inline, _library_function(implementation))
        return None

    def call_registered(
        self, key: object, run: Callable[..., Value], args: Sequence[Value], keywords: dict[str, Value]
    ) -> Value:
        """Checks the result too, which may come from a dtype's name or from a function that was passed."""
        self.require_kinds(key, (*args, *keywords.values()))
        is_routine = getattr(key, "__self__", None) is math and all(type(arg) is Scalar for arg in args)
        with in_routine(self) if is_routine else nullcontext():
            self.require_kinds(key, (result := run(args, keywords),))
        return result

    def call_native(
        self,
        function: Callable[..., Value],
        called: object,
        args: Sequence[Value],
        keywords: dict[str, Value],
    ) -> Value:
        try:
            return function(self, *args, **keywords)
        except TypeError:  # Only now is it worth asking whether the arguments fit, which is slow.
            _arguments(function, called, [self, *args], keywords)
            raise

    def fold(self, thing: Any, args: Sequence[Value], keywords: dict[str, Value]) -> Value | None:
        """Lets Python do a call on constants, if it has no side effects."""
        is_static = isinstance(thing, Hashable) and thing in STATIC
        is_math = isinstance(thing, np.ufunc) or getattr(thing, "__self__", None) is math
        if not (is_static or is_math or isinstance(getattr(thing, "__self__", None), np.dtype)):
            return None
        values = [*args, *keywords.values()]
        if is_static:
            values = [self.captures.pin(value) for value in values]
        constants = known(Tuple(tuple(values)))
        if constants is VARIABLE and is_static:
            raise Unsupported(f"a call to {describe(Static(thing))} on a value that depends on the data")
        if constants is VARIABLE or (is_math and not all(isinstance(value, Scalar) for value in values)):
            return None
        if not budget.may_fold(thing, constants):
            return None
        named = dict(zip(keywords, constants[len(args) :], strict=True))
        return operators.evaluate(self, lambda: thing(*constants[: len(args)], **named), ())

    def call_ufunc(self, ufunc: np.ufunc, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
        if UFUNCS_WARN_OF_OUT and "out" not in keywords and not self.in_library:
            is_masked = "where" in keywords and known(keywords["where"]) is not True
            if ufunc in (np.maximum, np.minimum) if len(args) > ufunc.nin else is_masked:
                self.warn()
        keywords = {name: value for name, value in keywords.items() if name == "where" or not is_none(value)}
        if len(args) == ufunc.nin + 1 and "out" not in keywords:
            args, keywords["out"] = args[:-1], args[-1]
        if "where" in keywords:
            return self.invoke("masked ufunc", Static(ufunc), Tuple(tuple(args)), **keywords)
        out, dtype = keywords.pop("out", None), known(keywords.pop("dtype")) if "dtype" in keywords else None
        if keywords or len(args) != ufunc.nin or dtype is VARIABLE or not isinstance(out, Array | None):
            raise Unsupported(f"a call to `{ufunc.__name__}` with these arguments")
        dtype = None if dtype is None else np.dtype(dtype)
        if out:
            return ufuncs.apply_into(self, ufunc, args, out, dtype)
        return ufuncs.apply(self, ufunc, args, dtype)

    def inline(self, function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        variables = self.bind(function, args, keywords)
        if function.code.co_flags & inspect.CO_GENERATOR:
            return iteration.new_iterator(self, iteration.GENERATOR, function, Keywords.of(variables))
        if function.code.co_flags & RUNS_LATER:
            raise Unsupported(f"a call to `{function.code.co_name}`, which is an `async def`")
        return self.run(function, variables)

    def run(
        self,
        function: Closure,
        variables: dict[str, Value],
        on_yield: Callable[[Value], object] | None = None,
        *,
        interpreter: Any = Interpreter,
    ) -> Value:
        activations = (frame.function.code is function.code for frame in self.frames)
        if isinstance(function.origin, Captured) and sum(activations) >= _MOST_ACTIVATIONS:
            raise Unsupported(f"recursion in `{function.code.co_name}`", "write it as a loop")
        line = self.line

        def body(label: Label) -> None:
            interpreter(self, function, lambda value: self.jump(label, value), on_yield).run(variables)

        # Every join goes through the whole state, so it leaves out what the callee cannot touch.
        whole = self.state
        aside = {} if on_yield else {k: v for k, v in whole.items() if type(k) is tuple and type(v) in _INERT}
        self.state = {key: value for key, value in whole.items() if key not in aside}
        result = self.block(body)
        self.state, self.line = aside | self.state, line
        return result

    def run_generator(self, generator: Iterator, consumer: Callable[[Value], object]) -> None:
        function, variables = generator.parts
        if not (isinstance(function, Closure) and isinstance(variables, Keywords)):
            raise Unsupported("a choice between generators")
        self.run(function, variables.as_dict(), consumer)

    def bind(
        self, function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> dict[str, Value]:
        if (variables := _bind(function, args, dict(keywords))) is not None:
            if function.code.co_flags & inspect.CO_VARKEYWORDS and isinstance(function.origin, Captured):
                name = inspect.getargs(function.code).varkw or ""
                variables[name] = dicts.new(self, cast(Keywords, variables[name]))
            return variables
        if not isinstance(function.origin, Static):
            self.fail()
        message = _mismatch(function, args, keywords)
        name = describe(Static(self._called)) if callable(self._called) else "a library function"
        raise Unsupported(f"this call to {name}, which {message.partition('() ')[2]}")


def _is_plain_scalar_type(kind: type) -> bool:
    return is_supported(np.dtype(kind)) and not is_time(np.dtype(kind))


def _is_numpys(thing: Any) -> bool:
    owner = type(thing) if isinstance(thing, np.ufunc) else getattr(thing, "__objclass__", thing)
    home = thing if isinstance(thing, str) else getattr(owner, "__module__", None) or ""
    return home.startswith(("numpy", "np.")) or isinstance(getattr(thing, "__self__", None), np.ufunc)


def _without_defaults(
    t: Tracer, thing: Any, implementation: Any, keywords: dict[str, Value]
) -> dict[str, Value]:
    """Drops the keywords that a stand-in lacks, if they only repeat the real function's defaults."""
    function = implementation.function if isinstance(implementation, Native) else implementation
    code = getattr(function, "__code__", None) or getattr(function.__init__, "__code__", None)
    if code is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return keywords
    if not (lacking := keywords.keys() - code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]):
        return keywords
    try:
        parameters = inspect.signature(thing).parameters
    except (TypeError, ValueError):
        return keywords

    def is_default(name: str) -> bool:
        if name not in parameters or parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY:
            return False
        given, default = known(t.captures.pin(keywords[name])), parameters[name].default
        return (
            type(given) is type(default) and isinstance(given, str | int | float | None) and given == default
        )

    return {name: value for name, value in keywords.items() if not (name in lacking and is_default(name))}


def _absorbed(t: Tracer, thing: Any, args: Sequence[Value]) -> Sequence[Value]:
    """The arguments, with hosts in place of the choices that `thing` cannot tell from them."""
    if isinstance(thing, np.ufunc):
        return ufuncs.absorbed(t, thing, args) or args
    if thing is float or thing is int or thing is bool:
        return [sole_host(arg) or arg for arg in args]
    options = (option for arg in args if isinstance(arg, Choice) for option in arg.options)
    if getattr(thing, "__self__", None) is math and {getattr(it, "dtype", None) for it in options} == {FLOAT}:
        return [sole_host(arg) or arg for arg in args]
    return args


def _bind(function: Closure, args: Sequence[Value], keywords: dict[str, Value]) -> dict[str, Value] | None:
    """The function's variables on entry, or None if the arguments do not fit."""
    code = function.code
    count, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    starred = iter(code.co_varnames[named:])
    variables = dict(zip(code.co_varnames[:count], args, strict=False))
    if code.co_flags & inspect.CO_VARARGS:
        variables[next(starred)] = Tuple(tuple(args[count:]))
    elif len(args) > count:
        return None
    for name in code.co_varnames[code.co_posonlyargcount : named]:
        if name in keywords:
            if name in variables:
                return None
            variables[name] = keywords.pop(name)
    if code.co_flags & inspect.CO_VARKEYWORDS:
        variables[next(starred)] = Keywords.of(keywords)
    elif keywords:
        return None
    defaults = dict(zip(code.co_varnames[:count][::-1], function.defaults[::-1], strict=False))
    variables = defaults | function.keyword_defaults.as_dict() | variables
    return variables if variables.keys() >= set(code.co_varnames[:named]) else None


def _mismatch(function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]) -> str:
    """Python's own words for arguments that do not fit. It finds that before it runs any of the code."""
    cells = tuple(types.CellType() for _ in function.closure)
    twin = types.FunctionType(function.code, {}, None, function.defaults, cells)
    twin.__kwdefaults__ = function.keyword_defaults.as_dict()
    try:
        twin(*args, **keywords)
    except TypeError as mismatch:
        return str(mismatch)
    raise AssertionError("the arguments fit after all")


@cache
def _library_function(function: types.FunctionType) -> Closure:
    defaults = tuple(map(constant, function.__defaults__ or ()))
    keyword_defaults = {name: constant(it) for name, it in (function.__kwdefaults__ or {}).items()}
    cells = tuple(map(Static, function.__closure__ or ()))
    return Closure(function.__code__, Static(function), defaults, Keywords.of(keyword_defaults), cells)


def _arguments(
    function: Callable[..., Any], called: object, args: Sequence[object], keywords: Mapping[str, Value]
) -> Mapping[str, Any]:
    """By their parameters' names. `function` stands for what the traced code has `called`."""
    try:
        return inspect.signature(function).bind(*args, **keywords).arguments
    except TypeError as mismatch:
        raise Unsupported(f"this call to {describe(Static(called))} ({mismatch})") from None
