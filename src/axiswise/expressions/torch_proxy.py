"""Inside `fuse`, a tensor's methods and torch's functions, with torch's meaning."""

import operator
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from axiswise.errors import Unsupported
from axiswise.expressions.concrete import in_its_scope
from axiswise.expressions.expr import OPERATORS, Expr
from axiswise.expressions.labelled import is_basic
from axiswise.expressions.proxies import Function, Keywords, Proxy, like_numpy
from axiswise.graph.eager import items_within, map_nested
from axiswise.graph.handle import current_scope, node_of
from axiswise.graph.nodes import can_compute, leaf
from axiswise.interop.ndarrays import as_array, is_tensor
from axiswise.interop.tensors.array_library import geometry
from axiswise.types import is_float, is_integer_or_bool

# NumPy calls the tensor's own method for these. The rest of its functions give an array with NumPy's methods.
_GIVE_TENSORS = {"argmax", "argmin", "around", "clip", "cumprod", "cumsum", "reshape", "round", "squeeze"}
_GIVE_TENSORS |= {"swapaxes", "transpose"}


def _fused(function: Function) -> Function:
    """`function` takes and gives expressions."""
    return lambda *args, **kwargs: TensorProxy._as_numpy(function, *args, **kwargs)


def _floats(x: Any) -> Any:
    if not (isinstance(x, Expr) and is_float(x.dtype)):
        raise Unsupported("torch gives integers its default dtype")
    return x


def _on_floats(function: Function) -> Function:
    return _fused(lambda x: function(_floats(x)))


def _binary(function: Function) -> Function:
    return _fused(lambda x, other: function(_floats(x), other))


def _axes(dim: Any, axis: Any) -> Any:
    """torch takes NumPy's name too."""
    dim = axis if dim is None else dim
    if isinstance(dim, bool) or (isinstance(dim, (tuple, list)) and not dim):
        raise Unsupported("`dim` in another sense")
    return tuple(dim) if isinstance(dim, list) else dim


def _reduction(function: Function) -> Function:
    def reduced(
        x: Any, dim: Any = None, keepdim: bool = False, *, axis: Any = None, keepdims: bool = False
    ) -> Any:
        return function(x, axis=_axes(dim, axis), keepdims=keepdim or keepdims)

    return _fused(reduced)


def _spread(function: Function) -> Function:
    def reduced(x: Any, dim: Any = None, unbiased: bool = True, keepdim: bool = False, **options: Any) -> Any:
        axes, ddof = _axes(dim, options.pop("axis", None)), options.pop("correction", int(unbiased))
        keepdim = options.pop("keepdims", keepdim)
        if options:
            raise Unsupported("other keywords")
        return function(_floats(x), axis=axes, ddof=ddof, keepdims=keepdim)

    return _fused(reduced)


def _total(x: Any, **options: Any) -> Any:
    return np.sum(x, dtype=np.int64 if is_integer_or_bool(x.dtype) else None, **options)


def _logical(function: Function) -> Function:
    return _reduction(
        lambda x, **options: function(x, **options).astype(np.uint8 if x.dtype == np.uint8 else bool)
    )


def _softmax(x: Any, dim: int) -> Any:
    if x.dtype.itemsize < 4:
        raise Unsupported("torch works in float32")
    powers = np.exp(_floats(x) - x.max(axis=dim, keepdims=True))
    return powers / powers.sum(axis=dim, keepdims=True)


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:  # noqa: A002
    if min is None and max is None:
        raise Unsupported("no bounds")
    return np.clip(_floats(x), min, max)


def _where(condition: Any, x: Any, other: Any) -> Any:
    if condition.dtype != bool or not (isinstance(x, Expr) or isinstance(other, Expr)):
        raise Unsupported("torch gives numbers its default dtype")
    return np.where(condition, x, other)


def _listed(items: tuple[Any, ...]) -> Any:
    return items[0] if len(items) == 1 and not isinstance(items[0], int) else items


def _converted(dtype: Any) -> Function:
    return _fused(lambda x: x.astype(dtype, copy=False))


def _squeeze(x: Any, dim: int | None = None) -> Any:
    """An axis that is longer than 1 stays."""
    return x.squeeze(dim if dim is None or x.shape[dim] == 1 else ())


def _size(x: Any, dim: int | None = None) -> Any:
    return x.shape if dim is None else x.shape[dim]


def _item(x: Any, key: Any) -> Any:
    """Even one element is a view."""
    if not is_basic(key):
        raise Unsupported("indexing with an array")
    parts = key if isinstance(key, tuple) else (key,)
    return x[parts if ... in parts else (*parts, ...)]


def _assign(x: Any, key: Any, value: Any) -> None:
    if not (is_basic(key) or (getattr(key, "dtype", None) == np.dtype(bool) and not np.ndim(value))):
        raise Unsupported("indexing with an array")
    x[key] = value


_UFUNCS = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "square", "reciprocal", "abs", "sin"),
    *(
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "floor",
        "ceil",
        "trunc",
        "round",
        "isnan",
    ),
    *("isinf", "isfinite"),
)
_BINARY = {
    **{
        name: getattr(operator, name)
        for name in ("add", "sub", "mul", "pow", "lt", "le", "gt", "ge", "eq", "ne")
    },
    **{name: getattr(np, name) for name in ("maximum", "minimum", "atan2", "hypot")},
    "div": operator.truediv,
}


class TensorProxy(Proxy):
    """It cannot pass for a Tensor with `isinstance`, since torch's C++ would believe that too."""

    __slots__ = ("_memory",)
    _memory: Any
    _METHODS: ClassVar[dict[str, Function]] = {
        **{name: _on_floats(getattr(np, name)) for name in _UFUNCS},
        **{name: _binary(function) for name, function in _BINARY.items()},
        **{
            f"__i{it}__": _fused(getattr(operator, f"__i{it}__"))
            for it in OPERATORS
            if hasattr(operator, f"__i{it}__")
        },
        **{f"{it}_": _binary(getattr(operator, f"i{it}")) for it in ("add", "sub", "mul")},
        "neg": _on_floats(operator.neg),
        "rsqrt": _on_floats(lambda x: 1 / np.sqrt(x)),
        "sigmoid": _on_floats(lambda x: 1 / (1 + np.exp(-x))),
        "relu": _on_floats(lambda x: np.where(x < 0, 0, x)),
        "softmax": _fused(_softmax),
        "clamp": _fused(_clamp),
        "clip": _fused(_clamp),
        "where": _fused(lambda x, condition, other: _where(condition, x, other)),
        "sum": _reduction(_total),
        "mean": _reduction(lambda x, **options: np.mean(_floats(x), **options)),
        "amax": _reduction(np.max),
        "amin": _reduction(np.min),
        "argmax": _reduction(np.argmax),
        "argmin": _reduction(np.argmin),
        "all": _logical(np.all),
        "any": _logical(np.any),
        "max": _fused(lambda x: x.max()),
        "min": _fused(lambda x: x.min()),
        "std": _spread(np.std),
        "var": _spread(np.var),
        "float": _converted(np.float32),
        "double": _converted(np.float64),
        "long": _converted(np.int64),
        "bool": _converted(np.bool_),
        "squeeze": _fused(_squeeze),
        "clone": _fused(lambda x: x.copy("K")),
        "flip": _fused(lambda x, *dims: np.flip(x, _listed(dims)).copy()),
        "permute": _fused(lambda x, *dims: x.transpose(_listed(dims))),
        "reshape": _fused(lambda x, *shape: x.reshape(_listed(shape))),
        "transpose": _fused(lambda x, dim0, dim1: x.swapaxes(dim0, dim1)),
        "swapaxes": like_numpy("swapaxes"),
        "unsqueeze": _fused(lambda x, dim: np.expand_dims(x, operator.index(dim))),
        "dim": lambda self: self.ndim,
        "numel": lambda self: self.shape.numel(),
        "size": _size,
        "__getitem__": _fused(_item),
        "__setitem__": _fused(_assign),
        # A tensor lacks these, so they can have only NumPy's meaning.
        **{name: like_numpy(name) for name in ("astype", "copy", "fill")},
    }
    _ATTRIBUTES: ClassVar[dict[str, Function]] = {
        "shape": lambda self: sys.modules["torch"].Size(self._expr.shape),
        "ndim": lambda self: self._expr.ndim,
        "dtype": lambda self: getattr(sys.modules["torch"], self._expr.dtype.name),
        "device": lambda self: sys.modules["torch"].device(
            getattr(node_of(self._expr).library, "device", "cpu")
        ),
    }
    T = property(in_its_scope(_fused(np.transpose)))
    mT = property(in_its_scope(_fused(np.matrix_transpose)))

    def __init__(self, expr: Expr | None = None, real: Any = None) -> None:
        super().__init__(expr, real)
        self._memory = None
        if expr is not None:
            expr._is_scalar = False  # A tensor with no axes is still updated in place.

    @classmethod
    def _of(cls, value: Any) -> Self | None:
        return cls(real=value) if _memory_of(value) is not None else None

    def _library_class(self) -> type:
        return sys.modules["torch"].Tensor  # type: ignore[no-any-return]

    def _as_expr(self) -> Any:
        """torch's own methods may have changed the tensor's shape, or given it other memory."""
        if self._expr is not None:
            return self._expr
        array = as_array(self._real, "operand")
        if self._memory is None or geometry(array) != geometry(self._memory):
            self._memory = array
        return Expr(leaf(self._memory))

    def _wrapped(self, values: Any) -> Any:
        return values if is_tensor(values) else sys.modules["torch"].as_tensor(values)

    @classmethod
    def _lend(cls, value: Any, *, is_watched: bool) -> None:
        if (scope := current_scope()) and (array := _memory_of(value)) is not None:
            (scope.settle if is_watched else scope.expose)(array)

    @classmethod
    def _numpys(cls, function: Function) -> Function:
        if function.__name__ in _GIVE_TENSORS:
            return partial(cls._as_numpy, function)

        def on_values(*args: Any, **kwargs: Any) -> Any:
            args, kwargs = map_nested(lambda it: it._as_expr() if type(it) is cls else it, (args, kwargs))
            return function(*args, **kwargs)

        return on_values

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    @classmethod
    def __torch_function__(
        cls, func: Function, types: Any, args: Any = (), kwargs: Keywords | None = None
    ) -> Any:
        torch, name = sys.modules["torch"], getattr(func, "__name__", "")
        is_function = func is getattr(torch, name, None)
        is_listed = is_function or func is getattr(torch.Tensor, name, None)
        fused = _fused(_where) if is_function and name == "where" else cls._METHODS.get(name)
        proxy = next(it for it in items_within([args, kwargs]) if type(it) is cls)
        shown = None if name.endswith("_") else name
        return in_its_scope(lambda _, *call: cls._either(*call))(
            proxy, fused if is_listed else None, func, args, kwargs or {}, shown
        )


def _memory_of(value: Any) -> Any:
    """That of a tensor that kernels can read, or else None."""
    torch = sys.modules.get("torch")
    if torch and type(value) in (torch.Tensor, torch.nn.Parameter):
        with suppress(RuntimeError, TypeError, ValueError):
            return array if can_compute((array := as_array(value, "operand")).dtype) else None
    return None
