"""`flip`"""

from typing import Any

import numpy as np

from axiswise.api.keywords import axis_or_dim
from axiswise.api.lazy import lazy
from axiswise.containers import datasets
from axiswise.containers.detection import is_duck
from axiswise.expressions.dispatch import view_of
from axiswise.expressions.expr import Expr
from axiswise.expressions.labelled import numbered
from axiswise.graph.views import flip as flipped
from axiswise.interop.containers import is_dataset, is_xarray
from axiswise.interop.ndarrays import without_empty_mask

Axes = int | str | tuple[int | str, ...] | None


def flip(x: Any, axis: Axes = None, *, dim: Axes = None) -> Expr:
    """A reversed view, which moves no data.

    Parameters
    ----------
    x
        An array or an `Expr`.
    axis, dim
        An axis or several, by number or by name. None reverses all.

    Returns
    -------
    An `Expr`. That of an array is writable, with `=`, `+=` and the like. A Dataset, or an array
    with masked values or units, gives its library's own view.

    Examples
    --------
    >>> y = np.zeros(3)
    >>> aw.flip(y)[:2] = [1, 2]
    >>> y
    array([0., 2., 1.])
    """
    axis = axis_or_dim(axis, dim)
    if is_dataset(x) or (is_xarray(x) and is_duck(x.data)):
        return datasets.flipped(x, axis)  # type: ignore[no-any-return]
    if is_duck(without_empty_mask(x)):
        return np.flip(x, axis)  # type: ignore[no-any-return]
    source = lazy(x)
    return view_of(source, lambda node: flipped(node, numbered(source, axis)))
