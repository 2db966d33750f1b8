"""`flip`"""

from typing import Any

from axiswise.api.lazy import lazy
from axiswise.lazy.expr import Expr, view_of
from axiswise.lazy.views import flip as flipped


def flip(x: Any, axis: int | tuple[int, ...] | None = None) -> Expr:
    """`x` reversed along `axis`, or along all axes, as an `Expr` that moves no data.

    A flip of an array is writable: `flip(y, 0)[...] = e`, and `+=` and the like.
    """
    return view_of(lazy(x), lambda node: flipped(node, axis))
