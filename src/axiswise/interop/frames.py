"""pandas' `Series` and `DataFrame`."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from axiswise.interop.labels import Axis, Labels, LabelSource
from axiswise.interop.ndarrays import is_masked_array, is_plain

_DIMS = ("index", "columns")


class FrameSource(LabelSource):
    precedence, broadcasts_by_name, is_private = 0, False, True

    def __init__(self, container: Any) -> None:
        values, self._has_missing = _values(container)
        super().__init__(container, values, _DIMS[: container.ndim])
        self._indexes = container.axes

    def index(self, axis: int) -> Any:
        return self._indexes[axis]

    def new_axis(self, name: Hashable, length: int, labels: Any, attrs: Any = None) -> Axis:
        pandas = sys.modules["pandas"]
        is_index = isinstance(labels, pandas.Index)
        index = labels if is_index else pandas.Index(range(length) if labels is None else labels)
        named = index if name is None else index.rename(name)
        return FrameSource(pandas.Series(np.zeros(length, bool), named)).labels().axes[0]

    def dim_called(self, name: Hashable) -> Hashable:
        if name in self.dims:
            return name
        aliases = {index.name: dim for index, dim in zip(self.container.axes[::-1], self.dims[::-1])}
        return {"rows": "index", **aliases}.get(name, name)

    def wrap(self, data: Any, labels: Labels) -> Any:
        """What pandas cannot hold stays bare: a scalar, three or more axes, units, or a lazy array."""
        if not (is_plain(data) or is_masked_array(data)) or data.ndim not in (1, 2):
            return data
        pandas = sys.modules["pandas"]
        indexes = [axis.picks[0].labels if axis.picks else None for axis in labels.axes]
        if data.ndim == 2:
            result = pandas.DataFrame(data, *indexes, copy=False)
        else:
            name = self.container.name if len(self.dims) == 1 else None
            result = pandas.Series(data, *indexes, name=name, copy=False)
        if self._has_missing:  # They were NaN to the function.
            return _nullable(result) if data.ndim == 1 else result.apply(_nullable)
        return result.infer_objects() if data.dtype == object else result

    def assign(self, data: Any) -> None:
        self.container.iloc[:] = data


def dtypes_of(container: Any, values: Any) -> set[Any]:
    """Given its `to_numpy()`. A view has one dtype, and a wide frame's `dtypes` are slow to ask for."""
    first = container if container.ndim == 1 else container.iloc[:, 0]
    is_alike = first is container or np.may_share_memory(values, first.to_numpy())
    return {first.dtype} if is_alike else set(container.dtypes)


def _values(container: Any) -> tuple[Any, bool]:
    """Read-only, and whether a nullable column has missing values, which become NaN.

    They are Python's numbers if no dtype holds all the integers.
    """
    values, has_missing = container.to_numpy(), False
    dtypes = dtypes_of(container, values) if values.size else set()
    if dtypes - {values.dtype} and all(dtype.kind in "biuf" for dtype in dtypes):
        columns = [container] if container.ndim == 1 else [column for _, column in container.items()]
        has_missing = any(not isinstance(it.dtype, np.dtype) and it.hasnans for it in columns)
        if values.dtype == object:
            values = np.stack(list(map(_numbers, columns))).T.reshape(container.shape)
        if values.dtype.kind == "f" and any(map(_is_rounded, columns)):
            values = np.stack([it.to_numpy(object, na_value=np.nan) for it in columns])
            values = values.T.reshape(container.shape)
    values = values.view()
    values.flags.writeable = False
    return values, has_missing


def _nullable(column: Any) -> Any:
    pandas = sys.modules["pandas"]
    values = pandas.array(column.to_numpy(na_value=None) if column.dtype == object else column.to_numpy())
    return pandas.Series(values, column.index, name=column.name)


def _numbers(column: Any) -> Any:
    values = column.to_numpy()
    return column.to_numpy(float, na_value=np.nan) if values.dtype == object else values


def _is_rounded(column: Any) -> bool:
    if column.dtype.kind not in "iu":
        return False
    integers = column.dropna().to_numpy()
    return any(float(it) != it for it in integers[(integers > 2**53) | (integers < -(2**53))].tolist())
