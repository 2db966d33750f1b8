"""`options`, and the environment variables that give its defaults."""

import operator
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import MappingProxyType

import numpy as np

from axiswise.errors import Unsupported
from axiswise.system import getenv, usable_cores

_CHOSEN: ContextVar[Mapping[str, int]] = ContextVar("axiswise options", default=MappingProxyType({}))
_FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True)
_FLAGS |= dict.fromkeys(("", "0", "false", "no", "off"), False)


def options(
    threads: int | None = None,
    strict: bool | None = None,
    progress: bool | None = None,
    simulate_cuda: bool | None = None,
    *,
    compile: bool | None = None,  # noqa: A002
    recycle: bool | None = None,
) -> AbstractContextManager[None]:
    """Sets options for the calls inside a `with` block, in this thread or task alone.

    Parameters
    ----------
    threads
        The most threads that a call may use. The default is AXISWISE_THREADS, or every usable core.
    strict
        Whether to raise `UnsupportedError` instead of running in Python, other than to raise or to warn. The
        default is AXISWISE_STRICT.
    progress
        Whether a call that lasts over two seconds shows a bar. The default is AXISWISE_PROGRESS, or else only
        in a terminal or a notebook.
    simulate_cuda
        Whether to run the GPU's kernels, on the host and slowly. The default is AXISWISE_SIMULATE_CUDA.
    compile
        False runs everything in Python, without a warning, for debugging. The default is AXISWISE_COMPILE.
    recycle
        False gives every result fresh memory, never that of a dead one. The default is AXISWISE_RECYCLE.

    Examples
    --------
    >>> with aw.options(threads=1, strict=True):
    ...     aw.apply_along_axis(np.ptp, 0, np.array([[1, 5], [4, 5]]))
    array([3, 0])
    """
    if threads is not None and (isinstance(threads, bool) or not hasattr(threads, "__index__")):
        raise TypeError(f"`threads` must be an integer, not {threads!r}")
    if threads is not None and threads < 1:
        raise ValueError(f"`threads` must be at least 1, not {threads}")
    given = {
        "threads": threads and operator.index(threads),
        "strict": strict,
        "compile": compile,
        "recycle": recycle,
        "progress": progress,
        "simulate_cuda": simulate_cuda,
    }
    return chosen({name: value for name, value in given.items() if value is not None})


@contextmanager
def chosen(settings: Mapping[str, int]) -> Iterator[None]:
    token = _CHOSEN.set({**_CHOSEN.get(), **settings})
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def settings() -> tuple[object, ...]:
    """Differs whenever an option or NumPy's error state might change a run, but for the usable cores."""
    chosen = _CHOSEN.get()
    return (
        chosen.get("threads") or getenv(b"AXISWISE_THREADS"),
        "dask" in sys.modules and _is_dask_task(),
        chosen.get("simulate_cuda"),
        getenv(b"AXISWISE_SIMULATE_CUDA"),
        chosen.get("compile"),
        getenv(b"AXISWISE_COMPILE"),
        *np.geterr().values(),
    )


def thread_count() -> int:
    if threads := _CHOSEN.get().get("threads"):
        return threads
    if "dask" in sys.modules and _is_dask_task():
        return 1
    if text := os.environ.get("AXISWISE_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"AXISWISE_THREADS must be a whole number from 1 up, not {text!r}")
        return int(text)
    return usable_cores()


def _flag(name: str) -> bool | None:
    """None if neither an option nor the environment says."""
    if name in (settings := _CHOSEN.get()):
        return bool(settings[name])
    text = os.environ.get(variable := f"AXISWISE_{name.upper()}", "")
    if (flag := _FLAGS.get(text.strip().lower())) is None:
        raise ValueError(f"{variable} must be 1 or 0, not {text!r}")
    return flag if text.strip() else None


def is_strict() -> bool:
    return bool(_flag("strict"))


def is_compiling() -> bool:
    return _flag("compile") is not False


def require_compiling() -> None:
    if not is_compiling():
        raise Unsupported("anything, since the option `compile` is off")


def is_recycling() -> bool:
    return _flag("recycle") is not False


def is_simulating() -> bool:
    return bool(_flag("simulate_cuda"))


def progress_choice() -> bool | None:
    return _flag("progress")


def has_warned() -> bool:
    """Of the fallback that this task is about to make, when its graph was built."""
    return bool(_CHOSEN.get().get("has_warned"))


def for_tasks(*, has_warned: bool) -> dict[str, int]:
    """The options that a Dask graph takes along. Dask runs a task on each core, and has its own bars."""
    flags = {"strict": is_strict(), "simulate_cuda": is_simulating(), "has_warned": has_warned}
    flags["recycle"] = is_recycling()
    return {"threads": 1, "progress": False, "compile": is_compiling(), **_CHOSEN.get(), **flags}


def _is_dask_task() -> bool:
    """On a cluster's worker, as under `xarray.apply_ufunc`, which carries no options."""
    return hasattr(getattr(sys.modules.get("distributed.utils"), "thread_state", None), "execution_state")
