"""What the front end is asked for, and what it gives back. A call needs no more of it once it is traced."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from axiswise.frontend.bundles import Bundle
from axiswise.frontend.captures import CaptureSource
from axiswise.frontend.sites import Line, Site
from axiswise.frontend.values import Array, Value
from axiswise.ir import nodes as ir
from axiswise.types import DType, promoted

T = TypeVar("T")


def args_and_kwargs(arguments: Sequence[T], keywords: Collection[str]) -> tuple[Sequence[T], dict[str, T]]:
    """The positional arguments and the others, given the `keywords` of the last few."""
    count = len(arguments) - len(keywords)
    return arguments[:count], dict(zip(keywords, arguments[count:], strict=True))


Mask = Literal["nomask", "array"] | None  # What a masked array has for its mask.


@dataclass(frozen=True)
class Expectation:
    """What the public call takes as a result.

    tuples: whether a tuple is one array or several results.
    ranks, dtypes: those of the results, where the caller has fixed them.
    has_numpy_types: whether the dtypes are those that the function would give on NumPy's scalars, though it
        computes on Python's, as in `np.vectorize`.
    joins_all: whether the results' types are those of all `return`s, taken or not, as for a lazy result.
    stored_as: the dtypes of `out`.
    returns_writes: whether a fiber that is a private copy must be returned if it is written.
    keeps_names: whether a dict is several results too, and a named tuple stays one.
    enter: traces the call in the function's place, as `enter(tracer, function, args, keywords)`.
    """

    tuples: Literal["array", "results"]
    allows_none: bool = False
    largest_rank: int = 1
    ranks: tuple[int, ...] | None = None
    dtypes: tuple[DType, ...] | None = None
    has_numpy_types: bool = False
    joins_all: bool = False
    stored_as: tuple[DType | None, ...] = ()
    returns_writes: bool = False
    is_ragged: bool = False  # Each fiber's result has a length of its own, so `[]` has no say in the dtype.
    keeps_names: bool = False
    enter: Callable[..., Value] | None = None

    @property
    def count(self) -> int | None:
        """How many results there must be, if the caller has said."""
        return len(self.ranks or self.dtypes or ()) or None

    @property
    def has_scalar_results(self) -> bool:
        return not any(self.ranks or (self.largest_rank,))

    def keeps_tuple_of(self, count: int) -> bool:
        """Whether a tuple of so many results is returned as one. `np.vectorize` unpacks a lone result."""
        return count > 1 or bool(self.largest_rank) or self.keeps_names


class ResultForm(NamedTuple):
    """What some `return`s give for a result. A Python `type` stands for Python's numbers.

    It `is_mixed` if it is an item of a tuple with both Python's numbers and NumPy's. The kernel notes `bit`
    if any fiber takes one of the `return`s. Where that cannot matter, it is 0. It `is_computed` unless all
    of them give constants or captured numbers.
    """

    type: DType | type
    is_array: bool
    is_mixed: bool = False
    bit: int = 0
    is_computed: bool = True

    @property
    def key(self) -> tuple[object, ...]:
        return type(self.type), *self[:3]  # A dtype is equal to a Python type.


def types_of(forms: Collection[ResultForm]) -> list[DType | type]:
    """As they join. A mixed tuple has NumPy's own dtype for it, unless some result is wholly NumPy's."""
    has_model = any(not (form.is_mixed or isinstance(form.type, type)) for form in forms)
    return [np.dtype(form.type) if form.is_mixed and not has_model else form.type for form in forms]


@dataclass(eq=False, repr=False)
class Result:
    """`shapes` are those that follow from the arguments, each with whether the arguments allow it.

    Unless one is certain, the argument `length`, which counts all elements, must be found by a rehearsal,
    which passes -1.
    """

    dtype: DType
    operand: ir.Operand
    shapes: dict[tuple[ir.Value, ...], ir.Value]
    forms: tuple[ResultForm, ...]
    length: ir.Var | None = None
    leading: tuple[ir.Value, ...] = ()  # The axes before the last: constants, or arguments to be found first.

    def taken(self, notes: int) -> list[ResultForm]:
        """The forms that fibers really gave, or all if there were no fibers."""
        if any(form.bit & notes for form in self.forms):
            return [form for form in self.forms if form.bit & notes]
        return list(self.forms)

    def is_as_stored(self, notes: int) -> bool:
        """Whether the forms that fibers gave join in the very dtype and shape that the kernel stores."""
        if not any(form.bit & notes for form in self.forms):
            return True
        taken = self.taken(notes)
        has_shape = self.is_scalar or any(form.is_array for form in taken)
        return has_shape and promoted(types_of(taken)) == self.dtype

    @property
    def is_widened(self) -> bool:
        """Whether a Python number, which perhaps no fiber gives, widens the dtype of NumPy's."""
        strong = [form.type for form in self.forms if not isinstance(form.type, type)]
        return bool(strong) and promoted(strong) != self.dtype

    @property
    def is_scalar(self) -> bool:
        return () in self.shapes


@dataclass(frozen=True)
class MappedArgument:
    """An argument that differs from call to call: a fiber, or an element as NumPy's scalar or Python's.

    One that says whether the fiber "is masked" does not reach the function, nor does the "offset" of the next
    block. In a call with blocks, `core` has a number or a symbol for each axis, and `order` their order in
    memory, unless the block is scattered.
    """

    kind: Literal["block", "fiber", "element", "python", "is masked", "offset"]
    dtype: DType
    shared: bool = False
    writable: bool = True
    mask: Mask = None
    core: tuple[int | str, ...] = ()
    order: tuple[int, ...] | None = None


class Slot(NamedTuple):
    """The values that describe a fiber or a block. Only a scattered block needs `strides`."""

    size: ir.Value = ir.ONE
    shape: tuple[ir.Value, ...] = ()
    strides: tuple[ir.Value, ...] = ()


@dataclass(frozen=True)
class TraceRequest:
    """None among `arguments` is an object that goes whole to every call. The last few are `keywords`."""

    arguments: tuple[MappedArgument | None, ...]
    keywords: tuple[str, ...]
    expectation: Expectation
    refuted: frozenset[str] = frozenset()
    trapped: frozenset[str] = frozenset()


def trapped_flags() -> frozenset[str]:
    """The floating-point flags for which NumPy now does more than warn. See `float_errors`."""
    return frozenset(flag for flag, mode in np.geterr().items() if mode not in ("ignore", "warn"))


@dataclass(eq=False, repr=False)
class Trace:
    """A kernel, and how to call it. Its operands are the slots, the captured arrays, the results."""

    kernel: ir.Kernel
    prologue: ir.Region
    sites: list[Site]
    warnings: dict[int, ir.Var]  # See `Builder.warn`.
    sources: list[CaptureSource]
    watched: frozenset[int]  # The sources that matter to a fiber that does not exit, with their parents.
    module_reads: set[tuple[ModuleType, str]]
    slots: list[Slot]
    scalars: dict[ir.Value, int]
    captured: list[tuple[Array, int]]
    writes: dict[int, Line | None]  # By slot.
    returned: frozenset[int]  # The slots that every `return` gives back.
    results: list[Result]
    listed: frozenset[int]  # The results that any `return` gives as a tuple or a list.
    returns: bool
    hides_results: bool  # For a lazy result: whether a fiber that exits may give some other type.
    hides_effects: bool
    bundle: Bundle | None
    speculations: frozenset[str]

    def is_as_stored(self, notes: int) -> bool:
        return all(result.is_as_stored(notes) for result in self.results)
