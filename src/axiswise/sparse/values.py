"""`apply`: an ordinary elementwise call if the operands line up, and otherwise one that gathers them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from axiswise.frontend.primitives import Vector, primitive
from axiswise.frontend.registry import unchecked
from axiswise.interop.tensors.array_library import library_of
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.plan.overlap import overlap
from axiswise.ragged import memory, pieces
from axiswise.ragged.calling import Typing, call_on_item, expectation, in_pieces
from axiswise.ragged.pieces import span, writable
from axiswise.runtime import engine
from axiswise.runtime.axes import require_callable
from axiswise.runtime.columns import Column
from axiswise.runtime.description import stand_in
from axiswise.runtime.engine import FibersExited, RunResult
from axiswise.runtime.execution import execute
from axiswise.runtime.exporting import library_among
from axiswise.runtime.in_python import Results, in_python
from axiswise.runtime.kernel_call import Input, KernelCall, storable_dtype
from axiswise.runtime.traversal import Traversal
from axiswise.sparse.adapters import Adapter, required_adapter
from axiswise.sparse.alignment import align
from axiswise.sparse.calling import plain_call
from axiswise.sparse.operands import Aligned, Merged, Operand, Recipe, read_piece
from axiswise.sparse.pattern import Pattern
from axiswise.sparse.results import Destination, new_tensor, require_holdable
from axiswise.types import Array

_PATTERNS = ("first", "union", "intersection")


def apply(
    func: Callable[..., Any],
    a: Any,
    *others: Any,
    pattern: Literal["first", "union", "intersection"] = "first",
    dtype: DTypeLike | None = None,
    out: Any = None,
    **params: Any,
) -> Any:
    """Calls a function on the stored values of a sparse tensor.

    Parameters
    ----------
    func
        Called as `func(value, *other_values, **params)`, on NumPy's scalars.
    a
        A sparse array of SciPy's, CuPy's, torch's or the package `sparse`.
    *others
        Sparse tensors of its shape, or dense arrays and expressions that broadcast to it.
    pattern
        The result stores a value where `a` does ("first"), where any sparse operand does ("union"), or where
        all do ("intersection"). An absent value reads as 0.
    dtype
        That of the result, if not what `func` returns.
    out
        A sparse tensor with the result's shape and count of stored values, which takes its pattern.
        `out=a` works in place.
    **params
        These go whole to every call.

    Returns
    -------
    A sparse tensor of the class and format of `a`.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> aw.sparse.apply(lambda v, scale: v * scale + 1, csr_array([[0, 2], [3, 0]]), [10, 100]).toarray()
    array([[  0, 201],
           [ 31,   0]])
    """
    require_callable(func, "func")
    if not isinstance(pattern, str) or pattern not in _PATTERNS:
        raise ValueError(f"`pattern` must be one of {_PATTERNS}, not {pattern!r}")
    adapter = required_adapter(a, "a", dense_call="vectorize")
    target = None if out is None else _adapter_of_out(out, adapter)
    wanted = None if dtype is None else np.dtype(dtype)
    if wanted is not None:
        require_holdable(target or adapter, wanted)
    stored_at, operands, own = align(adapter, others, pattern, target)
    destination = None if target is None else Destination(target, stored_at, own)
    inputs = [_input(operand, stored_at.count) for operand in operands]
    call = plain_call(func, inputs, (), params, stored_at.count, expectation(of_values=True, dtype=wanted))
    call.outs = () if destination is None else (destination.values,)
    call.library, call.name_item = library_among(stored_at.pointers), stored_at.name_value
    traversal = _StoredValues(call, stored_at, operands)
    (values,) = execute(traversal, traversal.compiled, traversal.in_python).arrays
    return new_tensor(adapter, stored_at, values) if destination is None else destination.finish()


def _adapter_of_out(out: Any, first: Adapter) -> Adapter:
    target = first if out is first.tensor else required_adapter(out, "out")
    if target.shape != first.shape:
        raise ValueError(f"`out` has shape {target.shape}, but the result has shape {first.shape}")
    return target


def _input(operand: Operand, count: int) -> Any:
    if isinstance(operand, Aligned):
        return Input(operand.array, "element") if operand.array.ndim else operand.array[()]
    return Input(stand_in((count,), operand.array.dtype), "element")


class _StoredValues(Traversal):
    """An input that is not aligned with the result's `pattern` is a stand-in, and its values are gathered."""

    def __init__(self, call: KernelCall, pattern: Pattern, operands: Sequence[Operand]) -> None:
        super().__init__(call)
        self.pattern, self.operands = pattern, operands

    def compiled(self) -> RunResult:
        """A piece cannot go on after an exit. Then the operands are gathered whole, for a plain call."""
        if not all(isinstance(operand, Aligned) for operand in self.operands):
            (out,) = self.call.outs or [None]
            with suppress(FibersExited):
                attempt = partial(_in_pieces, self.pattern, self.operands, out)
                return RunResult([in_pieces(self.call, attempt)], None)
            self.gather()
        return engine.run(self.call, self)

    def in_python(self, _: Traversal) -> Results:
        self.gather()
        return in_python(self)

    def gather(self) -> None:
        self.operands = [
            it if isinstance(it, Aligned) else Aligned(self._values_of(it)) for it in self.operands
        ]
        inputs = [_input(operand, self.pattern.count) for operand in self.operands]
        self.call = replace(self.call, arguments=(*inputs, *self.call.arguments[len(inputs) :]))

    def _values_of(self, operand: Operand) -> Array:
        if not is_on_gpu(self.pattern.pointers):
            return operand.all_values(self.pattern)
        count = self.pattern.count
        call = plain_call(engine.ITSELF, [_input(operand, count)], (), {}, count, expectation(of_values=True))
        return in_pieces(call, partial(_in_pieces, self.pattern, [operand], None))

    def without_fibers(self) -> list[Array]:
        (model,) = self.call.outs or [self.operands[0].array]
        assert model is not None
        return [np.empty(0, *self.call.expectation.dtypes or [model.dtype])]


def _in_pieces(pattern: Pattern, operands: Sequence[Operand], out: Array | None, typing: Typing) -> Array:
    shape, (typed,), like = (pattern.count,), typing.results, pattern.pointers
    recipes = [operand.recipe(pattern) for operand in operands]
    if out is not None and _may_write(out, operands, typing):
        result = out
        recipes = [
            ("result", None) if recipe[0] == "aligned" and recipe[1] is out else recipe for recipe in recipes
        ]
    else:
        result = memory.empty(shape, typed.dtype, like)
    size = pieces.piece_size(like)
    bounds = next((it.merge.bounds for it in operands if isinstance(it, Merged)), None)
    count = pieces.count_pieces(pattern.count, size) if bounds is None else len(bounds) - 1
    arguments = size, bounds, pattern.pointers, tuple(recipes), result
    notes = typing.run(_apply_to_piece, count, like, *arguments).notes
    if result is not out:
        column = Column(shape)
        column.start_with(result, typed.taken(notes))
        column.transfers = engine.transfers_for(library_of(like))
        result = column.finish()
        engine.copy_into(() if out is None else (out,), [result])
    return result


def _may_write(out: Array, operands: Sequence[Operand], typing: Typing) -> bool:
    """Whether results can go straight into `out`: no run is repeated, and nothing unread is spoilt."""
    others = [it.array for it in operands if not (isinstance(it, Aligned) and it.array is out)]
    return (
        not (typing.may_run_twice or memory.is_for_cuda(out))
        and storable_dtype(out) is not None
        and np.can_cast(typing.results[0].dtype, out.dtype, "same_kind")
        and not any(overlap(out, it) for it in others + typing.captured)
    )


@unchecked
def _apply_to_piece(
    piece: int,
    size: int,
    bounds: Vector | None,
    pointers: Vector,
    recipes: tuple[Recipe, ...],
    result: Vector,
    typing: Any,
    function: Any,
    /,
    *scalars: Any,
    **params: Any,
) -> None:
    """Pieces have one `size`, unless a merge has set their `bounds`. The `recipes` have the `scalars`."""
    if bounds is None:
        start, count = span(piece, size, len(result))
    else:
        start, count = int(bounds[piece]), primitive("max", int(bounds[piece + 1] - bounds[piece]), 0)
    columns = tuple(read_piece(recipe, piece, pointers, start, count, result) for recipe in recipes)

    def store(position: int, parts: tuple[Any, ...]) -> None:
        writable(result)[position] = parts[0]

    for i in range(count):
        call_on_item(start + i, store, typing, function, *tuple(column[i] for column in columns), **params)
