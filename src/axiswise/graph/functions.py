"""The NumPy functions that an expression takes, each as a function of nodes with NumPy's parameter names.

A call that does not fit the parameters here falls back, as does any function that is not listed.
"""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from axiswise.graph import elementwise, formulas, joins, products, scans, statistics, vectors, views
from axiswise.graph.layouts import is_contiguous
from axiswise.graph.nodes import Node
from axiswise.graph.reductions import place_of_extreme
from axiswise.graph.writing import copy_to

Builder = Callable[..., Node]


def _by_function(table: dict[str, Builder]) -> dict[Any, Builder]:
    """Long tables are written by name, since mypy takes minutes to join the types of NumPy's functions."""
    return {attrgetter(name)(np): builder for name, builder in table.items()}


def _reduction(function: np.ufunc, dtype: Any = None) -> Builder:
    """For one that takes no `dtype`."""

    def reduced(
        a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Node:
        return statistics.total(function, a, axis, dtype, keepdims=keepdims, initial=initial, where=where)

    return reduced


def _place(function: Callable[..., Any], a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
    return place_of_extreme(function, a, axis, keepdims)


def _ravel(a: Node, order: str = "C") -> Node:
    """Unlike a reshape, it copies whatever is not contiguous."""
    flat = views.ravel(a, order)
    return flat if is_contiguous(views.transpose(a) if order == "F" else a) else elementwise.copy(flat)


_sum, _prod = partial(statistics.total, np.add), partial(statistics.total, np.multiply)

# These give a view of their first argument, through which it can be written.
_VIEWS: dict[str, Builder] = {
    "broadcast_to": views.broadcast_to,
    "expand_dims": views.expand_dims,
    "flip": views.flip,
    "fliplr": lambda m: views.flip(m, 1),
    "flipud": lambda m: views.flip(m, 0),
    "lib.stride_tricks.sliding_window_view": views.sliding_window_view,
    "matrix_transpose": lambda x: views.swapaxes(x, -1, -2),
    "moveaxis": views.moveaxis,
    "ravel": _ravel,
    "reshape": views.reshape,
    "rot90": views.rot90,
    "squeeze": views.squeeze,
    "swapaxes": views.swapaxes,
    "transpose": views.transpose,
}
VIEWS = _by_function(_VIEWS)

_COMPUTED: dict[str, Builder] = {
    # Elementwise
    "angle": elementwise.angle,
    "around": formulas.round_,
    "astype": elementwise.astype,
    "clip": elementwise.clip,
    "copy": elementwise.copy,
    "diff": formulas.diff,
    "isclose": formulas.isclose,
    "isneginf": formulas.isneginf,
    "isposinf": formulas.isposinf,
    "nan_to_num": formulas.nan_to_num,
    "polyval": formulas.polyval,
    "round": formulas.round_,
    "select": formulas.select,
    "tril": partial(formulas.triangle, np.less_equal),
    "triu": partial(formulas.triangle, np.greater_equal),
    "where": elementwise.where,
    # Reductions
    "all": _reduction(np.logical_and, bool),
    "amax": _reduction(np.maximum),
    "amin": _reduction(np.minimum),
    "any": _reduction(np.logical_or, bool),
    "argmax": partial(_place, np.argmax),
    "argmin": partial(_place, np.argmin),
    "count_nonzero": statistics.count_nonzero,
    "linalg.norm": statistics.norm,
    "linalg.vector_norm": statistics.vector_norm,
    "max": _reduction(np.maximum),
    "mean": statistics.mean,
    "min": _reduction(np.minimum),
    "nanmax": _reduction(np.fmax),
    "nanmean": statistics.nanmean,
    "nanmin": _reduction(np.fmin),
    "nanprod": partial(statistics.skipping_nan, _prod),
    "nanstd": statistics.nanstd,
    "nansum": partial(statistics.skipping_nan, _sum),
    "nanvar": statistics.nanvar,
    "prod": _prod,
    "ptp": statistics.ptp,
    "std": statistics.std,
    "sum": _sum,
    "var": statistics.var,
    # Products
    "cross": vectors.numpy_cross,
    "dot": products.dot,
    "einsum": products.einsum,
    "linalg.cross": vectors.linalg_cross,
    "matmul": products.dot,
    "outer": products.outer,
    "vecdot": products.vecdot,
    # Along fibers
    "cumprod": partial(scans.along_axis, np.cumprod),
    "cumsum": partial(scans.along_axis, np.cumsum),
    "median": partial(scans.median, np.median),
    "nancumprod": partial(scans.skipping_nan, np.cumprod, 1),
    "nancumsum": partial(scans.skipping_nan, np.cumsum, 0),
    "nanmedian": partial(scans.median, np.nanmedian),
    # Joins
    "column_stack": joins.column_stack,
    "concatenate": joins.concatenate,
    "hstack": joins.hstack,
    "roll": joins.roll,
    "stack": joins.stack,
    "vstack": joins.vstack,
}
COMPUTED = _by_function(_COMPUTED)
# The first argument of each is a list of arrays, as is the second of `select`.
TAKE_LISTS: frozenset[Any] = frozenset(
    {np.column_stack, np.concatenate, np.hstack, np.select, np.stack, np.vstack}
)

_TAKE_TIMES = """
    all amax amin any argmax argmin array_equal astype clip copy count_nonzero cumsum diff max mean median min
    nancumsum nanmax nanmean nanmedian nanmin nansum ptp roll sum tril triu where
"""
TAKE_TIMES = TAKE_LISTS | {getattr(np, name) for name in _TAKE_TIMES.split()}  # Dates and durations.

# Each gets the ufunc first.
UFUNC_METHODS: dict[str, Builder] = {
    "accumulate": scans.accumulate,
    "outer": products.ufunc_outer,
    "reduce": partial(statistics.total, axis=0),
}

# These give a Python bool. As in NumPy, they pair the elements by position, whatever their labels.
VERDICTS = _by_function({"allclose": formulas.allclose, "array_equal": formulas.array_equal})

# These take the expressions themselves, and give something that is no new expression.
IMMEDIATE: dict[Any, Callable[..., Any]] = {
    np.copyto: copy_to,
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
}

# These read only the shape and dtype of their arguments.
DESCRIPTIVE = frozenset(
    {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj}
)
LIKE = frozenset({np.empty_like, np.zeros_like, np.ones_like, np.full_like})
