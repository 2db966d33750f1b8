"""`lazy`"""

from typing import Any

import numpy as np

from axiswise.interop.ndarrays import as_array, is_plain
from axiswise.lazy.expr import Expr
from axiswise.lazy.graph import leaf
from axiswise.lazy.handle import current_scope


def lazy(x: Any) -> Expr:
    """`x` as an `Expr`. What is built from it computes nothing until `eval` or `np.asarray` asks."""
    if isinstance(x, Expr):
        return x
    array = as_array(x, "x")
    if not is_plain(array):
        raise TypeError(f"`x` is of the subclass {type(array).__name__}; pass np.asarray() of it")
    if (scope := current_scope()) and isinstance(x, np.ndarray):
        scope.expose(array)
    return Expr(leaf(array))
