"""A function of small matrices for each item of a stack, beside NumPy on the whole stack."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks.answers import assert_close, sample_indices
from benchmarks.harness import Case, Job, Settings, Suite, time_case
from benchmarks.report import timing_table

TENSORS, TRACKS, STEPS = 1_000_000, 20_000, 100


def strain(gradient):
    """The inverse of a deformation, scaled by the norm of its Green strain. It also takes a whole stack."""
    green = (gradient.mT @ gradient - np.eye(3)) / 2
    return np.linalg.inv(gradient) * np.sqrt(np.sum(green**2, axis=(-2, -1), keepdims=True))


def kalman(track, F, H):
    x, P = np.zeros(len(F)), np.eye(len(F))
    for seen in track:
        x, P = F @ x, F @ P @ F.T + 0.01 * np.eye(len(F))
        if not np.isnan(seen[0]):
            gain = P @ H.T @ np.linalg.inv(H @ P @ H.T + np.eye(len(H)))
            x, P = x + gain @ (seen - H @ x), P - gain @ H @ P
    return x


def kalman_on_stack(tracks, F, H):
    x, P = np.zeros((len(tracks), len(F))), np.eye(len(F))[None]
    for seen in tracks.transpose(1, 0, 2):
        x, P = x @ F.T, F @ P @ F.T + 0.01 * np.eye(len(F))
        gain = P @ H.T @ np.linalg.inv(H @ P @ H.T + np.eye(len(H))) * ~np.isnan(seen[:, :1, None])
        x, P = x + (gain @ np.nan_to_num(seen - x @ H.T)[..., None])[..., 0], P - gain @ H @ P
    return x


def job(
    func: Callable[..., Any], signature: str, on_stack: Callable[..., Any], stack: Any, *shared: Any
) -> Job:
    def check(answer: np.ndarray) -> None:
        chosen = sample_indices(len(stack), 20)
        expected = np.array([func(item, *shared) for item in stack[chosen]])
        assert_close("axiswise", answer[chosen], "plain Python", expected, 1e-10)

    ours = partial(aw.vectorize(func, signature=signature), stack, *shared)
    return Job(ours, check, lambda _: {"NumPy": partial(on_stack, stack, *shared)})


def on_tensors(func: Callable[..., Any], signature: str, settings: Settings) -> Job:
    gradients = np.eye(3) + np.random.default_rng(0).random((settings.scaled(TENSORS), 3, 3)) / 4
    return job(func, signature, func, gradients)


def on_tracks(settings: Settings) -> Job:
    rng = np.random.default_rng(0)
    tracks = rng.normal(size=(settings.scaled(TRACKS), STEPS, 2)).cumsum(1)
    tracks[rng.random(tracks.shape[:2]) < 0.1] = np.nan
    return job(
        kalman, "(t,m),(n,n),(m,n)->(n)", kalman_on_stack, tracks, np.eye(4) + np.eye(4, k=2), np.eye(2, 4)
    )


CASES = [
    Case("strain", partial(on_tensors, strain, "(n,n)->(n,n)")),
    Case("eigvalsh", partial(on_tensors, np.linalg.eigvalsh, "(n,n)->(n)")),
    Case("kalman", on_tracks),
]
SUITE = Suite("matrices", "Stacks of small matrices", CASES, time_case, timing_table)
