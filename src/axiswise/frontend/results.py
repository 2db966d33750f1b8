"""Joins a function's `return`s into the kernel's results, and stores each fiber's part."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn, TypeVar, cast

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, dicts, holders, list_dtypes, lists, numbers
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.bundles import TUPLE, Bundle, of_tuples
from axiswise.frontend.dtypes import storage_type
from axiswise.frontend.interface import Expectation, Result, ResultForm
from axiswise.frontend.result_types import Given, as_on_numpys, converted, forms_of, givens_of, stored_dtype
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Edge, Label, Tracer
from axiswise.frontend.values import (
    Array,
    Choice,
    Dict,
    Items,
    Keywords,
    Scalar,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import BOOL, I64, PTR, U32
from axiswise.types import DType, promoted

T = TypeVar("T")
Models = Sequence[Sequence[ResultForm]]
_MOST_NOTED = 32
_BESIDE_NONE = "results beside None"


def holds_array(value: Value) -> bool:
    """A `Dict` may."""
    parts = value.items if isinstance(value, Tuple | Keywords) else getattr(value, "options", ())
    return isinstance(value, Array | Dict) or any(map(holds_array, parts))


def refuse_none(t: Tracer) -> NoReturn:
    """For a result that is None, which is usually the end of a chain of `elif`s that covers every case."""
    t.exit(Cause.UNSUPPORTED, "a function that returns None", "return a number on every path")


def _shape_of(part: Value) -> arrays.Shape:
    if isinstance(part, Tuple):
        return (ir.Const(I64, len(part.items)),)
    return part.shape if isinstance(part, Array) else ()


def bits_of(t: Tracer, givens: Sequence[Given] | None, forms: Sequence[ResultForm]) -> ir.Value:
    """Those of the `forms` that a `return` gives."""
    bits: ir.Value = ir.Const(U32, 0)
    for given in givens or ():
        for form in forms:
            if form.key == given.form.key:
                bits = t.op("or", bits, t.op("select", given.condition, ir.Const(U32, form.bit), 0))
    return bits


def note(t: Tracer, bits: ir.Value, forms: Sequence[ResultForm]) -> None:
    for form in forms:
        if (flag := t.op("ne", t.op("and", bits, form.bit), 0)) != ir.FALSE:
            t.emit("note", BOOL, flag, ir.Const(I64, form.bit))


class Results:
    """With `models`, the function computes on Python's scalars, and NumPy's gave results of these forms."""

    def __init__(self, t: Tracer, expectation: Expectation, models: Models = ()) -> None:
        self.t, self.expectation, self.models = t, expectation, models
        self.bundle: Bundle | None = None
        self.count: int | None = None
        self.results: list[Result] = []
        self.listed: set[int] = set()
        self.deliveries: dict[Edge, list[ir.Op]] = {}

    def leave(self, label: Label, value: Value) -> Value:
        """Jumps to `label` with the parts that `unpack` gives."""
        return self.unpack(value, lambda parts: self.t.jump(label, parts))

    def unpack(self, value: Value, then: Callable[[Tuple], Value]) -> Value:
        """`then` of a scalar, an array or a `Tuple` of numbers for each result."""
        t, wanted = self.t, self.expectation
        if isinstance(value, Choice):
            return t.dispatch([value], lambda option: self.unpack(option, then))
        allows_none = wanted.allows_none and _BESIDE_NONE not in t.refuted
        if is_none(value) and not allows_none:
            refuse_none(t)
        bundle, parts = (None, ()) if is_none(value) else self.unbundled(value)
        expected = wanted.count or len(self.models) or len(parts)
        if len(parts) != expected:
            t.exit(Cause.RESULT)
        if self.count not in (None, len(parts)):
            if 0 in (self.count, len(parts)) and allows_none:
                raise Misspeculation(_BESIDE_NONE)
            raise Unsupported("`return`s with different numbers of values")
        if bundle and self.bundle:
            if not (joined := self.bundle.joined(bundle)):
                raise Unsupported("`return`s with different keys")
            bundle, parts = joined, joined.ordered(parts, bundle)
        self.count, self.bundle = len(parts), bundle or self.bundle

        def finish(*values: Value) -> Value:
            lists_among = [it for it in values if self.short_items(it) is None]
            return list_dtypes.dispatch(t, lists_among, partial(normalized, values))

        def normalized(values: Sequence[Value]) -> Value:
            parts = list(map(self.normalize, range(expected), values))
            return t.dispatch(parts, lambda *options: then(Tuple(options)))

        return t.dispatch(parts, finish)

    def unbundled(self, value: Value) -> tuple[Bundle | None, Sequence[Value]]:
        wanted = self.expectation
        if isinstance(value, Tuple) and wanted.tuples == "results":
            return of_tuples(value.kind) if wanted.keeps_names else TUPLE, value.items
        if dicts.is_dict(value) and wanted.keeps_names:
            entries = dicts.entries(self.t, value)
            return Bundle(dict, entries.names), entries.items
        return None, (value,)

    def short_items(self, value: Value) -> tuple[Value, ...] | None:
        """Those of a tuple or a list of a constant count of numbers, each of which joins on its own."""
        if self.expectation.dtypes or not isinstance(value, lists.SEQUENCES):
            return None
        contents = lists.contents_of(self.t, value)
        items = contents.items if isinstance(contents, Items) else ()
        options = [option for item in items for option in options_of(item)]
        return items if items and all(isinstance(option, Scalar) for option in options) else None

    def normalize(self, position: int, value: Value) -> Value:
        t, wanted = self.t, self.expectation
        dtype = wanted.dtypes[position] if wanted.dtypes else None
        value = t.unboxed(value)
        if (holder := holders.held(t, value)) and holder.library != "masked":
            value = holder.data
        rank = wanted.ranks[position] if wanted.ranks else wanted.largest_rank
        if isinstance(value, lists.SEQUENCES):
            self.listed.add(position)
        if rank and (items := self.short_items(value)):
            return Tuple(items)
        if isinstance(value, lists.ARRAY_LIKE):
            array = lists.as_array(t, value, dtype)
            assert isinstance(array, Array)
            if wanted.ranks and not rank:
                is_lone = t.op("eq", arrays.size(t, array.shape), 1)  # Only some versions of NumPy take that.
                t.exit_if(is_lone, Cause.UNSUPPORTED, "an array in place of one element", "return its item")
                t.exit(Cause.RESULT)
            if len(array.shape) > rank:
                raise Unsupported(f"{describe(array)} as this call's result")
            return array
        if dtype is not None:
            return numbers.assign(t, value, dtype)
        if not isinstance(value, Scalar):
            raise Unsupported(f"{describe(value)} as a result")
        return as_on_numpys(t, value, self.models[position]) if self.models else value

    def store(self, label: Label) -> None:
        """Makes `label` the end of the kernel's body, which has just been traced."""
        t, after = self.t, list[ir.Statement]()
        count = self.expectation.count or self.count
        for position in range(1 if count is None else count):
            values = [cast(Tuple, edge.value).items[position] for edge in label.edges]
            givens = [self.at(edge, partial(givens_of, t, value)) for edge, value in zip(label.edges, values)]
            result = self.join(position, label.edges, values, self.deciding(values, givens))
            self.results.append(result)
            t.operands.append(result.operand)
            if result.is_scalar:
                label.block.params.append(number := ir.Var(result.operand.element))
                after.append(ir.Op(ir.Var(BOOL), "store", (result.operand.pointer, ir.ZERO, number)))
            if has_notes := any(form.bit for form in result.forms):
                label.block.params.append(bits := ir.Var(U32))
                with t.into(after):
                    note(t, bits, result.forms)
            for edge, value, own in zip(label.edges, values, givens, strict=True):
                self.at(edge, partial(self.prepare, position, edge, value))
                if has_notes:
                    edge.jump.args.append(self.at(edge, partial(bits_of, t, own, result.forms)) or ir.ZERO)
        for edge in label.edges:  # Only now, since a result's memory may hold what another is made from.
            edge.setup += [op for op in self.deliveries.get(edge, ()) if not ir.is_closed(edge.setup)]
        label.block.body, t.out = t.out, [label.block, *after]

    def deciding(self, values: list[Value], givens: list[list[Given] | None]) -> list[Given]:
        """Those that have a say in the dtype. Where results are ragged, `[]` has none."""
        filled = [own for value, own in zip(values, givens) if _shape_of(value) != (ir.ZERO,)]
        return [
            it for own in (filled if filled and self.expectation.is_ragged else givens) for it in own or ()
        ]

    def at(self, edge: Edge, trace: Callable[[], T]) -> T | None:
        """Traces something just before a `return`. None if that has exited."""
        t, found = self.t, []
        t.state, t.line = dict(edge.state), edge.line
        with t.into(edge.setup):
            t.gather(lambda _: found.append(trace()))
        return found[0] if found else None

    def stored_as(self, position: int, dtype: DType) -> DType:
        given = self.expectation.stored_as
        stored = given[position] if position < len(given) else None
        return dtype if stored is None else stored

    def join(self, position: int, edges: list[Edge], values: list[Value], givens: list[Given]) -> Result:
        """One result's type and shapes, from the value that it has on each of the `edges`."""
        t, wanted = self.t, self.expectation
        dtype = (
            wanted.dtypes[position] if wanted.dtypes else stored_dtype(t, givens, joins_all=wanted.joins_all)
        )
        operand = ir.Operand(ir.Var(PTR), storage_type(self.stored_as(position, dtype)), is_result=True)
        forms = tuple(forms_of(t, givens))
        if len(edges) > 1 or any(given.condition != ir.TRUE for given in givens):
            forms = self.numbered(forms, dtype)
        by_shape: dict[arrays.Shape, list[Edge]] = {}
        for edge, value in zip(edges, values, strict=True):
            by_shape.setdefault(_shape_of(value), []).append(edge)
        scalars = by_shape.pop((), [])
        if not by_shape and not (wanted.ranks and wanted.ranks[position]):
            return Result(dtype, operand, {(): ir.TRUE}, forms)
        fixed = {
            shape: t.any_feasible(own) for shape, own in by_shape.items() if all(map(t.is_invariant, shape))
        }
        is_deep = any(len(shape) > 1 for shape in by_shape)
        if len(by_shape) == len(fixed) == 1 and (is_deep or not scalars or ir.TRUE in fixed.values()):
            return Result(dtype, operand, dict.fromkeys(fixed, ir.TRUE), forms)
        if len(set(map(len, by_shape))) > 1:
            raise Unsupported("a result whose rank depends on the data")
        leading = tuple(
            first if isinstance(first, ir.Const) and {first} >= set(others) else t.argument(I64)
            for first, *others in list(zip(*by_shape))[:-1]
        )
        return Result(dtype, operand, fixed, forms, t.argument(I64), leading)

    def numbered(self, forms: tuple[ResultForm, ...], dtype: DType) -> tuple[ResultForm, ...]:
        """Gives each a bit to note, if it matters which of them fibers take."""
        differ_in_shape = not self.expectation.ranks and len({form.is_array for form in forms}) > 1
        differ_in_dtype = len(forms) > 1 and any(promoted([form.type]) != dtype for form in forms)
        used = sum(bool(form.bit) for result in self.results for form in result.forms)
        if self.expectation.joins_all or not (differ_in_shape or differ_in_dtype):
            return forms
        if used + len(forms) > _MOST_NOTED:
            raise Unsupported("this many results whose types depend on the data")
        return tuple(form._replace(bit=1 << number) for number, form in enumerate(forms, used))

    def as_stored(self, value: Value, dtype: DType, final: DType) -> Array | Scalar:
        """A part of `unpack`'s in the result's `dtype`, and then cast to `final`."""
        t = self.t

        def convert(number: Value) -> Scalar:
            return numbers.cast_to(
                t, converted(t, number, dtype, joins_all=self.expectation.joins_all), final
            )

        if isinstance(value, Tuple):
            return lists.as_array(t, Tuple(tuple(map(convert, value.items))), final)
        if not isinstance(value, Array):
            return convert(value)
        if value.dtype == dtype == final:
            return value
        return arrays.tabulate(t, value.shape, lambda index: convert(arrays.load(t, value, index)))

    def prepare(self, position: int, edge: Edge, value: Value) -> None:
        """Converts what one `return` gives for one result, and sees that it gets there."""
        t, result = self.t, self.results[position]
        final = self.stored_as(position, result.dtype)
        if isinstance(value, Array) and result.length:
            value = self.of_length(position, value, result.length)
        stored = self.as_stored(value, result.dtype, final)
        if isinstance(stored, Array) and isinstance(value, Tuple) and result.length:
            array = self.of_length(position, stored, result.length)
        elif isinstance(stored, Array):
            array = stored
        elif result.is_scalar:
            edge.jump.args.append(numbers.encode(t, stored))
            return
        else:
            shape = (t.op("max", result.length, 0),) if result.length else next(iter(result.shapes))
            if not (result.length or self.expectation.joins_all):  # There is no room to keep the number in.
                t.exit_if(
                    t.op("eq", arrays.size(t, shape), 0), Cause.UNSUPPORTED, "a number beside empty arrays"
                )
            array = arrays.tabulate(t, shape, lambda _: stored)
        if array.operand or array.offset != ir.ZERO or not arrays.is_dense(t, array):
            array = arrays.tabulate(t, array.shape, partial(arrays.load, t, array))
        args = (result.operand.pointer, array.pointer, arrays.size(t, array.shape))
        self.deliveries.setdefault(edge, []).append(ir.Op(ir.Var(BOOL), "deliver", args))

    def of_length(self, position: int, array: Array, length: ir.Value) -> Array:
        """`array` as a line, after checking it against the `length` that a rehearsal has found."""
        t = self.t

        def require(returned: ir.Value, expected: ir.Value) -> None:
            wrong = replace(t.exit_statement(Cause.LENGTH, str(position)), length=returned)
            t.out.append(ir.When(t.op("ne", returned, expected), [wrong]))

        for returned, expected in zip(array.shape, self.results[position].leading):
            t.exit_if(
                t.op("eq", returned, 0), Cause.UNSUPPORTED, "an empty result whose shape depends on the data"
            )
            if returned != expected:
                require(returned, expected)
        if len(array.shape) > 1:
            array = replace(arrays.copy(t, array), shape=(arrays.size(t, array.shape),), strides=(ir.ONE,))
        require(array.shape[0], length)
        # Not its own length, or an array of that length would be built in the result before this check.
        return replace(array, shape=(t.op("max", length, 0),))
