"""Sorts the positions along an axis by their labels. Long arrays of labels take linear time."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Vector, primitive
from axiswise.frontend.registry import unchecked
from axiswise.ragged import memory, pieces
from axiswise.ragged.pieces import span, writable
from axiswise.runtime.options import thread_count
from axiswise.types import Array, native

_FEW_LABELS = 1 << 15  # NumPy sorts so many in less time than a kernel takes to load.
_LABELS_PER_SLOT = 4  # So that the counts take less memory than the labels.
_FIRST_TABLE_BITS = 17
_MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio.


class Sorted(NamedTuple):
    """Group g has `labels[g]`, and the positions `order[pointers[g] : pointers[g + 1]]`, which rise.

    Those of missing labels come before all groups.
    """

    labels: Any
    order: Array
    pointers: Array


def sort_labels(labels: Array) -> Sorted:
    """NaN, NaT, None and masked labels are missing."""
    mask, labels = np.ma.getmask(labels), np.ma.getdata(labels, subok=False)
    if labels.dtype.kind in "biumM" and labels.size and not mask.any():
        keys = labels.astype(native(labels.dtype), copy=False)
        numbers = keys.view(f"{'u' if keys.dtype.kind in 'bu' else 'i'}{keys.itemsize}")
        low, high = numbers.min(), numbers.max()
        if (
            slots := int(high) - int(low) + 1
        ) * _LABELS_PER_SLOT <= labels.size and labels.min() == labels.min():
            counts, order = _counted(numbers, low, slots)
            pointers = np.r_[0, np.cumsum(counts[counts > 0])]
            return Sorted(keys[order[pointers[:-1]]], order, pointers)
    codes, distinct = _numbered(labels)
    is_present = ~_are_missing(distinct)
    try:
        present, ranks = np.unique(distinct[is_present], return_inverse=True)
    except TypeError as error:
        raise TypeError(
            f"the labels in `by` cannot be sorted, since {error}; pass ones of one kind"
        ) from None
    table = np.full(len(distinct), -1, codes.dtype)
    table[is_present] = ranks
    if len(codes) <= _FEW_LABELS:
        codes = table[codes]
    else:  # In place, where NumPy would make two copies.
        pieces.run_on_host(_look_up, pieces.count_pieces(len(codes), _FEW_LABELS), _FEW_LABELS, table, codes)
    if mask.any():
        codes[mask] = -1
    return sort_codes(codes, present)


def sort_codes(codes: Array, labels: Any) -> Sorted:
    """Each code is a position among the sorted `labels`, or -1. Labels that do not occur are left out."""
    counts, order = _counted(codes, codes.dtype.type(-1), len(labels) + 1)
    occur = counts[1:] > 0
    return Sorted(labels if occur.all() else labels[occur], order, np.cumsum(counts[np.r_[True, occur]]))


def _are_missing(labels: Array) -> Array:
    if labels.dtype.kind not in "OT":
        return np.asarray(labels != labels)  # noqa: PLR0124
    unequal = ((it is None or it != it) for it in labels.tolist())  # noqa: PLR0124
    return np.fromiter((it is not False and it is not np.False_ for it in unequal), bool, len(labels))


# Numbering the distinct labels.


def _numbered(labels: Array) -> tuple[Array, Array]:
    """Each label's position in a shorter array, where equal labels may still occur more than once."""
    count, dtype = len(labels), pieces.index_type(len(labels))
    if labels.dtype.kind in "OT":
        seen: dict[Any, int] = {}
        codes = np.fromiter((seen.setdefault(it, len(seen)) for it in labels), dtype, count)
        return codes, np.fromiter(seen, object, len(seen)).astype(labels.dtype, copy=False)
    if count <= _FEW_LABELS or not labels.itemsize:
        return np.arange(count, dtype=dtype), labels
    words, codes = labels[:, None].view(f"u{np.gcd(labels.itemsize, 8)}"), np.empty(count, dtype)
    piece_count = min(thread_count(), count // _FEW_LABELS)
    size, tallies = pieces.count_pieces(count, piece_count), np.zeros(piece_count, np.int64)
    for bits in (*range(_FIRST_TABLE_BITS, size.bit_length(), 3), size.bit_length() + 1):
        tables, firsts = (
            np.full((piece_count, 1 << bits), -1, dtype),
            np.empty((piece_count, 1 << (bits - 1)), dtype),
        )
        pieces.run_on_host(
            _number, piece_count, size, words, words.shape[1] == 1, bits, tables, firsts, codes, tallies
        )
        if tallies.max() < firsts.shape[1]:
            break
    for piece, earlier in enumerate(np.cumsum(tallies[:-1]).tolist(), 1):
        codes[piece * size : (piece + 1) * size] += earlier
    return codes, labels[np.concatenate([own[:tally] for own, tally in zip(firsts, tallies)])]


@unchecked
def _number(
    piece: int,
    size: int,
    words: Vector,
    is_one_word: bool,
    bits: int,
    tables: Vector,
    firsts: Vector,
    codes: Vector,
    tallies: Vector,
) -> None:
    """Each piece has a hash table of codes, and the place where each first came. It stops once full."""
    table, first, count = writable(tables)[piece], writable(firsts)[piece], 0
    (start, length), width = span(piece, size, len(codes)), 1 if is_one_word else words.shape[1]
    for position in range(start, start + length):
        mixed = np.uint64(0)
        for word in range(width):
            mixed = (mixed ^ primitive("shr", mixed, 29) ^ words[position, word]) * np.uint64(_MIXER)
        slot = int(primitive("shr", mixed, np.uint64(64 - bits)))
        while table[slot] >= 0 and _differ(words, width, position, first[table[slot]]):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[count] = count, position
            count += 1
            if count == len(first):
                break
        writable(codes)[position] = table[slot]
    writable(tallies)[piece] = count


@unchecked
def _look_up(piece: int, size: int, table: Vector, codes: Vector) -> None:
    start, length = span(piece, size, len(codes))
    for position in range(start, start + length):
        writable(codes)[position] = table[codes[position]]


@unchecked
def _differ(words: Vector, width: int, first: int, second: int) -> bool:
    differ = False
    for word in range(width):
        differ |= bool(words[first, word] != words[second, word])
    return differ


# A counting sort.


def _counted(keys: Array, low: Any, slots: int) -> tuple[Array, Array]:
    """How often each of so many keys from `low` occurs, and the positions in the order of their keys."""
    dtype = pieces.index_type(keys.size)
    if keys.size <= _FEW_LABELS:
        offsets = (keys.astype(np.int64) - low.astype(np.int64)).astype(np.min_scalar_type(slots))
        return np.bincount(offsets, minlength=slots), np.argsort(offsets, kind="stable").astype(dtype)
    count = max(min(thread_count(), keys.size // (_LABELS_PER_SLOT * slots)), 1)
    size, places = pieces.count_pieces(keys.size, count), np.zeros((count, slots), dtype)
    pieces.run_on_host(_tally, count, size, keys, low, places.reshape(-1), slots)
    counts = places.sum(0)
    places[...] = np.cumsum(counts) - counts + np.cumsum(places, 0) - places
    order = memory.empty(keys.shape, dtype, keys)
    pieces.run_on_host(_deal, count, size, keys, low, places.reshape(-1), slots, order)
    return counts, order


@unchecked
def _slot(key: Any, low: Any) -> Any:
    return key.astype(np.int64) - low.astype(np.int64)


@unchecked
def _tally(piece: int, size: int, keys: Vector, low: Any, tallies: Vector, slots: int) -> None:
    start, count = span(piece, size, len(keys))
    for i in range(count):
        writable(tallies)[piece * slots + _slot(keys[start + i], low)] += 1


@unchecked
def _deal(piece: int, size: int, keys: Vector, low: Any, places: Vector, slots: int, order: Vector) -> None:
    start, count = span(piece, size, len(keys))
    for i in range(count):
        slot = piece * slots + _slot(keys[start + i], low)
        place = places[slot]
        writable(places)[slot], writable(order)[place] = place + 1, start + i
