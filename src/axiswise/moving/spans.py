"""The positions that each moving window covers."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import primitive
from axiswise.frontend.registry import unchecked
from axiswise.types import Array

EVERYTHING = 1 << 60


class Spans(NamedTuple):
    """There is a window for each position in `part`. It reaches so far `before` and `after` that position.

    Where that varies, those are only the farthest, and `bounds` has each position's start and stop.
    """

    before: int
    after: int
    part: slice
    bounds: tuple[Array, Array] | None = None

    @property
    def width(self) -> int:
        return self.before + self.after + 1

    def clipped(self, length: int) -> "Spans":
        return self._replace(before=min(self.before, length), after=min(self.after, length))

    def of(self, positions: Array, length: int) -> tuple[Array, Array]:
        """The starts and the stops."""
        if self.bounds:
            return self.bounds[0][positions], self.bounds[1][positions]
        return np.maximum(positions - self.before, 0), np.minimum(positions + self.after + 1, length)

    def within(self, start: int, part: slice) -> "Spans":
        """For a block that begins at `start`. Its `part` counts from there."""
        if not self.bounds:
            return self._replace(part=part)
        starts, stops = (it[start : start + part.stop] - start for it in self.bounds)
        return self._replace(part=part, bounds=(starts, stops))


def of_count(count: int, step: int, *, center: bool) -> Spans:
    after = (count - 1) // 2 * center
    return Spans(count - 1 - after, after, slice(0, None, step))


def of_duration(ticks: Array, duration: int, step: int, *, center: bool) -> Spans:
    """`ticks` do not fall. A window leaves out its far end, unless that lies between two ticks."""
    positions, reach = np.arange(len(ticks)), np.uint64(min(duration >> center, (1 << 64) - 1))
    ticks = (ticks - ticks[:1]).view(np.uint64)  # So that nothing below can wrap.
    keeps_far_end = center and duration & 1
    starts = ticks.searchsorted(ticks - np.minimum(ticks, reach), "left" if keeps_far_end else "right")
    starts[: ticks.searchsorted(reach)] = 0
    starts = np.minimum(starts, positions)
    stops = ticks.searchsorted(ticks + np.minimum(~ticks, reach), "right") if center else positions + 1
    before, after = int(np.max(positions - starts, initial=0)), int(np.max(stops - positions, initial=1)) - 1
    return Spans(before, after, slice(0, None, step), (starts, stops))


@unchecked
def around(position: Any, before: int, after: int, length: int) -> tuple[int, int]:
    """`Spans.of`, in a kernel."""
    return primitive("max", int(position) - before, 0), primitive("min", int(position) + after + 1, length)


@unchecked
def span_of(k: int, spans: Any, length: int, needs: tuple[int, bool]) -> tuple[int, int, int]:
    """The start and the stop of window `k`, and how many of its values must not be NaN.

    `spans` are the starts and the stops, or else the first position, the step and the reach. `needs` are a
    count, and whether NaNs are skipped.
    """
    if len(spans) == 2:
        start, stop = int(spans[0][k]), int(spans[1][k])
    else:
        start, stop = around(spans[0] + k * spans[1], spans[2], spans[3], length)
    return start, stop, needs[0] if needs[1] else primitive("max", needs[0], stop - start)


@unchecked
def plain_slides(spans: Any, start: int, stop: int, length: int) -> int:
    """How many windows after this one are known to be the one before, moved on by one position."""
    if len(spans) == 2:
        return 0
    return length - stop if (spans[1] == 1) & (stop - start > spans[2] + spans[3]) else 0
