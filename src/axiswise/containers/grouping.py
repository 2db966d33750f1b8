"""Finds the groups that `by` stands for, as the operands' own `groupby` would."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, cast

import numpy as np

from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.interop.containers import class_of, is_xarray
from axiswise.interop.ndarrays import as_array
from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged.groups import Groups
from axiswise.ragged.labels import Sorted, sort_codes, sort_labels
from axiswise.runtime.call import Call
from axiswise.runtime.operands import Lazy, shape_of
from axiswise.types import Array

_STACKED = "stacked groups"


class Grouped(NamedTuple):
    """The `arrays` have lost any columns or variables that are labels."""

    groups: Groups
    arrays: Sequence[Any]
    axis: Any


def in_groups(call: Call, by: Any, then: Callable[[Call], Any]) -> Any:
    """`then` carries out a call that has its groups."""
    count = len(call.operands)
    arrays, params = call.arguments[:count], call.arguments[count:]

    def run(groups: Groups, operands: Sequence[Any], axis: Any) -> Any:
        return then(call._replace(arguments=(*operands, *params), axis=axis, groups=groups))

    if xarrays := list(filter(is_xarray, arrays)):
        holder = max(xarrays, key=lambda it: (_names(it, by), len(it.dims)))
        found = _in_xarray(holder, arrays, by, call.axis)
        return _unstacked(run(*found)) if found.groups.name == _STACKED else run(*found)
    if frames := [it for it in arrays if class_of(it) in ("Series", "DataFrame")]:
        groups, arrays, axis = _in_pandas(max(frames, key=np.ndim), arrays, by, call.axis)
        if call.new_dim is None and (columns := _columns_by_dtype(arrays, axis)):
            parts = [[it.iloc[:, own] if it.ndim == 2 else it for it in arrays] for own in columns]
            return _side_by_side([run(groups, part, axis) for part in parts], np.concatenate(columns))
        return run(groups, arrays, axis)
    return run(Groups(None, *_sorted(by)), arrays, _given_or_only(call.axis, arrays))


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
    if isinstance(by, list | tuple) and _would_be_changed(by):
        by = np.fromiter(by, object, len(by))
    by = cast(Any, by).eval() if isinstance(by, Lazy) else by
    labels = on_host(as_array(by, "by"))
    if labels.ndim != 1:
        what = f"has shape {labels.shape}" if labels.ndim else f"is {by!r}"
        raise ValueError(
            f"`by` must be a 1-D array with a label for each position along the axis, but {what}"
        )
    return sort_labels(labels)


def _would_be_changed(labels: Sequence[Any]) -> bool:
    """In an array, NaN beside strings would be a string, and large integers beside NaN would be rounded."""
    if any(isinstance(it, str) for it in labels):
        return True
    is_large = (isinstance(it, int | np.integer) and abs(int(it)) > 1 << 53 for it in labels)
    return np.asarray(labels).dtype.kind == "f" and any(is_large)


def _require_same_index(own: Any, theirs: Any) -> None:
    if own is not None and theirs is not None and len(own) == len(theirs) and not own.equals(theirs):
        raise ValueError(
            "`by` and the array have unequal labels; align them, or pass `by.to_numpy()` to pair by position"
        )


def _in_pandas(holder: Any, arrays: Sequence[Any], by: Any, axis: Any) -> Grouped:
    pandas, axis = sys.modules["pandas"], 0 if axis is None else axis
    is_across = _is_across(holder, axis)
    frame = holder if holder.ndim == 2 and not is_across else pandas.DataFrame(index=holder.axes[is_across])
    keys = by if isinstance(by, list) else [by]
    has_keys = all if len(keys) == len(frame) else any  # With any, pandas names the one that is unknown.
    if isinstance(by, list) and not (by and has_keys(_is_key(it, frame) for it in by)):
        return Grouped(Groups(None, *_sorted(by)), arrays, axis)
    for key in keys:
        if _is_column(key, frame):
            arrays = [_without(it, [key.name]) for it in arrays]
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
    labels = own.size().index
    if isinstance(by, pandas.Grouper) and not by.sort:
        ranks, ordered = labels.factorize(sort=True)
        codes, labels = np.append(ranks, -1)[codes], ordered.set_names(labels.names)
    return Grouped(Groups(None, *sort_codes(codes, labels)), arrays, axis)


def _is_column(key: Any, frame: Any) -> bool:
    """Whether it is the frame's own column, and no copy."""
    if class_of(key) != "Series" or class_of(frame.get(key.name)) != "Series":
        return False
    own, given = frame[key.name].values, key.values
    return own is given or (type(own) is type(given) is np.ndarray and np.shares_memory(own, given))


def _is_name(key: Any) -> bool:
    return isinstance(key, str | int | float | tuple | np.generic)


def _is_key(item: Any, frame: Any) -> bool:
    """Whether this item of a list is one of several ways to group, as opposed to one row's label."""
    if _is_name(item):
        return item in frame.columns or item in frame.index.names
    return isinstance(item, sys.modules["pandas"].Grouper | Mapping) or callable(item) or np.ndim(item) > 0


def _without(array: Any, columns: list[Hashable]) -> Any:
    return array.drop(columns=columns, errors="ignore") if class_of(array) == "DataFrame" else array


def _columns_by_dtype(arrays: Sequence[Any], axis: Any) -> list[Array]:
    """The positions of each dtype in the only DataFrame, if it has several. In pandas each keeps its own."""
    frame, *others = sorted(arrays, key=lambda it: class_of(it) != "DataFrame")
    if (
        class_of(frame) != "DataFrame"
        or _is_across(frame, axis)
        or any(class_of(it) != "Series" for it in others)
    ):
        return []
    codes, dtypes = frame.dtypes.factorize()
    return [np.flatnonzero(codes == code) for code in range(len(dtypes))] if len(dtypes) > 1 else []


def _is_across(holder: Any, axis: Any) -> bool:
    return bool(holder.ndim == 2 and (axis in (1, -1, "columns") or axis == holder.columns.name))


def _side_by_side(results: Sequence[Any], positions: Array) -> Any:
    """Joins the results for some columns each, whose `positions` are given in that order."""
    joined = []
    for frames in zip(*map(parts_of, results), strict=True):
        if not all(it.index.equals(frames[0].index) for it in frames):
            raise ValueError("`func` returned scalars for some columns, and arrays for others")
        joined.append(sys.modules["pandas"].concat(frames, axis=1).iloc[:, np.argsort(positions)])
    return packed(joined, bundle_of(results[0]))


def _in_xarray(holder: Any, arrays: Sequence[Any], by: Any, axis: Any) -> Grouped:
    dims = tuple(holder.dims)
    if hasattr(axis, "__index__") and class_of(holder) != "Dataset":
        axis = dims[np.lib.array_utils.normalize_axis_index(axis, len(dims))]
    keys: list[tuple[Any, Any]] = [(by, None)]  # Each with its grouper, if it has one.
    if hasattr(by, "factorize") and not hasattr(by, "shape"):
        keys = [(axis if axis is not None else dims[_given_or_only(axis, arrays)], by)]
    elif isinstance(by, Mapping) and by:
        keys = list(by.items())
    elif isinstance(by, list) and by and all(_names(holder, it) for it in by):
        keys = [(name, None) for name in by]
    each = []
    for key, grouper in keys:
        if isinstance(key, str):
            arrays = [it.drop_vars(key) if key in getattr(it, "data_vars", ()) else it for it in arrays]
            key = holder[key]
        if class_of(key) != "DataArray" or key.ndim != 1 or key.dims[0] not in dims:
            groups = Groups(getattr(key, "name", None) or "group", *_sorted(key))
            return Grouped(groups, arrays, _given_or_only(axis, arrays))
        if axis not in (None, dim := key.dims[0]):
            raise ValueError(f"`by` lies along {dim!r}, but `axis` is {axis!r}")
        _require_same_index(key.indexes.get(axis := dim), getattr(holder, "indexes", {}).get(dim))
        each.append(_by_variable(key, grouper))
    return Grouped(each[0] if len(each) == 1 else _stacked(each), arrays, axis)


def _names(holder: Any, key: Any) -> bool:
    known = *getattr(holder, "coords", ()), *getattr(holder, "data_vars", ())
    return isinstance(key, str) and key.partition(".")[0] in known


def _by_variable(variable: Any, grouper: Any) -> Groups:
    if grouper is None:
        name = "group" if variable.name is None else variable.name
        return Groups(name, *_sorted(variable.to_numpy()), variable.attrs)
    encoded = deepcopy(grouper).factorize(variable)
    if encoded.codes.shape != variable.shape:
        raise ValueError("`by` must put each position in at most one group")
    found = sort_codes(encoded.codes.to_numpy().astype(np.int64), encoded.full_index)
    return Groups(encoded.unique_coord.dims[0], *found, variable.attrs)


def _stacked(each: Sequence[Groups]) -> Groups:
    """A group for each combination of labels that occurs."""
    codes = np.empty((len(each), len(each[0].order)), np.intp)
    for own, groups in zip(codes, each):
        own[groups.order] = np.repeat(np.arange(-1, groups.count), np.diff(groups.pointers, prepend=0))
    joint = np.ravel_multi_index(codes, [max(it.count, 1) for it in each], "clip")
    _, order, pointers = sort_labels(np.ma.MaskedArray(joint, (codes < 0).any(0)))
    levels, names = [it.labels for it in each], [it.name for it in each]
    labels = sys.modules["pandas"].MultiIndex(levels, codes[:, order[pointers[:-1]]], names=names)
    return Groups(_STACKED, labels, order, pointers)


def _unstacked(result: Any) -> Any:
    """xarray gives each of several keys a dimension, with NaN for a combination that does not occur."""
    parts = [it.unstack(_STACKED) if _STACKED in it.dims else it for it in parts_of(result)]
    return packed(parts, bundle_of(result))
