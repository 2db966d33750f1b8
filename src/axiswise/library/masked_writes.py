"""Writing into an array where a mask holds."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.arguments import as_operand
from axiswise.library.fancy_indexing import write_where
from axiswise.numpy_release import FILLS_CHECK_PYTHON_INTS
from axiswise.types import Kind, is_signed, is_unsigned


@implements("masked ufunc", kinds=Kind.ARITHMETIC)
def masked_ufunc(ufunc: Any, args: tuple[Any, ...], where: Any, out: Any = None, dtype: Any = None) -> Any:
    """Computes every element and keeps the wanted ones. Without `out` the others are unspecified."""
    mask = _as_mask(where)
    harmless = [np.where(mask, it, it.dtype.type(1)) if isinstance(it, np.ndarray) else it for it in args]
    result = ufunc(*harmless, dtype=dtype)  # So that no floating-point flag is raised for the others.
    if isinstance(result, tuple) or (ufunc is np.power and is_signed(result.dtype)):
        unsupported("`where` with this ufunc", "use np.where")  # A masked-out integer power must not raise.
    if out is None:
        return np.where(mask, result, result)
    require_castable(result, out)
    write_where(out, mask, np.asarray(result, out.dtype))
    return out


@implements(np.copyto, kinds=Kind.NUMBER)
def copyto(dst: Vector, src: Any, *, where: Any = True) -> None:
    require_castable(as_operand(src), dst)
    if type(src) is int and not FILLS_CHECK_PYTHON_INTS:
        if is_unsigned(dst.dtype) and src < 0:
            unsupported("`np.copyto` of a negative int into an unsigned array")
        src = np.int64(src)
    write_where(dst, _as_mask(where), np.asarray(src, dst.dtype))


@implements(np.putmask, kinds=Kind.NUMBER)
def putmask(a: Vector, /, mask: Any, values: Any) -> None:
    if not isinstance(a, np.ndarray):
        unsupported("`np.putmask` into anything but an array")
    if isinstance(values, np.ndarray) and not np.can_cast(values.dtype, a.dtype):
        unsupported("`np.putmask` of an array that does not cast safely", "use astype")
    if np.size(mask) != a.size:
        raise ValueError
    flags, source = np.array(mask, bool).reshape(a.shape), np.asarray(values, a.dtype)
    if np.size(source):
        write_where(a, flags, np.resize(source, a.shape) if source.ndim else source)


def _as_mask(where: Any) -> Any:
    mask = np.asarray(where)
    if mask.dtype != np.bool_:
        unsupported("a `where` that is not boolean", "compare it with 0")
    return mask


def require_castable(result: Any, out: Any) -> None:
    if not isinstance(out, np.ndarray):
        unsupported("an `out` that is not an array")
    dtype = np.result_type(result, out) if type(result) in (int, float) else np.result_type(result)
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        unsupported("an `out` of another kind of number than the result")
