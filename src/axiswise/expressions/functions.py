"""The NumPy functions that stay lazy, each as a function of nodes with NumPy's parameter names.

A call that does not fit the parameters here falls back, as does any function that is not listed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axiswise.expressions import elementwise, formulas, joins, products, scans, statistics, vectors, views
from axiswise.expressions.graph import Node
from axiswise.expressions.layouts import is_contiguous
from axiswise.expressions.reductions import place_of_extreme
from axiswise.expressions.writing import copy_to

Table = dict[Any, Callable[..., Node]]


def _reduction(function: np.ufunc, dtype: Any = None) -> Callable[..., Node]:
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
VIEWS: Table = {
    np.broadcast_to: views.broadcast_to,
    np.expand_dims: views.expand_dims,
    np.flip: views.flip,
    np.fliplr: lambda m: views.flip(m, 1),
    np.flipud: lambda m: views.flip(m, 0),
    np.lib.stride_tricks.sliding_window_view: views.sliding_window_view,
    np.matrix_transpose: lambda x: views.swapaxes(x, -1, -2),
    np.moveaxis: views.moveaxis,
    np.ravel: _ravel,
    np.reshape: views.reshape,
    np.rot90: views.rot90,
    np.squeeze: views.squeeze,
    np.swapaxes: views.swapaxes,
    np.transpose: views.transpose,
}

COMPUTED: Table = {
    # Elementwise
    np.around: formulas.round_,
    np.astype: elementwise.astype,
    np.clip: elementwise.clip,
    np.copy: elementwise.copy,
    np.diff: formulas.diff,
    np.isclose: formulas.isclose,
    np.isneginf: formulas.isneginf,
    np.isposinf: formulas.isposinf,
    np.nan_to_num: formulas.nan_to_num,
    np.polyval: formulas.polyval,
    np.round: formulas.round_,
    np.select: formulas.select,
    np.tril: partial(formulas.triangle, np.less_equal),
    np.triu: partial(formulas.triangle, np.greater_equal),
    np.where: elementwise.where,
    # Reductions
    np.all: _reduction(np.logical_and, bool),
    np.amax: _reduction(np.maximum),
    np.amin: _reduction(np.minimum),
    np.any: _reduction(np.logical_or, bool),
    np.argmax: partial(_place, np.argmax),
    np.argmin: partial(_place, np.argmin),
    np.count_nonzero: statistics.count_nonzero,
    np.linalg.norm: statistics.norm,
    np.linalg.vector_norm: statistics.vector_norm,
    np.max: _reduction(np.maximum),
    np.mean: statistics.mean,
    np.min: _reduction(np.minimum),
    np.nanmax: _reduction(np.fmax),
    np.nanmean: partial(statistics.skipping_nan, statistics.mean),
    np.nanmin: _reduction(np.fmin),
    np.nanprod: partial(statistics.skipping_nan, _prod),
    np.nanstd: statistics.nanstd,
    np.nansum: partial(statistics.skipping_nan, _sum),
    np.nanvar: statistics.nanvar,
    np.prod: _prod,
    np.ptp: statistics.ptp,
    np.std: statistics.std,
    np.sum: _sum,
    np.var: statistics.var,
    # Along fibers
    np.cumprod: partial(scans.along_axis, np.cumprod),
    np.cumsum: partial(scans.along_axis, np.cumsum),
    np.median: partial(scans.median, np.median),
    np.nanmedian: partial(scans.median, np.nanmedian),
    # Products
    np.cross: vectors.numpy_cross,
    np.dot: products.dot,
    np.einsum: products.einsum,
    np.linalg.cross: vectors.linalg_cross,
    np.matmul: products.dot,
    np.outer: products.outer,
    np.vecdot: products.vecdot,
    # Joins
    np.column_stack: joins.column_stack,
    np.concatenate: joins.concatenate,
    np.hstack: joins.hstack,
    np.roll: joins.roll,
    np.stack: joins.stack,
    np.vstack: joins.vstack,
}
# The first argument of each is a list of arrays, as is the second of `select`.
TAKE_LISTS = frozenset({np.column_stack, np.concatenate, np.hstack, np.select, np.stack, np.vstack})

# Each gets the ufunc first.
UFUNC_METHODS: Table = {
    "accumulate": scans.accumulate,
    "outer": products.ufunc_outer,
    "reduce": partial(statistics.total, axis=0),
}

# These take the expressions themselves, and give something that is no new expression.
IMMEDIATE: dict[Any, Callable[..., Any]] = {
    np.allclose: lambda *args, **kwargs: bool(np.all(np.isclose(*args, **kwargs))),
    np.array_equal: lambda a1, a2: np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2))),
    np.copyto: copy_to,
    np.real: lambda val: val.real,
}

# These read only the shape and dtype of their arguments.
DESCRIPTIVE = frozenset(
    {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj}
)
LIKE = frozenset({np.empty_like, np.zeros_like, np.ones_like, np.full_like})
