"""xarray's `DataArray` and `Variable`."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from axiswise.interop.containers import class_of
from axiswise.interop.labels import Axis, Labels, LabelSource
from axiswise.interop.ndarrays import is_masked_array

Coordinates = tuple[dict[Hashable, Any], dict[Hashable, Any]]  # Their variables and their indexes.


class VariableSource(LabelSource):
    precedence, broadcasts_by_name, is_private = 1, True, False

    def __init__(self, container: Any) -> None:
        super().__init__(container, container.data, container.dims)

    def index(self, axis: int) -> Any:
        return None

    def new_axis(self, name: Hashable, length: int, labels: Any, attrs: Any = None) -> Axis:
        return Axis(name)

    def wrap(self, data: Any, labels: Labels) -> Any:
        xarray, is_ready = sys.modules["xarray"], data.ndim > 0 and not is_masked_array(data)
        return xarray.Variable(_dims(labels), data, kept_attrs(self.container), fastpath=is_ready)


class DataArraySource(VariableSource):
    precedence = 2

    def __init__(self, container: Any) -> None:
        super().__init__(container.variable)
        self.container, (self._coords, self._indexes) = container, _coordinates_of(container)

    def index(self, axis: int) -> Any:
        index = self._indexes.get(self.dims[axis])
        return None if index is None else index.to_pandas_index()

    def new_axis(self, name: Hashable, length: int, labels: Any, attrs: Any = None) -> Axis:
        if labels is None:
            return Axis(name)
        xarray, values = sys.modules["xarray"], labels.data if class_of(labels) == "DataArray" else labels
        if isinstance(values, sys.modules["pandas"].MultiIndex):
            coords = xarray.Coordinates.from_pandas_multiindex(values, name)
        else:
            values = list(values) if isinstance(values, tuple) else values
            coords = {name: (name, values, getattr(labels, "attrs", attrs))}
        holder = xarray.DataArray(np.zeros(length, bool), coords, [name])
        return DataArraySource(holder).labels().axes[0]

    def wrap(self, data: Any, labels: Labels) -> Any:
        variable = super().wrap(data, labels)
        dims = variable.dims
        coords, indexes = _merged(
            [it.coordinates(labels, dims) for it in labels.sources if isinstance(it, DataArraySource)]
        )
        # The ordinary constructor would copy every coordinate. `xarray.apply_ufunc` takes this way too.
        return sys.modules["xarray"].DataArray(
            variable, coords, name=self.container.name, indexes=indexes, fastpath=True
        )

    def coordinates(self, labels: Labels, dims: Sequence[Hashable]) -> Coordinates:
        """Those of its own that still describe the result, in new dicts."""
        kept, moved = set(), {}
        for dim, axis in zip(dims, labels.axes):
            for pick in axis.picks:
                if pick.source is self and self.dims[pick.axis] == dim:
                    kept.add(dim)
                    if not pick.is_whole:
                        moved[dim] = pick.key
        all_coords, all_indexes = (
            _coordinates_of(self.container.isel(moved)) if moved else (self._coords, self._indexes)
        )
        coords, indexes = dict(all_coords), dict(all_indexes)
        if not len(kept) == len(dims) == len(self.dims):
            for name, coordinate in all_coords.items():
                if not (kept.issuperset(own) if (own := coordinate.dims) else name not in dims):
                    del coords[name]
                    indexes.pop(name, None)
        return coords, indexes


def _merged(parts: list[Coordinates]) -> Coordinates:
    """As in xarray's arithmetic, coordinates are shared, and dropped if the operands disagree on them."""
    (coords, indexes), *others = parts
    disputed = set()
    for own, own_indexes in others:
        for name, coordinate in own.items():
            if name in indexes:
                continue
            if name in own_indexes:
                coords[name], indexes[name] = coordinate, own_indexes[name]
            elif not (
                coords.setdefault(name, coordinate) is coordinate or coordinate.broadcast_equals(coords[name])
            ):
                disputed.add(name)
    for name in disputed - indexes.keys():
        del coords[name]
    return coords, indexes


def _coordinates_of(array: Any) -> Coordinates:
    return dict(array.coords.variables), dict(array.xindexes)


def kept_attrs(container: Any) -> Any:
    """As by `xarray.apply_ufunc`."""
    attrs = container.attrs
    return attrs if attrs and sys.modules["xarray"].get_options()["keep_attrs"] is not False else None


def _dims(labels: Labels) -> list[Hashable]:
    """An axis with no name of its own gets xarray's default."""
    names = labels.names
    if None not in names and len(set(names)) == len(names):
        return names
    return [f"dim_{i}" if name is None or name in names[:i] else name for i, name in enumerate(names)]
