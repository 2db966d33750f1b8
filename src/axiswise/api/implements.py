"""`implements`"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from axiswise.frontend.stand_ins import STAND_INS

F = TypeVar("F", bound=Callable[..., Any])


def implements(function: Callable[..., Any]) -> Callable[[F], F]:
    """A decorator that has compiled code call a plain function in place of one that does not compile.

    Python still calls the real one, also for a fiber that exits, so the two must agree. A stand-in may
    call the real function for the cases that it does not cover. A later stand-in replaces an earlier one.

    Parameters
    ----------
    function
        Any callable: one from C or Cython, a ufunc, a method, or a Python function.

    Returns
    -------
    A decorator, which gives back the stand-in unchanged.

    Examples
    --------
    >>> import statistics
    >>> @aw.implements(statistics.median_low)
    ... def median_low(data):
    ...     return np.sort(data)[(len(data) - 1) // 2]
    >>> aw.apply_along_axis(statistics.median_low, 1, np.array([[4.0, 1, 3, 2], [5, 7, 6, 8]]))
    array([2., 6.])
    """
    if not (callable(function) and isinstance(function, Hashable)):
        raise TypeError(f"aw.implements takes the function to stand in for, and not {function!r}")

    def register(stand_in: F) -> F:
        if not callable(stand_in):
            raise TypeError(f"a stand-in must be a function, and not {stand_in!r}")
        STAND_INS[function] = stand_in
        return stand_in

    return register
