"""Calls a ufunc's own C loop, for one that the library does not have. That gives the ufunc's very bits."""

from collections.abc import Sequence

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import foreign, numbers
from axiswise.frontend.dtypes import storage_type
from axiswise.frontend.float_errors import trapped
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Scalar, Tuple, Value
from axiswise.ir import nodes as ir
from axiswise.ir.types import I64
from axiswise.types import DType


def call_loop(t: Tracer, ufunc: np.ufunc, inputs: Sequence[Scalar], outputs: Sequence[DType]) -> Value:
    """The `inputs` already have the loop's dtypes."""
    construct = f"the ufunc `{ufunc.__name__}` on {inputs[0].dtype}"
    if trapped(t):  # Nothing tells which flags its steps raise.
        raise Unsupported(f"{construct} where floating-point errors are trapped")
    if t.is_guarded and not foreign.name_of(ufunc) and getattr(np, ufunc.__name__, None) is not ufunc:
        raise Unsupported(f"{construct} inside a `try`")  # An exception from its loop would end the call.
    dtypes = (*(it.dtype for it in inputs), *outputs)
    loop = t.captures.follow(-1, foreign.loop_of, (foreign.name_of(ufunc) or ufunc, dtypes))
    if not isinstance(loop, Tuple):
        raise Unsupported(f"a call to {construct}")
    site = ir.Const(I64, t.exit_statement(Cause.UNSUPPORTED, f"{construct} on a GPU").site)
    function, data = (numbers.scalar(t, it).value for it in loop.items)
    operands = [numbers.encode(t, it) for it in inputs] + [ir.zero_of(storage_type(it)) for it in outputs]
    call = t.emit("call", I64, site, function, data, *operands)
    results = [
        numbers.decode(t, t.emit("output", storage_type(dtype), call, ir.Const(I64, position)), dtype)
        for position, dtype in enumerate(outputs, len(inputs))
    ]
    return Tuple(tuple(results)) if results[1:] else results[0]
