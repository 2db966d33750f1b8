"""Turns the objects that a function reaches outside itself into values, and records the source of each."""

import functools
import inspect
import types
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from operator import getitem
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import complex_parts, stand_ins
from axiswise.frontend.builder import Builder
from axiswise.frontend.captures import (
    DICTS,
    MISSING,
    CaptureSource,
    Step,
    as_constant,
    entry,
    exactly,
    form_of,
    has_numbers,
    is_dict_method,
    is_traced,
    itself,
    key_part,
    key_parts,
    length,
    may_change,
    module_attribute,
    number_type,
    numeric_keys,
    part_of,
)
from axiswise.frontend.dtypes import constant, known, register_type, storage_type
from axiswise.frontend.foreign import name_of
from axiswise.frontend.values import (
    INT,
    Array,
    Captured,
    Closure,
    Frozen,
    Items,
    Keywords,
    Numbers,
    Partial,
    Range,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
)
from axiswise.interop.ndarrays import as_array, as_number, is_plain, is_tensor
from axiswise.ir import nodes as ir
from axiswise.ir.primitives import evaluate_in
from axiswise.ir.types import I64, PTR
from axiswise.types import is_complex, is_supported, native

SHARED = "a write into an array that every fiber shares"
_UNDER_ERRSTATE = np.errstate()(print).__code__  # That of any function which it decorates.
_LONGEST_UNPACKED = 64  # Longer sequences must be numbers of one type.


class Captures:
    """`sources` and `objects` run in step, and a source is known by its position in them."""

    def __init__(self, builder: Builder, roots: Sequence[object]) -> None:
        self.builder = builder
        self.roots = roots
        self.sources: list[CaptureSource] = []
        self.objects: list[Any] = []
        self.scalars: dict[ir.Value, int] = {}  # A kernel argument, and the source of its value.
        self.arrays: list[tuple[Array, int]] = []
        self.reads: list[int] = []  # The sources that were read. The tracer drops those of paths that exit.
        self._values: dict[tuple[int, Step, Any], tuple[Value, list[int]]] = {}  # With what each one reads.
        # What the library reads from modules. That counts as constant while the process lasts.
        self.module_reads: set[tuple[types.ModuleType, str]] = set()
        self.records: dict[Value, int] = {}  # Where each sequence came from, since its class may be a user's.
        self.tuple_classes: dict[type, Captured] = {}
        self._paths: dict[int, tuple[int, Step, Any]] = {}  # By `id`, to the user's objects made constants.

    def follow(self, parent: int, step: Step, key: Any) -> Value:
        """The value of `step(object, key)`, where the object is at the source `parent`."""
        return self._read((parent, step, key), form_of, self._lift)

    def follow_to_operand(self, parent: int, step: Step, key: Any) -> Array:
        """This fiber's own element or line of an array there, which has one for each fiber of the call."""

        def lift(source: int) -> Array:
            array = self.objects[source]
            return self._array(source, array.dtype, array.ndim - 1, shared=False)

        return cast(Array, self._read((parent, step, key), form_of, lift))

    def _read(
        self, path: tuple[int, Step, Any], assumption: Callable[[Any], Any], lift: Callable[[int], Value]
    ) -> Value:
        if path in self._values:
            self.reads += self._values[path][1]
        else:
            start = len(self.reads)
            self._values[path] = lift(self.add(*path, assumption)), self.reads[start:]
        return self._values[path][0]

    def take_back(self, argument: Value) -> list[int]:
        """Takes what a whole argument has read out of `reads`."""
        own = [it for value, reads in self._values.values() if value is argument for it in reads]
        self.reads = [it for it in self.reads if it not in own]
        return own

    def watched(self) -> frozenset[int]:
        """The sources in `reads`, with their parents."""
        found = set(self.reads)
        for number in reversed(range(len(self.sources))):
            if number in found:
                found.add(self.sources[number].parent)
        return frozenset(found - {-1})

    def module_attribute(self, module: types.ModuleType, name: str) -> Value:
        """Of NumPy's or Python's own modules. It is a constant, which each call checks in case of a patch."""
        path = -1, module_attribute, (module.__name__, name)
        if is_traced(thing := getattr(module, name, MISSING)) or not isinstance(thing, Hashable):
            return self.follow(*path)
        return self._read(path, as_constant, lambda source: constant(self.objects[source]))

    def has_stand_ins(self) -> bool:
        path = -1, stand_ins.replaced_functions, None
        return bool(known(self._read(path, itself, lambda source: Static(self.objects[source]))))

    def add(self, parent: int, step: Step, key: Any, assumption: Callable[[Any], Any]) -> int:
        """A new source."""
        thing = step(self.roots if parent < 0 else self.objects[parent], key)
        self.sources.append(CaptureSource(parent, step, key, assumption, assumption(thing)))
        self.reads.append(len(self.objects))
        self.objects.append(thing)
        return len(self.objects) - 1

    def assume(self, source: int, assumption: Callable[[Any], Any]) -> Any:
        """`assumption(object)` at a source. The kernel is reused only while that stays the same."""
        path = self.sources[source]
        return self.sources[self.add(path.parent, path.step, path.key, assumption)].expected

    def pin(self, value: Value) -> Value:
        """Makes a constant of what it can, at the price of compiling for each value.

        That is a number that follows from captured ones, a set, an enum's member, a sentinel or a class.
        """
        if isinstance(value, Tuple):
            return Tuple(tuple(map(self.pin, value.items)))
        if isinstance(value, Captured) and _is_set_of_constants(self.objects[value.source]):
            return Static(self.assume(value.source, frozenset))
        if isinstance(value, Captured) and is_one_of_a_kind(value.kind):
            path = self.sources[value.source]
            self._note_path(self.objects[value.source], path.parent, path.step, path.key)
            return Static(self.assume(value.source, itself))
        return replace(value, value=self.pin_number(value.value)) if isinstance(value, Scalar) else value

    def _note_path(self, thing: Any, parent: int, step: Step, key: Any) -> None:
        if may_change(thing if isinstance(thing, (type, types.ModuleType)) else type(thing)):
            self._paths.setdefault(id(thing), (parent, step, key))

    def unpin(self, value: Value) -> Value:
        """A user's object may be a constant, such as a dict's key, but its attributes can still change."""
        path = self._paths.get(id(value.object)) if isinstance(value, Static) else None
        return self.follow(*path) if path else value

    def pin_number(self, number: ir.Value) -> ir.Value:
        if isinstance(number, ir.Const) or not self.builder.is_invariant(number):
            return number
        lengths = {array.shape[0]: source for array, source in self.arrays if _is_shared(array)}
        arguments = self._arguments_behind(number)
        if not all(argument in self.scalars or argument in lengths for argument in arguments):
            return number  # It depends on a fiber's length, which must never recompile.
        given: dict[ir.Value, Any] = {}
        for argument in arguments:
            if argument in lengths:
                given[argument] = self.assume(lengths[argument], len)
            else:
                self.assume(self.scalars[argument], exactly)
                given[argument] = np.asarray(as_number(self.objects[self.scalars[argument]])).item()
        return ir.Const(number.type, evaluate_in(self.builder.prologue, given, [number])[number])

    def _arguments_behind(self, number: ir.Value) -> list[ir.Value]:
        inputs = [number]
        for value in inputs:
            if producer := self.builder.producers.get(value):
                inputs += [arg for arg in dict.fromkeys(producer.args) if arg not in inputs]
        return [value for value in inputs if value in self.builder.arguments]

    def entries(self, mapping: Captured) -> Value:
        """A captured dict as `Keywords`, at the price of compiling again when its keys change."""
        if mapping.kind not in DICTS:
            return mapping
        names = self.assume(mapping.source, tuple)
        if any(map(has_numbers, names)):
            self.assume(mapping.source, numeric_keys)
        for position, part in enumerate(key_parts(names)):
            self._note_path(part, mapping.source, key_part, position)
        return Keywords(
            names, tuple(self.follow(mapping.source, entry, name) for name in names), mapping.kind
        )

    def _lift(self, source: int) -> Value:
        thing: Any = self.objects[source]
        kind, form = type(thing), self.sources[source].expected
        if form in (int, float, complex):
            return self._scalar(source, INT if kind is int else np.dtype(kind), python=True)
        thing = as_array(thing, "argument") if is_tensor(thing) and form is not kind else thing
        if isinstance(thing, np.generic) or is_plain(thing):
            dtype = native(thing.dtype)
            if thing.ndim:
                return self._array(source, thing.dtype, thing.ndim)
            return replace(self._scalar(source, dtype), zero_dimensional=is_plain(thing))
        if kind is list or isinstance(thing, tuple):
            return self._sequence(source, thing)
        if form is range:
            return self._range(source)
        if kind is slice:
            return Slice(*(self.follow(source, getattr, name) for name in ("start", "stop", "step")))
        if function := self._callable(source, thing):
            return function
        if form is kind or (isinstance(thing, (types.ModuleType, type)) and may_change(thing)):
            return Captured(source, kind)
        return constant(thing)

    def _callable(self, source: int, thing: Any) -> Closure | Partial | None:
        kind = type(thing)
        if is_traced(thing):
            return self._function(source, thing)
        if kind is types.FunctionType and thing.__code__ is _UNDER_ERRSTATE:
            state = next(
                it for it in inspect.getclosurevars(thing).nonlocals.values() if type(it) is np.errstate
            )
            return Partial(Static("call under"), (Static(state), self.follow(source, getattr, "__wrapped__")))
        if kind is types.MethodType and not name_of(thing):
            if self.has_stand_ins() and self.assume(source, stand_ins.position_of) is not None:
                return None
            function, receiver = (self.follow(source, getattr, name) for name in ("__func__", "__self__"))
            return Partial(function, (receiver,))
        if is_dict_method(thing):
            method = Static(getattr(dict, thing.__name__))
            return Partial(method, (self.follow(source, getattr, "__self__"),))
        if kind is functools.partial:
            args = self._items(source, "args", range(len(thing.args)))
            keywords = Keywords(tuple(thing.keywords), self._items(source, "keywords", thing.keywords))
            return Partial(self.follow(source, getattr, "func"), args, keywords)
        return None

    def _items(self, source: int, attribute: str, keys: Any) -> tuple[Value, ...]:
        container = self.add(source, getattr, attribute, type) if keys else source
        return tuple(self.follow(container, getitem, key) for key in keys)

    def _scalar(self, source: int, dtype: np.dtype[Any], *, python: bool = False) -> Scalar:
        if is_complex(dtype) and is_supported(dtype):
            real, imag = (cast(Scalar, self.follow(source, part_of, name)) for name in ("real", "imag"))
            return replace(complex_parts.joined(self.builder, real, imag, dtype), python=python)
        argument = self.builder.argument(register_type(dtype))
        self.scalars[argument] = source
        return Scalar(argument, dtype, python)

    def _array(self, source: int, dtype: np.dtype[Any], rank: int, *, shared: bool = True) -> Array:
        operand = ir.Operand(ir.Var(PTR), storage_type(native(dtype)), shared=shared)
        self.builder.operands.append(operand)
        shape = tuple(self.builder.argument(I64, is_length=True) for _ in range(rank))
        strides = (ir.ONE,) if rank == 1 else tuple(self.builder.argument(I64) for _ in range(rank))
        swapped = not dtype.isnative
        array = Array(native(dtype), operand.pointer, ir.ZERO, shape, strides, operand, swapped, SHARED)
        self.arrays.append((array, source))
        return array

    def _sequence(self, source: int, thing: Sequence[Any]) -> Value:
        kind = list if isinstance(thing, list) else tuple
        if number := number_type(thing):
            array = self._array(source, np.dtype(number), 1)
            return Frozen(
                Numbers.of(array, array.shape[0], python=number in (bool, int, float, complex)), kind
            )
        if len(thing) > _LONGEST_UNPACKED and type(thing) is kind and set(map(type, thing)) == {str}:
            return Captured(source, kind)
        if len(thing) > _LONGEST_UNPACKED:
            raise Unsupported(f"a long {kind.__name__} of mixed types", "make it a NumPy array")
        if type(thing) is not kind and isinstance(own := self.follow(source, getattr, "__class__"), Captured):
            self.admit_tuple_class(own)
        items = tuple(self.follow(source, getitem, position) for position in range(len(thing)))
        value = Tuple(items, type(thing)) if kind is tuple else Frozen(Items(items), list)
        self.records[value] = source
        return value

    def _range(self, source: int) -> Range:
        paths: list[tuple[Step, Any]] = [(getattr, "start"), (getattr, "step"), (length, None)]
        steps = Range(*(cast(Scalar, self.follow(source, *path)).value for path in paths))
        self.records[steps] = source
        return steps

    def admit_tuple_class(self, kind: Captured) -> None:
        """Its instances become a `Tuple`, so they must behave as one."""
        thing = self.objects[kind.source]
        for name in _special_methods():
            if is_traced(getattr(thing, name, None)):
                raise Unsupported(f"a tuple of the class `{thing.__name__}`, which has its own `{name}`")
        self.tuple_classes[thing] = kind

    def _function(self, source: int, thing: types.FunctionType) -> Closure:
        defaults = self._items(source, "__defaults__", range(len(thing.__defaults__ or ())))
        names = tuple(thing.__kwdefaults__ or ())
        keyword_defaults = Keywords(names, self._items(source, "__kwdefaults__", names))
        # A closure's cells are followed only when they are read, since a function may hold itself.
        closure = tuple(Static(OuterCell(source, i)) for i in range(len(thing.__closure__ or ())))
        return Closure(thing.__code__, Captured(source, type(thing)), defaults, keyword_defaults, closure)


def _is_shared(array: Array) -> bool:
    return bool(array.operand and array.operand.shared)


def is_one_of_a_kind(kind: type) -> bool:
    """Whether its instances equal only themselves, as sentinels, an enum's members and classes do."""
    is_sentinel = kind is object or (kind.__module__ == "dataclasses" and "__eq__" not in vars(kind))
    return (is_sentinel or issubclass(kind, (Enum, type))) and not is_traced(kind.__eq__)


def _is_set_of_constants(thing: Any) -> bool:
    return type(thing) in (set, frozenset) and set(map(type, thing)) <= {bool, int, float, str}


def _special_methods() -> list[str]:
    """Those that operators and NumPy would call. An array has nearly all of them."""
    names = {name for name in dir(np.ndarray) if name.startswith("__")} | {"__getattr__", "__reversed__"}
    return sorted(names - {"__new__", "__init__", "__repr__", "__str__", "__format__", "__reduce__"})


@dataclass(eq=False, repr=False)
class OuterCell:
    """A variable of the scope that a captured function was defined in."""

    function: int
    position: int
