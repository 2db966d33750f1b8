"""Takes a call straight to the prepared run of an earlier one, before anything about it is checked.

Whoever carries out a call looks for its `shortcuts_for` first. If none applies, it goes the long way, and
remembers the prepared run that the engine gives back.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from axiswise.interop.tensors.array_library import ArrayLibrary, foreign_tensor_of
from axiswise.runtime.explain import is_listening
from axiswise.runtime.options import settings
from axiswise.runtime.prepared import Prepared, cell, signature_of
from axiswise.types import Array


class Shortcut(NamedTuple):
    """`library` is the one that the results are handed to.

    A kernel that was made from an expression has `roots` of its own, and takes the arrays in another `order`.
    """

    prepared: Prepared
    library: ArrayLibrary | None = None
    roots: Sequence[object] = ()
    order: Sequence[int] = ()


def shortcuts_for(values: Sequence[Hashable], arrays: Sequence[Any], out: Any) -> list[Shortcut] | None:
    """Those of calls with equal `values`, on arrays of the same layouts. None if there can be none."""
    if is_listening():  # `explain` must see the run.
        return None
    signature: list[object] = [out is None, len(values), *values]
    for array in arrays if out is None else (*arrays, out):
        if type(array) is np.ndarray:
            signature += array.dtype, array.shape, array.strides, array.flags.num
        elif foreign_tensor_of(array):
            signature.append(signature_of(array))
        else:
            return None
    return cell(*signature, *settings())


def take(
    shortcuts: list[Shortcut], arrays: Sequence[Array], out: Array | None, roots: Sequence[object] = ()
) -> tuple[Shortcut, list[Array]] | None:
    """Runs the first whose assumptions hold, and gives it with its results."""
    for shortcut in shortcuts:
        prepared, _, own_roots, order = shortcut
        inputs = [arrays[position] for position in order] if order else arrays
        if (results := prepared.run(inputs, () if out is None else (out,), own_roots or roots)) is not None:
            return shortcut, results
    return None
