"""Runs one function's instructions on symbolic values. A method `do_x` carries out the instruction `x`."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any, NoReturn, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import attributes, dicts, indexing, iteration, lists, messages, operators
from axiswise.frontend.builder import error
from axiswise.frontend.captures import OuterCell, cell_contents, global_named
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.flow import Node, structure
from axiswise.frontend.registry import UNCHECKED
from axiswise.frontend.tracer import Label, Tracer
from axiswise.frontend.values import (
    NONE,
    NULL,
    UNBOUND,
    Captured,
    Cell,
    Choice,
    Deferred,
    Dict,
    Function,
    Identity,
    Items,
    Keywords,
    Slice,
    Static,
    Tuple,
    Value,
    python_bool,
)
from axiswise.ir import nodes as ir

_STACK = ".stack"  # No variable has this name.


class Frame:
    def __init__(
        self,
        t: Tracer,
        function: Function,
        on_return: Callable[[Value], object],
        on_yield: Callable[[Value], object] | None = None,
    ) -> None:
        self.t = t
        self.function = function
        self.on_return = on_return
        self.on_yield = on_yield
        self.is_suspended = False  # A generator, while the code that it has yielded to is traced.
        self.identity = Identity()
        self.stack: list[Value] = []
        self.labels: dict[Node, Label] = {}
        self.is_library = isinstance(function.origin, Static)
        self.unchecked = isinstance(function.origin, Static) and function.origin.object in UNCHECKED

    def run(self, variables: dict[str, Value]) -> None:
        """Every path ends in `on_return`, which must jump, or in a failure."""
        code = self.function.code
        self.t.frames.append(self)
        closure = dict(zip(code.co_freevars, self.function.closure, strict=True))
        self.t.state.update({(self.identity, name): value for name, value in (variables | closure).items()})
        self.run_from(structure(code, code.co_filename))

    # Control flow.

    def run_from(self, node: Node) -> None:
        while True:
            followers = node.loop_followers if node.loop else node.followers
            node = self.run_before(followers, partial(self.run_loop if node.loop else self.run_code, node))

    def run_before(self, followers: list[Node], inner: Callable[[], Node]) -> Node:
        """Runs `inner` with a block around it for each follower. Returns the node that comes next."""
        if not followers:
            return inner()
        *earlier, last = followers
        self.run_to(last, lambda: self.run_before(earlier, inner))
        return last

    def run_to(self, end: Node, start: Callable[[], Node]) -> None:
        outer = self.labels.get(end)

        def body(label: Label) -> None:
            self.labels[end] = label
            self.run_from(start())

        try:
            self.t.block(body)
        finally:
            self.labels[end] = outer or Label()
        self.restore_stack()

    def run_loop(self, head: Node) -> NoReturn:
        def one_round(first: Callable[[], Node]) -> None:
            self.restore_stack()
            self.run_to(head, lambda: self.run_before(head.followers, first))
            self.save_stack(head)

        def enter(item: Value) -> Node:
            self.stack.append(item)
            return self.go_to(head, head.successors[0])

        # A user's loop often changes a type (`total = 0`), or needs a constant that a guess would hide.
        updated = [(self.identity, name) for name in head.updated] if self.is_library else []
        if head.instructions[0].name != "for":
            self.save_stack(head)
            self.t.loop(lambda _: one_round(partial(self.run_code, head)), updated=updated)
        self.enter_line(head.instructions[0].line)
        iterable = self.stack[-1]
        self.save_stack(head)
        iteration.iterate(self.t, iterable, lambda item: one_round(partial(enter, item)), updated)
        self.restore_stack()
        self.stack.pop()
        self.run_from(self.go_to(head, head.successors[1]))
        raise AssertionError("unreachable")

    def run_code(self, node: Node) -> Node:
        self.t.count_steps(len(node.instructions))
        for instruction in node.instructions:
            self.enter_line(instruction.line)
            if instruction.name == "branch":
                return self.branch(node)
            getattr(self, f"do_{instruction.name}")(instruction.argument)
        return self.go_to(node, node.successors[0])

    def enter_line(self, line: int) -> None:
        self.t.unchecked = self.unchecked
        if not self.is_library:
            self.t.line = (self.function.code.co_filename, line)

    def branch(self, node: Node) -> Node:
        condition = operators.truth(self.t, self.stack.pop())
        yes, no = node.successors
        if isinstance(condition, ir.Const):
            return self.go_to(node, yes if condition.value else no)

        def size(target: Node) -> int:
            return target.weight if _runs_in_place(node, target) else 0

        # The smaller arm is nested and the larger goes on, which keeps long functions flat.
        if size(no) < size(yes):
            condition, yes, no = self.t.op("not", condition), no, yes
        stack = list(self.stack)

        def nested() -> None:
            self.learn(condition, holds=True)
            self.run_from(self.go_to(node, yes))

        self.t.when(condition, nested)
        self.stack = stack
        self.learn(condition, holds=False)
        return self.go_to(node, no)

    def learn(self, condition: ir.Value, *, holds: bool) -> None:
        """After `if x is None`, each arm knows more about `x`."""
        test = self.t.producers.get(condition)
        if test and test.name == "not":
            self.learn(test.args[0], holds=not holds)
        elif test and test.name == "eq" and isinstance(number := test.args[1], ir.Const):
            for key, value in self.t.state.items():
                if isinstance(value, Choice) and value.tag is test.args[0]:
                    self.t.state[key] = _narrowed(value, lambda n, _: (n == number.value) == holds)

    def go_to(self, source: Node, target: Node) -> Node:
        if _runs_in_place(source, target):
            return target
        self.save_stack(target)
        self.t.jump(self.labels[target])

    def save_stack(self, target: Node) -> None:
        """Leaves in the state what `target` needs of this frame, and no more."""
        self.forget(keep=target.live)
        self.t.state[self.identity, _STACK] = Tuple(tuple(self.stack)) if self.stack else _EMPTY

    def restore_stack(self) -> None:
        self.stack = list(cast(Tuple, self.t.state.pop((self.identity, _STACK))).items)

    def forget(self, keep: set[str]) -> None:
        state = self.t.state
        for key in [
            key for key in state if isinstance(key, tuple) and key[0] is self.identity and key[1] not in keep
        ]:
            del state[key]

    def do_return(self, _: None) -> None:
        self.forget(keep=set())
        self.on_return(self.stack.pop())

    def do_yield(self, _: object) -> None:
        assert self.on_yield
        value, stack = self.stack.pop(), Tuple(tuple(self.stack))
        self.t.state[self.identity, _STACK] = stack
        self.is_suspended = True
        try:
            self.on_yield(value)
        finally:
            self.is_suspended = False
        self.restore_stack()
        self.stack.append(NONE)

    def do_raise(self, count: int) -> None:
        if count != 1:
            raise Unsupported("`raise ... from`" if count else "a bare `raise`")
        self.t.dispatch([self.stack.pop()], lambda exception: messages.raise_exception(self.t, exception))

    def do_refuse(self, construct: str) -> None:
        raise Unsupported(construct)

    def do_pass(self, _: None) -> None:
        pass

    # The stack and the variables.

    def pop(self, count: int) -> tuple[Value, ...]:
        start = len(self.stack) - count
        values, self.stack[start:] = tuple(self.stack[start:]), []
        return values

    def apply(self, count: int, operation: Callable[..., Value]) -> None:
        """Replaces the top `count` values, none of them left a choice, by what `operation` makes of them."""
        values = self.pop(count)
        self.stack.append(self.t.dispatch(values, partial(operation, self.t)))

    def do_constant(self, thing: object) -> None:
        self.stack.append(constant(thing))

    def do_null(self, _: object) -> None:
        self.stack.append(NULL)

    def do_pop(self, _: object) -> None:
        self.stack.pop()

    def do_copy(self, depth: int) -> None:
        self.stack.append(self.stack[-depth])

    def do_swap(self, depth: int) -> None:
        self.stack[-1], self.stack[-depth] = self.stack[-depth], self.stack[-1]

    def bound(self, value: Value, exception: Callable[[], BaseException]) -> Value:
        if value is UNBOUND:
            self.t.fail(exception)
        if not (isinstance(value, Choice) and UNBOUND in value.options):
            return value
        self.t.fail_if(self.t.op("eq", value.tag, value.numbers[value.options.index(UNBOUND)]), exception)
        return _narrowed(value, lambda _, option: option is not UNBOUND)

    def do_load(self, name: str) -> None:
        self.stack.append(self.bound(self.t.state.get((self.identity, name), UNBOUND), _unbound_local(name)))

    def do_store(self, name: str) -> None:
        self.t.state[self.identity, name] = self.stack.pop()

    def do_delete(self, name: str) -> None:
        self.bound(self.t.state.pop((self.identity, name), UNBOUND), _unbound_local(name))

    def do_take(self, name: str) -> None:
        self.stack.append(self.t.state.pop((self.identity, name), UNBOUND))

    def do_make_cell(self, name: str) -> None:
        cell = Cell(Identity())
        self.t.state[cell.identity] = self.t.state.get((self.identity, name), UNBOUND)
        self.t.state[self.identity, name] = cell

    def do_load_cell(self, name: str) -> None:
        cell = self.t.state[self.identity, name]
        if isinstance(cell, Cell):
            value = self.t.state.get(cell.identity, UNBOUND)
        elif isinstance(outer := known(cell), OuterCell):
            value = self.t.captures.follow(outer.function, cell_contents, outer.position)
        else:
            raise Unsupported("a choice between closures that were made by the same code")
        message = (
            f"cannot access free variable '{name}' where it is not associated with a value in enclosing scope"
        )
        is_free = name in self.function.code.co_freevars
        self.stack.append(self.bound(value, error(NameError, message) if is_free else _unbound_local(name)))

    def do_store_cell(self, name: str) -> None:
        cell = self.t.state[self.identity, name]
        if not isinstance(cell, Cell):
            raise Unsupported(f"an assignment to `{name}`, which outlives the call")
        self.t.state[cell.identity] = self.stack.pop()

    def do_global(self, name: str) -> None:
        origin = self.function.origin
        if isinstance(origin, Captured):
            value = self.t.captures.follow(origin.source, global_named, name)
        else:
            value = constant(global_named(known(origin), name))
        missing = isinstance(value, Static) and value.object is UNBOUND.object
        self.stack.append(
            self.bound(UNBOUND if missing else value, error(NameError, f"name '{name}' is not defined"))
        )

    def do_import(self, name: str) -> None:
        level, names = map(known, self.pop(2))
        if level or name.partition(".")[0] not in ("math", "numpy") or name not in sys.modules:
            raise Unsupported(
                f"an import of `{name}` inside the function", "import it at the top of the file"
            )
        self.stack.append(Static(sys.modules[name if names else name.partition(".")[0]]))

    # Operations.

    def do_attribute(self, name: str) -> None:
        self.apply(1, lambda t, value: attributes.get_attribute(t, value, name))

    def do_context(self, name: str) -> None:
        """Any other context manager might swallow an exception."""
        if not isinstance(known(self.stack[-1]), np.errstate):
            raise Unsupported("a `with` statement on anything but `np.errstate`")
        self.do_attribute(name)

    def do_binary(self, symbol: str) -> None:
        self.apply(2, lambda t, a, b: operators.binary(t, symbol, a, b))

    def do_unary(self, symbol: str) -> None:
        self.apply(1, lambda t, value: operators.unary(t, symbol, value))

    def push_truth(self, condition: ir.Value, *, negated: bool) -> None:
        self.stack.append(python_bool(self.t.op("not", condition) if negated else condition))

    def do_not(self, _: None) -> None:
        self.push_truth(operators.truth(self.t, self.stack.pop()), negated=True)

    def do_is(self, negated: int) -> None:
        self.push_truth(operators.identical(self.t, *self.pop(2)), negated=bool(negated))

    def do_in(self, negated: int) -> None:
        self.apply(2, _contains)
        self.push_truth(operators.truth(self.t, self.stack.pop()), negated=bool(negated))

    def do_get_item(self, _: None) -> None:
        self.apply(2, indexing.get_item)

    def do_set_item(self, _: None) -> None:
        value, container, key = self.pop(3)
        self.t.dispatch([container, key], lambda c, k: indexing.set_item(self.t, c, k, value))

    def do_delete_item(self, _: None) -> None:
        self.t.invoke("delete item", *self.pop(2))

    def do_iter(self, _: None) -> None:
        """An iterable stands for its own iterator."""

    # Containers.

    def do_tuple(self, count: int) -> None:
        self.stack.append(Tuple(self.pop(count)))

    def do_list(self, count: int) -> None:
        self.stack.append(lists.new_list(self.t, Items(self.pop(count))))

    def do_slice(self, count: int) -> None:
        self.stack.append(Slice(*self.pop(count), *[NONE] * (3 - count)))

    def do_dict(self, count: int) -> None:
        values = self.pop(2 * count)
        self.stack.append(dicts.new(self.t, dicts.make(Tuple(values[::2]), values[1::2])))

    def do_dict_of_keys(self, count: int) -> None:
        *values, keys = self.pop(count + 1)
        self.stack.append(dicts.new(self.t, dicts.make(keys, values)))

    def do_merge_dict(self, depth: int) -> None:
        more = self.stack.pop()
        self.stack[-depth] = dicts.merge(self.t, self.stack[-depth], more, may_replace=False)

    def do_update_dict(self, depth: int) -> None:
        more = self.stack.pop()
        self.stack[-depth] = dicts.new(
            self.t, dicts.merge(self.t, self.stack[-depth], more, may_replace=True)
        )

    def do_add_entry(self, depth: int) -> None:
        key, value = self.pop(2)
        indexing.set_item(self.t, self.stack[-depth], key, value)

    def do_append(self, depth: int) -> None:
        value = self.stack.pop()
        lists.append(self.t, self.stack[-depth], value)

    def do_extend(self, depth: int) -> None:
        iterable = self.stack.pop()
        self.t.invoke(list.extend, self.stack[-depth], iterable)

    def do_to_tuple(self, _: None) -> None:
        self.stack.append(lists.like(self.t, _EMPTY, lists.contents_of(self.t, self.stack.pop())))

    def do_unpack(self, count: int) -> None:
        self.apply(1, lambda t, iterable: iteration.unpack(t, iterable, count))
        self.stack += cast(Tuple, self.stack.pop()).items[::-1]

    def do_unpack_starred(self, counts: int) -> None:
        before, after = counts & 0xFF, counts >> 8
        parts = self.t.invoke(
            "unpack starred", self.stack.pop(), constant((None,) * before), constant((None,) * after)
        )
        self.stack += iteration.spread(self.t, parts)[::-1]

    def do_format(self, conversion: Any) -> None:
        self.stack.append(Deferred(messages.format_field, (*self.pop(2), Static(conversion))))

    def do_join_text(self, count: int) -> None:
        self.stack.append(Deferred(messages.join_text, self.pop(count)))

    # Functions.

    def do_function(self, _: None) -> None:
        self.stack.append(Function(cast(CodeType, known(self.stack.pop())), self.function.origin))

    def do_function_part(self, flag: int) -> None:
        part, function = self.pop(2)
        name = {1: "defaults", 2: "keyword_defaults", 8: "closure"}.get(flag)  # The rest are annotations.
        value = part.items if isinstance(part, Tuple) else part
        self.stack.append(function.with_parts({name: value}) if name else function)

    def do_call(self, count: int) -> None:
        names = known(self.stack.pop())
        callee, *args = (value for value in self.pop(count + 2) if value is not NULL)
        positional = len(args) - len(names)
        self.stack.append(
            self.t.call(callee, args[:positional], dict(zip(names, args[positional:], strict=True)))
        )

    def do_call_unpacked(self, _: None) -> None:
        callee, args, *rest = (value for value in self.pop(4) if value is not NULL)
        keywords = dicts.entries(self.t, rest[0]) if rest else Keywords((), ())
        named = dict(zip(keywords.names, keywords.items, strict=True))
        self.stack.append(
            self.t.dispatch(
                [args],
                lambda a: self.t.call(callee, iteration.spread(self.t, a, _arity(callee, named)), named),
            )
        )


_EMPTY = Tuple(())


def _arity(callee: Value, keywords: dict[str, Value]) -> int | None:
    """How many positional arguments it must be given, if only one number will do."""
    if (
        not isinstance(callee, Function)
        or keywords
        or callee.defaults
        or callee.code.co_flags & inspect.CO_VARARGS
    ):
        return None
    return callee.code.co_argcount


def _runs_in_place(source: Node, target: Node) -> bool:
    return not target.is_follower and target.order > source.order


def _narrowed(choice: Choice, keep: Callable[[int, Value], bool]) -> Value:
    kept = [
        (number, option)
        for number, option in zip(choice.numbers, choice.options, strict=True)
        if keep(number, option)
    ]
    if len(kept) == 1:
        return kept[0][1]
    return Choice(choice.tag, *zip(*kept, strict=True)) if kept else choice


def _unbound_local(name: str) -> Callable[[], BaseException]:
    return lambda: UnboundLocalError(
        f"cannot access local variable '{name}' where it is not associated with a value"
    )


def _contains(t: Tracer, item: Value, container: Value) -> Value:
    if known(container) is not VARIABLE and known(item) is not VARIABLE:
        return operators.evaluate(t, lambda a, b: a in b, (known(item), known(container)))
    if isinstance(container, (Captured, Keywords, Dict)):
        return dicts.look_up(t, container, item, lambda _: constant(True), lambda: constant(False))
    if isinstance(members := known(container), frozenset):
        container = constant(tuple(members))
    return t.invoke("contains", container, item)
