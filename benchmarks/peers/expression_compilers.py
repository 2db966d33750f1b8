"""numexpr, `torch.compile` and `jax.jit` on the whole-array workloads. Each is imported when asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from benchmarks import workloads
from benchmarks.harness import AT_BEST, Call


def with_numexpr(func: Callable[..., Any], arrays: Sequence[np.ndarray], threads: int) -> Call:
    import numexpr

    numexpr.set_num_threads(threads)

    def run(text: str, out: np.ndarray | None = None, **operands: np.ndarray) -> np.ndarray:
        return numexpr.evaluate(text, local_dict=operands, out=out)

    def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        out = np.empty_like(a)
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            run("p * q - r * s", out[:, i], p=a[:, j], q=b[:, k], r=a[:, k], s=b[:, j])
        return out

    def unit_normals(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        n = cross(a, b)
        length = run("sqrt(x * x + y * y + z * z)", x=n[:, 0], y=n[:, 1], z=n[:, 2])
        return np.divide(n, length[:, None], out=n)

    # numexpr's own reductions run on one thread, so NumPy finishes those.
    versions = {
        workloads.polynomial: lambda a, b, c: run("2 * a + 3 * b * c - a * c", a=a, b=b, c=c),
        workloads.less: lambda a, b: run("a < b", a=a, b=b),
        workloads.less_transposed: lambda a, b: run("a < b", a=a, b=b.T),
        workloads.flip_blend: lambda a, b: run("where(p > b, q, b * 2)", p=a[:, ::-1], q=a[::-1], b=b),
        workloads.transcendental: lambda a, b: run("exp(-a * a) * sin(b) + log1p(a)", a=a, b=b),
        workloads.count_above: lambda a, b: np.count_nonzero(run("a > b", a=a, b=b)),
        workloads.column_error: lambda a, b: run("(a - b) ** 2", a=a, b=b).mean(axis=0),
        workloads.cross: cross,
        workloads.unit_normals: unit_normals,
    }
    return partial(versions[func], *arrays)


def using(library: Any, func: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, with `library` in the place of `np`."""
    return FunctionType(func.__code__, {**func.__globals__, "np": library})


def with_torch(
    func: Callable[..., Any], arrays: Sequence[np.ndarray], threads: int, like: np.ndarray
) -> dict[str, Call]:
    import torch

    torch.set_num_threads(threads)

    def flip_blend(a, b):
        return torch.where(a.flip(1) > b, a.flip(0), b * 2)

    def cross(a, b):
        return torch.linalg.cross(a, b)

    def unit_normals(a, b):
        n = torch.linalg.cross(a, b)
        return n / (n * n).sum(-1, keepdim=True).sqrt()

    respelled = {
        workloads.flip_blend: flip_blend,
        workloads.cross: cross,
        workloads.unit_normals: unit_normals,
    }
    plain, tensors = respelled.get(func) or using(torch, func), [*map(torch.from_numpy, arrays)]

    def into(out, *tensors):
        return out.copy_(plain(*tensors))

    torch.compiler.reset()  # It recompiles `into` only so many times.
    compiled = partial(torch.compile, fullgraph=True, dynamic=False)
    return {
        "torch.compile": partial(compiled(plain), *tensors),
        "torch.compile" + AT_BEST: partial(compiled(into), torch.from_numpy(np.array(like)), *tensors),
    }


def with_jax(func: Callable[..., Any], arrays: Sequence[np.ndarray]) -> Call:
    """The data is moved to JAX's CPU device beforehand, off the clock."""
    import jax

    compiled = jax.jit(using(jax.numpy, func))
    operands = jax.device_put(list(arrays), jax.devices("cpu")[0])
    return lambda: compiled(*operands).block_until_ready()
