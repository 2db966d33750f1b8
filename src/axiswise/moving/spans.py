"""The positions that each moving window covers."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive
from axiswise.frontend.registry import unchecked
from axiswise.ragged import pieces
from axiswise.ragged.pieces import LONGEST_PIECE, first_where, span, writable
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
    reach, keeps_far_end = min(duration >> center, (1 << 64) - 2), center and duration & 1
    ends = np.arange(1, len(ticks) + 1, dtype=pieces.index_type(len(ticks)))

    def edges(reach: int, *, is_ahead: bool) -> Array:
        found, count = np.empty_like(ends), pieces.count_pieces(len(ticks), LONGEST_PIECE)
        unsigned = ticks.view(np.uint64)  # So that no distance wraps.
        pieces.run_on_host(_find_edges, count, LONGEST_PIECE, unsigned, np.uint64(reach), is_ahead, found)
        return found

    starts = edges(reach + keeps_far_end, is_ahead=False)
    stops = edges(reach, is_ahead=True) if center else ends
    before, after = int(np.max(ends - starts, initial=1)) - 1, int(np.max(stops - ends, initial=0))
    return Spans(before, after, slice(0, None, step), (starts, stops))


@unchecked
def _find_edges(piece: int, size: int, ticks: Vector, reach: Number, is_ahead: bool, edges: Vector) -> None:
    """For each position, the first that is nearer than `reach`, or the first ahead that is farther."""

    def is_edge(position: int, other: int) -> bool:
        own, theirs = ticks[position], ticks[primitive("min", other, len(ticks) - 1)]
        if is_ahead:
            return (other >= len(ticks)) | ((other > position) & bool(theirs - own > reach))
        return (other >= position) | bool(own - theirs < reach)

    position, count = span(piece, size, len(ticks))
    edge, end = first_where(lambda it: is_edge(position, it), 0, len(ticks)), position + count
    while position < end:  # Either moves on, without a branch.
        writable(edges)[position] = edge
        is_found = int(is_edge(position, edge))
        position, edge = position + is_found, edge + 1 - is_found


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
