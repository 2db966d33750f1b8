"""A call on an xarray Dataset is a call on each of its variables that has the dimension."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.interop.containers import is_dataset
from axiswise.interop.xarrays import kept_attrs
from axiswise.runtime.call import Call


def positions_in(call: Call) -> list[int]:
    """Not of one that goes whole to every call."""
    return [position for position in call.operands if is_dataset(call.arguments[position])]


def over_variables(call: Call, carry_out: Callable[[Call], Any]) -> Any:
    positions = positions_in(call)
    model, dims = call.arguments[positions[0]], set(call.applied)
    for axis in dims.difference(model.dims):
        raise ValueError(f"`axis` of a Dataset must name one of {tuple(model.dims)}, and {axis!r} does not")
    if not (names := _chosen(model, dims)):
        raise ValueError(f"`{call.name_of(positions[0])}` has no variable of numbers to compute on")
    others = [(call.name_of(position), call.arguments[position]) for position in positions[1:]]
    for argument, other in [*others, *(("out", out) for out in call.outs if out is not None)]:
        if not is_dataset(other) or not other.data_vars.keys() >= set(names):
            raise ValueError(f"`{argument}` must be a Dataset with the variables {names}")
    results = {}
    for name in names:
        arguments = [it[name] if i in positions else it for i, it in enumerate(call.arguments)]
        outs = [None if out is None else out[name] for out in call.outs]
        results[name] = carry_out(call.with_outs(outs)._replace(arguments=arguments))
    columns = list(zip(*map(parts_of, results.values()), strict=True))
    outs = [*call.outs, *[None] * len(columns)]
    gathered = [
        _gathered(model, dict(zip(names, column)), dims) if out is None else out
        for column, out in zip(columns, outs)
    ]
    return packed(gathered, bundle_of(results[names[0]]))


def _chosen(dataset: Any, dims: set[Hashable]) -> list[Hashable]:
    """The bounds of a coordinate are labels, not data. Like xarray's reductions, a fiber needs numbers."""
    bounds = {coordinate.attrs.get("bounds") for coordinate in dataset.coords.values()}
    return [
        name
        for name, variable in dataset.data_vars.items()
        if name not in bounds
        and (not dims or (dims.issubset(variable.dims) and variable.dtype.kind not in "OSUMm"))
    ]


def _gathered(model: Any, results: dict[Hashable, Any], dims: set[Hashable]) -> Any:
    """The other variables are kept, unless they lie along an axis that the results do not keep."""
    xarray = sys.modules["xarray"]
    for name, result in results.items():
        if not isinstance(result, xarray.DataArray):
            raise TypeError(
                f"the result for {name!r} is {type(result).__name__}, which a Dataset cannot hold"
            )
    labels = {name for name, it in model.coords.variables.items() if it.dims and dims.issuperset(it.dims)}
    is_kept = all(
        it.sizes.get(dim) == model.sizes[dim] and labels <= it.coords.keys()
        for it in results.values()
        for dim in dims
    )
    rest = model if is_kept else model.drop_dims(dims)
    variables = {name: results.get(name, rest.get(name)) for name in model if name in results or name in rest}
    gathered = xarray.Dataset(variables, attrs=kept_attrs(model))
    return gathered.assign_coords(rest.drop_vars(gathered.variables, errors="ignore").coords)


def flipped(thing: Any, axis: Any) -> Any:
    """No expression can stand for several arrays or for units, but xarray's own view moves no data either."""
    dims = thing.dims if axis is None else axis if isinstance(axis, (tuple, list)) else [axis]
    dims = [it if is_dataset(thing) or isinstance(it, str) else thing.dims[it] for it in dims]
    return thing.isel(dict.fromkeys(dims, slice(None, None, -1)))
