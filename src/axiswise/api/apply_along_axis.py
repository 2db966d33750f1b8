"""`apply_along_axis`"""

from collections.abc import Callable
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from axiswise.api.driver import carry_out
from axiswise.api.keywords import take
from axiswise.frontend.interface import Expectation, args_and_kwargs
from axiswise.runtime.axes import require_callable
from axiswise.runtime.call import FIBER, Call, Convention


def _in_numpy(call: Call) -> Any:
    args, kwargs = args_and_kwargs(call.arguments, call.keywords)
    return np.apply_along_axis(call.function, call.axis, *args, **kwargs)


_CONVENTION = Convention(("arr", "args"), Expectation("array", largest_rank=32), numpys=_in_numpy)


@overload
def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: NDArray[Any], *args: Any, **kwargs: Any
) -> NDArray[Any]: ...
@overload
def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex | str, arr: Any, *args: Any, **kwargs: Any
) -> Any: ...
def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex | str, arr: Any, *args: Any, **kwargs: Any
) -> Any:
    """`np.apply_along_axis`, compiled: calls a function on each fiber, or 1-D line, along an axis.

    Parameters
    ----------
    func1d
        Called as `func1d(fiber, *args, **kwargs)`. A scalar result drops the axis. An array, a tuple or a
        list takes its place.
    axis
        A number, or the name of a dimension of `arr`.
    arr
        Any array: NumPy's, torch's, JAX's, CuPy's, xarray's, pandas' or Dask's, or an `Expr`.
    *args, **kwargs
        These go whole to every call, except for `new_dim`, which is as in `dim_apply`.

    Returns
    -------
    The same kind of array as `arr`.

    Examples
    --------
    >>> aw.apply_along_axis(lambda x, k: np.sum(x > k), 1, np.array([[1, 5, 9], [2, 3, 4]]), 3)
    array([2, 1])
    """
    require_callable(func1d, "func1d")
    new_dim = take("new_dim", kwargs, func1d)
    arguments = (arr, *args, *kwargs.values())
    cores = (FIBER,) + (None,) * (len(arguments) - 1)
    return carry_out(Call(_CONVENTION, func1d, arguments, tuple(kwargs), cores, axis, new_dim=new_dim))
