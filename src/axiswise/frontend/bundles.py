"""How a function gives several results at once: as a tuple, a named tuple or a dict."""

from collections import namedtuple
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Bundle(NamedTuple):
    """`keys` are those of a dict."""

    kind: Any = tuple
    keys: tuple[Hashable, ...] = ()

    def joined(self, other: "Bundle") -> "Bundle | None":
        """The one for both, or None if their keys differ. A plain tuple takes a named one's names."""
        if (self.kind is dict) != (other.kind is dict) or set(self.keys) != set(other.keys):
            return None
        return other if self.kind is tuple else self

    def ordered(self, parts: Sequence[T], given: "Bundle") -> Sequence[T]:
        """The `parts` of a dict with the same keys, in the order of these."""
        return parts if self.keys == given.keys else [parts[given.keys.index(key)] for key in self.keys]


TUPLE = Bundle()


@lru_cache(maxsize=256)
def of_tuples(kind: Any) -> Bundle:
    """SciPy's results have fields, but cannot be made from those alone."""
    if hasattr(kind, "_make"):
        return Bundle(kind)
    return Bundle(namedtuple(kind.__name__, kind._fields)) if hasattr(kind, "_fields") else TUPLE


def bundle_of(value: object) -> Bundle | None:
    if type(value) is tuple:
        return TUPLE
    if isinstance(value, dict):
        return Bundle(dict, tuple(value))
    return of_tuples(type(value)) if isinstance(value, tuple) else None


def parts_of(value: Any) -> tuple[Any, ...]:
    """The results in what a call returns: none, one or several."""
    if isinstance(value, dict):
        return tuple(value.values())
    return value if isinstance(value, tuple) else () if value is None else (value,)


def packed(parts: Sequence[Any], bundle: Bundle | None) -> Any:
    """The reverse of `parts_of`."""
    if bundle is None:
        return parts[0] if parts else None
    if bundle.kind is dict:
        return dict(zip(bundle.keys, parts, strict=True))
    return tuple(parts) if bundle.kind is tuple else bundle.kind._make(parts)
