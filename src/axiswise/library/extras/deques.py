"""`collections.deque`, as a list."""

import collections
import operator
from collections.abc import Iterable
from typing import Any

from axiswise.frontend.registry import implements


@implements(collections.deque)
class Deque:
    REAL = collections.deque

    def __init__(self, iterable: Iterable[Any] = (), maxlen: int | None = None) -> None:
        if maxlen is not None and (not isinstance(maxlen, int) or maxlen < 0):
            raise ValueError
        self._maxlen = maxlen
        self._items: list[Any] = []
        self.extend(iterable)

    @property
    def maxlen(self) -> int | None:
        return self._maxlen

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Any:
        return self._items[operator.index(index)]

    def __iter__(self) -> list[Any]:
        return self._items

    def append(self, item: Any, /) -> None:
        self._items.append(item)
        if self._maxlen is not None and len(self._items) > self._maxlen:
            del self._items[0]

    def appendleft(self, item: Any, /) -> None:
        self._items.insert(0, item)
        if self._maxlen is not None and len(self._items) > self._maxlen:
            self._items.pop()

    def extend(self, iterable: Iterable[Any], /) -> None:
        for item in iterable:
            self.append(item)

    def pop(self) -> Any:
        return self._items.pop()

    def popleft(self) -> Any:
        return self._items.pop(0)
