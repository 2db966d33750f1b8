"""`flip`"""

from typing import Any

from axiswise.api.lazy import lazy
from axiswise.lazy.expr import Expr
from axiswise.lazy.handle import node_of, owner_of
from axiswise.lazy.views import flip as flipped


def flip(x: Any, axis: int | tuple[int, ...] | None = None) -> Expr:
    """`x` reversed along `axis`, or along all axes, as an `Expr` that moves no data.

    A flip of an array is writable: `flip(y, 0)[...] = e`, and `+=` and the like.
    """
    source = lazy(x)
    return Expr(flipped(node_of(source), axis), owner_of(source))
