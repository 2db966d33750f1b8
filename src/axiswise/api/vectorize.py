"""`vectorize`"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial, update_wrapper
from typing import Any

import numpy as np

from axiswise.api.driver import carry_out
from axiswise.api.keywords import take, take_axis
from axiswise.api.pickling import by_name_or_value
from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.frontend.interface import Expectation, args_and_kwargs
from axiswise.runtime.call import Call, Convention, Core

_NO_FUNCTION: Any = object()


class vectorize:
    """`np.vectorize`, compiled: a function of elements, with branches and loops, applied to whole arrays.

    It is also a decorator, with or without keywords. Calls take `out=`, and with a signature `axis=`,
    `dim=` and `new_dim=`, unless `pyfunc` has a parameter of that name. Results are of the operands' kind.

    Parameters
    ----------
    pyfunc
        It gets Python's scalars, or with a signature NumPy's, and returns one result or a tuple of them.
    otypes
        The results' dtypes. By default they are those that `pyfunc` gives on NumPy's scalars.
    doc
        The docstring, if not that of `pyfunc`.
    excluded
        The positions and names of arguments that go whole to every call.
    cache
        As in NumPy, it spares the extra first call, where the function runs in Python.
    signature
        Such as `"(n),(),(m)->(m),()"`, for a function of fibers, or `"(n,n),(n)->(n)"` for one of matrices.

    Examples
    --------
    >>> @aw.vectorize
    ... def digits(n):
    ...     count = 1
    ...     while n >= 10:
    ...         n, count = n // 10, count + 1
    ...     return count
    >>> digits(np.array([7, 42, 12345]))
    array([1, 2, 5])
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] = _NO_FUNCTION,
        otypes: str | Iterable[Any] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        # NumPy checks the arguments, so that its errors are ours.
        checked = np.vectorize(
            print if pyfunc is _NO_FUNCTION else pyfunc, otypes, doc, excluded, cache, signature
        )
        self.pyfunc, self.otypes, self.excluded = pyfunc, checked.otypes, checked.excluded
        self.cache, self.signature, self._doc = cache, signature, doc
        if pyfunc is not _NO_FUNCTION:
            self._wrap(pyfunc)

    def _wrap(self, pyfunc: Callable[..., Any]) -> None:
        self.pyfunc = pyfunc
        update_wrapper(self, pyfunc, updated=())
        self.__doc__ = getattr(pyfunc, "__doc__", None) if self._doc is None else self._doc

    def __reduce__(self) -> str | tuple[Any, ...]:
        settings = self.otypes, self._doc, self.excluded, self.cache, self.signature
        return by_name_or_value(self, self.pyfunc, *settings)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is _NO_FUNCTION:
            self._wrap(*args, **kwargs)
            return self
        out, axis, new_dim = take("out", kwargs, self.pyfunc), None, None
        if self.signature and kwargs:
            axis = take_axis(take("axis", kwargs, self.pyfunc), kwargs, self.pyfunc)
            new_dim = take("new_dim", kwargs, self.pyfunc)
        convention = _convention(self.signature, tuple(self.otypes or ()), bool(self.cache))
        cores = _cores(self.signature, frozenset(self.excluded), len(args), keywords := tuple(kwargs))
        arguments = (*args, *kwargs.values())
        return carry_out(
            Call(convention, self.pyfunc, arguments, keywords, cores, axis, out, new_dim=new_dim)
        )


def _parsed(side: str) -> tuple[Core, ...]:
    return tuple(tuple(re.findall(r"\w+", core)) for core in re.findall(r"\(.*?\)", side))


@lru_cache(maxsize=256)
def _cores(
    signature: str | None, excluded: frozenset[int | str], count: int, keywords: tuple[str, ...]
) -> tuple[Core | None, ...]:
    """The core of each argument, of which `count` are positional."""
    keys = (*range(count), *keywords)
    mapped = [key for key in keys if key not in excluded]
    cores = _parsed(signature.partition("->")[0]) if signature else [()] * len(mapped)
    if len(cores) != len(mapped):
        raise TypeError(f"wrong number of positional arguments: expected {len(cores)}, got {len(mapped)}")
    return tuple(map(dict(zip(mapped, cores)).get, keys))


@lru_cache(maxsize=256)
def _convention(signature: str | None, otypes: tuple[Any, ...], cache: bool) -> Convention:
    cores = _parsed(signature.partition("->")[2]) if signature else ()
    if otypes and cores and len(otypes) != len(cores):
        raise ValueError(f"`otypes` has {len(otypes)} types, but the signature has {len(cores)} outputs")
    expectation = Expectation(
        "results",
        largest_rank=0,
        ranks=tuple(map(len, cores)) or None,
        dtypes=tuple(map(np.dtype, otypes)) or None,
        has_numpy_types=not (signature or otypes),
    )
    numpys = partial(_in_numpy, signature, otypes or None, cache)
    return Convention(("args",), expectation, cores, False, calls_first_twice=not cache, numpys=numpys)


def _in_numpy(signature: str | None, otypes: tuple[Any, ...] | None, cache: bool, call: Call) -> Any:
    arguments = [
        np.moveaxis(it, call.axis, -1) if core and call.axis is not None and np.ndim(it) > 1 else it
        for it, core in zip(call.arguments, call.cores)
    ]
    args, kwargs = args_and_kwargs(arguments, call.keywords)
    excluded = [key for key, core in zip([*range(len(args)), *kwargs], call.cores) if core is None]
    value = np.vectorize(call.function, otypes, None, excluded, cache, signature)(*args, **kwargs)
    if call.axis is None:
        return value
    results = zip(parts_of(value), call.convention.result_cores or ())
    moved = [np.moveaxis(result, -1, call.axis) if core else result for result, core in results]
    return packed(moved, bundle_of(value))
