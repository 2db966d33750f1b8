"""`dim_apply`"""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from axiswise.api.driver import carry_out
from axiswise.api.keywords import take, take_axis
from axiswise.frontend.interface import Expectation
from axiswise.runtime.axes import require_callable
from axiswise.runtime.call import FIBER, Call, Convention, block_core

Axis = SupportsIndex | str
_CONVENTION = Convention(
    ("arrays",),
    Expectation("results", allows_none=True, largest_rank=32, returns_writes=True, keeps_names=True),
)


def dim_apply(
    func: Callable[..., Any],
    *arrays: Any,
    axis: Axis | Sequence[Axis] | None = None,
    out: Any = None,
    **params: Any,
) -> Any:
    """Calls a function on the matching fibers, or blocks, of several arrays.

    Parameters
    ----------
    func
        Called as `func(*fibers, **params)`, and may write into its fibers. It may return nothing, a scalar
        (the axis is dropped), an array (its axes replace the axis), or a tuple or a dict of those.
    *arrays
        They have one rank, except that an array with only the applied axes is the same for every call. Their
        other axes broadcast, and their lengths along `axis` may differ.
    axis
        A number, or the name of a dimension. With a tuple of them, `func` gets blocks that have those axes
        in that order. It may be passed as `dim`.
    out
        An array for the result, or a tuple with an array or None for each of several.
    **params
        These go whole to every call, except that `new_dim="name"` or `new_dim={"name": labels}` describes a
        new axis of labelled results. A `dim` or a `new_dim` that is a parameter of `func` goes to it.

    Returns
    -------
    None, an array or several, as `func` does. They are of the operands' kind. A named tuple stays one, and a
    dict of labelled results becomes a Dataset or a DataFrame.

    Examples
    --------
    >>> x, weights = np.array([[1.0, 2.0], [3.0, 5.0]]), np.array([0.75, 0.25])
    >>> aw.dim_apply(lambda x, w: (x @ w, x.argmax()), x, weights, axis=1)
    (array([1.25, 3.5 ]), array([1, 1]))
    """
    require_callable(func, "func")
    if not arrays:
        raise TypeError("dim_apply needs at least one array in `arrays`")
    axis, new_dim = take_axis(axis, params, func), take("new_dim", params, func)
    if axis is None:
        raise TypeError("dim_apply needs `axis`, or `dim`")
    core = FIBER
    if isinstance(axis, tuple | list):
        if not axis:
            raise ValueError("`axis` is empty; for a function of elements, use `vectorize`")
        core, axis = block_core(len(axis)), tuple(axis) if len(axis) > 1 else axis[0]
    arguments = (*arrays, *params.values())
    cores = (core,) * len(arrays) + (None,) * len(params)
    return carry_out(Call(_CONVENTION, func, arguments, tuple(params), cores, axis, out, new_dim=new_dim))
