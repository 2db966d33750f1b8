"""`Expr`: an array's operators, indexing and methods, as NumPy's functions that `dispatch` makes lazy."""

import dis
import operator
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from axiswise.containers.dask_graph import as_dask_arrays
from axiswise.containers.detection import any_container, is_duck
from axiswise.containers.wrapping import node_for
from axiswise.errors import Unsupported
from axiswise.expressions import labelled
from axiswise.expressions.concrete import Concrete, in_its_scope, value_of
from axiswise.expressions.dispatch import Dispatching, as_scalar_if, snapshot, view_of
from axiswise.graph import elementwise, provenance, views, writing
from axiswise.graph.eager import array_of, map_nested
from axiswise.graph.handle import current_scope, is_chunked, is_scalar, memory_of, owner_of, read
from axiswise.graph.nodes import Leaf, can_compute, leaf_beside
from axiswise.graph.printer import format_graph
from axiswise.interop.containers import class_of
from axiswise.interop.ndarrays import is_tensor
from axiswise.numpy_release import exponents_that_skip_promotion
from axiswise.runtime import outputs
from axiswise.runtime.operands import StandIn
from axiswise.types import is_complex, is_integer

OPERATORS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "pow": np.power,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "matmul": np.matmul,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
_ASKED_BY_XARRAY = frozenset({"variable", "coords", "dims", "data", "encoding", "set_dims"})


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: "Expr", *args: Any, **kwargs: Any) -> Any:
        return self._call(function, (self, *args), kwargs)

    method.__doc__ = f"As `np.{function.__name__}`."
    return method


def _operator(name: str, plain: Callable[..., Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    """Beside an operand with rules of its own, such as a matrix, it may mean more than its ufunc."""
    ordinary = getattr(Expr, f"__r{name}__" if is_reflected else f"__{name}__")
    ufunc = None if name == "pow" else OPERATORS[name]

    def method(self: "Expr", other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        if name in ("eq", "ne") and self.dtype.kind == "M" and isinstance(other, (int, float, str)):
            return self._in_numpy(plain, operands, {}, Unsupported("a comparison of a date with no date"))
        if type(other) not in (Expr, int, float):
            if (result := self._with_others(plain, operands, {})) is not NotImplemented:
                return result
        elif ufunc:
            return self.__array_ufunc__(ufunc, "__call__", *operands)
        return ordinary(self, other)

    return method


def _in_place(function: np.ufunc, plain: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    @in_its_scope
    def method(self: "Expr", other: Any) -> Any:
        if self._is_scalar or (current_scope() and is_chunked(self)):
            return plain(self, other)
        if not (current_scope() or self._base is not None or isinstance(self._node, Leaf)):
            return _updated(self, plain(self, other))
        if function is np.power and (shortcut := elementwise.power_shortcut(self.dtype, other)):
            return shortcut(self, out=self)
        return function(self, other, out=self)

    return method


def _updated(old: "Expr", new: Any) -> Any:
    """Outside `fuse`, an update of what has no memory makes a new expression, under the rules for `out`."""
    outputs.check_outputs([views.stand_in(old._node, old.dtype)], [(new.shape, new.dtype)])
    return new.astype(old.dtype, copy=False)


class Expr(Dispatching, NDArrayOperatorsMixin):
    """An array that has not been computed. `lazy` and `flip` make one.

    It has a shape and a dtype, and takes NumPy's operators, ufuncs, functions and basic indexing. `eval` or
    `np.asarray` runs it, and only then are its arrays read. A view of an array can be assigned to.
    """

    __slots__ = ()
    __pandas_priority__ = 5000  # Above a DataFrame's, so that its operators leave `frame + e` to this class.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` asks. Libraries do best with a duck array, so it is one unless the user asks."""
        if not (self._scope and self._scope.has_type_tests) or labelled.labels_of(self):
            return Expr
        if is_chunked(self) or getattr(self._node.library, "gpu", None) is not None:
            return Expr
        return self.dtype.type if self._is_scalar else np.ndarray

    @in_its_scope
    def __getitem__(self, key: Any) -> Any:
        key = _plain_key(key)
        try:
            if views.picks_one_element(self._node, key):
                element = Expr(views.index(read(self), key))
                return element if current_scope() or memory_of(self) is None else snapshot(element)
            return view_of(self, lambda node: views.index(node, key))
        except Unsupported as refusal:
            return self._in_numpy(operator.getitem, (self, key), {}, refusal)

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is int and isinstance(value, Expr) and value._base is owner_of(self):
            _refuse_blind_swap(sys._getframe(1))
        self._set(_plain_key(key), value)

    @in_its_scope
    def _set(self, key: Any, value: Any) -> None:
        value, scope = _positional(value), current_scope()
        if scope and is_chunked(self) and not labelled.labels_of(self):
            (array,) = as_dask_arrays([self._node])
            array = array.copy()
            array.__setitem__(
                *map_nested(lambda it: value_of(it) if isinstance(it, Expr) else it, (key, value))
            )
            self._node = node_for(array, "the expression")
        elif is_duck(value) or is_duck(key):
            writing.writable(self)
            self._in_numpy(operator.setitem, (self, key, value), {}, Unsupported("an array of another class"))
        elif any_container(key, value):
            labelled.assign(Expr._assign, self, key, value)
        else:
            self._assign(key, value)

    def _assign(self, key: Any, value: Any) -> None:
        try:
            key = Expr(read(key)) if is_tensor(key) else key
            if isinstance(key, (Expr, np.ndarray)) and key.dtype == bool:
                writing.assign_where(self, key, value)
            else:
                writing.assign(Expr(views.index(self._node, key), owner_of(self)), value)
        except Unsupported as refusal:
            writing.writable(self)
            self._in_numpy(operator.setitem, (self, key, value), {}, refusal)

    @in_its_scope
    def __getattr__(self, name: str) -> Any:
        """The rest of an array's methods and attributes, which need its values."""
        if (
            name in _ASKED_BY_XARRAY
            and "xarray" in sys.modules
            and (name != "data" or labelled.labels_of(self))
        ):
            return labelled.for_xarray(self, name)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'Expr' object has no attribute {name!r}")
        refusal, member = Unsupported(f"`.{name}` of an expression"), getattr(np.ndarray, name)
        if callable(member):
            return lambda *args, **kwargs: self._in_numpy(member, (self, *args), kwargs, refusal)
        if scope := current_scope():  # `flat` and the like can be written through.
            scope.expose(array_of(self))
        return self._in_numpy(getattr, (self, name), {}, refusal)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __repr__(self) -> str:
        return f"Expr({format_graph(self._node)}, shape={self.shape}, dtype={self.dtype})"

    def __str__(self) -> str:
        return str(self.eval()) if current_scope() else repr(self)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy("K") if can_compute(self.dtype) else snapshot(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (value_of(self) if self._scope else super()).__reduce_ex__(protocol)

    def __format__(self, spec: str) -> str:
        return format(self.eval(), spec) if spec or current_scope() else repr(self)

    __hash__ = Concrete.__hash__

    def __pow__(self, exponent: Any) -> Any:
        shortcut = None if self._is_scalar else elementwise.power_shortcut(self.dtype, exponent)
        kind: type = type(exponent)
        is_number = not self._is_scalar and issubclass(kind, (float, np.number))
        if is_number and exponent in exponents_that_skip_promotion(self.dtype, kind):
            refusal = Unsupported("`**` with an exponent for which this NumPy skips promotion")
            return self._in_numpy(operator.pow, (self, exponent), {}, refusal)
        return shortcut(self) if shortcut else np.power(self, exponent)

    all = _method(np.all)
    any = _method(np.any)
    argmax = _method(np.argmax)
    argmin = _method(np.argmin)
    clip = _method(np.clip)
    cumprod = _method(np.cumprod)
    cumsum = _method(np.cumsum)
    dot = _method(np.dot)
    max = _method(np.max)
    mean = _method(np.mean)
    min = _method(np.min)
    prod = _method(np.prod)
    ravel = _method(np.ravel)
    round = _method(np.round)
    squeeze = _method(np.squeeze)
    std = _method(np.std)
    sum = _method(np.sum)
    swapaxes = _method(np.swapaxes)
    var = _method(np.var)
    T = property(_method(np.transpose))
    mT = property(_method(np.matrix_transpose))

    @in_its_scope
    def _part(self, function: Callable[..., Any]) -> Any:
        """Where a write could tell, it is a view of the memory that holds the complex numbers."""
        if not can_compute(self.dtype):
            return self.__getattr__(function.__name__)
        if not is_complex(self.dtype):
            zeros = elementwise.constant(np.zeros((), self.dtype), self.shape, self._node)
            return self if function is np.real else Expr(zeros)
        if is_chunked(self) or is_scalar(self) or not (current_scope() or memory_of(self) is not None):
            return Expr(elementwise.part(read(self), function))
        return Expr(provenance.with_labels_of(self._node, leaf_beside(function(array_of(self)), self._node)))

    def _set_part(self, function: Callable[..., Any], value: Any) -> None:
        if function is np.imag and not is_complex(self.dtype):
            raise TypeError("array does not have imaginary part to set")
        self._part(function)[...] = value

    real = property(lambda self: self._part(np.real), lambda self, value: self._set_part(np.real, value))
    imag = property(lambda self: self._part(np.imag), lambda self, value: self._set_part(np.imag, value))

    def conj(self) -> Any:
        return np.conjugate(self) if is_complex(self.dtype) else self

    conjugate = conj

    @in_its_scope
    def astype(
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Any:
        if not copy and self.dtype == dtype and order == "K":
            return self
        try:
            node = elementwise.astype(read(self), dtype, order=order, casting=casting)
            return as_scalar_if(Expr(node), self._is_scalar)
        except Unsupported as refusal:
            return self._in_numpy(np.ndarray.astype, (self, dtype, order, casting), {}, refusal)

    def copy(self, order: str = "C") -> Any:
        return as_scalar_if(self._call(np.copy, (self, order), {}), self._is_scalar)

    def fill(self, value: Any) -> None:
        self[...] = value

    def flatten(self, order: str = "C") -> Any:
        return self.ravel(order).copy()

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return self._call(np.reshape, (self, shape[0] if len(shape) == 1 else shape), options)

    def transpose(self, *axes: Any) -> Any:
        return self._call(np.transpose, (self, axes[0] if len(axes) == 1 else axes or None), {})

    @in_its_scope
    def view(self, *args: Any, **kwargs: Any) -> Any:
        """Inside `fuse`, another dtype needs only its memory and not its values, so a GPU can give it too."""
        given = [*args, *kwargs.values()]
        names_class = any(isinstance(it, type) and issubclass(it, np.ndarray) for it in given)
        if names_class or self._is_scalar or is_chunked(self) or not current_scope():
            return self.__getattr__("view")(*args, **kwargs)
        return Expr(leaf_beside(array_of(self).view(*given), self._node))


for _name, _ufunc in OPERATORS.items():
    _plain = getattr(operator, f"__{_name}__")
    setattr(Expr, f"__{_name}__", _operator(_name, _plain))
    if hasattr(operator, f"__i{_name}__"):
        setattr(Expr, f"__r{_name}__", _operator(_name, _plain, is_reflected=True))
        setattr(Expr, f"__i{_name}__", _in_place(_ufunc, _plain))


def _refuse_blind_swap(caller: FrameType) -> None:
    """NumPy's `shuffle` swaps the rows of anything but an ndarray as if they were copies, which loses some.

    It is compiled, so the Python code that it returns to is in the middle of a call, not of an assignment.
    Code that names `setitem` makes such calls on purpose.
    """
    code = caller.f_code
    is_assignment = code.co_code[caller.f_lasti] == dis.opmap["STORE_SUBSCR"]
    if not is_assignment and {"setitem", "__setitem__"}.isdisjoint(code.co_names):
        raise TypeError(
            "a function such as `shuffle` would duplicate the items of an expression, which are not copies; "
            "give it `np.asarray(a)`"
        )


def _positional(value: Any) -> Any:
    """Inside `fuse`, an array takes another library's by position, as an index or as a value."""
    if isinstance(value, StandIn):
        return value._positional()  # type: ignore[attr-defined]
    if current_scope() and class_of(value) in ("DataArray", "Variable", "Series", "DataFrame"):
        return value.to_numpy() if hasattr(value, "iloc") else value.data
    return value


def _plain_key(key: Any) -> Any:
    """A computed integer is a basic index, as NumPy's scalar would be."""
    if isinstance(key, tuple):
        return tuple(map(_plain_key, key))
    key = key if type(key) in (int, slice) else _positional(key)
    return int(key) if isinstance(key, Expr) and key._is_scalar and is_integer(key.dtype) else key
