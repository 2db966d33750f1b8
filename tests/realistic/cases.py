"""How a realistic function is called."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Case:
    name: str
    call: str
    func: object
    arrays: tuple
    args: tuple = ()
    kwargs: dict = field(default_factory=dict)


def along(func, array, *args, name=None, **kwargs):
    """As in `np.apply_along_axis(func, 0, array, *args, **kwargs)`."""
    return Case(name or func.__name__, "along", func, (array,), args, kwargs)


def paired(func, *arrays, name=None, **kwargs):
    """As in `xr.apply_ufunc(func, *arrays, vectorize=True, kwargs=kwargs)` with axis 0 as the core."""
    return Case(name or func.__name__, "paired", func, arrays, (), kwargs)


def elements(func, *arrays, name=None):
    """As in `np.vectorize(func)(*arrays)`."""
    return Case(name or func.__name__, "elements", func, arrays)


def with_gaps(array, rng, share=0.1):
    """A copy with scattered NaNs, in which the first column is whole and the last is all NaN."""
    array = array.copy()
    array[:, 1:][rng.random(array[:, 1:].shape) < share] = np.nan
    array[:, -1] = np.nan
    return array
