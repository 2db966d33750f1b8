"""Numba on the same functions, used as well as we know how."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from benchmarks import workloads
from benchmarks.harness import NUMBA, Call, fresh_and_at_best


def jit(func: Callable[..., Any], parallel: bool = False) -> Callable[..., Any]:
    # NumPy's error model is the one that NumPy's scalars have, and it spares a test at each division.
    return numba.njit(func, error_model="numpy", parallel=parallel)


def ewma_into(out, x, alpha):
    level = x[0]
    for i in range(len(x)):
        level = alpha * x[i] + (1 - alpha) * level
        out[i] = level


def diffuse_into(out, x, k):
    n = len(x)
    upper = np.empty_like(x)
    upper[0] = -k / (1 + k)
    out[0] = x[0] / (1 + k)
    for i in range(1, n):
        pivot = 1 + 2 * k + k * upper[i - 1]
        upper[i] = -k / pivot
        out[i] = (x[i] + k * out[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        out[i] -= upper[i] * out[i + 1]


def mann_kendall_without_branches(x):
    """LLVM vectorises this inner loop, over a slice from 0 and in 32 bits, but not the textbook one."""
    x, score = np.ascontiguousarray(x), 0
    for i in range(len(x)):
        value, later, part = x[i], x[i + 1 :], np.int32(0)
        for j in range(len(later)):
            part = np.int32(part + np.int32(later[j] > value) - np.int32(later[j] < value))
        score += part
    return score


def smooth_in_loops(out, x, window):
    """Numba's own `convolve` is unusually slow."""
    x, total = np.ascontiguousarray(x), np.ascontiguousarray(out)
    total[:] = 0
    for k in range(len(window)):
        shift = (len(window) - 1) // 2 - k
        into, values = total[max(0, -shift) :], x[max(0, shift) :]
        for i in range(len(x) - abs(shift)):
            into[i] += window[k] * values[i]
    for i in range(0 if out.flags.c_contiguous else len(out)):
        out[i] = total[i]


# A Numba user would have these loops write straight into the result, which saves a copy of each fiber.
WRITING_IN_PLACE = {
    workloads.ewma: ewma_into,
    workloads.diffuse: diffuse_into,
    smooth_in_loops: smooth_in_loops,
}
TUNED = {workloads.mann_kendall: mann_kendall_without_branches, workloads.smooth: smooth_in_loops}


@cache
def parallel_loop(func: Callable[..., Any], returns_array: bool) -> Callable[..., None]:
    """`func` on each row of `fibers`, in parallel, storing into the matching row or element of `out`."""
    kernel = jit(WRITING_IN_PLACE.get(func, func))

    def store_scalars(out, fibers, args):
        for i in numba.prange(len(fibers)):
            out[i] = kernel(fibers[i], *args)

    def write_rows(out, fibers, args):
        for i in numba.prange(len(fibers)):
            kernel(out[i], fibers[i], *args)

    def copy_rows(out, fibers, args):
        for i in numba.prange(len(fibers)):
            row = kernel(fibers[i], *args)
            for j in range(len(row)):  # Faster in Numba than assigning to a slice.
                out[i, j] = row[j]

    loop = write_rows if func in WRITING_IN_PLACE else copy_rows if returns_array else store_scalars
    return jit(loop, parallel=True)


def as_rows(array: np.ndarray, axis: int) -> np.ndarray:
    """A view with a fiber in each row. The array is C-contiguous, and `axis` is its first or last."""
    return array.reshape(len(array), -1).T if axis == 0 else array.reshape(-1, array.shape[-1])


def over_fibers(
    func: Callable[..., Any], axis: int, x: np.ndarray, args: tuple[Any, ...], like: np.ndarray
) -> dict[str, Call]:
    returns_array = like.ndim == x.ndim
    # NumPy gives a Python float the array's type, where Numba would make it a double.
    args = tuple(x.dtype.type(arg) if isinstance(arg, float) else arg for arg in args)

    def fill(func: Callable[..., Any], out: np.ndarray) -> None:
        rows = as_rows(out, axis) if returns_array else out.reshape(-1)
        parallel_loop(func, returns_array)(rows, as_rows(x, axis), args)

    return fresh_and_at_best(NUMBA, partial(fill, func), like, partial(fill, TUNED.get(func, func)))


def over_elements(
    func: Callable[..., Any], arrays: Sequence[np.ndarray], like: np.ndarray
) -> dict[str, Call]:
    signature = numba.from_dtype(like.dtype)(*(numba.from_dtype(array.dtype) for array in arrays))
    return fresh_and_at_best(
        NUMBA, partial(numba.vectorize([signature], target="parallel")(func), *arrays), like
    )


@cache
def scoring_gufunc(func: Callable[..., Any]) -> Callable[[np.ndarray], np.ndarray]:
    """From contiguous float32 fibers to integers, on one thread, for a Dask task."""
    kernel = jit(func)

    def store(fiber, out):
        out[0] = kernel(fiber)

    return numba.guvectorize(["void(float32[::1], int64[:])"], "(n)->()")(store)
