"""Turns the objects that Python returns for one result into arrays, and puts those in its `Column`."""

import gc
from collections.abc import Callable, Sequence
from copy import copy
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from axiswise.frontend.bytecode import constants_in_instructions
from axiswise.frontend.dtypes import python_type
from axiswise.interop.ndarrays import is_masked_array
from axiswise.runtime.aliases import reach_of
from axiswise.runtime.columns import Column, FixedColumn, cannot_hold
from axiswise.runtime.joining import WEAK
from axiswise.runtime.operands import overrides_numpy
from axiswise.types import Array, DType, is_supported, is_time, promoted

_SEQUENCES = (np.ndarray, list, tuple)


def snapshot(value: Any) -> Any:
    """A result as it is now. The function may go on to change an array or a list that it has returned."""
    if type(value) in WEAK or isinstance(value, np.generic):
        return value
    if type(value) is np.ndarray:
        return value.copy() if value.ndim else value[()]
    if isinstance(value, list | tuple) and value and all(map(_is_number_type, set(map(type, value)))):
        return tuple(value)
    if isinstance(value, list | tuple) and any(is_masked_array(it) or overrides_numpy(it) for it in value):
        return (np.ma.stack if any(map(is_masked_array, value)) else np.stack)(value)
    if overrides_numpy(value):
        return copy(value)
    array = np.array(value, subok=True)
    return array if array.ndim or type(array) is not np.ndarray else array[()]


def _is_number_type(kind: type) -> bool:
    return kind in WEAK or (kind is not np.timedelta64 and issubclass(kind, np.number | np.bool_))


class Collector:
    """Every value keeps its own type."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self._of_subclass: list[tuple[int, Array]] = []  # Their class or units are put back at the end.
        self._masks: list[tuple[int, Any]] = []

    def add(self, positions: Array, values: Sequence[Any]) -> None:
        """`put`, with any masks set aside. `np.ma.masked` has no say in the dtype."""
        if any(map(is_masked_array, dict(zip(map(type, values), values)).values())):
            masks = list(map(np.ma.getmask, values))
            self._masks += zip(positions, masks)
            known = [place for place, mask in enumerate(masks) if mask.ndim or not mask]
            values = [values[i].data[()] if is_masked_array(values[i]) else values[i] for i in known]
            positions = positions[known]
        if len(positions):
            self.put(positions, values)

    def put(self, positions: Array, values: Sequence[Any]) -> None:
        for places, alike in _grouped(positions, values):
            if overrides_numpy(alike[0]):
                self._of_subclass += zip(places, alike)
                self.column.put(places, np.zeros((len(alike), *np.shape(alike[0])), bool), [bool])
                continue
            self.column.put(places, *_as_array(alike))
            if isinstance(alike[0], np.ndarray) and type(alike[0]) not in (np.ndarray, np.matrix):
                self._of_subclass += zip(places, alike)

    def finish(self) -> Array:
        if blanks := [position for position, mask in self._masks if mask.ndim == 0 and mask]:
            if self.column.array is None:
                self.column.array = np.zeros(self.column.shape)
            self.column.store(np.array(blanks), np.zeros(len(blanks), self.column.array.dtype))
        array = self.column.finish()
        if self._masks:
            masks = np.zeros(array.shape, bool)
            for position, mask in self._masks:
                masks[self.column.place_of(position)] = mask
            return np.ma.MaskedArray(array, masks)
        if self._of_subclass and overrides_numpy(self._of_subclass[0][1]):
            if isinstance(self.column, FixedColumn):
                raise cannot_hold(type(self._of_subclass[0][1]))
            return cast(Array, self.column.stacked(array, dict(self._of_subclass)))
        if not self._of_subclass or isinstance(self.column, FixedColumn):
            return array
        wrapped = np.zeros_like(self._of_subclass[0][1], array.dtype, shape=array.shape)
        np.asarray(wrapped)[...] = array
        for position, value in self._of_subclass:
            wrapped[self.column.place_of(position)] = value
        return wrapped


class ScalarCollector(Collector):
    """For a result that must be a scalar."""

    def put(self, positions: Array, values: Sequence[Any]) -> None:
        super().put(positions, _as_elements(values))


class CastCollector(Collector):
    """For a result whose `dtype` the caller has chosen. Values are cast to it as by an assignment."""

    def __init__(self, column: Column, dtype: DType, *, has_core: bool) -> None:
        super().__init__(column)
        self.dtype, self.has_core = dtype, has_core

    def put(self, positions: Array, values: Sequence[Any]) -> None:
        if self.has_core:
            arrays = [it if overrides_numpy(it) else np.asarray(it) for it in values]
            super().put(positions, [array.astype(self.dtype) for array in arrays])
        else:
            self.column.put(positions, _objects(values).astype(self.dtype))


class ElementCollector(Collector):
    """For `vectorize` without `otypes`.

    As in NumPy, the function computes on Python's scalars, but a result has the type that it would have on
    NumPy's, the `model`: `v * 0.1` is float32 for a float32 array. One of the `constants` that it only passes
    on, such as a fill value, is a Python number either way. `probe(position)` calls it on NumPy's scalars.
    Unless it `has_narrow` operands, a narrow model comes from one `return`, and says nothing of the others.
    """

    def __init__(
        self, column: Column, constants: list[Any], probe: Callable[[int], Any], *, has_narrow: bool
    ) -> None:
        super().__init__(column)
        self._constants, self._probe, self._has_narrow = list(map(id, constants)), probe, has_narrow
        self.model: DType | None = None
        self._is_probed = False
        self._is_mask: bool | None = (
            False  # Whether ints come from arithmetic on bools. None until one is seen.
        )
        self._first_kind: type | None = None  # Of the first computed value.
        self._computed: list[tuple[Array, Array]] = []  # They wait for a model.

    def learn(self, typed: Any) -> None:
        """Takes the model from what the function gave on NumPy's scalars."""
        self._is_mask = None if isinstance(typed, np.bool_) else self._is_mask
        if isinstance(typed, np.generic | np.ndarray) and is_supported(typed.dtype) and typed.dtype != bool:
            self.model, self._is_probed = typed.dtype, True

    def put(self, positions: Array, values: Sequence[Any]) -> None:
        values = _as_elements(values)
        if self._is_mask is None:
            self._is_mask = type(values[0]) is int
        if self._is_mask or (self.model is not None and self.model.kind == "b"):
            values = [bool(it) if type(it) is int and it in (0, 1) else it for it in values]
        if self.model is not None and is_time(self.model):  # As in NumPy, Python's objects give the unit.
            self.column.put(positions, _objects(values).astype(self.model.char))
            return
        is_wide = self.model is not None and self.model in WEAK.values()
        if is_wide and all(it in WEAK or it is cast(DType, self.model).type for it in set(map(type, values))):
            super().put(positions, values)
            return
        is_constant = np.isin(np.fromiter(map(id, values), np.uintp, len(values)), self._constants)
        objects = _objects(values)
        super().put(positions[is_constant], objects[is_constant].tolist())
        if not is_constant.all():
            self._first_kind = self._first_kind or type(values[int(is_constant.argmin())])
            self._computed.append((positions[~is_constant], objects[~is_constant]))
        if self.model is not None:
            self._put_computed()

    def _put_computed(self) -> None:
        model = self.model
        for positions, objects in self._computed:
            kinds = set(filter(self._takes_model, set(map(type, objects))))
            is_cast = np.fromiter(map(kinds.__contains__, map(type, objects)), bool, len(objects))
            if is_cast.any():
                self.column.put(positions[is_cast], objects[is_cast].astype(model))
            super().put(positions[~is_cast], objects[~is_cast].tolist())
        self._computed.clear()

    def _takes_model(self, kind: type) -> bool:
        """One of NumPy's types is narrowed only if it is known to come from Python's, as in `np.sqrt(v)`."""
        if self.model is None or not _is_number_type(kind) or not is_supported(own := np.dtype(kind)):
            return False
        is_weak = self._has_narrow and (kind in WEAK or (self._is_probed and kind is self._first_kind))
        return promoted([self.model, python_type(own) if is_weak else own]) == self.model

    def finish(self) -> Array:
        if self._computed:
            self.learn(self._probe(int(self._computed[0][0][0])))
            self._put_computed()
        return super().finish()


def constants_of(roots: Sequence[Any]) -> list[Any]:
    """The Python numbers that a function and its whole arguments have in reach, as opposed to new ones."""
    things, names, _ = reach_of(roots)
    found = [True, False, *things]
    for thing in things:
        if type(thing) is FunctionType:
            found += *thing.__code__.co_consts, *map(thing.__globals__.get, thing.__code__.co_names)
            found += constants_in_instructions(thing.__code__)
        elif issubclass(type(thing), ModuleType | type):
            found += map(vars(thing).get, names)
        else:
            found += gc.get_referents(thing)
    return [it for it in found if type(it) in WEAK]


def _as_elements(values: Sequence[Any]) -> Sequence[Any]:
    if not any(issubclass(kind, _SEQUENCES) for kind in set(map(type, values))):
        return values
    return [_as_element(it) if isinstance(it, _SEQUENCES) else it for it in values]


def _as_element(sequence: Any) -> Any:
    array = np.asanyarray(sequence)
    cell = np.empty_like(array, shape=1)
    cell[0] = array  # NumPy's own error, or its leniency with one element.
    return cell[0]


def _objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def _grouped(positions: Array, values: Sequence[Any]) -> list[tuple[Array, Sequence[Any]]]:
    """Values of one type and shape, which NumPy can take in at once, with their positions."""
    kinds: list[Any] = list(map(type, values))
    if set(kinds) == {np.ndarray}:
        kinds = list(map(attrgetter("dtype", "shape"), values))
    elif any(issubclass(kind, np.ndarray | tuple | np.datetime64 | np.timedelta64) for kind in set(kinds)):
        kinds = list(map(_form, values))
    if len(distinct := dict.fromkeys(kinds)) == 1:
        return [(positions, values)]
    members: dict[object, list[int]] = {kind: [] for kind in distinct}
    for place, kind in enumerate(kinds):
        members[kind].append(place)
    return [(positions[places], [values[place] for place in places]) for places in members.values()]


def _form(value: Any) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape
    return tuple(map(type, value)) if type(value) is tuple else type(value)


def _as_array(alike: Sequence[Any]) -> tuple[Array, list[DType | type]]:
    """Values of one type and shape as an array, and their numbers' types if any are Python's."""
    first = alike[0]
    kinds = set(map(type, first)) if type(first) is tuple and first else {type(first)}
    if kinds.isdisjoint(WEAK):
        is_known = isinstance(first, np.ndarray | np.generic | str | bytes) or all(
            map(_is_number_type, kinds)
        )
        return np.array(alike) if is_known else _objects(alike), []
    types = [kind if kind in WEAK else np.dtype(kind) for kind in kinds]
    try:
        return np.array(alike, promoted(map(np.dtype, kinds))), types
    except OverflowError:
        return np.array(alike, object), types
