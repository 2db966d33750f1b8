"""Numbers the distinct values of a column. A value's number is its *code*."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from axiswise.frontend.interface import Expectation
from axiswise.frontend.registry import unchecked
from axiswise.runtime import engine
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.types import Array

Coded = tuple[Array, int]  # Codes, and how many there can be.
_SAMPLED = 4096  # Rows from which the common values are guessed.
_SHORTEST_MATCHED = 50_000  # A shorter column is not worth a kernel.
_MOST_SEARCHED = 32
_SLOT_BITS = 16
_ODD, _ALL_BITS = np.uint64(0x9E3779B97F4A7C15), np.uint64(2**64 - 1)


def first_rows(codes: Array, count: int) -> Array:
    """Where each code first occurs, or -1."""
    if count <= _MOST_SEARCHED:
        rows = np.array([np.argmax(codes == code) for code in range(count)])
        return np.where(codes[rows] == np.arange(count), rows, -1)
    rows = np.full(count, -1)
    rows[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return rows


def combined(parts: Sequence[Coded]) -> Coded:
    """One code for each combination."""
    codes, count = parts[0]
    for more, size in parts[1:]:
        codes, count = codes.astype(np.int64) * size + more, count * size
        if count > len(codes):
            codes, distinct = pd.factorize(codes)
            count = len(distinct)
    return codes, count


def by_bits(values: Array) -> tuple[Array, Array]:
    """The codes and the distinct values. 0.0 is not -0.0, and objects are told apart by identity."""
    values = np.ascontiguousarray(values)
    bits = values.data if values.dtype.hasobject else values.view(np.uint8).data
    codes, distinct = pd.factorize(np.frombuffer(bits, f"i{values.itemsize}"))
    return codes, values[first_rows(codes, len(distinct))]


def are_distinct_strings(series: Any) -> bool:
    """Whether a sample of a long Series has strings, of which few are alike."""
    sample = series.iloc[:: len(series) // _SAMPLED + 1].dropna()
    is_text = len(series) > _SAMPLED and pd.api.types.infer_dtype(sample) == "string"
    return is_text and sample.nunique() > 0.9 * len(sample)


def encode(array: Any) -> tuple[Array, Any]:
    """The codes of an ndarray or one of pandas' arrays, and its distinct values as one of the same kind."""
    if isinstance(array, np.ndarray):
        return _of_objects(array)
    if isinstance(array, pd.Categorical):
        start = -int(array.codes.min() < 0)
        distinct = pd.Categorical.from_codes(np.arange(start, len(array.categories)), dtype=array.dtype)
        return array.codes - start if start else array.codes, distinct
    if isinstance(array, pd.arrays.StringArray):
        return _of_objects(np.asarray(array))
    if isinstance(array, pd.arrays.ArrowExtensionArray) and len(array) >= _SHORTEST_MATCHED:
        strings = array.__arrow_array__()
        if strings.type in ("string", "large_string"):
            return _of_arrow_strings(array, strings)
    return pd.factorize(array, use_na_sentinel=False)  # type: ignore[no-any-return]


def _of_objects(values: Array) -> tuple[Array, Array]:
    """Equal objects may differ, as 1 and 1.0 do. So only strings that are seldom shared go by their value."""
    sample = values[:: len(values) // _SAMPLED + 1]
    are_shared = len(set(map(id, sample))) * 2 <= len(sample)
    if are_shared or {type(it) for it in sample if isinstance(it, str)} != {str}:
        return by_bits(values)
    codes, distinct = pd.factorize(values)
    if set(map(type, distinct)) != {str}:
        return by_bits(values)
    return _with_the_rest(codes, distinct, lambda rows: by_bits(values[rows]), np.concatenate)


def _with_the_rest(codes: Array, distinct: Any, encode_rows: Any, join: Any) -> tuple[Array, Any]:
    """Gives the rows whose code is negative further ones."""
    if codes.min() >= 0:
        return codes, distinct
    more, others = encode_rows(rows := np.flatnonzero(codes < 0))
    codes[rows] = more + len(distinct)
    return codes, join([distinct, others])


def _of_arrow_strings(array: Any, strings: Any) -> tuple[Array, Any]:
    """A kernel matches each string with those of a sample. Any others go through Arrow's own hash table."""
    strings = strings.chunk(0) if strings.num_chunks == 1 else strings.combine_chunks()
    _, offsets, text = strings.buffers()
    rows = np.arange(0, len(array), len(array) // _SAMPLED)
    codes, distinct = pd.factorize(array.take(rows))
    if text is None or text.size < 8 or not 0 < len(distinct) * 4 < len(rows):
        return pd.factorize(array, use_na_sentinel=False)  # type: ignore[no-any-return]
    offsets = np.frombuffer(offsets, np.int32 if strings.type == "string" else np.int64)
    offsets = offsets[strings.offset : strings.offset + len(array) + 1]
    words = np.ndarray(text.size - 7, np.uint64, text, strides=(1,))  # One starts at every byte.
    rows = rows[codes >= 0][first_rows(codes[codes >= 0], len(distinct))]
    starts, stops = offsets[rows].astype(np.int64), offsets[rows + 1].astype(np.int64)
    slots = np.zeros(1 << _SLOT_BITS, np.int32)
    slots[_each(_slot_of, starts, stops, words)[::-1]] = np.arange(len(rows))[::-1]
    codes = _each(_code_of, offsets[:-1], offsets[1:], words, slots, starts, stops - starts)
    if strings.null_count:
        codes[array.isna()] = -1

    def encode_rows(rows: Array) -> Any:
        return pd.factorize(array.take(rows), use_na_sentinel=False)

    return _with_the_rest(codes, distinct, encode_rows, type(array)._concat_same_type)


def _each(function: Any, starts: Array, stops: Array, *whole: Array) -> Array:
    arguments = [Input(starts, "element", False), Input(stops, "element", False), *whole]
    return engine.run(KernelCall(function, arguments, (), starts.shape, 0, Expectation("results"))).arrays[0]


@unchecked
def _word(words: Array, start: int, length: int) -> Any:
    """Up to eight bytes from `start` on."""
    safe = min(start, len(words) - 1)
    word = words[safe] >> np.uint64(8 * (start - safe))
    return word & (_ALL_BITS >> np.uint64(64 - 8 * min(length, 8)))


@unchecked
def _slot_of(start: Any, stop: Any, words: Array) -> Any:
    start, length = int(start), int(stop) - int(start)
    digest = _word(words, start, length) + np.uint64(length)
    if length > 8:
        digest = digest * _ODD + words[start + length - 8]
    return np.int32(digest * _ODD >> np.uint64(64 - _SLOT_BITS))


@unchecked
def _code_of(start: Any, stop: Any, words: Array, slots: Array, starts: Array, lengths: Array) -> Any:
    """The number of the sampled string that equals this one, or -1."""
    code = slots[_slot_of(start, stop, words)]
    start, length, other = int(start), int(stop) - int(start), int(starts[code])
    if lengths[code] != length or _word(words, start, length) != _word(words, other, length):
        return np.int32(-1)
    for done in range(8, length, 8):
        if _word(words, start + done, length - done) != _word(words, other + done, length - done):
            return np.int32(-1)
    return code
