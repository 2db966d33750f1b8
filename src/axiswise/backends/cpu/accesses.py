"""A CPU kernel's loads and stores, and the prefetches that go with them.

Element i of all lanes lies side by side, in operands and in scratch alike; the driver stages whatever does
not. Every lane holds a real fiber, since the driver pads a short gang with copies of its last one.
"""

from itertools import cycle
from typing import NamedTuple

from axiswise.backends.cpu.layout import BatchView
from axiswise.backends.cpu.shuffles import Shuffler
from axiswise.backends.emitter import Emitter, Parts
from axiswise.backends.llvm import UNLIKELY, literal, spell, suffix
from axiswise.ir.memory import nesting
from axiswise.ir.nodes import (
    ONE,
    TRUE,
    ZERO,
    Const,
    Kernel,
    Loop,
    Op,
    Operand,
    Value,
    defined_within,
    operations,
)
from axiswise.ir.types import BOOL, I32, I64, PTR, Type
from axiswise.plan.schedule import UNCACHED_PIECE, Schedule
from axiswise.plan.streaming import CACHE_LINE

Fields = dict[BatchView, str]
_WALK_AHEAD = 4 << 10  # Bytes.


class _Walk(NamedTuple):
    """A load from a shared array, at a place for each lane plus an `offset` for all of them."""

    are_adjacent: str  # Whether those places lie side by side, as neighbouring windows do.
    first: str  # The address of the first lane's.
    offset: Value


class Accesses:
    """`batches` has each operand's record, and `views` the same moved on to the gang at hand."""

    def __init__(
        self, emitter: Emitter, kernel: Kernel, schedule: Schedule, *, has_mask_registers: bool
    ) -> None:
        self.emitter, self.w, self.has_mask_registers = emitter, emitter.w, has_mask_registers
        self.width, self.lanes, self.dense = schedule.width, schedule.lanes, schedule.dense
        self.operands: dict[Value, Operand] = {operand.pointer: operand for operand in kernel.operands}
        self.reversible: set[Value] = {kernel.operands[i].pointer for i in schedule.reversible}
        self.packed_rows: dict[Value, int] = {kernel.operands[i].pointer: rows for i, rows in schedule.packed}
        self.uncached: set[Value] = {kernel.operands[i].pointer for i in schedule.uncached}
        self.unpacked: dict[Value, str] = {}  # A gang's own copy, which LLVM keeps in registers.
        accesses = operations(kernel.body, "load", "store")
        self.short_fibers = {op.args[0] for op in accesses if op.args[1] == ONE} - self.packed_rows.keys()
        self.tables: set[Value] = {op.result for op in operations(kernel.body, "table")}
        self.batches: dict[Value, Fields] = {}
        self.views: dict[Value, Fields] = {}
        self.spare = self.w.variable("i64")  # Where idle lanes scatter to, and gather from.
        self.prefetched: set[tuple[Value, Value | None]] = set()
        self.sums: dict[Value, tuple[Value, ...]] = {
            op.result: op.args for op in operations(kernel.body, "add")
        }
        self.walks: dict[Op, _Walk] = {}

    def advance(self, pointer: str, count: str | int, stride: str | int) -> str:
        return self.w.let(f"getelementptr i8, ptr {pointer}, i64 {self.w.let(f'mul i64 {count}, {stride}')}")

    def begin_gang(self, batch: list[Fields], gang: str) -> None:
        self.batches = dict(zip(self.operands, batch, strict=True))
        for pointer, view in self.batches.items():
            self.views[pointer] = view | {
                BatchView.ADDRESS: self.advance(view[BatchView.ADDRESS], gang, view[BatchView.GANG_STRIDE]),
                BatchView.AHEAD: self.advance(view[BatchView.AHEAD], gang, view[BatchView.AHEAD_GANG_STRIDE]),
            }
        for pointer, rows in self.packed_rows.items():
            item = spell(self.operands[pointer].element)
            self.unpacked[pointer] = self.w.variable(f"[{rows * self.lanes} x {item}]", ", align 64")
            if not self.operands[pointer].is_result:
                self._repack(pointer, outward=False)

    def end_gang(self) -> None:
        for pointer in self.unpacked:
            if self.operands[pointer].is_result:
                self._repack(pointer, outward=True)

    def begin_loop(self, loop: Loop) -> None:
        """Looks whether the gathers in it can be plain loads."""
        varying = self.emitter.varying
        for op in operations(loop.body, "load"):
            terms = self.sums.get(op.args[1], ())
            if self._may_walk(op) and op not in self.walks and sum(it in varying for it in terms) == 1:
                offset, place = sorted(terms, key=varying.__contains__)
                if place not in defined_within([loop]):
                    self.walks[op] = _Walk(*self._adjacency(op.args[0], place), offset)

    def _may_walk(self, op: Op) -> bool:
        pointer, index = op.args[:2]
        is_shared = op.name == "load" and pointer in self.operands and self.operands[pointer].shared
        is_gather = self.lanes > 1 and index in self.emitter.varying
        return is_shared and is_gather and index.type is I64 and not op.result.type.is_complex

    def _adjacency(self, pointer: Value, place: Value) -> tuple[str, str]:
        w, width, view, size = self.w, self.width, self.views[pointer], self.operands[pointer].element.size
        vector = spell(I64, width)
        parts = [w.let(f"freeze {vector} {part}") for part in self.emitter.spread(place)]
        first, gaps = w.let(f"extractelement {vector} {parts[0]}, i32 0"), []
        for number, part in enumerate(parts):
            lanes = ", ".join(f"i64 {number * width + lane}" for lane in range(width))
            expected = w.let(f"add {vector} {w.splat(first, I64, width)}, <{lanes}>")
            gaps.append(w.widen(w.let(f"icmp ne {vector} {part}, {expected}"), width))
        is_dense = w.let(f"icmp eq i64 {view[BatchView.ROW_STRIDE]}, {size}")
        are_adjacent = w.select(self.emitter.any_lane(gaps), "false", is_dense, BOOL, 1)
        start = self.advance(view[BatchView.ADDRESS], first, size)
        with w.only_if(are_adjacent):  # Later gangs go on from here, and masked loads fetch nothing ahead.
            for offset in range(0, self.lanes * size, CACHE_LINE):
                w.prefetch(self.advance(start, _WALK_AHEAD + offset, 1), level=1)
        return are_adjacent, start

    def _walk(self, op: Op, walk: _Walk) -> Parts:
        """It is masked, so that it touches no memory that the gather would not."""
        w, type, (are_adjacent, first, offset) = self.w, op.result.type, walk
        vector, name = spell(type, self.width), f"llvm.masked.load.{suffix(type, self.width)}.p0"
        variables = [w.variable(vector) for _ in range(self.emitter.part_count)]
        gather, end = w.name(), w.name()
        w.leave_if(w.let(f"xor i1 {are_adjacent}, true"), gather)
        row = self.advance(first, self.emitter.uniform(offset), type.size)
        for variable, address, flags in zip(variables, self._parts_of(row, type), self.emitter.active()):
            where = ("ptr", address), ("i32", "1"), (spell(BOOL, self.width), flags)
            w.do(
                f"store {vector} {w.call(vector, name, *where, (vector, 'zeroinitializer'))}, ptr {variable}"
            )
        w.go(end)
        w.place(gather)
        addresses = self._lane_addresses(op.args[0], op.args[1], type)
        for variable, part in zip(variables, self.scattered(addresses, type, None)):
            w.do(f"store {vector} {part}, ptr {variable}")
        w.go(end)
        w.place(end)
        return [w.let(f"load {vector}, ptr {variable}") for variable in variables]

    def emit(self, op: Op) -> Parts:
        if op in self.walks:
            return self._walk(op, self.walks[op])
        if not self.emitter.loops and self._may_walk(op):  # Such as a window's last value.
            return self._walk(op, _Walk(*self._adjacency(*op.args), ZERO))
        emitter, (pointer, index, *stored) = self.emitter, op.args
        type = (stored[0] if stored else op.result).type
        if self.lanes == 1 or (pointer in self.tables if stored else op.result not in emitter.varying):
            place = f"ptr {self._row(pointer, index, type)}, align 1"
            if not stored:
                return [self.w.let(f"load {spell(type)}, {place}")]
            self.w.do(f"store {spell(type)} {emitter.uniform(stored[0])}, {place}")
            return []
        values = emitter.spread(stored[0]) if stored else None
        if pointer in emitter.varying or index in emitter.varying:
            return self.scattered(self._lane_addresses(pointer, index, type), type, values)
        row = self._row(pointer, index, type)
        if values and pointer in self.uncached and not (emitter.mask or pointer in self.unpacked):
            self._store_uncached(pointer, row, values, self.width)
            return []
        if not (pointer in self.uncached and pointer in self.unpacked):
            self._prefetch(pointer, index, type)
        if values:
            self._store(row, type, values)
            return []
        if pointer in self.reversible:
            return self._load_either_way(row, type, self.views[pointer][BatchView.GANG_STRIDE])
        return self._load(row, type)

    def _row(self, pointer: Value, index: Value, type: Type) -> str:
        view, copy, row = self.views.get(pointer), self.unpacked.get(pointer), self.emitter.uniform(index)
        if view and not (self.dense or copy):
            return self.advance(view[BatchView.ADDRESS], row, view[BatchView.ROW_STRIDE])
        start = copy or (view[BatchView.ADDRESS] if view else self.emitter.uniform(pointer))
        lanes = 1 if pointer in self.tables else self.lanes
        return self.w.let(f"getelementptr inbounds [{lanes} x {spell(type)}], ptr {start}, i64 {row}")

    def _parts_of(self, row: str, type: Type) -> Parts:
        vector, parts = spell(type, self.width), range(self.emitter.part_count)
        return [self.w.let(f"getelementptr {vector}, ptr {row}, i64 {part}") for part in parts]

    def _load(self, row: str, type: Type) -> Parts:
        return [self.w.load(address, type, self.width) for address in self._parts_of(row, type)]

    def _store(self, row: str, type: Type, values: Parts) -> None:
        w, vector, mask = self.w, spell(type, self.width), self.emitter.mask
        for address, value, flags in zip(
            self._parts_of(row, type), values, self.emitter.active(), strict=True
        ):
            if mask and self.has_mask_registers and not type.is_complex:
                where = ("ptr", address), ("i32", "1"), (spell(BOOL, self.width), flags)
                w.call("void", f"llvm.masked.store.{suffix(type, self.width)}.p0", (vector, value), *where)
                continue
            if mask:  # The whole row is this gang's own, so it may be written back.
                value = w.select(flags, value, w.load(address, type, self.width), type, self.width)
            w.store(value, address, type, self.width)

    def _store_uncached(self, pointer: Value, start: str, values: Parts, count: int) -> None:
        """Vectors of `count` items, end to end. A tile is about to be read, so it stays in the cache."""
        w, view, element = self.w, self.views[pointer], self.operands[pointer].element
        vectors = Shuffler(w, spell(element))
        places = [self.advance(start, i * count, element.size) for i in range(len(values))]
        offset = w.let(f"and i64 {w.let(f'ptrtoint ptr {start} to i64')}, {UNCACHED_PIECE - 1}")
        is_tile = w.let(f"icmp eq ptr {view[BatchView.TILE]}, {self.batches[pointer][BatchView.ADDRESS]}")
        is_plain = w.let(f"or i1 {is_tile}, {w.let(f'icmp ne i64 {offset}, 0')}")
        with w.only_if(is_plain, UNLIKELY):
            for value, place in zip(values, places):
                vectors.store(count, value, place)
        with w.only_if(w.let(f"xor i1 {is_plain}, true")):
            for value, place in zip(values, places):
                vectors.store_uncached(count, value, place, element.size)

    def _load_either_way(self, row: str, type: Type, gang_stride: str) -> Parts:
        """For lanes that run backward in the operand itself, and forward in its tile."""
        w, vector = self.w, spell(type, self.width)
        is_backward = w.let(f"icmp slt i64 {gang_stride}, 0")
        start = self.advance(row, w.select(is_backward, str(1 - self.lanes), "0", I64, 1), type.size)
        parts, name = self._load(start, type), f"llvm.vector.reverse.{suffix(type, self.width)}"
        flipped = [w.call(vector, name, (vector, part)) for part in reversed(parts)]
        return [w.let(f"select i1 {is_backward}, {vector} {a}, {vector} {b}") for a, b in zip(flipped, parts)]

    def _repack(self, pointer: Value, *, outward: bool) -> None:
        """Moves short fibers between their copy and the operand, where they lie back to back, or its tile."""
        w, view, copy, rows = self.w, self.views[pointer], self.unpacked[pointer], self.packed_rows[pointer]
        element = self.operands[pointer].element
        size, vectors = element.size, Shuffler(w, spell(element))
        is_tile = w.let(f"icmp ne i64 {view[BatchView.ROW_STRIDE]}, {size}")
        with w.only_if(is_tile, UNLIKELY):
            for row in range(rows):
                for lane in range(0, self.lanes, self.width):
                    own = self.advance(copy, row * self.lanes + lane, size)
                    tile = self.advance(
                        self.advance(view[BatchView.ADDRESS], row, view[BatchView.ROW_STRIDE]), lane, size
                    )
                    source, target = (own, tile) if outward else (tile, own)
                    vectors.store(self.width, vectors.load(self.width, source), target)
        with w.only_if(w.let(f"xor i1 {is_tile}, true")):
            for lane in range(0, self.lanes, self.width):
                owns = [self.advance(copy, row * self.lanes + lane, size) for row in range(rows)]
                place = self.advance(view[BatchView.ADDRESS], lane * rows, size)
                if pointer in self.uncached:
                    self._store_uncached(
                        pointer, place, [vectors.packed(self.width, owns)], rows * self.width
                    )
                else:
                    (vectors.pack if outward else vectors.unpack)(self.width, place, owns)

    def _lane_addresses(self, pointer: Value, index: Value, type: Type) -> Parts:
        """Scratch is within the budget, so 32 bits span it. So is the tile of what a loop gathers from."""
        emitter, w, width, view = self.emitter, self.w, self.width, self.views.get(pointer)
        is_shared = self.operands[pointer].shared if view else pointer in self.tables
        count = I64 if is_shared or (view and not emitter.loops) else I32
        offsets = spell(count, width)
        if view:
            stride = w.splat(w.cast(view[BatchView.ROW_STRIDE], I64, count, 1), count, width)
            unit, lane_step, starts = "i8", type.size, [f"ptr {view[BatchView.ADDRESS]}"]
        else:
            stride, kind = (
                literal(Const(count, 1 if is_shared else self.lanes), width),
                spell(PTR, emitter.width_of(pointer)),
            )
            unit, lane_step, starts = spell(type), 1, [f"{kind} {start}" for start in emitter.names[pointer]]
        addresses = []
        for part, (start, rows) in enumerate(zip(cycle(starts), emitter.spread(index))):
            offset = w.let(f"mul {offsets} {w.cast(rows, index.type, count, width)}, {stride}")
            if not is_shared:
                lanes = (f"{spell(count)} {(part * width + lane) * lane_step}" for lane in range(width))
                offset = w.let(f"add {offsets} {offset}, <{', '.join(lanes)}>")
            addresses.append(w.let(f"getelementptr {unit}, {start}, {offsets} {offset}"))
        return addresses

    def scattered(self, addresses: Parts, type: Type, values: Parts | None) -> Parts:
        """Stores `values`, or else loads."""
        if type.is_complex:
            return self._scattered_parts(addresses, type, values)
        w, width, vector = self.w, self.width, spell(type, self.width)
        types, loaded = f"{suffix(type, width)}.{suffix(PTR, width)}", []
        for part, (address, flags) in enumerate(zip(addresses, self.emitter.active(), strict=True)):
            if self.emitter.mask and not self.has_mask_registers:  # Or LLVM would branch for each lane.
                address = w.select(flags, address, w.splat(self.spare, PTR, width), PTR, width)
                flags = literal(TRUE, width)
            where = (spell(PTR, width), address), ("i32", "1"), (spell(BOOL, width), flags)
            if values:
                w.call("void", f"llvm.masked.scatter.{types}", (vector, values[part]), *where)
            else:
                loaded.append(
                    w.call(vector, f"llvm.masked.gather.{types}", *where, (vector, "zeroinitializer"))
                )
        return loaded

    def _scattered_parts(self, addresses: Parts, type: Type, values: Parts | None) -> Parts:
        w, width, pointers = self.w, self.width, spell(PTR, self.width)
        beside = [w.let(f"getelementptr i8, {pointers} {it}, i64 {type.part.size}") for it in addresses]
        pairs = [w.parts(value, type, width) for value in values or ()]
        real, imag = (
            self.scattered(where, type.part, [pair[i] for pair in pairs])
            for i, where in enumerate((addresses, beside))
        )
        return [w.pair(a, b, type, width) for a, b in zip(real, imag, strict=True)]

    def _prefetch(self, pointer: Value, index: Value, type: Type) -> None:
        """The first loop over an operand prefetches one row in each round, where the plan points."""
        depth = nesting(self.emitter.loops)
        key = pointer, None if depth else index
        if pointer not in self.views or depth != (not isinstance(index, Const)):
            return
        is_in_sweep = depth and self.emitter.loops[0].sweep  # Any part may be its main one.
        if key in self.prefetched and not is_in_sweep:
            return
        self.prefetched.add(key)
        view = self.views[pointer]
        row = self.advance(view[BatchView.AHEAD], self.emitter.uniform(index), view[BatchView.AHEAD_STRIDE])
        # Short fibers are mostly staged, and their next batch would push this one out of L1.
        level = 2 if not depth and pointer in self.short_fibers else 1
        for offset in range(0, self.lanes * type.size, CACHE_LINE):
            self.w.prefetch(self.advance(row, offset, 1), level=level)
