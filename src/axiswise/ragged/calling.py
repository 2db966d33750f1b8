"""Calls a user's function from inside a piece's kernel, whose results must have their memory beforehand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar, cast

from axiswise.frontend.calls import Inliner
from axiswise.frontend.dtypes import known
from axiswise.frontend.interface import Expectation, Result, ResultForm, Trace, args_and_kwargs
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import Native
from axiswise.frontend.result_types import givens_of
from axiswise.frontend.results import Results, bits_of, note
from axiswise.frontend.tracer import Label
from axiswise.frontend.tracing import call_and_leave
from axiswise.frontend.values import NONE, Scalar, Tuple, Value
from axiswise.frontend.values import Array as Symbolic
from axiswise.ir import nodes as ir
from axiswise.ragged import pieces
from axiswise.runtime import engine
from axiswise.runtime.binding import Binding
from axiswise.runtime.description import describe
from axiswise.runtime.engine import RunResult
from axiswise.runtime.kernel_call import KernelCall
from axiswise.runtime.named_kernels import named_kernel
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array, DType, Shape

T = TypeVar("T")


def expectation(*, of_values: bool, dtype: DType | None = None) -> Expectation:
    """Of a function of single values, whose result may have been given a `dtype`, or else of fibers."""
    if not of_values:
        return Expectation("results", is_ragged=True, keeps_names=True)
    return Expectation("results", largest_rank=0, ranks=(0,), dtypes=None if dtype is None else (dtype,))


def in_pieces(call: KernelCall, attempt: Callable[["Typing"], T]) -> T:
    """Calls `attempt`, and again whenever a misspeculation may have changed the results' types."""
    return engine.speculating(lambda refuted: attempt(Typing(call, refuted, describe(call, refuted).binding)))


@dataclass(frozen=True)
class Typing:
    """The plain `call` of a function, traced without the `refuted` speculations to learn what it returns."""

    call: KernelCall
    refuted: frozenset[str]
    binding: Binding

    @property
    def trace(self) -> Trace:
        return self.binding.trace

    @property
    def results(self) -> list[Result]:
        return self.trace.results

    @property
    def captured(self) -> list[Array]:
        return self.binding.arrays[len(self.binding.inputs) :]

    @property
    def may_run_twice(self) -> bool:
        """A run is repeated after an exit, or with more room for the function's temporary arrays."""
        return bool(self.binding.causes) or any(
            isinstance(it, ir.Fill) or (isinstance(it, ir.Op) and it.name == "alloc")
            for it in ir.walk(self.trace.kernel.body)
        )

    def run(
        self,
        kernel: Callable[..., None],
        piece_count: int,
        like: Array,
        *arguments: Any,
        items: Traversal | None = None,
    ) -> RunResult:
        """`kernel(piece, *arguments, typing, function, *args, **keywords)`, which uses `call_on_item`.

        An exit raises `FibersExited`, unless each piece is one of the `items`.
        """
        named, rest, keywords = self._joined_to(kernel)
        on_pieces = pieces.call_of(named, piece_count, like, (*arguments, *rest), keywords)
        on_pieces.name_item = self.call.name_item if items else None
        return engine.run_once(on_pieces, self.refuted, items)

    def run_on_inputs(self, kernel: Callable[..., Any], shape: Shape, arguments: Sequence[Any]) -> RunResult:
        """The same for a kernel that has results, and `Input`s among its arguments in place of a piece."""
        named, rest, keywords = self._joined_to(kernel)
        given = (*arguments, *rest, *keywords.values())
        call = KernelCall(named, given, tuple(keywords), shape, len(shape), Expectation("results"))
        call.library = self.call.library
        return engine.run_once(call, self.refuted, None)

    def _joined_to(self, kernel: Callable[..., Any]) -> tuple[Native, Sequence[Any], dict[str, Any]]:
        """The kernel under the function's name, its last arguments, and its keywords."""
        call, wanted = self.call, self.call.expectation
        (function, *args), keywords = args_and_kwargs(call.roots, call.keywords)
        results = tuple((it.dtype, tuple(form[:3] for form in it.forms if form.bit)) for it in self.results)
        masks = tuple(it.mask for it in call.inputs) if any(it.mask for it in call.inputs) else ()
        chosen = wanted.dtypes[0] if wanted.dtypes else None
        typing = wanted.has_scalar_results, chosen, wanted.joins_all, masks, results
        return named_kernel(kernel, function), (typing, function, *args), keywords


@as_primitive
def call_on_item(
    t: Inliner, item: Scalar, store: Value, typing: Value, function: Value, /, *args: Value, **keywords: Value
) -> Value:
    """Calls `store(item, results)` with a tuple of the function's results, and notes their forms.

    `store` is traced at each `return`, so a scalar and an array need not be joined into one value.
    """
    of_values, chosen, joins_all, masks, typed = known(typing)
    wanted = replace(expectation(of_values=of_values, dtype=chosen), joins_all=joins_all)
    results, bits = Results(t, wanted), (1 << i for i in count())
    rows = (replace(cast(Symbolic, row), mask=mask or "plain") for row, mask in zip(args, masks))
    args, t.has_masks = (*rows, *args[len(masks) :]), bool(masks)
    forms = [[ResultForm(*form)._replace(bit=next(bits)) for form in noted] for _, noted in typed]

    def finish(end: Label, parts: Tuple) -> Value:
        stored = (
            results.as_stored(part, dtype, dtype) for part, (dtype, _) in zip(parts.items, typed, strict=True)
        )
        t.call(store, [item, Tuple(tuple(stored))], {})
        for part, own in zip(parts.items, forms):
            note(t, bits_of(t, givens_of(t, part), own), own)
        t.jump(end)

    def body(end: Label) -> None:
        def leave(returned: Value) -> Value:
            return results.unpack(returned, partial(finish, end))

        t.unchecked = False
        call_and_leave(t, function, [*args, *keywords.values()], [*keywords], leave)

    line = t.line
    t.block(body)
    t.line = line
    return NONE
