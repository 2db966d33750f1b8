"""A kernel of the library's that calls a user's function, and goes under that function's name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from axiswise.frontend.captures import form_of
from axiswise.frontend.registry import Native
from axiswise.frontend.values import Static
from axiswise.runtime.explain import name_of


@dataclass(frozen=True)
class NamedKernel(Native):
    """There is one for each `form` of function, since the caches keep only so many variants of one kernel."""

    kernel: Callable[..., Any]
    form: object
    __name__: str  # For `explain`.


def named_kernel(kernel: Callable[..., Any], function: object) -> NamedKernel:
    return _named(kernel, form_of(function), name_of(function))


@lru_cache(maxsize=512)
def _named(kernel: Callable[..., Any], form: object, name: str) -> NamedKernel:
    return NamedKernel(
        lambda t, /, *args, **keywords: t.call(Static(kernel), args, keywords), kernel, form, name
    )
