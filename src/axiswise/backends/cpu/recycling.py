"""Gives a large result the memory of one of the same size that has just died.

The system zeroes every fresh page, which takes a third of the time of a simple kernel. The reuse goes through
NumPy's hook for allocators (NEP 49), so a result owns its memory as any array does. In each of three ranges
of sizes two dead blocks are kept, since a sparse result is two arrays, if together they are within `LARGEST`.
The system may take their pages back whenever it needs them.
"""

import ctypes
from contextvars import Context
from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axiswise.backends.capsules import capsule_pointer, new_capsule, numpy_api
from axiswise.backends.cpu import jit
from axiswise.backends.cpu.program import load_routines
from axiswise.backends.cpu.words import Routine, Word
from axiswise.plan.streaming import HUGE_PAGE
from axiswise.system import OFFER_ARGUMENTS, OFFER_PAGES

SMALLEST, LARGEST = 1 << 20, 1 << 28  # Bytes. `malloc` reuses smaller blocks well enough.
_STEPS = 1 << 22, 1 << 25  # Between the ranges, so that partial results do not push out a large one.
_SET_HANDLER, _GET_HANDLER, _DEFAULT_HANDLER = 304, 305, 306  # Places in the table of NumPy's C API.
_CAPSULE_NAME = b"mem_handler"


class _Handler(ctypes.Structure):
    """NumPy's `PyDataMem_Handler`."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((field, ctypes.c_void_p) for field in ("context", "malloc", "calloc", "realloc", "free")),
    )


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `np.empty`. An allocator that the program has chosen itself is left in charge."""
    if SMALLEST <= prod(shape) * dtype.itemsize <= LARGEST and (recycler := _recycler()).is_welcome():
        return recycler.context.copy().run(np.empty, shape, dtype)
    return np.empty(shape, dtype)


class _Recycler:
    """`context` is one in which NumPy allocates through it."""

    def __init__(self) -> None:
        api = numpy_api()
        self._default = ctypes.py_object.from_address(api[_DEFAULT_HANDLER]).value
        self._current = ctypes.PYFUNCTYPE(ctypes.py_object)(api[_GET_HANDLER])
        handler = self._handler = _Handler.from_buffer_copy(
            _Handler.from_address(capsule_pointer(self._default, _CAPSULE_NAME))
        )
        imports = {
            "numpy_malloc": handler.malloc,
            "numpy_free": handler.free,
            "offer_pages": jit.address(OFFER_PAGES),
        }
        self._library = load_routines("allocator", _allocator_text, ["take", "keep"], imports)
        handler.name, handler.malloc, handler.free = b"axiswise", self._library["take"], self._library["keep"]
        self._name = ctypes.create_string_buffer(_CAPSULE_NAME)
        capsule = new_capsule(ctypes.byref(handler), self._name, None)
        self.context = Context()
        self.context.run(ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(api[_SET_HANDLER]), capsule)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))  # Arrays are still freed after modules are gone.

    def is_welcome(self) -> bool:
        return self._current() is self._default


_recycler = cache(_Recycler)


def _allocator_text() -> str:
    """A spare block's first word holds its size.

    Each of its huge pages starts with a 1, which the system zeroes if it takes the page. Such a block is
    dropped, since it may come back in small pages, and those are slow at every reuse.
    """
    w = Routine()

    def exchange(size: Word, age: int, block: Word | int) -> Word:
        kind = (size >= _STEPS[0]) + (size >= _STEPS[1])
        slot = w.let(f"getelementptr i64, ptr @spares, i64 {kind * 2 + age}")
        return w.word(f"atomicrmw xchg ptr {slot}, i64 {block} acq_rel")

    def release(context: Word, block: Word) -> None:
        with w.when(block):
            w.external("numpy_free", context, block, block[0], returns="void")

    def pages(block: Word, size: Word) -> tuple[Word, Word]:
        """The start and the size of the huge pages within it, past its first word."""
        start = (block + (8 + HUGE_PAGE - 1)) & -HUGE_PAGE
        return start, ((block + size) & -HUGE_PAGE) - start

    with w.function("is_intact", 2) as (block, size):
        start, length = pages(block, size)
        with w.counting(length, HUGE_PAGE) as offset, w.when((start + offset)[0].equals(0)):
            w.finish(0)
        w.finish(1)
    with w.function("take", 2) as (context, size):
        for age in (0, 1):
            spare = exchange(size, age, 0)
            with w.when(spare), w.when(spare[0].equals(size)), w.when(w.run("is_intact", spare, size)):
                w.finish(spare)
            release(context, spare)
        w.finish(w.external("numpy_malloc", context, size))
    with w.function("keep", 3) as (context, block, size):
        with w.when((size < SMALLEST) | (size > LARGEST)):  # It has been resized.
            w.external("numpy_free", context, block, size, returns="void")
            w.finish(0)
        block[0] = size
        start, length = pages(block, size)
        with w.counting(length, HUGE_PAGE) as offset:
            (start + offset)[0] = 1
        with w.when(length > 0):
            w.external("offer_pages", start, length, *OFFER_ARGUMENTS, returns="void")
        older = exchange(size, 0, block)
        with w.when(older), w.when(older[0] + size > LARGEST):
            release(context, older)
            release(context, exchange(size, 1, 0))
            w.finish(0)
        release(context, exchange(size, 1, older))
    return "@spares = internal global [6 x i64] zeroinitializer\n" + w.module()
