"""What the front end knows about a Python value while it traces a function."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import count, takewhile
from operator import attrgetter
from types import CodeType
from typing import Any, ClassVar, cast

import numpy as np

from axiswise.ir import nodes as ir
from axiswise.types import DType, is_complex

BOOL, INT, UINT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.uint64), np.dtype(np.float64)
COMPLEX = np.dtype(np.complex128)
_serials = count()


class Identity:
    """Something that keeps its identity while its state changes: a frame, a list, a closure's cell."""

    __slots__ = ("serial",)

    def __init__(self) -> None:
        self.serial = next(_serials)


class Value:
    """`PARTS` names the fields that hold IR values, other values, or tuples of them. The rest are static."""

    __slots__ = ()
    PARTS: ClassVar[tuple[str, ...]] = ()

    def form(self) -> Hashable:
        """Two values of one form differ only in their parts."""
        form = _static_part(cast(Any, type(self)))(self)
        for name in self.PARTS:
            if type(part := getattr(self, name)) is tuple:
                form = (form, len(part))
        return form

    def with_parts(self, parts: Mapping[str, object]) -> "Value":
        """This very value, if the parts are its own."""
        is_same = all(getattr(self, name) == part for name, part in parts.items())
        return self if is_same else cast(Value, replace(cast(Any, self), **parts))


@cache
def _static_part(kind: Any) -> Callable[[Value], Hashable]:
    return attrgetter("__class__", *(it.name for it in fields(kind) if it.name not in kind.PARTS))


@dataclass(eq=False, repr=False, slots=True)
class Static(Value):
    """An object known at compile time: None, a string, a dtype, a module, a built-in, a huge int."""

    object: Any

    def form(self) -> Any:
        by_value = isinstance(self.object, (str, int, np.dtype))
        return (Static, type(self.object), self.object if by_value else id(self.object))


NONE = Static(None)
UNBOUND = Static(object())
NULL = Static(object())


@dataclass(eq=False, repr=False, slots=True)
class Scalar(Value):
    """A NumPy scalar or, if `python`, a bool, int, float or complex. A 16-bit float is held as a float32."""

    PARTS = ("value",)
    value: ir.Value
    dtype: DType
    python: bool = False
    zero_dimensional: bool = False  # It stands for a 0-d array.

    @property
    def type(self) -> "ScalarType":
        return self.dtype, self.python, self.zero_dimensional


ScalarType = tuple[DType, bool, bool]


@dataclass(eq=False, repr=False, slots=True)
class Array(Value):
    """A view of scratch memory or of an operand. `read_only` says why it cannot be written."""

    PARTS = ("pointer", "offset", "shape", "strides")
    dtype: DType
    pointer: ir.Value
    offset: ir.Value
    shape: tuple[ir.Value, ...]
    strides: tuple[ir.Value, ...]
    operand: ir.Operand | None = None
    swapped: bool = False
    read_only: str = ""
    mask: str = ""  # See `masked`.
    part: str = ""  # "real" or "imag", if the memory holds complex numbers.


@dataclass(eq=False, repr=False, slots=True)
class Box(Value):
    """A 0-d array that may be written, as the one element of `memory`. See `boxes`."""

    PARTS = ("memory",)
    memory: Array


@dataclass(eq=False, repr=False, slots=True)
class Tuple(Value):
    """A tuple whose length is known at compile time."""

    PARTS: ClassVar[tuple[str, ...]] = ("items",)
    items: tuple[Value, ...]
    kind: type = tuple  # Or a class of named tuples.


@dataclass(eq=False, repr=False, slots=True)
class Record(Tuple):
    """A named tuple of the library's that has further attributes, as SciPy's results do."""

    PARTS = ("items", "attributes")
    attributes: "Keywords" = field(kw_only=True)


@dataclass(eq=False, repr=False, slots=True)
class Items(Value):
    """The contents of a list whose length is known at compile time."""

    PARTS = ("items",)
    items: tuple[Value, ...]


@dataclass(eq=False, repr=False, slots=True)
class Numbers(Value):
    """The contents of a list of run-time length, whose items each have one of `types`.

    With one type, the items are the first `length` elements of `buffer`. With more, each item takes a few
    int64 elements: a tag, in which the bit for its type is set, and its own bits or those of its two parts.
    """

    PARTS = ("buffer", "length")
    buffer: Array
    length: ir.Value
    types: tuple[ScalarType, ...]

    @staticmethod
    def of(buffer: Array, length: ir.Value, *, python: bool = False) -> "Numbers":
        return Numbers(buffer, length, ((buffer.dtype, python, False),))

    @property
    def is_tagged(self) -> bool:
        return len(self.types) > 1

    @property
    def width(self) -> int:
        return self.width_for(self.types)

    @staticmethod
    def width_for(types: tuple[ScalarType, ...]) -> int:
        """How many elements an item takes."""
        return 1 if len(types) == 1 else 2 + any(is_complex(dtype) for dtype, *_ in types)


@dataclass(eq=False, repr=False, slots=True)
class Packed(Value):
    """The contents of a list of run-time length: tuples of the class `kind`, or arrays of that dtype."""

    PARTS = ("columns",)
    kind: type | DType
    columns: tuple[Numbers, ...]


@dataclass(eq=False, repr=False, slots=True)
class List(Value):
    """Its contents are in the tracer's state, under `identity`."""

    identity: Identity


@dataclass(eq=False, repr=False, slots=True)
class Frozen(Value):
    """A captured list, or a tuple of run-time length."""

    PARTS = ("contents",)
    contents: Items | Numbers | Packed
    kind: type


@dataclass(eq=False, repr=False, slots=True)
class Keywords(Value):
    """A dict that the function made, with constant keys; or the present entries of a `Dict`."""

    PARTS = ("items",)
    names: tuple[Any, ...] = ()
    items: tuple[Value, ...] = ()
    kind: type = dict  # Or `OrderedDict`.

    @staticmethod
    def of(entries: Mapping[Any, Value]) -> "Keywords":
        return Keywords(tuple(entries), tuple(entries.values()))

    def as_dict(self) -> dict[Any, Value]:
        return dict(zip(self.names, self.items, strict=True))


@dataclass(eq=False, repr=False, slots=True)
class Dict(Value):
    """A dict that may be changed. Its entries are in the tracer's state, under `identity`."""

    identity: Identity


@dataclass(eq=False, repr=False, slots=True)
class Instance(Value):
    """An object that the function made, of the class `kind`. `classes` keeps its attributes."""

    kind: Value
    identity: Identity

    def form(self) -> Hashable:
        return self.identity


@dataclass(eq=False, repr=False, slots=True)
class LocalClass(Value):
    """One that the function defines. `outline` is an empty class with its name and bases."""

    outline: type
    namespace: Dict


@dataclass(eq=False, repr=False, slots=True)
class Super(Value):
    """`super(after, receiver)`"""

    PARTS = ("after", "receiver")
    after: Value
    receiver: Value


@dataclass(eq=False, repr=False, slots=True)
class Slice(Value):
    """Its bounds are as they were given, so each may be None."""

    PARTS = ("start", "stop", "step")
    start: Value
    stop: Value
    step: Value


@dataclass(eq=False, repr=False, slots=True)
class Range(Value):
    """`length` integers, from `start` on."""

    PARTS = ("start", "step", "length")
    start: ir.Value
    step: ir.Value
    length: ir.Value


@dataclass(eq=False, repr=False, slots=True)
class Iterator(Value):
    """`kind` is enumerate, zip or reversed over `parts`; or a generator, whose parts are its frame."""

    PARTS = ("parts",)
    kind: Any
    parts: tuple[Value, ...]
    identity: Identity


@dataclass(eq=False, repr=False, slots=True)
class Cell(Value):
    """A variable that a closure shares. Its value is in the tracer's state, under `identity`."""

    identity: Identity


@dataclass(eq=False, repr=False, slots=True)
class Captured(Value):
    """An object from outside, known by the path that leads to it. See `captures`."""

    source: int
    kind: type


@dataclass(eq=False, repr=False, slots=True)
class Held(Value):
    """The `data` of a `library`'s array, with the labels of the one at a `source`. See `holders`."""

    PARTS = ("data",)
    data: Array | Scalar
    library: str
    source: int


class Modelled(Value):
    """An object that only the tracer's `dialect` knows. `WORDS` describe it."""

    __slots__ = ()
    WORDS: ClassVar[str]


@dataclass(eq=False, repr=False, slots=True)
class Closure(Value):
    """`origin` is the function whose globals it sees: `Captured` for a user's, `Static` for the library's."""

    PARTS = ("origin", "defaults", "keyword_defaults", "closure")
    code: CodeType
    origin: Value
    defaults: tuple[Value, ...] = ()
    keyword_defaults: Keywords = field(default_factory=Keywords)
    closure: tuple[Value, ...] = ()


@dataclass(eq=False, repr=False, slots=True)
class Partial(Value):
    """A bound method, or a `functools.partial`."""

    PARTS = ("function", "args", "keywords")
    function: Value
    args: tuple[Value, ...]
    keywords: Keywords = field(default_factory=Keywords)


@dataclass(eq=False, repr=False, slots=True)
class Opaque(Value):
    """A message, an exception or a key, of which only the class is known. See `texts`."""

    kind: type


@dataclass(eq=False, repr=False, slots=True)
class Choice(Value):
    """One of several values of different forms: the option whose number in `numbers` equals `tag`."""

    PARTS = ("tag", "options")
    tag: ir.Value
    numbers: tuple[int, ...]
    options: tuple[Value, ...]

    def narrowed(self, keep: Callable[[int, Value], bool]) -> Value:
        """Only the options that `keep` accepts, given their numbers too."""
        kept = [pair for pair in zip(self.numbers, self.options, strict=True) if keep(*pair)]
        if len(kept) == 1:
            return kept[0][1]
        return Choice(self.tag, *zip(*kept, strict=True)) if kept else self


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def python_int(value: ir.Value) -> Scalar:
    return Scalar(value, INT, python=True)


def python_bool(value: ir.Value) -> Scalar:
    return Scalar(value, BOOL, python=True)


def is_none(value: Value) -> bool:
    return isinstance(value, Static) and value.object is None


def describe(value: Value) -> str:
    """A value's kind, for messages."""
    match value:
        case Static(thing) if callable(thing) and hasattr(thing, "__name__"):
            module = getattr(thing, "__module__", None)
            public = takewhile(
                lambda part: part != "builtins" and not part.startswith("_"), (module or "_").split(".")
            )
            name = getattr(thing, "__qualname__", thing.__name__).rpartition(">.")[2]
            return f"`{'.'.join([*public, name])}`"
        case Static(thing) if type(thing) is int:
            return "an int beyond 64 bits"
        case Static(thing):
            return "None" if thing is None else f"a value of type {type(thing).__name__}"
        case Scalar():
            return "a number"
        case Array():
            return f"a {len(value.shape)}-D array"
        case Box():
            return "a 0-d array"
        case Frozen():
            return f"a {value.kind.__name__}"
        case Keywords() | Dict():
            return "a dict"
        case Opaque(kind):
            return (
                "an exception"
                if issubclass(kind, Exception)
                else f"a {'string' if kind is str else 'tuple'} that depends on the data"
            )
        case Instance(Static(kind)):
            return f"a {getattr(kind, 'REAL', kind).__name__}"
        case Instance():
            return "an object that the function has made"
        case Modelled():
            return value.WORDS
        case Held():
            return f"a {value.library} array"
        case Captured():
            return f"a Python object of type {value.kind.__name__}"
    return f"a value of type {type(value).__name__.lower()}"
