"""A call on Dask arrays builds a graph, with a task for each block of whole fibers."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import getitem
from typing import Any

import numpy as np

from axiswise.containers.blocks import Index, Layer, as_dask, dask_array, map_blocks
from axiswise.containers.dask_graph import as_dask_arrays
from axiswise.containers.detection import is_duck
from axiswise.containers.halos import with_halos
from axiswise.containers.wrapping import known_shape, node_for
from axiswise.errors import Unsupported
from axiswise.frontend.bundles import TUPLE, Bundle, bundle_of, packed, parts_of
from axiswise.graph import writing
from axiswise.graph.handle import Handle, is_chunked, node_of, outside_scope
from axiswise.interop.containers import class_of, is_dask
from axiswise.interop.ndarrays import is_masked_array, is_plain, is_tensor
from axiswise.runtime import masks, options, outputs
from axiswise.runtime.call import Call, Place, own_places
from axiswise.runtime.columns import broken_promise
from axiswise.runtime.description import Description, ResultType, describe, refuse_lost_writes, stand_in
from axiswise.runtime.execution import on_arrays
from axiswise.runtime.explain import name_of
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.freezing import frozen
from axiswise.runtime.joining import holds
from axiswise.runtime.kernel_call import KernelCall
from axiswise.runtime.lining_up import line_up
from axiswise.runtime.operands import as_operand, overrides_numpy, shape_of
from axiswise.runtime.python_views import read_only
from axiswise.types import DType, Shape

Operands = dict[int, tuple[Any, Index]]  # Dask arrays, by their positions among the arguments.
_OBJECT = np.dtype(object)


def labels_dask(value: Any) -> bool:
    """Whether it is a DataArray on Dask. One that gets this far goes whole to the function."""
    return class_of(value) == "DataArray" and is_dask(value.data)


def in_blocks(call: Call, then: Callable[[Call], Any]) -> Any:
    """`then` carries out a formula on expressions."""
    result = _formula(call, then) if call.is_formula else _applied(call.promising())
    parts = list(parts_of(result))
    if call.out is not None:
        _check_outs(call.outs, parts)
    wrap = next((type(it) for it in call.arguments if isinstance(it, Handle)), None)
    for number, (part, out) in enumerate(zip(parts, [*call.outs, *[None] * len(parts)])):
        if out is not None:
            parts[number] = _stored(_lowered(part), out)
        elif wrap:
            parts[number] = wrap(node_for(part, "result"))
        else:
            parts[number] = _lowered(part)
    return packed(parts, bundle_of(result))


def _formula(call: Call, then: Callable[[Call], Any]) -> Any:
    arguments = [
        Handle(node_for(it, call.name_of(i))) if is_dask(it) and not any(map(is_duck, call.arguments)) else it
        for i, it in enumerate(call.arguments)
    ]
    return then(call._replace(arguments=arguments, out=None))


def _lowered(value: Any) -> Any:
    return as_dask_arrays([node_of(value)])[0] if isinstance(value, Handle) else value


def _check_outs(outs: tuple[Any, ...], results: list[Any]) -> None:
    models = [
        None
        if out is None
        else stand_in(out.shape, out.dtype)
        if is_dask(out) or is_masked_array(out)
        else writing.writable(out)
        for out in outs
    ]
    outputs.check_outputs(models, [(result.shape, result.dtype) for result in results])


def _stored(result: Any, out: Any) -> Any:
    """A Dask array takes the result's graph. Memory is filled at once."""
    if is_dask(out):
        out[...] = as_dask(result if is_dask(result) else np.asarray(result)).astype(out.dtype)
    else:
        array = result.compute() if is_dask(result) else result
        writing.store(
            node_for(np.asarray(array), "result"), np.ma.getdata(out) if is_masked_array(out) else out
        )
        masks.deliver_mask(out, array)
    return out


def describe_blocks(call: Call) -> Description:
    """`describe`, for a call whose arguments may be Dask's. It raises what the call would about them."""
    return _describe(replace(_on_stand_ins(call), fixes_lengths=False))


def _describe(call: KernelCall) -> Description:
    with options.options(compile=True):  # The option must change no result's type or labels.
        return describe(call)


def _on_stand_ins(call: Call) -> KernelCall:
    arguments = [_stand_in(it, call.name_of(i)) for i, it in enumerate(call.arguments)]
    return masks.on_data(line_up(call._replace(arguments=arguments)))


def _stand_in(lazy: Any, name: str) -> Any:
    """Of the same class as its blocks, if it has any."""
    if labels_dask(lazy):
        return lazy.copy(deep=False, data=_stand_in(lazy.data, name))
    if not (isinstance(lazy, Handle) or is_dask(lazy)):
        return lazy
    array, like = stand_in(known_shape(lazy, name), lazy.dtype), _kind_of_blocks(lazy)
    if is_masked_array(like):
        return np.ma.MaskedArray(array, stand_in(array.shape, np.dtype(bool)))
    return array if is_plain(like) or is_tensor(like) else array.view(OtherArray)


class OtherArray(np.ndarray[Any, Any]):
    """Stands for blocks that no kernel takes."""


def _kind_of_blocks(array: Any) -> Any:
    return dask_array().utils.meta_from_array(array, 1) if is_dask(array) else np.empty(0)


@dataclass
class _BlockCall:
    """The call on one block. At the `positions` of the blocks, `call` has None or what labels one.

    It travels to the workers, so it holds no more than they need.
    """

    call: Call
    positions: list[int]
    types: list[ResultType]
    bundle: Bundle | None

    def run(self, *blocks: Any) -> Any:
        arguments = list(self.call.arguments)
        for position, block in zip(self.positions, blocks):
            array = read_only(
                as_operand(block, self.call.name_of(position))
            )  # Other tasks may be reading it.
            arguments[position] = label(array) if (label := arguments[position]) else array
        return on_arrays(self.call._replace(arguments=arguments))

    def __call__(self, outer: Shape, *blocks: Any) -> Any:
        promised = [(tuple(self.call.joined(outer, it.core or ())), it.dtype) for it in self.types]
        if 0 in outer:
            parts = [np.empty(shape, dtype) for shape, dtype in promised]
        else:
            value = self.run(*blocks)
            if isinstance(value, dict) and self.bundle:
                value = tuple(value[key] for key in self.bundle.keys)
            made = zip(parts_of(value), promised, strict=True)
            parts = [
                _as_promised(as_operand(part, "result"), *promise, self.call.core_place(len(outer)))
                for part, promise in made
            ]
        return parts[0] if len(parts) == 1 else tuple(parts)


def _as_promised(block: Any, shape: Shape, dtype: DType, place: Place) -> Any:
    """Dask trusts what it was told of a block, so one that differs would spoil the whole array."""
    if block.ndim < len(shape):  # It ran in Python, and gave only scalars.
        own = own_places(place, len(shape) - block.ndim)
        block = np.expand_dims(block, tuple(own))
        for axis in own:
            block = block.repeat(shape[axis], axis)
    if block.shape != shape:
        raise ValueError(
            f"results of unequal length: a block of results has shape {block.shape}, not {shape}"
        )
    if not holds(dtype, block.filled(0) if is_masked_array(block) else block):
        raise broken_promise(block.dtype, dtype)
    return block.astype(dtype, copy=False)


def _applied(call: Call) -> Any:
    if call.windows:
        stand_ins = [_stand_in(it, call.name_of(i)) for i, it in enumerate(call.arguments)]
        arguments = list(map(_without_expression, call.arguments))
        return with_halos(call._replace(arguments=arguments), call._replace(arguments=stand_ins))
    lined_up = _on_stand_ins(call)
    try:
        types, binding = description = _describe(replace(lined_up, private=tuple(call.operands)))
        types = call.groups.promised(call, description) if call.groups else types
        refuse_lost_writes(binding)
        bundle, falls_back = binding.trace.bundle, False
        types = types if binding.trace.returns else _declared(lined_up)
    except Unsupported as refusal:
        fall_back(call.function, refusal)
        types = _declared(lined_up)
        bundle, falls_back = TUPLE if len(types) > 1 else None, True
    call = call._replace(arguments=list(map(_without_expression, call.arguments)), out=None)
    operands = _operands(call)
    outer = {f"outer {i}": length for i, length in enumerate(lined_up.shape, -len(lined_up.shape))}
    constants = [_labeller(it) if position in operands else it for position, it in enumerate(call.arguments)]
    function, constants = frozen((call.function, constants))
    shipped = call._replace(function=function, arguments=constants, private=(*call.private, *operands))
    work = _BlockCall(shipped, list(operands), types, bundle)
    likes = [like for array, _ in operands.values() if not is_plain(like := _kind_of_blocks(array))][:1]
    likes = (likes or [None]) * len(types)
    if not types or any(it.core is None for it in types) or any(map(overrides_numpy, likes)):
        first = _first_results(work, operands, outer)
        likes, work.bundle = [as_operand(part, "result") for part in parts_of(first)], bundle_of(first)
        work.types = [ResultType(it.dtype, call.own_part(it.shape, len(outer))) for it in likes]
        if not likes:
            raise ValueError("the function returns nothing, and its writes cannot reach Dask's data")
    name = name_of(call.function).strip("<>")
    layers = [
        Layer(name, it.dtype, it.core or (), lined_up.axis, like) for it, like in zip(work.types, likes)
    ]
    layer = layers[0] if len(layers) == 1 else Layer(name, _OBJECT)  # Each of its blocks is then a tuple.
    array = map_blocks(work, list(operands.values()), outer, layer, has_warned=falls_back)
    if len(layers) == 1:
        return packed([array], work.bundle)
    index = list(outer)
    return packed(
        [it.of(getitem, [array, index, i, None], index) for i, it in enumerate(layers)], work.bundle
    )


def _labeller(it: Any) -> Callable[[Any], Any] | None:
    if not labels_dask(it):
        return None
    labels = {"coords": it.coords.to_dataset().coords, "dims": it.dims, "name": it.name, "attrs": it.attrs}
    return partial(sys.modules["xarray"].DataArray, **labels)


def _declared(call: KernelCall) -> list[ResultType]:
    """What `otypes` and a signature say of the results, if that is all. Unsized strings are objects."""
    dtypes = [dtype if dtype.itemsize else _OBJECT for dtype in call.expectation.dtypes or ()]
    cores: Any = call.prescribed or [()] * len(dtypes)
    return [] if any(None in core for core in cores) else list(map(ResultType, dtypes, cores))


def _without_expression(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Handle) and not is_chunked(value) else _lowered(value)


def _operands(call: Call) -> Operands:
    """The arguments that come in blocks. The rest go into the task itself."""
    operands: Operands = {}
    for position, given in enumerate(call.arguments):
        value, is_mapped = given.data if labels_dask(given) else given, position in call.operands
        if is_dask(value) or (is_mapped and shape_of(value)):
            array = value if is_dask(value) else as_dask(as_operand(value, call.name_of(position)))
            index = [f"own {position} {axis}" for axis in range(array.ndim)]
            outer = call.split(position, range(array.ndim))[0] if is_mapped else []
            for from_end, axis in enumerate(outer, -len(outer)):
                index[axis] = f"outer {from_end}"
            operands[position] = array, index
    return operands


def _first_results(work: _BlockCall, operands: Operands, outer: dict[str, int]) -> Any:
    """Where the compiler cannot tell the results' types, the first real fiber decides."""
    from dask.base import compute

    firsts = [
        array[tuple(slice(1 if symbol in outer else None) for symbol in index)]
        for array, index in operands.values()
    ]
    with options.chosen(options.for_tasks(has_warned=True)), outside_scope():
        return work.run(*compute(*firsts))
