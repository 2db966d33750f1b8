"""Remembers traced kernels, and finds the one whose assumptions hold for a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import axiswise.library  # noqa: F401  (fills the front end's registry)
from axiswise.backends.cpu.executor import Executor
from axiswise.frontend.captures import form_of, resolve
from axiswise.frontend.tracing import Request, Trace, trace

_MOST_FUNCTIONS = 512
_MOST_VARIANTS = 32  # Of one function and one kind of arrays, by what else it captures.


@dataclass(eq=False)
class Specialization:
    trace: Trace
    executor: Executor


@lru_cache(maxsize=_MOST_FUNCTIONS)
def _variants(function: object, request: Request) -> list[Specialization]:
    return []


def specialize(request: Request, roots: Sequence[object]) -> tuple[Specialization, list[Any]]:
    """The kernel for this call, and the object at the end of each of its sources."""
    variants = _variants(form_of(roots[0]), request)
    for variant in tuple(variants):
        if (objects := resolve(variant.trace.sources, roots)) is not None:
            return variant, objects
    traced, objects = trace(request, roots)
    variant = Specialization(traced, Executor(traced.kernel))
    variants[:] = [variant, *variants[: _MOST_VARIANTS - 1]]
    return variant, objects
