"""Emits the calls to other libraries' C code: a ufunc's loop, and NumPy's sort."""

from axiswise.backends.emitter import Emitter, Parts
from axiswise.backends.llvm import spell
from axiswise.ir.nodes import Op
from axiswise.ir.types import BOOL


def call(emitter: Emitter, op: Op) -> Parts:
    """Once for a gang if all lanes are active, and otherwise for each. Gives each operand's address."""
    w, (_, function, data, *operands) = emitter.w, op.args
    width = emitter.width_of(op.result)
    lanes = emitter.lanes if width > 1 else 1
    blocks = [w.variable(f"[{lanes} x {spell(it.type)}]", ", align 64") for it in operands]
    for block, operand in zip(blocks, operands, strict=True):
        for part, value in enumerate(emitter.shaped_like(operand, op.result)):
            w.store(value, _element(emitter, block, part * width * operand.type.size), operand.type, width)
    addresses, steps, count = (w.variable(f"[{n} x i64]") for n in (len(operands), len(operands), 1))

    def run(first: str, length: int) -> None:
        for position, (block, operand) in enumerate(zip(blocks, operands, strict=True)):
            start = w.let(f"getelementptr {spell(operand.type)}, ptr {block}, i64 {first}")
            w.do(f"store ptr {start}, ptr {_element(emitter, addresses, 8 * position)}")
            w.do(f"store i64 {operand.type.size}, ptr {_element(emitter, steps, 8 * position)}")
        w.do(f"store i64 {length}, ptr {count}")
        target, extra = (w.let(f"inttoptr i64 {emitter.uniform(it)} to ptr") for it in (function, data))
        w.do(f"call void {target}(ptr {addresses}, ptr {count}, ptr {steps}, ptr {extra})")

    if width == 1 or not emitter.mask:
        run("0", lanes)
        return blocks
    # An idle lane may hold anything, on which the loop could take very long, or complain.
    word, left, head, end = f"i{lanes}", w.variable(f"i{lanes}", ", align 8"), w.name(), w.name()
    active = "0"
    for part, flags in enumerate(emitter.active()):
        bits = w.let(f"bitcast {spell(BOOL, width)} {flags} to i{width}")
        bits = w.let(f"zext i{width} {bits} to {word}") if lanes > width else bits
        active = w.let(f"or {word} {active}, {w.let(f'shl {word} {bits}, {part * width}')}")
    is_full = w.let(f"icmp eq {word} {active}, -1")
    with w.only_if(is_full):
        run("0", lanes)
    w.do(f"store {word} {w.let(f'select i1 {is_full}, {word} 0, {word} {active}')}, ptr {left}")
    w.go(head)
    w.place(head)
    waiting = w.let(f"load {word}, ptr {left}")
    w.leave_if(w.let(f"icmp eq {word} {waiting}, 0"), end)
    lane = w.call(word, f"llvm.cttz.{word}", (word, waiting), ("i1", "true"))
    run(lane if lanes == 64 else w.let(f"{'zext' if lanes < 64 else 'trunc'} {word} {lane} to i64"), 1)
    w.do(f"store {word} {w.let(f'and {word} {waiting}, ' + w.let(f'sub {word} {waiting}, 1'))}, ptr {left}")
    w.go(head)
    w.place(end)
    return blocks


def output(emitter: Emitter, op: Op) -> Parts:
    type, width = op.result.type, emitter.width_of(op.result)
    block = emitter.names[op.args[0]][int(emitter.uniform(op.args[1]))]
    starts = range(0, emitter.lanes if width > 1 else 1, width)
    return [emitter.w.load(_element(emitter, block, start * type.size), type, width) for start in starts]


def sort(emitter: Emitter, op: Op) -> Parts:
    start, length, function = map(emitter.uniform, op.args)
    target = emitter.w.let(f"inttoptr i64 {function} to ptr")
    emitter.w.let(f"call i32 {target}(ptr {start}, i64 {length}, ptr null)")
    return []


def _element(emitter: Emitter, block: str, offset: int) -> str:
    return emitter.w.let(f"getelementptr i8, ptr {block}, i64 {offset}")
