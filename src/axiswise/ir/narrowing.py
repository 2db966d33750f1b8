"""Does varying int64 work in int32 where its range fits.

That halves the registers that a counter takes, and spares conversions that AVX2 and NEON lack.
"""

from axiswise.ir.nodes import Block, Jump, Kernel, Loop, Op, Value, Var, is_closed
from axiswise.ir.primitives import COMPARISONS
from axiswise.ir.ranges import Ranges
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import BOOL, I32, I64, Type
from axiswise.ir.uniformity import Uniformity

_NARROWABLE = frozenset(
    {"add", "sub", "mul", "quot", "rem", "neg", "abs", "min", "max", "and", "or", "xor", "select"}
).union(COMPARISONS)


def narrow_integers(kernel: Kernel, longest: int) -> Kernel:
    uniformity = Uniformity(kernel)
    if not any(value.type is I64 for value in uniformity.varying):
        return kernel
    return _Narrower(Ranges(kernel, longest), uniformity).rewrite(kernel)


class _Narrower(Rewriter):
    def __init__(self, ranges: Ranges, uniformity: Uniformity) -> None:
        super().__init__()
        self.ranges = ranges
        self.varying = uniformity.varying

    def fits(self, value: Value) -> bool:
        low, high = self.ranges[value]
        return value.type is I64 and I32.low <= low and high <= I32.high

    def type_of(self, value: Value) -> Type:
        return I32 if value in self.varying and self.fits(value) else value.type

    def converted(self, olds: list[Value], params: list[Var]) -> list[Value]:
        return [self.emit("cast", new.type, self.value(old)) for old, new in zip(olds, params, strict=True)]

    def widen(self, olds: list[Var], news: list[Var]) -> None:
        for old, new in zip(olds, news, strict=True):
            self.values[old] = self.emit("cast", old.type, new)

    def op(self, old: Op) -> None:
        wide = [value for value in (old.result, *old.args) if value.type is not BOOL]
        args = [self.value(arg) for arg in old.args]
        narrowable = old.name in _NARROWABLE or (old.name == "cast" and old.args[0].type is I64)
        if old.name == "cast" and narrowable:
            wide = [old.args[0]]
        if not (narrowable and old.result in self.varying and wide and all(map(self.fits, wide))):
            super().op(old)
            return
        args = [arg if arg.type is BOOL else self.emit("cast", I32, arg) for arg in args]
        narrow = self.emit(old.name, self.type_of(old.result), *args)
        self.values[old.result] = self.emit("cast", old.result.type, narrow)

    def block(self, old: Block) -> None:
        new = self.blocks[old] = Block([Var(self.type_of(param)) for param in old.params])
        new.body = self.region(old.body)
        self.out.append(new)
        self.widen(old.params, new.params)

    def jump(self, old: Jump) -> None:
        target = self.blocks[old.target]
        self.out.append(Jump(target, self.converted(old.args, target.params)))

    def loop(self, old: Loop) -> None:
        params = [Var(self.type_of(param)) for param in old.params]
        inits, trips = self.converted(old.inits, params), old.trips and self.value(old.trips)
        new = Loop(self.define(old.index), params, inits, [], [*params], trips, old.brief, old.sweep)
        outer, self.out = self.out, new.body
        self.widen(old.params, params)
        self.inline(old.body)
        if not is_closed(self.out):
            new.nexts = self.converted(old.nexts, params)
        self.out = outer
        self.out.append(new)
