"""The library calls that do a workload's job on the whole array. Each imports its library when asked."""

from collections.abc import Callable

import numpy as np

from benchmarks.harness import Call

# (array, axis, threads, *the workload's arguments) -> calls by name
Peer = Callable[..., dict[str, Call]]


def zscore(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    def whole_array() -> np.ndarray:
        mean = x.mean(axis, keepdims=True)
        out = x - mean
        out /= x.std(axis, keepdims=True, mean=mean)
        return out

    return {"NumPy": whole_array}


def softmax(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    import torch

    torch.set_num_threads(threads)
    tensor = torch.from_numpy(x)

    def whole_array() -> np.ndarray:
        out = x - x.max(axis, keepdims=True)
        np.exp(out, out=out)
        out /= out.sum(axis, keepdims=True)
        return out

    return {"torch": lambda: torch.softmax(tensor, axis).numpy(), "NumPy": whole_array}


def smooth(x: np.ndarray, axis: int, threads: int, window: np.ndarray) -> dict[str, Call]:
    from scipy.ndimage import convolve1d

    return {"SciPy": lambda: convolve1d(x, window, axis, mode="constant")}


def upper_decile(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    import numbagg  # Runs on Numba's threads.

    return {"numbagg": lambda: numbagg.nanquantile(x, 0.9, axis=axis)}


def trend(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    def whole_array() -> np.ndarray:
        y = np.moveaxis(x, axis, -1)
        valid = ~np.isnan(y)
        y = np.where(valid, y, 0)
        t = np.arange(y.shape[-1], dtype=np.float64)
        count = valid.sum(-1)
        sum_t, sum_tt, sum_ty = (np.einsum("...t,t", a, b) for a, b in ((valid, t), (valid, t * t), (y, t)))
        slope = (count * sum_ty - sum_t * y.sum(-1, np.float64)) / (count * sum_tt - sum_t * sum_t)
        return np.where(count < 3, np.nan, slope)

    return {"NumPy": whole_array}


def majority(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    def whole_array() -> np.ndarray:
        counter = np.min_scalar_type(x.shape[axis])
        return np.argmax([(x == choice).sum(axis, counter) for choice in range(x.max() + 1)], axis=0)

    return {"NumPy": whole_array}


def sort(x: np.ndarray, axis: int, threads: int) -> dict[str, Call]:
    return {"NumPy": lambda: np.sort(x, axis)}
