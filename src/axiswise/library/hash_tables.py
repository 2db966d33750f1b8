"""Sets, and dicts whose keys depend on the data. A key is a number, or a tuple of numbers."""

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from axiswise.frontend import lists
from axiswise.frontend.dtypes import constant
from axiswise.frontend.primitives import Vector, as_primitive, is_constant, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Opaque, Packed, Scalar, Value
from axiswise.library.mappings import View
from axiswise.types import Kind, kind_of

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio.
_EXACT = 2.0**53  # Below this, numbers of any type are equal if their doubles are.


@as_primitive
def _are_numbers(t: Tracer, items: Value) -> Value:
    contents = lists.contents_of(t, items)
    are_scalars = (
        isinstance(it, Scalar) and kind_of(it.dtype) in Kind.REAL and not it.zero_dimensional
        for it in lists.possible_items(contents)
    )
    return constant(not isinstance(contents, Packed) and all(are_scalars))


@unchecked
def _encoded(key: Any) -> tuple[Vector, int]:
    """Its numbers as doubles, and its hash, which tells a number from a tuple of that number."""
    numbers = key if isinstance(key, tuple) else (key,)
    if not _are_numbers(numbers):
        unsupported("a key that is not made of numbers, in a set or beside keys that depend on the data")
    code, mixed = np.array(numbers, np.float64), np.uint64(isinstance(key, tuple))
    for number in code:
        if not abs(number) < _EXACT:
            unsupported("a key that is NaN or beyond 2**53")
        mixed = (mixed ^ (number + 0.0).view(np.uint64)) * _MIXER  # -0.0 becomes 0.0.
        mixed ^= mixed >> np.uint64(32)
    mixed *= _MIXER
    return code, int((mixed ^ (mixed >> np.uint64(32))).view(np.int64))


@as_primitive
def _some_tuple(t: Tracer) -> Value:
    return Opaque(tuple)


@unchecked
def _spread(hashes: list[int], size: int) -> Vector:
    slots = np.full(size, -1)
    for number in range(len(hashes)):
        slot = hashes[number] & (size - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = number
    return slots


class _Index:
    """Numbers the distinct keys in the order of their arrival. It probes linearly, and stays half empty."""

    def __init__(self) -> None:
        self._slots = np.full(16, -1)
        self._hashes: list[int] = []
        self._codes: list[Vector] = []
        self._keys: list[Any] = []
        self._has_keys = True  # A list cannot hold tuples of run-time length.

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, key: Any) -> bool:
        return self._find(key) >= 0

    @unchecked
    def _slot_of(self, code: Vector, hashed: int) -> int:
        """Where it is, or else where it belongs."""
        slots = self._slots
        slot = hashed & (len(slots) - 1)
        while (number := slots[slot]) >= 0:
            if self._hashes[number] == hashed and np.array_equal(self._codes[number], code):
                break
            slot = (slot + 1) & (len(slots) - 1)
        return slot

    @unchecked
    def _find(self, key: Any) -> int:
        return int(self._slots[self._slot_of(*_encoded(key))])

    @unchecked
    def _add(self, key: Any) -> int:
        """Its number, which is new if the key is."""
        if 2 * len(self._hashes) >= len(self._slots):
            self._slots = _spread(self._hashes, 4 * len(self._slots))
        code, hashed = _encoded(key)
        if (number := int(self._slots[slot := self._slot_of(code, hashed)])) < 0:
            self._slots[slot] = number = len(self._hashes)
            self._hashes.append(hashed)
            self._codes.append(code)
            if isinstance(key, tuple) and not is_constant(len(key)):
                self._has_keys = False
            else:
                self._keys.append(key)
        return number

    def _all_keys(self) -> list[Any]:
        if not self._has_keys:
            unsupported("reading back keys that are tuples of run-time length")
        return self._keys


@implements(set)
class Set(_Index):
    """Its order is that of Python's hash table, so only `sorted` may go through it.

    It may also hold constant strings, which are kept apart.
    """

    REAL = set

    def __init__(self, iterable: Iterable[Any] = (), /) -> None:
        super().__init__()
        self._texts: tuple[str, ...] = ()
        self.update(iterable)

    def __len__(self) -> int:
        return len(self._hashes) + len(self._texts)

    def __contains__(self, key: Any) -> bool:
        return key in self._texts if isinstance(key, str) else self._find(key) >= 0

    def __le__(self, other: "Set") -> bool:
        if not isinstance(other, set):
            unsupported("a comparison of a set with something else")
        has_texts = all(text in other._texts for text in self._texts)
        return has_texts and (len(self._hashes) == 0 or all(other._find(it) >= 0 for it in self._numbers()))

    def __ge__(self, other: "Set") -> bool:
        return other.__le__(self)

    def __eq__(self, other: Any) -> bool:
        return self.__le__(other) and len(self) == len(other)

    def __ne__(self, other: Any) -> bool:
        return not self.__eq__(other)

    def issubset(self, other: Iterable[Any], /) -> bool:
        return self.__le__(Set(other))

    def issuperset(self, other: Iterable[Any], /) -> bool:
        return Set(other).__le__(self)

    def add(self, key: Any, /) -> None:
        if not isinstance(key, str):
            self._add(key)
        elif key not in self._texts:
            self._texts = (*self._texts, key)

    def update(self, iterable: Iterable[Any], /) -> None:
        for key in iterable:
            self.add(key)

    def _numbers(self) -> list[Any]:
        return super()._all_keys()

    def _all_keys(self) -> list[Any]:
        if self._texts:
            unsupported("reading back a set of strings")
        return self._numbers()


@implements("table")
class Table(_Index):
    REAL: type = dict

    def __init__(self) -> None:
        super().__init__()
        self._values: list[Any] = []

    def __setitem__(self, key: Any, value: Any) -> None:
        if (number := self._add(key)) == len(self._values):
            self._values.append(value)
        else:
            self._values[number] = value

    def __getitem__(self, key: Any) -> Any:
        number = self._find(key)
        return self._values[number] if number >= 0 else self._missing(key)

    def _missing(self, key: Any) -> Any:
        raise KeyError

    def get(self, key: Any, default: Any = None, /) -> Any:
        number = self._find(key)
        return self._values[number] if number >= 0 else default

    def __iter__(self) -> Any:
        return self._all_keys()

    def keys(self) -> View:
        return View(self._all_keys())

    def values(self) -> View:
        return View(self._values)

    def items(self) -> Iterator[tuple[Any, Any]]:
        if self._has_keys:
            return zip(self._keys, self._values)
        return ((_some_tuple(), value) for value in self._values)


@implements(collections.defaultdict)
class DefaultDict(Table):
    REAL = collections.defaultdict

    def __init__(self, default_factory: Callable[[], Any], /) -> None:
        super().__init__()
        self._factory = default_factory

    def _missing(self, key: Any) -> Any:
        self[key] = value = self._factory()
        return value


@implements(collections.Counter)
class Counter(Table):
    REAL = collections.Counter

    def __init__(self, iterable: Iterable[Any] = (), /) -> None:
        super().__init__()
        self.update(iterable)

    def _missing(self, key: Any) -> int:
        return 0

    def update(self, iterable: Iterable[Any], /) -> None:
        if isinstance(iterable, dict):
            unsupported("a `Counter` of a dict")
        for key in iterable:
            if (number := self._add(key)) == len(self._values):
                self._values.append(1)
            else:
                self._values[number] += 1

    def total(self) -> Any:
        return sum(self._values)

    def most_common(self, n: Any = None) -> list[tuple[Any, Any]]:
        if not np.all(np.abs(counts := np.array(self._values, np.float64)) < _EXACT):
            unsupported("a count that is NaN or beyond 2**53")
        keys, order = self._all_keys(), np.argsort(-counts, kind="stable")
        return [(keys[i], self._values[i]) for i in (order if n is None else order[: max(n, 0)])]
