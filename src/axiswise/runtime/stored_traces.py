"""Keeps traces in the disk cache, so that a later process need not even load the compiler.

A stored trace is reused as one in memory is: if all its assumptions hold. They are about objects, so each is
stored as a description that means the same in any process. A trace that assumes something with no such
description is not stored. Its machine code still is.
"""

import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from io import BytesIO
from typing import Any, NamedTuple

from axiswise.backends import cache
from axiswise.frontend.captures import MISSING, CaptureSource, form_of
from axiswise.frontend.interface import Trace, TraceRequest
from axiswise.runtime.descriptions import Describer, Indescribable, describe, module_name

_MOST_VARIANTS = 8


class _Variant(NamedTuple):
    sources: list[CaptureSource]  # Each expects a description.
    module_reads: list[tuple[str, str, object]]
    pickled_trace: bytes


def load(request: TraceRequest, roots: Sequence[object]) -> tuple[Trace, list[Any]] | None:
    """A trace whose assumptions hold, and the object at the end of each source."""
    with suppress(Indescribable):
        for variant in _variants(_key(request, roots)):
            if (objects := _resolve(variant, roots)) is not None:
                trace = _Unpickler(BytesIO(variant.pickled_trace)).load()
                trace.sources = [
                    replace(s, expected=s.assumption(x)) for s, x in zip(variant.sources, objects)
                ]
                return trace, objects
    return None


def store(request: TraceRequest, roots: Sequence[object], trace: Trace) -> None:
    # `pickle` gives up on deeply nested code, and on a class of results that has no name in a module.
    with suppress(Indescribable, RecursionError, AttributeError, pickle.PicklingError):
        key = _key(request, roots)
        if "sentinel" in repr(Describer()(tuple(source.key for source in trace.sources))):
            return  # A copy of one would be another key.
        describe_next = Describer()
        variant = _Variant(
            [replace(source, expected=describe_next(source.expected)) for source in trace.sources],
            [
                (module_name(module), name, describe(getattr(module, name, MISSING)))
                for module, name in trace.module_reads
                if not module.__name__.startswith("axiswise.")
            ],
            pickle.dumps(replace(trace, sources=[], module_reads=set())),
        )
        cache.store(key, pickle.dumps([variant, *_variants(key)][:_MOST_VARIANTS]))


def _key(request: TraceRequest, roots: Sequence[object]) -> cache.Key:
    return "traces", Describer()(form_of(roots[0])), describe(astuple(request))


def _variants(key: cache.Key) -> list[_Variant]:
    with suppress(Indescribable):
        return _Unpickler(BytesIO(data)).load() if (data := cache.load(key)) else []
    return []


class _Unpickler(pickle.Unpickler):
    """An entry may name a class of some other program's, whose module must not be imported for it."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] in ("axiswise", "numpy") or hasattr(
            sys.modules.get(module), name.split(".")[0]
        ):
            return super().find_class(module, name)
        raise Indescribable

    def load(self) -> Any:
        try:
            return super().load()
        except (AttributeError, LookupError, ValueError):  # Such as an enum that has lost a member.
            raise Indescribable from None


def _resolve(variant: _Variant, roots: Sequence[object]) -> list[Any] | None:
    found: list[Any] = []
    describe_next = Describer()
    for source in variant.sources:
        found.append(source.step(roots if source.parent < 0 else found[source.parent], source.key))
        if describe_next(source.assumption(found[-1])) != source.expected:
            return None
    for module, name, expected in variant.module_reads:
        if describe(getattr(sys.modules.get(module), name, MISSING)) != expected:
            return None
    return found
