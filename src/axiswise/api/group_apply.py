"""`group_apply`"""

from collections.abc import Callable
from typing import Any, SupportsIndex

from axiswise.api.driver import carry_out
from axiswise.api.keywords import take, take_axis
from axiswise.api.lazy import lazy
from axiswise.containers.grouping import in_groups
from axiswise.containers.wrapping import operand_of
from axiswise.expressions.expr import Expr
from axiswise.expressions.proxies import Proxy, real_of
from axiswise.frontend.interface import Expectation
from axiswise.graph.eager import map_nested
from axiswise.interop.containers import is_dataset
from axiswise.interop.ndarrays import refuse_unapplied
from axiswise.runtime.axes import require_callable
from axiswise.runtime.call import FIBER, Call, Convention
from axiswise.runtime.operands import has_expression

_BY_VALUE = Convention(("arrays",), Expectation("results", is_ragged=True, keeps_names=True))
_WITH_NEW_AXIS = Convention(("arrays",), Expectation("results", keeps_names=True))


def group_apply(
    func: Callable[..., Any], *arrays: Any, by: Any, axis: SupportsIndex | str | None = None, **params: Any
) -> Any:
    """Calls a function on each group of values along an axis.

    Parameters
    ----------
    func
        Called as `func(*groups, **params)`, with a private copy of each array's values in their own order. It
        returns a scalar, an array of its group's length, or a tuple or a dict of those.
    *arrays
        They broadcast as in `dim_apply`, and have one length along `axis`.
    by
        A label for each position along `axis`, or what the arrays' own `groupby` takes, such as a column's
        name, a `pd.Grouper` or `"time.month"`. Positions whose label is missing are in no group.
    axis
        A number, or the name of a dimension. It may be passed as `dim`. It may be left out for 1-D arrays and
        pandas, and where `by` names its own dimension.
    **params
        These go whole to every call. With `new_dim`, which is as in `dim_apply`, arrays that `func` returns
        have one length for all groups, and make a new axis after that of the groups.

    Returns
    -------
    Scalars replace the axis, one for each label that occurs, in sorted order. Arrays go back to where their
    values came from, with NaN where the label is missing.

    Examples
    --------
    >>> x, labels = np.array([1.0, 10.0, 3.0, 30.0]), ["b", "a", "b", "a"]
    >>> aw.group_apply(lambda v: v.max() - v.min(), x, by=labels)
    array([20.,  2.])
    >>> aw.group_apply(lambda v: v - v.mean(), x, by=labels)
    array([ -1., -10.,   1.,  10.])
    """
    require_callable(func, "func")
    if not arrays:
        raise TypeError("group_apply needs at least one array in `arrays`")
    for number, array in enumerate(arrays):
        refuse_unapplied(array, f"arrays[{number}]")
    axis, new_dim = take_axis(axis, params, func), take("new_dim", params, func)
    convention, arguments = (
        _BY_VALUE if new_dim is None else _WITH_NEW_AXIS,
        (*map(_real, arrays), *params.values()),
    )
    cores = (FIBER,) * len(arrays) + (None,) * len(params)
    call = Call(convention, func, arguments, tuple(params), cores, axis, new_dim=new_dim)
    result = in_groups(call, _real(by), carry_out)
    return map_nested(_as_expression, result) if has_expression(*arrays) else result


def _real(array: Any) -> Any:
    """Only a holder itself knows its columns and coordinates, and an expression may stand for one."""
    if isinstance(array, Proxy):
        return real_of(array)
    return array.eval() if isinstance(array, Expr) and operand_of(array) else array


def _as_expression(result: Any) -> Any:
    return result if is_dataset(result) or isinstance(result, Expr) else lazy(result)
