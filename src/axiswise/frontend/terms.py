"""Describes a Python value as a function of a call's own objects, in nested tuples that can be stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from axiswise.frontend.captures import MISSING
from axiswise.frontend.foreign import named
from axiswise.interop.ndarrays import as_number
from axiswise.ir.nodes import Const
from axiswise.ir.primitives import evaluate
from axiswise.ir.types import Type

Term = tuple[Any, ...]


def value_of(roots: Sequence[object], term: Term) -> Any:
    match term:
        case ("constant", _, thing):
            return thing
        case ("named", name):
            return named(name)
        case ("step", parent, step, key):
            return step(value_of(roots, parent) if parent else roots, key)
        case ("sequence", kind, *items):
            return kind(value_of(roots, item) for item in items)
        case ("number", kind, number):
            return (kind.type if isinstance(kind, np.dtype) else kind)(value_of(roots, number).value)
        case ("register", type, number):
            return Const(Type[type], np.asarray(as_number(value_of(roots, number))).item())
        case ("operation", type, name, *args):
            return evaluate(name, Type[type], [value_of(roots, arg) for arg in args])
        case ("join", *ways):  # Each is whether the arguments allow a path, and what that path gives.
            (only,) = [way for is_feasible, way in ways if value_of(roots, is_feasible).value]
            return value_of(roots, only)
        case ("array", dtype, length, element):  # The element's index is one more root.
            indices = (Const(Type.I64, i) for i in range(value_of(roots, length).value))
            return np.array([value_of((*roots, index), element).value for index in indices], dtype)
        case ("index",):
            return roots[-1]
        case ("item", sequence, index):
            return value_of(roots, sequence)[value_of(roots, index).value]
        case ("unknown",):
            raise ValueError
    raise AssertionError(f"no such term: {term}")


def result_of(roots: Sequence[object], call: tuple[Term, tuple[str, ...], tuple[Term, ...]]) -> Any:
    """What a function gives for these arguments, the last few of which have names.

    That is MISSING if it raises, and None if an argument turns out to depend on the data.
    """
    function, names, arguments = call
    try:
        values = [value_of(roots, it) for it in arguments]
    except (ValueError, IndexError):
        return None
    count = len(values) - len(names)
    try:
        return value_of(roots, function)(*values[:count], **dict(zip(names, values[count:], strict=True)))
    except Exception:  # Python raises it again if a fiber gets that far.
        return MISSING


def length_along(array: Any, axis: int) -> int:
    return int(np.shape(array)[axis])
