"""Writes the text of LLVM IR: types, constants, and the instructions for the pure primitives."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap

from axiswise.ir.nodes import Const
from axiswise.ir.primitives import COMPARISONS, OVERFLOW_TESTS
from axiswise.ir.types import BOOL, F32, F64, I32, I64, PTR, U32, U64, Type

UNLIKELY = ', !prof !{!"branch_weights", i32 1, i32 100000}'
_PURE = "memory(none) nounwind willreturn speculatable"
_NAMES = {BOOL: "i1", F32: "float", F64: "double", PTR: "ptr"}
_INSTRUCTIONS = frozenset({"add", "sub", "mul", "and", "or", "xor"})
_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_FLOAT_PREDICATES = {"lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge", "eq": "oeq", "ne": "une"}
_INTRINSICS = {"abs": "fabs", "byteswap": "bswap", "popcount": "ctpop"}


def spell(type: Type, width: int = 1) -> str:
    """Complex numbers are a pair of vectors in registers, and lie as in NumPy in memory."""
    if type.is_complex:
        return f"{{{spell(type.part, width)}, {spell(type.part, width)}}}"
    name = _NAMES.get(type) or f"i{type.bits}"
    return name if width == 1 else f"<{width} x {name}>"


def suffix(type: Type, width: int) -> str:
    name = "p0" if type is PTR else f"f{type.bits}" if type.is_float else spell(type)
    return name if width == 1 else f"v{width}{name}"


def literal(constant: Const, width: int = 1) -> str:
    type, value = constant.type, constant.value
    if type.is_complex:
        parts = (literal(Const(type.part, it), width) for it in (value.real, value.imag))
        return f"{{{', '.join(f'{spell(type.part, width)} {it}' for it in parts)}}}"
    if type.is_float:
        text = "0x" + struct.pack(">d", value).hex()
    else:
        text = "null" if type is PTR else str(bool(value)).lower() if type is BOOL else str(int(value))
    return text if width == 1 else f"splat ({spell(type)} {text})"


class FunctionWriter:
    def __init__(self) -> None:
        self.declarations: dict[str, None] = {}
        self.allocas: list[str] = []
        self.lines: list[str] = []
        self._count = 0
        self.flag = BOOL  # The type in which a vector holds each of its flags. See `widen`.
        self._narrowed: dict[str, str] = {}  # In this block.

    def name(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {instruction}")
        return name

    def variable(self, type: str, alignment: str = "") -> str:
        name = self.name()
        self.allocas.append(f"{name} = alloca {type}{alignment}")
        return name

    def place(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")
        self._narrowed.clear()

    def go(self, label: str) -> None:
        self.do(f"br label {label}")

    def leave_if(self, condition: str, label: str) -> None:
        stay = self.name()
        self.do(f"br i1 {condition}, label {label}, label {stay}")
        self.place(stay)

    @contextmanager
    def only_if(self, condition: str, weights: str = "") -> Iterator[None]:
        then, end = self.name(), self.name()
        self.do(f"br i1 {condition}, label {then}, label {end}{weights}")
        self.place(then)
        yield
        self.go(end)
        self.place(end)

    def call(self, result: str, function: str, *args: tuple[str, str]) -> str:
        """Calls a function from outside the module. Each argument is a type and a value."""
        self.declarations[f"declare {result} @{function}({', '.join(type for type, _ in args)})"] = None
        text = f"call {result} @{function}({', '.join(f'{type} {value}' for type, value in args)})"
        if result == "void":
            self.do(text)
            return ""
        return self.let(text)

    def define(self, header: str) -> str:
        """The text of the function written so far, after which another can be written."""
        text = "\n".join([f"define {header} {{", "entry:", *self.allocas, *self.lines, "}\n"])
        self.allocas, self.lines = [], []
        return text

    def load(self, address: str, type: Type, width: int) -> str:
        if not type.is_complex or width == 1:
            return self.let(f"load {spell(type, width)}, ptr {address}, align 1")
        both, kind = self.load(address, type.part, 2 * width), spell(type.part, 2 * width)
        real, imag = (self.shuffle_vectors(kind, both, "poison", range(i, 2 * width, 2)) for i in (0, 1))
        return self.pair(real, imag, type, width)

    def store(self, value: str, address: str, type: Type, width: int) -> None:
        if type.is_complex and width > 1:
            picks = [i // 2 + i % 2 * width for i in range(2 * width)]
            value = self.shuffle_vectors(spell(type.part, width), *self.parts(value, type, width), picks)
            type, width = type.part, 2 * width
        self.do(f"store {spell(type, width)} {value}, ptr {address}, align 1")

    def shuffle_vectors(self, kind: str, a: str, b: str, picks: Sequence[int]) -> str:
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.let(f"shufflevector {kind} {a}, {kind} {b}, {mask}")

    def parts(self, value: str, type: Type, width: int) -> tuple[str, str]:
        real, imag = (self.let(f"extractvalue {spell(type, width)} {value}, {i}") for i in (0, 1))
        return real, imag

    def pair(self, real: str, imag: str, type: Type, width: int) -> str:
        kind, part = spell(type, width), spell(type.part, width)
        half = self.let(f"insertvalue {kind} poison, {part} {real}, 0")
        return self.let(f"insertvalue {kind} {half}, {part} {imag}, 1")

    def by_parts(
        self, function: Callable[..., str], type: Type, width: int, *values: str, given: int = 0
    ) -> str:
        """A complex number of `function` of the `values`' parts, whose width may be `given`."""
        real, imag = starmap(function, zip(*(self.parts(it, type, given or width) for it in values)))
        return self.pair(real, imag, type, width)

    def splat(self, value: str, type: Type, width: int) -> str:
        if type.is_complex:
            return self.by_parts(lambda it: self.splat(it, type.part, width), type, width, value, given=1)
        vector = spell(type, width)
        first = self.let(f"insertelement {vector} poison, {spell(type)} {value}, i32 0")
        return self.let(f"shufflevector {vector} {first}, {vector} poison, <{width} x i32> zeroinitializer")

    def select(self, condition: str, yes: str, no: str, type: Type, width: int) -> str:
        if type.is_complex:
            return self.by_parts(
                lambda a, b: self.select(condition, a, b, type.part, width), type, width, yes, no
            )
        kind = spell(type, width)
        return self.let(f"select {spell(BOOL, width)} {condition}, {kind} {yes}, {kind} {no}")

    def blend(self, condition: str, yes: str, no: str, type: Type, width: int) -> str:
        """A `select` that LLVM's combiner leaves as it is."""
        kind, flags, name = spell(type, width), spell(BOOL, width), f"blend.{suffix(type, width)}"
        header = f"internal {kind} @{name}({flags} %c, {kind} %a, {kind} %b) alwaysinline {_PURE}"
        body = f"%r = select {flags} %c, {kind} %a, {kind} %b\nret {kind} %r"
        self.declarations[f"define {header} {{\n{body}\n}}"] = None
        return self.let(f"call {kind} @{name}({flags} {condition}, {kind} {yes}, {kind} {no})")

    def widen(self, flags: str, width: int) -> str:
        """Flags as the signs of whole lanes, which is how a processor with no mask registers uses them.

        Between blocks LLVM would pack them into half a register. The call hides this from its combiner.
        """
        if self.flag is BOOL or width == 1:
            return flags
        narrow, wide, name = spell(BOOL, width), spell(self.flag, width), f"widen.{suffix(self.flag, width)}"
        body = f"%r = sext {narrow} %c to {wide}\nret {wide} %r"
        self.declarations[
            f"define internal {wide} @{name}({narrow} %c) alwaysinline {_PURE} {{\n{body}\n}}"
        ] = None
        self._narrowed[held := self.let(f"call {wide} @{name}({narrow} {flags})")] = flags
        return held

    def narrow(self, held: str, width: int) -> str:
        if self.flag is BOOL or width == 1:
            return held
        return self._narrowed.get(held) or self.let(
            f"icmp slt {spell(self.flag, width)} {held}, zeroinitializer"
        )

    def logic(self, name: str, held: Sequence[str], width: int) -> str:
        """`and`, `or`, `xor` or `not` of flags. Within a block, LLVM's combiner may see them."""
        if width > 1 and not all(it in self._narrowed for it in held):
            return self.primitive(name, self.flag, self.flag, held, width)
        return self.widen(
            self.primitive(name, BOOL, BOOL, [self.narrow(it, width) for it in held], width), width
        )

    def intrinsic(self, name: str, type: Type, width: int, *args: str, flag: bool = False) -> str:
        kind = spell(type, width)
        typed = [(kind, arg) for arg in args] + [("i1", "false")] * flag
        return self.call(kind, f"llvm.{name}.{suffix(type, width)}", *typed)

    def primitive(self, name: str, result: Type, type: Type, args: Sequence[str], width: int) -> str:
        """A pure primitive whose last operand has `type`."""
        kind, operands = spell(type, width), ", ".join(args)
        if name == "select":
            return self.select(args[0], args[1], args[2], type, width)
        if name == "complex":
            return self.pair(args[0], args[1], result, width)
        if name in ("real", "imag"):
            return self.parts(args[0], type, width)[name == "imag"]
        if type.is_complex:
            return self.by_parts(lambda it: self._on_floats(name, type.part, [it], width), type, width, *args)
        if name == "cast":
            return self.cast(args[0], type, result, width)
        if name == "bitcast":
            return self.let(f"bitcast {kind} {operands} to {spell(result, width)}")
        if name == "from_half":
            return self.let(f"fpext half {self.let(f'bitcast i16 {operands} to half')} to float")
        if name == "to_half":
            return self.let(f"bitcast half {self.let(f'fptrunc float {operands} to half')} to i16")
        return (self._on_floats if type.is_float else self._on_integers)(name, type, args, width)

    def _on_integers(self, name: str, type: Type, args: Sequence[str], width: int) -> str:
        kind, sign, operands = spell(type, width), "s" if type.kind == "i" else "u", ", ".join(args)
        if name in COMPARISONS:
            return self.let(f"icmp {name if name in ('eq', 'ne') else sign + name} {kind} {operands}")
        if name in _INSTRUCTIONS:
            return self.let(f"{name} {kind} {operands}")
        if name == "not":
            return self.let(f"xor {kind} {operands}, {literal(Const(type, -1), width)}")
        if name == "neg":
            return self.let(f"sub {kind} zeroinitializer, {operands}")
        if name in ("shl", "shr"):
            instruction = "shl" if name == "shl" else "ashr" if sign == "s" else "lshr"
            count = self.let(f"and {kind} {args[1]}, {literal(Const(type, type.bits - 1), width)}")
            return self.let(f"{instruction} {kind} {args[0]}, {count}")
        if name in ("quot", "rem"):
            return self._divide(name, type, args[0], args[1], width)
        if name in OVERFLOW_TESTS:
            pair = f"{{{kind}, {spell(BOOL, width)}}}"
            function = f"llvm.{sign}{OVERFLOW_TESTS[name]}.with.overflow.{suffix(type, width)}"
            both = self.call(pair, function, *((kind, arg) for arg in args))
            return self.let(f"extractvalue {pair} {both}, 1")
        if name == "abs":
            return self.intrinsic("abs", type, width, *args, flag=True) if sign == "s" else args[0]
        if name == "leading_zeros":
            return self.intrinsic("ctlz", type, width, *args, flag=True)
        intrinsic = sign + name if name in ("min", "max") else _INTRINSICS[name]
        return self.intrinsic(intrinsic, type, width, *args)

    def _on_floats(self, name: str, type: Type, args: Sequence[str], width: int) -> str:
        kind = spell(type, width)
        if name in COMPARISONS:
            return self.let(f"fcmp {_FLOAT_PREDICATES[name]} {kind} {', '.join(args)}")
        if name == "byteswap":
            bits = I32 if type is F32 else I64
            swapped = self.intrinsic("bswap", bits, width, self.primitive("bitcast", bits, type, args, width))
            return self.primitive("bitcast", type, bits, [swapped], width)
        if name in _FLOAT_INSTRUCTIONS or name == "neg":
            return self.let(f"{_FLOAT_INSTRUCTIONS.get(name, 'fneg')} {kind} {', '.join(args)}")
        return self.intrinsic(_INTRINSICS.get(name, name), type, width, *args)

    def _divide(self, name: str, type: Type, a: str, b: str, width: int) -> str:
        """The divisors that would trap are replaced by 1."""
        kind, one = spell(type, width), literal(Const(type, 1), width)
        traps = self.let(f"icmp eq {kind} {b}, zeroinitializer")
        if type.kind == "i":
            lowest = self.let(f"icmp eq {kind} {a}, {literal(Const(type, type.low), width)}")
            negates = self.let(f"icmp eq {kind} {b}, {literal(Const(type, -1), width)}")
            overflows = self.let(f"and {spell(BOOL, width)} {lowest}, {negates}")
            traps = self.let(f"or {spell(BOOL, width)} {traps}, {overflows}")
        is_constant, b = not b.startswith("%"), self.select(traps, one, b, type, width)
        instruction = ("s" if type.kind == "i" else "u") + ("div" if name == "quot" else "rem")
        if width == 1 or is_constant:
            return self.let(f"{instruction} {kind} {a}, {b}")
        # No processor divides vectors of integers, but doubles give the same quotient below 2**53.
        ratio = self.primitive("div", F64, F64, [self.cast(v, type, F64, width) for v in (a, b)], width)
        result = self.cast(ratio, F64, type, width)
        if name == "rem":
            result = self.let(f"sub {kind} {a}, {self.let(f'mul {kind} {result}, {b}')}")
        if type.bits < 64:
            return result
        slot, size = self.variable(kind), self.primitive("abs", type, type, [a], width)
        self.do(f"store {kind} {result}, ptr {slot}")
        is_large = self.primitive("ge", BOOL, U64, [size, literal(Const(U64, 1 << 53), width)], width)
        with self.only_if(self.any_true(is_large, width), UNLIKELY):
            self.do(f"store {kind} {self.let(f'{instruction} {kind} {a}, {b}')}, ptr {slot}")
        return self.let(f"load {kind}, ptr {slot}")

    def prefetch(self, pointer: str, level: int) -> None:
        """Into the L1 or the L2 cache. Any address is safe."""
        for_reading, locality, of_data = (("i32", str(number)) for number in (0, 4 - level, 1))
        self.call("void", "llvm.prefetch.p0", ("ptr", pointer), for_reading, locality, of_data)

    def any_true(self, flags: str, width: int) -> str:
        return self.call("i1", f"llvm.vector.reduce.or.{suffix(BOOL, width)}", (spell(BOOL, width), flags))

    def cast(self, value: str, source: Type, target: Type, width: int) -> str:
        if target is BOOL:
            return self.primitive("ne", BOOL, source, [value, "zeroinitializer"], width)
        if source.is_float and not target.is_float:
            return self._truncate(value, source, target, width)
        if source.is_float:
            instruction = "fpext" if source.bits < target.bits else "fptrunc"
        elif target.is_float:
            instruction = "sitofp" if source.kind == "i" else "uitofp"
        else:
            narrower = source is BOOL or source.bits < target.bits
            instruction = ("sext" if source.kind == "i" else "zext") if narrower else "trunc"
        if spell(source) == spell(target):
            return value
        return self.let(f"{instruction} {spell(source, width)} {value} to {spell(target, width)}")

    def _truncate(self, value: str, source: Type, target: Type, width: int) -> str:
        """By way of a signed type, so that a negative float wraps into an unsigned one as it does in C."""
        via = I64 if target.bits == 64 or target is U32 else I32

        def convert(instruction: str) -> str:
            converted = self.let(f"{instruction} {spell(source, width)} {value} to {spell(via, width)}")
            return self.let(f"freeze {spell(via, width)} {converted}")

        if target is U64:
            negative = self.primitive("lt", BOOL, source, [value, "zeroinitializer"], width)
            return self.select(negative, convert("fptosi"), convert("fptoui"), U64, width)
        return self.cast(convert("fptosi"), via, target, width)
