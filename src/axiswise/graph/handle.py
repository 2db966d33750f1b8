"""What an expression has besides its graph: an identity, views, and a place in a fused function.

Inside `fuse` an expression stands for the array that eager NumPy would have made. So before memory is
written, every live expression that has yet to read it is computed.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from math import prod
from operator import call
from types import NoneType
from typing import Any, Self
from weakref import ref

import numpy as np

from axiswise.graph import provenance, views
from axiswise.graph.evaluation import evaluate, in_memory
from axiswise.graph.nodes import Leaf, Node, in_order, leaf, leaf_beside, portable_leaf
from axiswise.graph.provenance import provenance_of, with_labels_of
from axiswise.graph.recording import Pass, has_room_after
from axiswise.interop.ndarrays import as_array, is_plain, is_tensor
from axiswise.interop.tensors.device_array import is_on_gpu, unbroadcast
from axiswise.plan.overlap import overlap
from axiswise.runtime.operands import Lazy
from axiswise.types import Array, DType, Shape

_MOST_GENERATIONS = 2  # Passes that only share a subexpression get no further, and need store nothing.
_SILENT = frozenset({"ignore", "warn"})
_NO_ARRAYS = frozenset({int, float, bool, tuple, NoneType})  # The usual ones, which need no closer look.


class Handle(Lazy):
    """A view's `base` is the handle that owns the values. An owner is pending unless its node is a leaf.

    Where NumPy would have a scalar, which cannot change and has no views, a handle `is_scalar`.
    """

    __slots__ = ("__weakref__", "_base", "_is_scalar", "_node", "_scope")

    def __init__(self, node: Node, base: "Handle | None" = None) -> None:
        self._node, self._base = node, base
        self._is_scalar = not node.shape and base is None and type(node) is not Leaf
        self._scope = scope = _THREAD.scope
        if scope:
            scope.made.append(ref(self))
            if scope.is_checking and base is None and _is_due(self):
                scope.check(self)

    @property
    def shape(self) -> Shape:
        return self._node.shape

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    @property
    def ndim(self) -> int:
        return len(self._node.shape)

    def _is_container(self) -> bool:
        return provenance.is_in_use and provenance_of(self._node) != provenance.BARE


def is_chunked(value: object) -> bool:
    """Whether it is an expression that Dask will compute."""
    return isinstance(value, Handle) and provenance_of(value._node).is_chunked


def _is_due(owner: Handle) -> bool:
    """Whether it is pending, and not for Dask to compute."""
    return type(owner._node) is not Leaf and not is_chunked(owner)


def is_scalar(handle: Handle) -> bool:
    return handle._is_scalar


def node_of(handle: Handle) -> Node:
    return handle._node


def owner_of(handle: Handle) -> Handle:
    return handle if handle._base is None else handle._base


def memory_of(handle: Handle) -> Array | None:
    """The array that it is a view of, seen as it sees it."""
    return in_memory(handle._node) if isinstance(owner_of(handle)._node, Leaf) else None


class Scope:
    """One call of a fused function. `exposed` is memory that it can write without our knowing.

    `proxy_for` gives what stands for another library's array in it, or None. It `meets_others` if
    an expression may reach such a library's own code. While it is being recorded it has `passes`,
    until something happens that they do not show, such as a look at a value.
    """

    def __init__(self, proxy_for: Callable[[Any], Any]) -> None:
        self.proxy_for = proxy_for
        self.made: list[ref[Handle]] = []
        self.proxies: list[ref[Any]] = []
        self.exposed: list[Array] = []
        self.snapshots: list[Any] = []  # pandas copies on a write only while these are alive.
        self.has_fallen_back = self.has_type_tests = self.is_open = self.is_checking = False
        self.meets_others = self.is_operating = False
        self.passes: list[Pass] | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        self._outer, _THREAD.scope, self.is_open = _THREAD.scope, self, True
        return self

    def __exit__(self, *exception: object) -> None:
        _THREAD.scope, self.is_open = self._outer, False
        self.exposed, self.snapshots, self.passes = [], [], None

    @contextmanager
    def joined(self) -> Iterator[None]:
        """For a thread that the function has started."""
        with self._lock, _using(self):
            yield

    @contextmanager
    def operating(self, is_operating: bool) -> Iterator[None]:
        """Says whether expressions are now made for our own code, and not for the function's."""
        before, self.is_operating = self.is_operating, is_operating
        try:
            yield
        finally:
            self.is_operating = before

    def _live(self) -> list[Handle]:
        made = self.made[:]  # Another thread may add to it.
        live = [handle for handle in map(call, made) if handle is not None]
        self.made[: len(made)] = map(ref, live)
        return live

    def survivors(self) -> list[Any]:
        """The expressions and proxies that something still refers to."""
        return [*self._live(), *(it for it in map(call, self.proxies) if it is not None)]

    def views_of(self, owner: Handle) -> list[Handle]:
        return [handle for handle in self._live() if handle._base is owner]

    def redefine(self, owner: Handle, node: Node) -> None:
        with_labels_of(owner._node, node)
        for view in self.views_of(owner):
            view._node = _rerooted(view._node, owner._node, node)
        owner._node = node

    def owners(self) -> list[Handle]:
        return [handle for handle in self._live() if handle._base is None]

    def store(self, owners: Sequence[Handle]) -> None:
        """Gives memory to those that are pending."""
        pending = [owner for owner in owners if not isinstance(owner._node, Leaf)]
        if not pending:
            return
        pending += self._links_of_chains([owner._node for owner in pending], pending)
        with np.errstate(all="ignore"):  # See `follow_error_state`.
            self._give_memory(pending, in_numpys_order=True)

    def store_results(self, results: Sequence[Handle]) -> None:
        """Gives memory to each. A view that nothing else shares is computed without its owner."""
        roots: dict[int, Handle] = {}
        is_viewed = False
        for result in results:
            if not isinstance((owner := owner_of(result))._node, Leaf):
                is_viewed |= id(owner) in roots
                roots[id(owner)] = owner if id(owner) in roots else result
        with np.errstate(all="ignore"):
            self._give_memory(list(roots.values()), in_numpys_order=is_viewed)

    def follow_error_state(self) -> None:
        """While `np.errstate` raises or calls, each operation runs at once. So nothing pending is checked."""
        self.is_checking = not _SILENT.issuperset(np.geterr().values())
        if self.is_checking:
            self.store(list(filter(_is_due, self.owners())))

    def check(self, result: Handle) -> None:
        self._give_memory([result], in_numpys_order=True)

    def _give_memory(self, handles: list[Handle], *, in_numpys_order: bool) -> None:
        taken: set[int] = set()
        roots = [it._node for it in handles]
        arrays = evaluate(roots, in_numpys_order=in_numpys_order)
        if roots:
            self.note(Pass(roots, arrays, in_numpys_order))
        for handle, array in zip(handles, arrays):
            is_taken = id(array) in taken  # Two handles had one node.
            taken.add(id(array))
            self.redefine(handle, leaf_beside(_copy_of(array) if is_taken else array, handle._node))
            handle._base = None

    def note(self, made: Pass) -> None:
        if self.passes is not None:
            self.passes = [*self.passes, made] if has_room_after(self.passes) else None

    def before_computing(self, roots: Sequence[Node], spared: Handle | None = None) -> None:
        """For roots that go straight into an array, and not through `store`."""
        self.store(self._links_of_chains(roots, [spared]))

    def _links_of_chains(self, roots: Sequence[Node], known: Sequence[Handle | None]) -> list[Handle]:
        """Notes a pass over `roots`. If that extends a chain of passes, it gives the owners new in it.

        Unless those are stored, a loop that tests or writes a value in each round starts every pass from its
        first round, with a longer graph to compile each time.
        """
        nodes = [node for node in in_order(roots) if node.operands]
        generation = 1 + max((node.generation for node in nodes), default=0)
        new = {node for node in nodes if not node.generation}
        for node in new:
            node.generation = generation
        if generation <= _MOST_GENERATIONS:
            return []
        # A loop's state keeps its size. Anything else may be a large temporary, which fusion spares.
        carried = {prod(it.shape) for node in new for it in node.operands if it.generation and it not in new}
        largest = max(carried, default=0)
        owners = [
            it
            for it in filter(_is_due, self.owners())
            if (
                prod(it.shape) in carried
                if it._node in new
                else not it._node.generation and prod(it.shape) < largest
            )
        ]
        return [owner for owner in owners if not (is_chunked(owner) or any(owner is it for it in known))]

    def settle(self, array: Array, spared: object = None) -> None:
        """Prepares for a write into `array`."""
        self.store([it for it in self.owners() if it is not spared and _will_read(it._node, array)])

    def memory_for(self, handle: Handle) -> Array:
        """The array that eager NumPy would have in its place."""
        self.passes = None
        self.store([owner_of(handle)])
        return in_memory(handle._node)

    def is_exposed(self, array: Array) -> bool:
        return any(overlap(array, other) for other in self.exposed)

    def expose(self, array: Array) -> None:
        if array.flags.writeable:
            self.settle(array)
            if not any(array is other for other in self.exposed):
                self.exposed.append(array)


class _Thread(threading.local):
    """Not a context variable, which a thread that starts inside `fuse` may inherit and keep."""

    scope: Scope | None = None


_THREAD = _Thread()


def current_scope() -> Scope | None:
    return _THREAD.scope


def outside_scope() -> AbstractContextManager[None]:
    """For Dask's tasks, which may run on the thread that computes them."""
    return _using(None)


@contextmanager
def _using(scope: Scope | None) -> Iterator[None]:
    outer, _THREAD.scope = _THREAD.scope, scope
    try:
        yield
    finally:
        _THREAD.scope = outer


def read(value: Any) -> Any:
    """The node for an operand that is an expression or an array. Anything else is left as it is.

    Inside `fuse`, memory that may change unseen is copied, since NumPy would read it now.
    """
    scope = _THREAD.scope
    if isinstance(value, Handle):
        if scope:
            scope.follow_error_state()
        if scope and scope.exposed:
            owner = owner_of(value)._node
            if isinstance(owner, Leaf) and scope.is_exposed(owner.array):
                return with_labels_of(value._node, _snapshot(scope.memory_for(value), value._node))
        return value._node
    if type(value) in _NO_ARRAYS or not (is_plain(value) or is_tensor(value)):
        return value
    array = as_array(value, "operand")
    return _snapshot(array, portable_leaf(array)) if scope else leaf(array)


def computed_now(node: Node) -> Node:
    """A leaf of the values that it has now."""
    if scope := _THREAD.scope:
        scope.passes = None
    return leaf_beside(evaluate([node])[0], node)


def _copy_of(array: Array) -> Array:
    return evaluate([leaf(array)], in_numpys_order=True)[0] if is_on_gpu(array) else np.array(array)


def _snapshot(array: Array, node: Node) -> Node:
    return views.stretched(leaf_beside(_copy_of(unbroadcast(array)), node), array.shape)


def _will_read(node: Node, array: Array) -> bool:
    return any(
        isinstance(it, Leaf) and it is not node and overlap(it.array, array) for it in in_order([node])
    )


def _rerooted(view: Node, old: Node, new: Node) -> Node:
    chain = []
    while view is not old:
        chain.append(view)
        (view,) = view.operands
    for step in reversed(chain):
        new = replace(step, operands=(new,))
    return new
