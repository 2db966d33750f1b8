"""`cross`"""

from functools import partial
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from axiswise.api.driver import carry_out
from axiswise.api.keywords import axis_or_dim
from axiswise.expressions.formula_calls import Formula
from axiswise.graph.nodes import as_node
from axiswise.graph.vectors import cross_along
from axiswise.runtime.axes import checked_axis
from axiswise.runtime.call import Call, Convention
from axiswise.runtime.fallback import warn

_CONVENTION = Convention(("a", "b", ""))


@overload
def cross(
    a: NDArray[Any], b: NDArray[Any], axis: SupportsIndex | None = None, *, out: NDArray[Any] | None = None
) -> NDArray[Any]: ...
@overload
def cross(
    a: Any, b: Any, axis: SupportsIndex | str | None = None, *, out: Any = None, dim: Any = None
) -> Any: ...
def cross(
    a: Any, b: Any, axis: SupportsIndex | str | None = None, *, out: Any = None, dim: Any = None
) -> Any:
    """The cross product of 3-vectors along any axis.

    Parameters
    ----------
    a, b
        Arrays or expressions. Their other axes broadcast, but the vectors' own never does.
    axis, dim
        It counts in the operands broadcast together, or names a dimension. None takes the first axis of
        length 3, with a warning if there are several.
    out
        An array for the result. It may be an operand.

    Returns
    -------
    The operands' kind of array, which is an `Expr` if one of them is.

    Examples
    --------
    >>> aw.cross(np.array([[1, 0, 0], [0, 1, 0]]), np.array([0, 0, 1]))
    array([[ 0, -1,  0],
           [ 1,  0,  0]])
    """
    return carry_out(Call(_CONVENTION, _formula, (a, b), (), ((), ()), axis_or_dim(axis, dim), out))


def _formula(a: Any, b: Any, axis: SupportsIndex | None) -> Formula:
    place, *others = _vector_axes(a, b, axis)
    if others:
        taken = f"so axis {place + max(a.ndim, b.ndim)} is taken; pass `axis`"
        warn(f"several axes of `a` {a.shape} and `b` {b.shape} have length 3, {taken}", UserWarning)
    return Formula(
        cross,
        lambda u, v: cross_along(as_node(u), as_node(v), place),
        partial(_in_numpy, axis=place),
        has_warned=bool(others),
    )


def _in_numpy(a: Any, b: Any, axis: int) -> Any:
    """`np.cross` would drop a mask."""
    rest = (slice(None),) * (-1 - axis)
    (a1, a2), (b1, b2) = ([it[..., order, *rest] for order in ([1, 2, 0], [2, 0, 1])] for it in (a, b))
    return np.multiply(a1, b2) - np.multiply(a2, b1)


def _vector_axes(a: Any, b: Any, axis: SupportsIndex | None) -> list[int]:
    """Those that may be meant, counted from the end, where broadcasting lines the operands up."""
    rank, shapes = max(a.ndim, b.ndim), f"`a` {a.shape} and `b` {b.shape}"
    candidates = [i for i in range(-min(a.ndim, b.ndim), 0) if a.shape[i] == b.shape[i] == 3]
    if axis is not None:
        place = checked_axis(axis, *((a, "a") if a.ndim == rank else (b, "b"))) - rank
        if place not in candidates:
            raise ValueError(f"both operands must have length 3 along axis {axis}, but they are {shapes}")
        return [place]
    if not candidates:
        raise ValueError(f"no axis has length 3 in both {shapes}")
    return candidates
