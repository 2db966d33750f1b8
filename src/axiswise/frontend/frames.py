"""One activation of a function: walks its flow graph, turning followers and loops into the tracer's blocks.

Variables live in the tracer's state, so joins take care of them. The value stack goes there too at each jump.
`interpreter` adds what the other instructions mean.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, cast

from axiswise.errors import Unsupported
from axiswise.frontend import iteration, operators
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.bytecode import Instruction
from axiswise.frontend.doubles import ONE_TRACE, may_differ_on_numpys
from axiswise.frontend.flow import BasicBlock, structure
from axiswise.frontend.registry import UNCHECKED
from axiswise.frontend.sites import LIBRARIES, Cause, package_of
from axiswise.frontend.tracer import Label, Tracer
from axiswise.frontend.values import NONE, Choice, Closure, Identity, Partial, Static, Tuple, Value
from axiswise.ir import nodes as ir

_STACK = ".stack"  # No variable has this name.
_EMPTY = Tuple(())


class CallFrame:
    def __init__(
        self,
        t: Tracer,
        function: Closure,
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
        self.labels: dict[BasicBlock, Label] = {}
        self.is_library = isinstance(function.origin, Static)
        self.unchecked = isinstance(function.origin, Static) and function.origin.object in UNCHECKED
        self.package = package_of(function.code.co_filename)
        own = t.frames[0].package if t.frames else self.package  # The applied function may be installed too.
        self.is_users = not self.is_library and self.package in ("", own) and self.package not in LIBRARIES
        self.instruction: Instruction | None = None  # The one being traced.
        self.unread: dict[str, list[int]] = {}  # The sources that a variable reads only once it is loaded.
        self.callee_name = ""  # What it is calling, as the code spells that.

    @property
    def failure(self) -> Cause | None:
        """What becomes of an exception here, unless it just goes on to the caller."""
        is_guarded = (self.instruction and self.instruction.is_guarded) or self.is_inside(suppress)
        return Cause.GUARDED_EXCEPTION if is_guarded else None

    def is_inside(self, manager: Any) -> bool:
        """Whether a `with` block of this class is open, which keeps its `__exit__` on the stack."""
        methods = (value.function for value in self.stack if isinstance(value, Partial))
        return any(isinstance(it, Static) and it.object is manager.__exit__ for it in methods)

    def run(self, variables: dict[str, Value]) -> None:
        """Every path ends in `on_return`, which must jump, or in an exit."""
        code = self.function.code
        self.t.frames.append(self)
        closure = dict(zip(code.co_freevars, self.function.closure, strict=True))
        self.t.state.update({(self.identity, name): value for name, value in (variables | closure).items()})
        self.run_from(structure(code, code.co_filename))

    def run_constant_return(self, instruction: Instruction) -> None:
        for name, argument in instruction.argument:
            getattr(self, f"do_{name}")(argument)
        self.on_return(self.stack.pop())

    def run_from(self, node: BasicBlock) -> NoReturn:
        while True:
            followers = node.loop_followers if node.loop else node.followers
            node = self.run_before(followers, partial(self.run_loop if node.loop else self.run_code, node))

    def run_before(self, followers: list[BasicBlock], inner: Callable[[], BasicBlock]) -> BasicBlock:
        """Runs `inner` with a block around it for each follower. Returns the node that comes next."""
        if not followers:
            return inner()
        *earlier, last = followers
        self.run_to(last, lambda: self.run_before(earlier, inner))
        return last

    def run_to(self, end: BasicBlock, start: Callable[[], BasicBlock]) -> None:
        outer = self.labels.get(end)

        def body(label: Label) -> None:
            self.labels[end] = label
            self.run_from(start())

        try:
            self.t.block(body)
        finally:
            self.labels[end] = outer or Label()
        self.restore_stack()

    def run_loop(self, head: BasicBlock) -> NoReturn:
        def one_round(first: Callable[[], BasicBlock]) -> None:
            self.restore_stack()
            self.run_to(head, lambda: self.run_before(head.followers, first))
            self.save_stack(head)
            self.begin(head.instructions[0])

        def enter(item: Value) -> BasicBlock:
            self.stack.append(item)
            return self.go_to(head, head.successors[0])

        # A user's loop often changes a type (`total = 0`), or needs a constant that a guess would hide.
        updated = [(self.identity, name) for name in head.updated] if self.is_library else []
        if head.instructions[0].name != "for":
            self.save_stack(head)
            self.t.loop(lambda _: one_round(partial(self.run_code, head)), updated=updated)
        self.begin(head.instructions[0])
        slots = head.instructions[0].argument
        iterable = self.stack[-slots]
        self.save_stack(head)
        iteration.iterate(self.t, iterable, lambda item: one_round(partial(enter, item)), updated)
        self.restore_stack()
        del self.stack[-slots:]
        self.run_from(self.go_to(head, head.successors[1]))

    def run_code(self, node: BasicBlock) -> BasicBlock:
        self.t.count_steps(len(node.instructions))
        for instruction in node.instructions:
            self.begin(instruction)
            if instruction.name == "branch":
                return self.branch(node)
            getattr(self, f"do_{instruction.name}")(instruction.argument)
        return self.go_to(node, node.successors[0])

    def begin(self, instruction: Instruction) -> None:
        self.instruction, self.t.unchecked = instruction, self.unchecked
        if self.is_users:
            self.t.line, self.callee_name = (self.function.code.co_filename, instruction.line), ""
            self.t.begun.add(instruction)
            if self.t.stands_for_numpys and may_differ_on_numpys(self.t, instruction, self.stack):
                raise Misspeculation(ONE_TRACE)

    def branch(self, node: BasicBlock) -> BasicBlock:
        condition = operators.truth(self.t, self.stack.pop())
        yes, no = node.successors
        if isinstance(condition, ir.Const):
            return self.go_to(node, yes if condition.value else no)

        def size(target: BasicBlock) -> int:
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
                    self.t.state[key] = value.narrowed(lambda n, _: (n == number.value) == holds)

    def go_to(self, source: BasicBlock, target: BasicBlock) -> BasicBlock:
        if _runs_in_place(source, target):
            return target
        self.save_stack(target)
        self.t.jump(self.labels[target])

    def save_stack(self, target: BasicBlock) -> None:
        """Leaves in the state what `target` needs of this frame, and no more."""
        self.forget(keep=target.live)
        self.t.state[self.identity, _STACK] = Tuple(tuple(self.stack)) if self.stack else _EMPTY

    def restore_stack(self) -> None:
        self.stack = list(cast(Tuple, self.t.state.pop((self.identity, _STACK))).items)

    def forget(self, keep: set[str]) -> None:
        state = self.t.state
        for key in [key for key in state if type(key) is tuple and key[0] is self.identity]:
            if key[1] not in keep:
                del state[key]

    def do_return(self, _: object) -> None:
        self.forget(keep=set())
        self.on_return(self.stack.pop())

    def do_yield(self, _: object) -> None:
        assert self.on_yield and self.instruction
        if self.instruction.is_guarded:  # Closing the generator early would run the handler.
            raise Unsupported("a `yield` inside a `try`")
        value, stack = self.stack.pop(), Tuple(tuple(self.stack))
        self.t.state[self.identity, _STACK] = stack
        self.is_suspended = True
        try:
            self.on_yield(value)
        finally:
            self.is_suspended = False
        self.restore_stack()
        self.stack.append(NONE)


def _runs_in_place(source: BasicBlock, target: BasicBlock) -> bool:
    return not target.is_follower and target.order > source.order
