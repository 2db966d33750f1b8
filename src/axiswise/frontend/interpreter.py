"""What each instruction of `bytecode` does to symbolic values. A method `do_x` carries out `x`."""

import importlib.util
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, CodeType
from typing import Any, cast

from axiswise.errors import Unsupported
from axiswise.frontend import (
    attributes,
    classes,
    dicts,
    holders,
    indexing,
    iteration,
    lists,
    operators,
    texts,
)
from axiswise.frontend.captures import cell_contents, global_named, imported, package_of
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.frames import CallFrame
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.lifting import OuterCell
from axiswise.frontend.registry import IMPLEMENTATIONS
from axiswise.frontend.values import (
    NONE,
    NULL,
    UNBOUND,
    Captured,
    Cell,
    Choice,
    Closure,
    Identity,
    Items,
    Opaque,
    Slice,
    Static,
    Tuple,
    Value,
    describe,
    python_bool,
)
from axiswise.ir import nodes as ir

_FUNCTION_PARTS = {1: "defaults", 2: "keyword_defaults", 8: "closure"}  # By flag. The rest are annotations.


class Interpreter(CallFrame):
    def do_raise(self, _: int) -> None:
        self.t.fail()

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

    def bound(self, value: Value) -> Value:
        """`value`, after failing on the paths that leave its variable without one."""
        if value is UNBOUND:
            self.t.fail()
        if not (isinstance(value, Choice) and UNBOUND in value.options):
            return value
        is_unbound = self.t.op("eq", value.tag, value.numbers[value.options.index(UNBOUND)])
        self.t.fail_if(is_unbound)
        return value.narrowed(lambda _, option: option is not UNBOUND)

    def do_load(self, name: str) -> None:
        self.t.captures.reads += self.unread.get(name, ())
        self.stack.append(self.bound(self.t.state.get((self.identity, name), UNBOUND)))

    def do_store(self, name: str) -> None:
        self.t.state[self.identity, name] = self.stack.pop()

    def do_delete(self, name: str) -> None:
        self.bound(self.t.state.pop((self.identity, name), UNBOUND))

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
        elif isinstance(outer, CellType):  # The library's.
            value = constant(outer.cell_contents)
        else:
            raise Unsupported("a choice between closures that were made by the same code")
        self.stack.append(self.bound(value))
        self.spell(name)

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
        self.stack.append(self.bound(value))
        self.spell(name)

    def do_name(self, name: str) -> None:
        """In a class's body."""
        if found := dicts.entries(self.t, self.stack.pop()).as_dict().get(name):
            self.stack.append(found)
        else:
            self.do_global(name)

    def do_import(self, name: str) -> None:
        level, names = map(known, self.pop(2))
        origin = self.function.origin
        if level and isinstance(origin, Captured):
            package = known(self.t.captures.follow(origin.source, package_of, None))
            try:
                name, level = importlib.util.resolve_name("." * level + name, package), 0
            except ImportError:
                self.t.fail()
        if self.t.is_unconditional and not level and isinstance(origin, Captured):
            with suppress(Exception):  # Python tries again, and raises.
                __import__(name, fromlist=names or ())
        if level or self.t.captures.follow(-1, imported, name) is UNBOUND:
            raise Unsupported(f"this import of `{name}`", "import it at the top of the file")
        self.stack.append(self.t.captures.follow(-1, imported, name if names else name.partition(".")[0]))

    # Operations.

    def do_attribute(self, name: str) -> None:
        owner = self.t.spellings.get(self.stack[-1]) if self.is_users else None
        self.apply(1, lambda t, value: attributes.get_attribute(t, value, name))
        if owner:
            self.spell(f"{owner}.{name}")

    def do_store_attribute(self, name: str) -> None:
        value, owner = self.pop(2)
        self.t.dispatch([owner], lambda option: classes.assign(self.t, option, name, value))

    def do_super(self, _: None) -> None:
        function, *args = self.pop(3)
        self.stack.append(self.t.call(function, args, {}))

    def spell(self, name: str) -> None:
        """Notes what the user calls the value on top of the stack."""
        if self.is_users:
            self.t.spellings[self.stack[-1]] = name

    def do_context(self, name: str) -> None:
        if getattr(type(known(self.stack[-1])), "__exit__", None) not in IMPLEMENTATIONS:
            raise Unsupported(f"a `with` statement on {describe(self.stack[-1])}")
        self.do_attribute(name)

    def do_binary(self, symbol: str) -> None:
        run = partial(operators.binary, self.t, symbol)
        self.stack.append(holders.operate(self.t, symbol, run, *self.pop(2)))

    def do_unary(self, symbol: str) -> None:
        run = partial(operators.unary, self.t, symbol)
        self.apply(1, lambda t, value: holders.operate(t, symbol, run, value))

    def push_truth(self, condition: ir.Value, *, negated: bool) -> None:
        self.stack.append(python_bool(self.t.op("not", condition) if negated else condition))

    def do_not(self, _: None) -> None:
        self.push_truth(operators.truth(self.t, self.stack.pop()), negated=True)

    def do_is(self, negated: int) -> None:
        self.push_truth(operators.identical(self.t, *self.pop(2)), negated=bool(negated))

    def do_in(self, negated: int) -> None:
        self.apply(2, operators.contains)
        self.push_truth(operators.truth(self.t, self.stack.pop()), negated=bool(negated))

    def do_get_item(self, _: None) -> None:
        key = self.stack.pop()
        self.apply(1, lambda t, container: indexing.get_item(t, container, key))

    def do_set_item(self, _: None) -> None:
        value, container, key = self.pop(3)
        self.t.dispatch([container], lambda option: indexing.set_item(self.t, option, key, value))

    def do_delete_item(self, _: None) -> None:
        container, key = self.pop(2)
        if dicts.is_dict(container):
            self.t.dispatch([key], partial(dicts.delete, self.t, container))
        else:
            self.t.invoke("delete item", container, key)

    # Containers.

    def do_tuple(self, count: int) -> None:
        self.stack.append(Tuple(self.pop(count)))

    def do_list(self, count: int) -> None:
        self.stack.append(lists.new_list(self.t, Items(self.pop(count))))

    def do_set(self, count: int) -> None:
        self.stack.append(self.t.call(Static(set), [Tuple(self.pop(count))], {}))

    def do_add_member(self, depth: int) -> None:
        self.stack.append(Tuple(self.pop(1)))
        self.do_add_members(depth)

    def do_add_members(self, depth: int) -> None:
        members = self.stack.pop()
        if isinstance(fixed := known(members), frozenset):
            members = constant(tuple(sorted(fixed, key=repr)))
        self.t.call(attributes.get_attribute(self.t, self.stack[-depth], "update"), [members], {})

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
        merged = dicts.merge(self.t, self.stack[-depth], more, may_replace=True)
        self.stack[-depth] = dicts.new(self.t, merged)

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
        self.stack.append(lists.like(self.t, Tuple(()), lists.contents_of(self.t, self.stack.pop())))

    def do_unpack(self, count: int) -> None:
        self.apply(1, lambda t, iterable: iteration.unpack(t, iterable, count))
        self.stack += cast(Tuple, self.stack.pop()).items[::-1]

    def do_unpack_starred(self, counts: int) -> None:
        before, after = (constant((None,) * count) for count in (counts & 0xFF, counts >> 8))
        parts = self.t.invoke("unpack starred", self.stack.pop(), before, after)
        self.stack += iteration.spread(self.t, parts)[::-1]

    def do_format(self, conversion: Any) -> None:
        def field(value: object, specification: str) -> str:
            return format(conversion(value) if conversion else value, specification)

        parts = self.pop(2)
        own = self.t.dialect("format", *parts, constant(conversion))
        self.stack.append(own or texts.make(self.t, field, parts))

    def do_join_text(self, count: int) -> None:
        parts = self.pop(count)
        fixed = known(Tuple(parts))
        text = Opaque(str) if fixed is VARIABLE else constant("".join(fixed))
        self.stack.append(self.t.dialect("join", *parts) or text)

    # Functions.

    def do_function(self, _: None) -> None:
        self.stack.append(Closure(cast(CodeType, known(self.stack.pop())), self.function.origin))

    def do_function_part(self, flag: int) -> None:
        part, function = self.pop(2)
        name = _FUNCTION_PARTS.get(flag)
        if name == "keyword_defaults":
            part = dicts.entries(self.t, part)
        value = part.items if isinstance(part, Tuple) else part
        self.stack.append(function.with_parts({name: value}) if name else function)

    def pop_call(self, slots: int) -> list[Value]:
        values = [value for value in self.pop(slots) if value is not NULL]
        if self.is_users and values[0] in self.t.spellings:
            self.callee_name = f"`{self.t.spellings[values[0]]}`"
        return values

    def do_call(self, count: int) -> None:
        names = known(self.stack.pop())
        callee, *args = self.pop_call(count + 2)
        self.stack.append(self.t.call(callee, *args_and_kwargs(args, names)))

    def do_call_unpacked(self, _: None) -> None:
        callee, args, *rest = self.pop_call(4)
        keywords = dicts.entries(self.t, rest[0]).as_dict() if rest else {}

        def call(iterable: Value) -> Value:
            return self.t.call(callee, iteration.spread(self.t, iterable, _arity(callee, keywords)), keywords)

        self.stack.append(self.t.dispatch([args], call))


def _arity(callee: Value, keywords: dict[str, Value]) -> int | None:
    """How many positional arguments it must be given, if only one number will do."""
    if not isinstance(callee, Closure) or keywords or callee.defaults:
        return None
    return None if callee.code.co_flags & inspect.CO_VARARGS else callee.code.co_argcount
