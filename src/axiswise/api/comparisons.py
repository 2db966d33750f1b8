"""`less`, `less_equal`, `greater`, `greater_equal`, `equal` and `not_equal`"""

from math import prod
from operator import eq, ge, gt, le, lt, ne
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from axiswise.api.driver import carry_out
from axiswise.containers.detection import has_missing
from axiswise.expressions.formula_calls import Formula
from axiswise.graph.elementwise import cast, ufunc
from axiswise.graph.nodes import Node, as_node, asked_for
from axiswise.graph.views import reshape
from axiswise.runtime.call import Call, Convention
from axiswise.types import WEAK_TYPES

_CONVENTION = Convention(("a", "b", ""))
_NUMBERS = (*WEAK_TYPES, np.number)  # These count by their value, which may decide how they are compared.
_OPERATORS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_DOCSTRING = """`a {symbol} b`, exact across int64, uint64 and Python ints of any size.

    Parameters
    ----------
    a, b
        Arrays, expressions or numbers, which broadcast.
    out
        An array for the mask. It gets 1 and 0 in its own dtype.
    dtype
        That of the mask, if not bool.
    flat
        Whether to pair the elements of two operands of equal size in C order. The mask has the shape of `a`.

    Returns
    -------
    The operands' kind of array, which is an `Expr` if one of them is.

    Examples
    --------
    >>> aw.{name}(np.array([1, 2, 3]), 2, dtype=np.uint8)
    {example!r}
    """


class Comparison(Protocol):
    @overload
    def __call__(
        self,
        a: NDArray[Any],
        b: NDArray[Any] | float,
        *,
        out: NDArray[Any] | None = None,
        dtype: DTypeLike | None = None,
        flat: bool = False,
    ) -> NDArray[Any]: ...
    @overload
    def __call__(self, a: Any, b: Any, *, out: Any = None, dtype: Any = None, flat: bool = False) -> Any: ...


def _comparison(function: np.ufunc, symbol: str) -> Comparison:
    def compare(a: Any, b: Any, *, out: Any = None, dtype: Any = None, flat: bool = False) -> Any:
        if not type(a) is type(b) is np.ndarray and (has_missing(a) or has_missing(b)):
            if out is not None or dtype is not None or flat:
                raise TypeError(
                    "missing values give a nullable mask, which takes no `out`, `dtype` or `flat`"
                )
            return _OPERATORS[symbol](a, b)
        is_b_whole = isinstance(b, _NUMBERS) or flat
        cores = (None if isinstance(a, _NUMBERS) else (), None if is_b_whole else (), None, None)
        return carry_out(Call(_CONVENTION, formula, (a, b, dtype, flat), ("dtype", "flat"), cores, None, out))

    def formula(a: Any, b: Any, axis: None, *, dtype: Any, flat: bool) -> Formula:
        shape, other = getattr(a, "shape", ()), getattr(b, "shape", ())
        if flat and prod(shape) != prod(other):
            raise ValueError(f"`flat=True` needs operands of equal size, not `a` {shape} and `b` {other}")
        is_paired = flat and bool(other) and other != shape
        wanted = np.dtype(bool if dtype is None else dtype)

        def on_nodes(x: Any, y: Any) -> Node:
            return asked_for(cast(ufunc(function, x, reshape(as_node(y), shape) if is_paired else y), wanted))

        def in_numpy(x: Any, y: Any) -> Any:
            return function(x, y.reshape(shape) if is_paired else y).astype(wanted)

        return Formula(compare, on_nodes, in_numpy)

    compare.__name__ = compare.__qualname__ = name = function.__name__
    example = function([1, 2, 3], 2).astype(np.uint8)
    compare.__doc__ = _DOCSTRING.format(symbol=symbol, name=name, example=example)
    return compare


less = _comparison(np.less, "<")
less_equal = _comparison(np.less_equal, "<=")
greater = _comparison(np.greater, ">")
greater_equal = _comparison(np.greater_equal, ">=")
equal = _comparison(np.equal, "==")
not_equal = _comparison(np.not_equal, "!=")
