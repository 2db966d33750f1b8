"""What SciPy's statistics share: `axis`, `nan_policy`, samples that are too short, and the results' types.

The types differ from function to function and from release to release, so the installed SciPy is asked.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.foreign import named
from axiswise.frontend.primitives import Number, Vector, unsupported
from axiswise.frontend.registry import static
from axiswise.library.along import checked_axis, flattened, reduce_along
from axiswise.library.masks import pack
from axiswise.library.scipy.inputs import is_since
from axiswise.types import is_bool, is_float, is_half

Samples = tuple[Vector, ...]


@static
def one_of(value: Any, *covered: Any) -> Any:
    """An option as a constant, if it is covered."""
    if value not in covered:
        raise Unsupported(f"the option {value!r} of a function of `scipy.stats`")
    return value


def degenerate() -> None:
    """For a constant or very short sample, on which older releases have other answers."""
    if not is_since(1, 17):
        unsupported("a constant or very short sample, before SciPy 1.17")


def warn_of_sample() -> None:
    degenerate()
    warnings.warn("SciPy says what is wrong with the sample", RuntimeWarning, stacklevel=1)


@static
def trial(name: str, dtypes: tuple[Any, ...], with_nan: bool, *args: Any, **keywords: Any) -> Any:
    """What the real function gives for ordinary samples of these dtypes, or None if it raises on NaN.

    Dtypes that it or the library does not take are refused.
    """
    if any(is_half(dtype) or is_bool(dtype) for dtype in dtypes):
        raise Unsupported(f"`scipy.stats.{name}` on bools or 16-bit floats")
    samples = [(np.arange(60) * (7 + 4 * i) % 61 + 1 + i).astype(dtype) for i, dtype in enumerate(dtypes)]
    if with_nan:
        samples = [np.where(np.arange(60) == 5, np.nan, x) for x in samples]
    try:
        with np.errstate(all="ignore"):
            result = named(f"scipy.stats.{name}")(*samples, *args, **keywords)
    except (TypeError, ValueError):
        if with_nan:
            return None
        raise Unsupported(f"this call to `scipy.stats.{name}`") from None
    if isinstance(result, np.float16):
        raise Unsupported(f"`scipy.stats.{name}` of bytes, which SciPy computes in 16-bit floats")
    return result


@static
def _items(result: Any, attributes: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """A result's numbers, in a flat tuple."""
    if not isinstance(result, tuple):
        return (result,)
    return (*(it for item in result for it in _items(item)), *(getattr(result, it) for it in attributes))


@static
def _forms(
    name: str, dtypes: tuple[Any, ...], policy: str, attributes: tuple[str, ...], *args: Any
) -> tuple[Any, ...]:
    """The dtype to work in, the types of a result's numbers, and those numbers if a NaN spreads to all."""
    options = {} if policy == "propagate" else {"nan_policy": policy}
    kinds = tuple(map(type, _items(trial(name, dtypes, False, *args, **options), attributes)))
    missing = _items(trial(name, dtypes, True, *args), attributes)
    spreads = all(it is not None and np.isnan(it) for it in missing)
    return np.dtype(np.float32 if kinds[0] is np.float32 else np.float64), kinds, missing if spreads else None


def as_sample(a: Any, axis: Any) -> Vector:
    a = np.asarray(a)
    if axis is not None:
        checked_axis(axis, a.ndim)
        if a.ndim > 1:
            unsupported("this function of `scipy.stats` along an axis of a matrix")
    return flattened(a)


def has_nan(x: Vector) -> Any:
    return is_float(x.dtype) and np.any(x != x)


def without_nans(samples: Samples, are_paired: bool) -> Samples:
    if are_paired:
        x, y = samples
        kept = (x == x) & (y == y)
        return pack(x, kept), pack(y, kept)
    return tuple([pack(x, x == x) if is_float(x.dtype) else x for x in samples])


def _lone(value: Number) -> Number:
    return value


def evaluate(
    name: str,
    routine: Callable[..., Any],
    samples: Samples,
    nan_policy: str,
    result: Callable[..., Any] = _lone,
    *,
    least: int = 1,
    are_paired: bool = False,
    attributes: tuple[str, ...] = (),
    args: tuple[Any, ...] = (),
) -> Any:
    """`result(*routine(dtype, *samples))`, for samples that have no NaN and at `least` so many values.

    The routine works in `dtype`, and gives the result's items and then its further `attributes`. The real
    function needs `args` after the samples.
    """
    policy = one_of(nan_policy, "propagate", "omit", "raise")
    dtype, kinds, missing = _forms(name, tuple([x.dtype for x in samples]), policy, attributes, *args)
    if are_paired and len(samples[0]) != len(samples[1]):
        unsupported("paired samples of unequal lengths")
    if policy == "omit":
        samples = without_nans(samples, are_paired)
    is_short = is_missing = False
    for x in samples:
        is_short |= len(x) < least
        is_missing |= policy != "omit" and bool(has_nan(x))
    if is_missing and policy == "raise":
        raise ValueError
    if is_short | is_missing:
        if is_short:
            warn_of_sample()
        if missing is None:
            unsupported("NaN in this function of this release of SciPy")
        return result(*missing)
    values = routine(dtype, *samples)
    return result(*[kind(value) for kind, value in zip(kinds, values if len(kinds) > 1 else (values,))])


def summarize(
    name: str, routine: Callable[..., Number], a: Any, axis: Any, nan_policy: str, keepdims: Any, **how: Any
) -> Any:
    """`evaluate` along an axis, for a routine that gives one number."""
    return reduce_along(lambda x: evaluate(name, routine, (x,), nan_policy, **how), a, axis, keepdims)
