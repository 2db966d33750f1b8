"""Compiled kernels, and the native routines that all of them use. The disk cache keeps the code of each."""

import ctypes
import functools
import pickle
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from weakref import WeakValueDictionary

from axiswise.backends import cache
from axiswise.backends.cpu import driver, jit
from axiswise.backends.cpu.tiles import Copy, copy_routine
from axiswise.backends.cpu.watching import watch
from axiswise.backends.optimizer import Optimizer
from axiswise.plan.schedule import Schedule
from axiswise.system import LOCK, OFFER_PAGES


class Driver(NamedTuple):
    library: jit.Library
    work: Callable[[int], int]
    work_and_listen: Callable[[int], int]


@functools.cache
def load_driver() -> Driver:
    imports = {name: jit.address(ctypes.pythonapi[name]) for name in driver.IMPORTS}
    imports |= {"axiswise_watch": id(watch), "offer_pages": jit.address(OFFER_PAGES)}
    library = load_routines("driver", driver.driver_text, driver.EXPORTS, imports)
    signature = (ctypes.c_int64, ctypes.c_int64)
    work = ctypes.CFUNCTYPE(*signature)(library["axiswise_work"])
    return Driver(library, work, ctypes.PYFUNCTYPE(*signature)(library["axiswise_work_and_listen"]))


@functools.cache
def load_copy_routine(copy: Copy) -> int:
    text = functools.partial(copy_routine, copy, jit.processor().vector_size)
    return load_routines(copy, text, ["copy"], {})["copy"]


_KEPT: list[jit.Library] = []


def load_routines(
    key: object, text: Callable[[], str], exports: Iterable[str], imports: Mapping[str, int]
) -> jit.Library:
    """For good: two threads may both load one, and the code of the one that loses is still in use."""
    code, _ = cache.fetch((key, jit.processor()), lambda: jit.machine_code(text(), "light"))
    _KEPT.append(library := jit.Library(code, exports, imports))
    return library


class _Image(NamedTuple):
    """What the disk keeps of a program. The text is there for `explain`."""

    code: bytes
    packed_text: bytes
    effort: jit.Effort
    context_words: int


class Program:
    def __init__(self, image: _Image) -> None:
        self.image, self.context_words = image, image.context_words
        imports = {name: load_driver().library[name] for name in driver.EXPORTS}
        self._library = jit.Library(image.code, ["kernel"], imports)
        self.address = self._library["kernel"]

    @property
    def text(self) -> str:
        return zlib.decompress(self.image.packed_text).decode()

    def assembly(self) -> str:
        return jit.assembly(self.text, self.image.effort)


# By their text, so that functions which differ in nothing that matters share one.
_PROGRAMS: WeakValueDictionary[bytes, Program] = WeakValueDictionary()


def load_program(source: Optimizer, schedule: Schedule, bound: int) -> tuple[Program, cache.Origin]:
    with LOCK:
        key = ("kernel", source.digest, schedule, bound, jit.processor())
        data, origin = cache.fetch(key, lambda: pickle.dumps(_compile(source, schedule, bound)))
        image = pickle.loads(data)
        if program := _PROGRAMS.get(image.packed_text):
            return program, "memory"
        program = _PROGRAMS[image.packed_text] = Program(image)
        return program, origin


def _compile(source: Optimizer, schedule: Schedule, bound: int) -> _Image:
    from axiswise.backends.cpu.kernel import CpuKernel  # A warm start does without the emitter.

    kernel = source.optimized(bound, side_by_side=schedule.lanes > 1)
    emitter = CpuKernel(kernel, schedule, bound, jit.processor())
    text = emitter.text()
    packed_text = zlib.compress(text.encode(), level=1)
    if twin := _PROGRAMS.get(packed_text):
        return twin.image
    effort: jit.Effort = "full" if schedule.lanes == 1 else "light"
    return _Image(jit.machine_code(text, effort), packed_text, effort, emitter.context_words)
