"""Names that come from the call: those of a new axis, and the keys of a dict of results."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from axiswise.interop.containers import class_of
from axiswise.interop.labels import Axis, LabelSource


def new_axes(new_dim: Any, shape: Sequence[int], model: LabelSource, others: Sequence[Axis]) -> list[Axis]:
    """The axes of this `shape` that `new_dim` describes. They come beside the `others`."""
    names = new_dim if isinstance(new_dim, Mapping | tuple | list) else [new_dim]
    if len(names) != len(shape):
        raise ValueError(f"`new_dim` names {len(names)} axes, but the function returns shape {tuple(shape)}")
    axes: list[Axis] = []
    for name, length in zip(names, shape):
        labels = new_dim[name] if isinstance(new_dim, Mapping) else None
        if labels is not None and len(labels) != length:
            raise ValueError(f"`new_dim` has {len(labels)} labels for {name!r}, whose length is {length}")
        if model.broadcasts_by_name and name in [axis.name for axis in (*others, *axes)]:
            raise ValueError(f"`new_dim` is {name!r}, which is another dimension of the result")
        axes.append(model.new_axis(name, length, labels))
    return axes


def gathered(results: dict[Hashable, Any]) -> Any:
    """A Dataset of DataArrays, or a DataFrame of Series with one index. Anything else stays a dict."""
    kinds, parts = set(map(class_of, results.values())), list(results.values())
    if kinds == {"Series"} and all(it.index.equals(parts[0].index) for it in parts):
        return sys.modules["pandas"].DataFrame(results, copy=False)
    if kinds == {"DataArray"}:
        return sys.modules["xarray"].Dataset({key: _apart(key, it, parts) for key, it in results.items()})
    return results


def _apart(key: Hashable, array: Any, others: Sequence[Any]) -> Any:
    """Renames each dimension that would clash with another result's, or take labels that are not its own."""

    def is_labelled(it: Any, dim: Hashable) -> bool:
        return any(dim in coordinate.dims for coordinate in it.coords.values())

    def clashes(other: Any, dim: Hashable) -> bool:
        if is_labelled(array, dim):
            return dim in other.indexes and not other.indexes[dim].equals(array.indexes.get(dim))
        return dim in other.dims and (other.sizes[dim] != array.sizes[dim] or is_labelled(other, dim))

    clashing = [dim for dim in array.dims if any(clashes(other, dim) for other in others)]
    return array.rename({dim: f"{dim}_{key}" for dim in clashing}) if clashing else array
