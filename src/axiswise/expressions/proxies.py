"""Inside `fuse`, what stands for the array of a library that cannot hold an `Expr`.

A proxy fuses the operations that it knows in that library's meaning, and gives all others to the library.
"""

import operator
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from types import MemberDescriptorType
from typing import Any, ClassVar, Self
from weakref import ref

import numpy as np

from axiswise.containers.detection import is_duck, is_plain_dask
from axiswise.containers.wrapping import node_for
from axiswise.errors import Unsupported
from axiswise.expressions.concrete import in_its_scope, value_of
from axiswise.expressions.dispatch import HiddenIf, is_operator_or_ufunc, note_fallback
from axiswise.expressions.expr import OPERATORS, Expr
from axiswise.expressions.labelled import is_basic
from axiswise.frontend.interface import trapped_flags
from axiswise.graph.eager import items_within, map_nested
from axiswise.graph.functions import COMPUTED, VIEWS
from axiswise.graph.handle import Scope, current_scope, is_chunked, read
from axiswise.interop.containers import class_of
from axiswise.interop.ndarrays import is_tensor
from axiswise.runtime.operands import StandIn

Function = Callable[..., Any]
Keywords = dict[str, Any]
# The library then gives its own answer, or its own error.
_NOT_FUSED = (Unsupported, TypeError, ValueError, IndexError, OverflowError, RuntimeError)
_GIVE_MEMORY = ("data_ptr", "storage", "untyped_storage")


class Proxy(StandIn):
    """It has an `_expr` until the library needs its own object, `_real`. From then on that holds the values.

    Every name of its own starts with an underscore, since any other may be the library's.
    """

    __slots__ = ("__weakref__", "_expr", "_real", "_scope")
    _expr: Any
    _real: Any
    _scope: Scope
    _METHODS: ClassVar[dict[str, Function]] = {}  # Each takes the proxy, and then the method's arguments.
    _ATTRIBUTES: ClassVar[dict[str, Function]] = {}  # Those that need no values.

    def __init__(self, expr: Expr | None = None, real: Any = None) -> None:
        scope = current_scope()
        assert scope
        self._expr, self._real, self._scope = expr, real, scope
        scope.proxies.append(ref(self))

    # What each library has its own way to do.

    @classmethod
    def _of(cls, value: Any) -> Self | None:
        """A proxy for a value, if it is of this library and kernels can read it."""
        raise NotImplementedError

    def _as_expr(self) -> Any:
        """As an expression, as they are now."""
        return Expr(node_for(self._real, "operand")) if self._expr is None else self._expr

    def _wrapped(self, values: Any) -> Any:
        return values

    @classmethod
    def _elementwise(cls, function: Function, *args: Any, **kwargs: Any) -> Any:
        """An operator or a ufunc."""
        if any(it is None or isinstance(it, str) for it in args):
            raise Unsupported("an operand that is no number")
        return cls._as_numpy(function, *args, **kwargs)

    @classmethod
    def _lend(cls, value: Any, *, is_watched: bool) -> None:
        """Before the library gets an object that it could write into."""

    # The two ways to carry out an operation.

    @classmethod
    def _as_numpy(cls, function: Function, *args: Any, **kwargs: Any) -> Any:
        """For an operation that means what it does in NumPy."""
        proxies: dict[int, Any] = {}

        def bare(value: Any) -> Any:
            if isinstance(value, Proxy) and not isinstance(value, cls):
                raise Unsupported("the arrays of two libraries")
            if isinstance(value, Proxy):
                proxies[id(expr := value._as_expr())] = value
                return expr
            if is_duck(value) or class_of(value) not in (None, "Array"):
                raise Unsupported(f"an operand of the class {type(value).__name__}")
            if class_of(value):
                return Expr(node_for(value, "operand"))
            return Expr(read(value)) if is_tensor(value) else value

        def watched(value: Any) -> Any:
            return (
                value
                if type(value) is not Expr
                else proxies[id(value)]
                if id(value) in proxies
                else cls(value)
            )

        args, kwargs = map_nested(bare, (args, kwargs))
        return map_nested(watched, function(*args, **kwargs))

    @classmethod
    def _in_library(
        cls, function: Function, args: Sequence[Any], kwargs: Keywords, name: str | None = None
    ) -> Any:
        """With a `name`, it is a fallback if it makes an array."""
        proxies: dict[int, Any] = {}

        def lent(value: Any) -> Any:
            real = real_of(value)
            if isinstance(value, Proxy):
                proxies[id(real)] = value
            (type(value) if isinstance(value, Proxy) else cls)._lend(real, is_watched=real is not value)
            return real

        def watched(value: Any) -> Any:
            if id(value) in proxies:
                return proxies[id(value)]
            if (proxy := cls._of(value)) is not None and name:
                note_fallback(function, Unsupported(f"this use of `{name}` on a {type(value).__name__}"))
            return value if proxy is None else proxy

        args, kwargs = map_nested(lent, (tuple(args), kwargs))
        if scope := current_scope():
            with scope.operating(False):  # It may call back, as `apply` does.
                result = function(*args, **kwargs)
            result = map_nested(watched, result)
        else:
            result = function(*args, **kwargs)
        if name in _GIVE_MEMORY or any(
            type(it) is np.ndarray or is_tensor(it) for it in items_within(result)
        ):
            for proxy in proxies.values():
                proxy._lend(proxy._real, is_watched=False)
        return result

    @classmethod
    def _either(
        cls, fused: Function | None, plain: Function, args: Sequence[Any], kwargs: Keywords, name: str | None
    ) -> Any:
        if fused and trapped_flags():  # Each library has its own way with `np.errstate`.
            name = None
        elif fused and current_scope():
            with suppress(*_NOT_FUSED):
                return fused(*args, **kwargs)
        return cls._in_library(plain, args, kwargs, name)

    @classmethod
    def _operate(cls, function: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
        return cls._either(partial(cls._elementwise, function), function, args, kwargs, function.__name__)

    def _beside_expression(self, function: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
        """For an operation that Python or NumPy has brought to an `Expr` first."""
        if is_operator_or_ufunc(function):
            return self._operate(function, args, kwargs)
        return type(self).__array_function__(self, function, (), args, kwargs)

    def _for_lazy(self) -> Any:
        return self._positional()

    @in_its_scope
    def _positional(self) -> Any:
        """What NumPy makes of it."""
        with suppress(Unsupported):
            return self._as_expr()
        return np.asarray(self)

    @in_its_scope
    def _method(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        def plain(real: Any, /, *args: Any, **kwargs: Any) -> Any:
            return getattr(real, name)(*args, **kwargs)

        plain.__name__ = name
        shown = None if name.startswith("_") else name
        return self._either(self._METHODS.get(name), plain, (self, *args), kwargs, shown)

    # Python's and NumPy's protocols.

    @in_its_scope
    def __getattr__(self, name: str) -> Any:
        if self._expr is not None and name in self._ATTRIBUTES:
            return self._ATTRIBUTES[name](self)
        member = getattr(self._library_class(), name, None)  # An accessor such as `str` is a class.
        if name in self._METHODS or (callable(member) and not isinstance(member, type)):
            return partial(self._method, name)
        if name in self._ATTRIBUTES:
            return getattr(self._real, name)
        return self._in_library(getattr, (self, name), {})

    def _library_class(self) -> type:
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), MemberDescriptorType):  # One of its slots.
            object.__setattr__(self, name, value)
        else:
            self._method("__setattr__", name, value)

    def __len__(self) -> int:
        if self._expr is not None and not self._expr.ndim:
            raise TypeError("len() of an array with no axes; inside `fuse`, join such arrays with `stack`")
        return len(self._real if self._expr is None else self._expr)

    def __iter__(self) -> Any:
        return self._method("__iter__")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return in_its_scope(lambda it: it._in_library(np.array, (it, dtype), {"copy": copy}))(self)

    @in_its_scope
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return self._operate(ufunc if method == "__call__" else getattr(ufunc, method), inputs, kwargs)

    @HiddenIf(lambda self: not isinstance(self, ImmutableProxy))
    @in_its_scope
    def __array_function__(self, func: Function, types: Any, args: Any, kwargs: Keywords) -> Any:
        return self._either(self._numpys(func), func, args, kwargs, func.__name__)

    @classmethod
    def _numpys(cls, function: Function) -> Function | None:
        """The fused form of one of NumPy's functions."""
        return partial(cls._as_numpy, function)

    __hash__ = object.__hash__


def without_proxy(value: Any) -> Any:
    """As `real_of`, but an expression is left alone."""
    return real_of(value) if isinstance(value, Proxy) else value


def real_of(value: Any) -> Any:
    """What plain Python would have in the place of a proxy or an expression. The rest are left alone."""
    if isinstance(value, Proxy):
        if value._expr is not None:
            value._real, value._expr = value._wrapped(real_of(value._expr)), None
        return value._real
    if isinstance(value, Expr) and (scope := current_scope()) and not is_chunked(value):
        scope.settle(scope.memory_for(value))
    return value_of(value) if isinstance(value, Expr) else value


def _operator(function: Function, *, is_reflected: bool = False) -> Function:
    def method(self: Proxy, *others: Any) -> Any:
        return self._operate(function, (*others, self) if is_reflected else (self, *others), {})

    return in_its_scope(method)


def _forwarded(name: str) -> Function:
    return lambda self, *args: self._method(name, *args)


def _in_place(name: str) -> Function:
    plain = getattr(operator, name)
    return in_its_scope(
        lambda self, other: self._either(self._METHODS.get(name), plain, (self, other), {}, None)
    )


for _name in OPERATORS:
    setattr(Proxy, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    if hasattr(operator, f"__i{_name}__"):
        setattr(Proxy, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), is_reflected=True))
        setattr(Proxy, f"__i{_name}__", _in_place(f"__i{_name}__"))
for _name in ("neg", "pos", "abs", "invert"):
    setattr(Proxy, f"__{_name}__", _operator(getattr(operator, _name)))
for _name in (
    *(
        "divmod",
        "rdivmod",
        "getitem",
        "setitem",
        "delitem",
        "contains",
        "bool",
        "int",
        "float",
        "index",
        "round",
    ),
    *("repr", "str", "format", "copy", "deepcopy", "reduce_ex"),
):
    setattr(Proxy, f"__{_name}__", _forwarded(f"__{_name}__"))


def like_numpy(name: str) -> Function:
    """The method of this name of an `Expr`."""
    return lambda self, *args, **kwargs: self._as_numpy(getattr(Expr, name), self, *args, **kwargs)


def _item(self: Proxy, key: Any) -> Any:
    if not is_basic(key):
        raise Unsupported("indexing with an array")
    return type(self)(self._as_expr()[key])


class ImmutableProxy(Proxy):
    """For arrays whose methods are NumPy's, but for which `a += b` makes a new one."""

    __slots__ = ()
    _METHODS: ClassVar[dict[str, Function]] = {
        **{
            name: like_numpy(name)
            for name in (
                *(
                    "all",
                    "any",
                    "argmax",
                    "argmin",
                    "astype",
                    "clip",
                    "copy",
                    "cumprod",
                    "cumsum",
                    "dot",
                    "flatten",
                ),
                *("max", "mean", "min", "prod", "ravel", "reshape", "round", "squeeze", "std", "sum"),
                *("swapaxes", "transpose", "var"),
            )
        },
        **{
            f"__i{name}__": getattr(operator, f"__{name}__")
            for name in OPERATORS
            if hasattr(operator, f"__i{name}__")
        },
        "__getitem__": _item,
    }
    _ATTRIBUTES: ClassVar[dict[str, Function]] = {
        name: operator.attrgetter(f"_expr.{name}") for name in ("shape", "ndim", "size", "dtype")
    }
    T = property(lambda self: self._method("transpose"))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._library_class()


class DaskProxy(ImmutableProxy):
    __slots__ = ()

    @classmethod
    def _of(cls, value: Any) -> Self | None:
        return cls(real=value) if is_plain_dask(value) else None

    def _library_class(self) -> type:
        return sys.modules["dask.array"].Array  # type: ignore[no-any-return]

    def _wrapped(self, values: Any) -> Any:
        return sys.modules["dask.array"].asarray(values)

    @classmethod
    def _numpys(cls, function: Function) -> Function | None:
        return super()._numpys(function) if function in COMPUTED or function in VIEWS else None


class JaxProxy(ImmutableProxy):
    __slots__ = ()

    @classmethod
    def _of(cls, value: Any) -> Self | None:
        jax = sys.modules.get("jax")
        if not (jax and issubclass(type(value), jax.Array)) or isinstance(value, jax.core.Tracer):
            return None
        _register_with(jax)
        return cls(real=value)

    def _library_class(self) -> type:
        return sys.modules["jax"].Array  # type: ignore[no-any-return]

    def _wrapped(self, values: Any) -> Any:
        return values if is_tensor(values) else sys.modules["jax.numpy"].asarray(values)

    def __jax_array__(self) -> Any:
        return in_its_scope(real_of)(self)


@cache
def _register_with(jax: Any) -> None:
    """JAX's compiled functions then take a proxy as the array that it stands for."""
    jax.tree_util.register_pytree_node(JaxProxy, lambda it: ([it.__jax_array__()], None), lambda _, it: it[0])
