"""Finds the groups that `by` stands for, as the operands' own `groupby` would."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, cast

import numpy as np

from axiswise.containers.wrapping import operand_of
from axiswise.interop.containers import class_of, is_xarray
from axiswise.interop.ndarrays import as_array
from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged.groups import Groups
from axiswise.ragged.labels import Sorted, sort_codes, sort_labels
from axiswise.runtime.operands import Lazy, shape_of


class Grouped(NamedTuple):
    """The `arrays` have lost any columns or variables that are labels."""

    groups: Groups
    arrays: Sequence[Any]
    axis: Any


def grouped(arrays: Sequence[Any], by: Any, axis: Any) -> Grouped:
    holders = [_holder(it) for it in arrays]
    if xarrays := list(filter(is_xarray, holders)):
        return _in_xarray(max(xarrays, key=lambda it: len(it.dims)), arrays, by, axis)
    if frames := [it for it in holders if class_of(it) in ("Series", "DataFrame")]:
        return _in_pandas(max(frames, key=np.ndim), arrays, by, axis)
    return Grouped(Groups(None, *_sorted(by)), arrays, _given_or_only(axis, arrays))


def _holder(array: Any) -> Any:
    """An expression with labels gives a holder of those, with no data."""
    if not (isinstance(array, Lazy) and (operand := operand_of(array))):
        return array
    return operand.labels.wrap(np.broadcast_to(False, operand.data.shape))


def _given_or_only(axis: Any, arrays: Sequence[Any]) -> Any:
    if axis is None and any(class_of(it) == "Dataset" or len(shape_of(it)) > 1 for it in arrays):
        raise TypeError("group_apply needs `axis`, unless the arrays are 1-D or `by` names its own dimension")
    return 0 if axis is None else axis


def _sorted(by: Any) -> Sorted:
    """For an array of labels, of any library."""
    pandas, dtype = sys.modules.get("pandas"), getattr(by, "dtype", None)
    if pandas and isinstance(by, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        if not isinstance(dtype, np.dtype) or dtype.hasobject:
            return sort_codes(*pandas.factorize(by, sort=True))
        by = by.to_numpy()
    if isinstance(by, list | tuple) and any(isinstance(it, str) for it in by):
        by = np.fromiter(by, object, len(by))  # NumPy would make a string of NaN.
    by = cast(Any, by).eval() if isinstance(by, Lazy) else by
    labels = on_host(as_array(by, "by"))
    if labels.ndim != 1:
        what = f"has shape {labels.shape}" if labels.ndim else f"is {by!r}"
        raise ValueError(
            f"`by` must be a 1-D array with a label for each position along the axis, but {what}"
        )
    return sort_labels(labels)


def _require_same_index(own: Any, theirs: Any) -> None:
    if own is not None and theirs is not None and len(own) == len(theirs) and not own.equals(theirs):
        raise ValueError(
            "`by` and the array have unequal labels; align them, or pass `by.to_numpy()` to pair by position"
        )


def _in_pandas(holder: Any, arrays: Sequence[Any], by: Any, axis: Any) -> Grouped:
    pandas, axis = sys.modules["pandas"], 0 if axis is None else axis
    is_across = holder.ndim == 2 and (axis in (1, -1, "columns") or axis == holder.columns.name)
    frame = holder if holder.ndim == 2 and not is_across else pandas.DataFrame(index=holder.axes[is_across])
    keys = by if isinstance(by, list) else [by]
    if isinstance(by, list) and not (by and all(_is_key(it, frame) for it in by)):
        return Grouped(Groups(None, *_sorted(by)), arrays, axis)
    names = [it.key if isinstance(it, pandas.Grouper) else it for it in keys]
    if columns := list(dict.fromkeys(it for it in names if _is_name(it) and it in frame.columns)):
        by = frame[columns[0]] if len(keys) == 1 and keys[0] is names[0] else by
        arrays = [_without(it, columns) for it in arrays]
    if hasattr(by, "shape"):
        _require_same_index(by.index if class_of(by) == "Series" else None, frame.index)
        name = None if isinstance(by, pandas.MultiIndex) else getattr(by, "name", None)
        return Grouped(Groups(name, *_sorted(by)), arrays, axis)
    numbered, place = frame[columns].copy(), "position of the row"
    numbered[place] = np.arange(len(frame))
    own = numbered.groupby(by, observed=True)[place]
    # With a frequency pandas sorts the rows, and numbers their groups in that order.
    places, numbers = own.shift(0).to_numpy(float), own.ngroup().to_numpy(float)
    codes, is_grouped = np.full(len(frame), -1), ~np.isnan(places + numbers)
    codes[places[is_grouped].astype(np.intp)] = numbers[is_grouped]
    return Grouped(Groups(None, *sort_codes(codes, own.size().index)), arrays, axis)


def _is_name(key: Any) -> bool:
    return isinstance(key, str | int | float | tuple | np.generic)


def _is_key(item: Any, frame: Any) -> bool:
    """Whether this item of a list is one of several ways to group, as opposed to one row's label."""
    if _is_name(item):
        return item in frame.columns or item in frame.index.names
    return isinstance(item, sys.modules["pandas"].Grouper | Mapping) or callable(item) or np.ndim(item) > 0


def _without(array: Any, columns: list[Hashable]) -> Any:
    return array.drop(columns=columns, errors="ignore") if class_of(array) == "DataFrame" else array


def _in_xarray(holder: Any, arrays: Sequence[Any], by: Any, axis: Any) -> Grouped:
    dims = tuple(holder.dims)
    if hasattr(axis, "__index__") and class_of(holder) != "Dataset":
        axis = dims[np.lib.array_utils.normalize_axis_index(axis, len(dims))]
    grouper = by if hasattr(by, "factorize") and not hasattr(by, "shape") else None
    if grouper:
        by = axis if axis is not None else dims[_given_or_only(axis, arrays)]
    elif isinstance(by, Mapping) or (isinstance(by, list) and by and all(_names(holder, it) for it in by)):
        if len(by) != 1:
            raise ValueError("`by` must name one variable; for several, pass labels that join them")
        by, grouper = next(iter(by.items())) if isinstance(by, Mapping) else (by[0], None)
    if isinstance(by, str):
        arrays = [it.drop_vars(by) if by in getattr(it, "data_vars", ()) else it for it in arrays]
        by = holder[by]
    if class_of(by) != "DataArray" or by.ndim != 1 or by.dims[0] not in dims:
        return Grouped(
            Groups(getattr(by, "name", None) or "group", *_sorted(by)), arrays, _given_or_only(axis, arrays)
        )
    if axis not in (None, dim := by.dims[0]):
        raise ValueError(f"`by` lies along {dim!r}, but `axis` is {axis!r}")
    _require_same_index(by.indexes.get(dim), getattr(holder, "indexes", {}).get(dim))
    if grouper:
        encoded = deepcopy(grouper).factorize(by)
        if encoded.codes.shape != by.shape:
            raise ValueError("`by` must put each position in at most one group")
        (name,) = encoded.unique_coord.dims
        labels, order, pointers = sort_codes(encoded.codes.to_numpy().astype(np.int64), encoded.full_index)
    else:
        name, (labels, order, pointers) = "group" if by.name is None else by.name, _sorted(by.to_numpy())
    return Grouped(Groups(name, labels, order, pointers, by.attrs), arrays, dim)


def _names(holder: Any, item: Any) -> bool:
    return isinstance(item, str) and item.partition(".")[0] in (
        *getattr(holder, "coords", ()),
        *holder.dims,
        *getattr(holder, "data_vars", ()),
    )
