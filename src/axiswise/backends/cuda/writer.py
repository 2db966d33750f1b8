"""Writes what is particular to a GPU in LLVM IR: parameters, addresses, and what a warp does together."""

from collections.abc import Iterator
from contextlib import contextmanager

from axiswise.backends.llvm import FunctionWriter, spell
from axiswise.ir.types import BOOL, F64, I32, I64, U32, U64, Type

GLOBAL, SHARED = "ptr addrspace(1)", "ptr addrspace(3)"
WHOLE_WARP = "-1"
Key = tuple[str | int, ...]  # Names a word of the kernel's parameter, for the executor to fill in.


class GpuWriter(FunctionWriter):
    """`count` is the type of positions, lengths and strides."""

    def __init__(self, count: Type) -> None:
        super().__init__()
        self.count = count
        self.keys: dict[Key, str] = {}

    def parameter(self, *key: str | int, type: Type | None = None) -> str:
        if key not in self.keys:
            address, word = self.name(), self.name()
            self.allocas.append(f"{address} = getelementptr i64, ptr %parameters, i64 {len(self.keys)}")
            self.allocas.append(f"{word} = load i64, ptr {address}, align 8")
            self.keys[key] = word
        type = type or self.count
        if type.is_float:
            return self.cast(self.let(f"bitcast i64 {self.keys[key]} to double"), F64, type, 1)
        return self.cast(self.keys[key], I64, type, 1)

    def address(self, *key: str | int) -> str:
        return self.let(f"inttoptr i64 {self.parameter(*key, type=I64)} to {GLOBAL}")

    def compute(self, instruction: str, a: str | int, b: str | int, type: Type | None = None) -> str:
        type = type or self.count
        if instruction in ("smin", "smax"):
            return self.intrinsic(instruction, type, 1, str(a), str(b))
        return self.let(f"{instruction} {spell(type)} {a}, {b}")

    def advance(self, pointer: str, steps: str | int, stride: str | int, type: Type | None = None) -> str:
        """In global memory. A product of two 32-bit factors takes one instruction, however large it is."""
        a, b = (self.cast(str(factor), type or self.count, I64, 1) for factor in (steps, stride))
        return self.let(f"getelementptr i8, {GLOBAL} {pointer}, i64 {self.compute('mul nsw', a, b, I64)}")

    def step(self, pointer: str, steps: str, stride: str, type: Type | None = None) -> str:
        """`advance`, for a loop. There LLVM would widen the factors first, and multiply in 64 bits."""
        if (type or self.count) is I64:
            return self.advance(pointer, steps, stride, I64)
        return self.call(GLOBAL, "wide_step", (GLOBAL, pointer), ("i32", steps), ("i32", stride))

    def advance_shared(self, pointer: str, steps: str | int, stride: str | int) -> str:
        return self.let(
            f"getelementptr i8, {SHARED} {pointer}, i32 {self.compute('mul nsw', steps, stride, I32)}"
        )

    def get(self, variable: str, type: Type | None = None) -> str:
        return self.let(f"load {spell(type or self.count)}, ptr {variable}")

    def set(self, variable: str, value: str | int, type: Type | None = None) -> None:
        self.do(f"store {spell(type or self.count)} {value}, ptr {variable}")

    @contextmanager
    def counting(
        self, start: str | int, stop: str | int, step: str | int, type: Type, hint: str
    ) -> Iterator[str]:
        """A loop, which LLVM unrolls by the `hint` `full` or `disable`."""
        counter, head, end = self.variable(spell(type)), self.name(), self.name()
        self.set(counter, start, type)
        self.go(head)
        self.place(head)
        index = self.get(counter, type)
        self.leave_if(self.compute("icmp sge", index, stop, type), end)
        yield index
        self.set(counter, self.compute("add nsw", index, step, type), type)
        self.go_round(head, hint)
        self.place(end)

    def go_round(self, head: str, hint: str | None) -> None:
        node = "!0" if hint == "full" else "!1"
        self.declarations[f'{node} = distinct !{{{node}, !{{!"llvm.loop.unroll.{hint or "disable"}"}}}}'] = (
            None
        )
        self.do(f"br label {head}" + f", !llvm.loop {node}" * bool(hint))

    # The intrinsics, each of which the simulator defines too.

    def register(self, name: str) -> str:
        return self.call("i32", f"llvm.nvvm.read.ptx.sreg.{name}")

    def lane(self) -> str:
        return self.compute("and", self.register("tid.x"), 31, I32)

    def barrier(self, lanes: str) -> None:
        """Waits for these lanes, and then sees what they wrote."""
        self.call("void", "llvm.nvvm.bar.warp.sync", ("i32", lanes))

    def shuffle(self, lanes: str, value: str, type: Type, source: str) -> str:
        """The value that the lane `source` has."""

        def word(bits: str) -> str:
            args = (("i32", it) for it in (lanes, bits, source, "31"))
            return self.call("i32", "llvm.nvvm.shfl.sync.idx.i32", *args)

        if type.is_complex:
            return self.by_parts(lambda it: self.shuffle(lanes, it, type.part, source), type, 1, value)
        if type.is_float:
            integer = U32 if type.bits == 32 else U64
            bits = self.shuffle(lanes, self.primitive("bitcast", integer, type, [value], 1), integer, source)
            return self.primitive("bitcast", type, integer, [bits], 1)
        low = word(self.cast(value, type, U32, 1))
        if type.bits < 64:
            return self.cast(low, U32, type, 1)
        high = self.cast(word(self.cast(self.compute("lshr", value, 32, I64), U64, U32, 1)), U32, U64, 1)
        return self.compute("or", self.compute("shl", high, 32, I64), self.cast(low, U32, U64, 1), I64)

    def is_whole_warp_here(self) -> str:
        return self.compute("icmp eq", self.call("i32", "llvm.nvvm.activemask"), WHOLE_WARP, I32)

    def is_same_in_warp(self, word: str) -> str:
        pair = self.call("{i32, i1}", "llvm.nvvm.match.all.sync.i64p", ("i32", WHOLE_WARP), ("i64", word))
        return self.let(f"extractvalue {{i32, i1}} {pair}, 1")

    def let_others_run(self) -> None:
        self.call("void", "llvm.nvvm.nanosleep", ("i32", "0"))

    def both(self, a: str, b: str) -> str:
        return self.compute("and", a, b, BOOL)
