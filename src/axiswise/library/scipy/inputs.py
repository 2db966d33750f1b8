"""What the stand-ins for SciPy share for their arguments and results."""

from dataclasses import replace

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.foreign import version_behind
from axiswise.frontend.primitives import Vector, as_primitive, unsupported
from axiswise.frontend.registry import static
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Scalar, Value


def require_finite(*arrays: Vector) -> None:
    for array in arrays:
        if not np.all(np.isfinite(array)):
            raise ValueError


def refuse_overwriting(*permissions: object) -> None:
    """What SciPy then leaves in an operand depends on its layout, and the function may go on to read it."""
    for is_permitted in permissions:
        if is_permitted:
            unsupported("a call that lets SciPy overwrite an operand", "leave out `overwrite_...`")


def as_arguments(args: object) -> tuple[object, ...]:
    """The `args` of a solver, where anything but a tuple is one argument."""
    return args if isinstance(args, tuple) else (args,)


@as_primitive
def without_effects(t: Tracer, function: Value, *args: Value) -> Value:
    """Calls a user's function, which must not be able to tell how often or in which order that happens."""
    before = t.state
    result = t.call(function, args, {})
    if any(t.state.get(key, value) is not value for key, value in before.items() if type(key) is not tuple):
        raise Unsupported("a solver's callable that changes a variable, a list or an object outside itself")
    return result


@as_primitive
def as_ndarray(t: Tracer, values: Value) -> Value:
    """Makes a number stand for a 0-d array."""
    return replace(values, zero_dimensional=True) if isinstance(values, Scalar) else values


@static
def is_since(major: int, minor: int) -> bool:
    """Whether the installed SciPy is that release or a later one."""
    return tuple(map(int, version_behind("scipy").split(".")[:2])) >= (major, minor)
