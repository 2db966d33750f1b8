"""Runs a kernel on the CPU: picks a schedule, compiles for it, and finds the fibers that exit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from axiswise.backends.cache import Origin
from axiswise.backends.cpu import jit
from axiswise.backends.cpu.launch import Access, Launch, Outcome, Setup
from axiswise.backends.cpu.layout import Status, Use
from axiswise.backends.cpu.program import Program, load_program
from axiswise.backends.optimizer import Optimizer
from axiswise.backends.work import Exits, Report, Work
from axiswise.ir.memory import written_operands
from axiswise.ir.nodes import Kernel, Value
from axiswise.plan.schedule import GANG_BUDGET, Machine, Plan, Role, Schedule, length_bound, plans
from axiswise.plan.space import Space, arrange
from axiswise.plan.streaming import Sharing, share
from axiswise.system import physical_memory

if TYPE_CHECKING:
    from axiswise.ir.launch_ranges import LaunchRanges

_MEMORY = physical_memory()
_ROOM_FOR_ITEM = 64  # Bytes: the largest item, in a block that has doubled, with as much again for tiles.
_DEAR_TO_COPY = 1 << 17  # Elements.


class Executor:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        written = written_operands(kernel)
        self._written = [operand.is_result or operand.pointer in written for operand in kernel.operands]
        self.writes_inputs = any(it.pointer in written and not it.is_result for it in kernel.operands)
        self._formats = "".join({"f": "d", "u": "Q"}.get(it.type.kind, "q") for it in kernel.arguments)
        self._optimizer = Optimizer(kernel)
        self._programs: dict[tuple[Schedule, int], Program] = {}
        self._runs = 0

    def program(self, schedule: Schedule, bound: int) -> tuple[Program, Origin]:
        if program := self._programs.get((schedule, bound)):
            return program, "memory"
        program, origin = load_program(self._optimizer, schedule, bound)
        self._programs[schedule, bound] = program
        return program, origin

    def sites(self, longest: int) -> frozenset[int]:
        """Of the exits that the passes leave, for arrays up to this length."""
        return self._optimizer.profile(length_bound(longest)).sites

    def run(self, work: Work) -> Report:
        """Only in C order is the first final exit that a run meets also the first that Python would."""
        self._runs += 1
        report = self._run_in(arrange(work.shape, work.layouts, c_order=work.needs_c_order), work)
        if report.exits and report.exits.final is not None and not report.exits.space.is_c_order:
            space = arrange(work.shape, work.layouts, c_order=True)
            return replace(self._run_in(space, work), origin=report.origin)
        return report

    def _run_in(self, space: Space, work: Work) -> Report:
        bound, progress = length_bound(work.longest), _Progress(space, work)
        roles = [self._role(position, work) for position in range(len(work.layouts))]
        profile, processor = partial(self._optimizer.profile, bound), jit.processor()
        machine = Machine(processor.vector_size, work.threads, processor.writes_past_the_cache)
        for plan in plans(profile, space, work.layouts, roles, machine):
            program, origin = self.program(plan.schedule, bound)
            lanes, accesses = plan.schedule.lanes, self._accesses(plan, work)
            for threads, budget in _allowances(lanes, work):
                setup = Setup(program, plan.schedule, space, work.layouts, accesses, self._formats, budget)
                if progress.finish(setup, share(space, work.layouts, plan, threads)):
                    report = Report(program, lanes, progress.threads, origin, sorted(plan.staged))
                    report.slow_lines = partial(self._optimizer.slow_lines, bound) if lanes > 1 else dict
                    report.exits, report.notes, report.again = progress.exits, progress.notes, progress.again
                    return report
        index = space.index_of(progress.spans[0][0] + progress.gang)
        raise MemoryError(f"fiber {index} needs more memory for its temporary arrays than this machine has")

    def _role(self, position: int, work: Work) -> Role:
        operand, is_overwritten = self.kernel.operands[position], position in work.overwritten
        if operand.shared:
            return Role.DIVIDED if self._written[position] else Role.SHARED
        if work.dry and self._written[position]:
            return Role.WITHHELD
        if not is_overwritten:
            return Role.SEPARATE
        return Role.WITHHELD if operand.is_result or self._may_exit(work) else Role.OVERWRITTEN

    def _may_exit(self, work: Work) -> bool:
        """A copy of a long fiber is dear enough to be worth a closer look."""
        if work.longest < _DEAR_TO_COPY or not self.sites(work.longest):
            return bool(self.sites(work.longest))
        return self._launch_ranges(work, side_by_side=False).may_exit

    def always_finishes(self, work: Work, lanes: int) -> bool:
        """Whether no data can make a fiber exit or run out of scratch. One run is not worth the analysis."""
        is_shared = (it.shared and is_written for it, is_written in zip(self.kernel.operands, self._written))
        if self._runs < 2 or any(is_shared):
            return False
        ranges = self._launch_ranges(work, side_by_side=lanes > 1)
        rows = sum(most for _, most in ranges.lengths.values())
        return not ranges.may_exit and rows * lanes * _ROOM_FOR_ITEM < GANG_BUDGET

    def _launch_ranges(self, work: Work, *, side_by_side: bool) -> "LaunchRanges":
        integers: dict[Value, int] = {
            it: n for it, n in zip(self.kernel.arguments, work.arguments) if type(n) is int
        }
        return self._optimizer.launch_ranges(length_bound(work.longest), integers, side_by_side=side_by_side)

    def _accesses(self, plan: Plan, work: Work) -> list[Access]:
        staged = plan.staged | work.counted
        return [
            Access(
                Use.ALL if operand.shared else Use.NONE if position in staged else Use.WHOLE,
                copied_in=not operand.is_result,
                copied_out=self._written[position] and not work.dry,
                is_counted=position in work.counted,
            )
            for position, operand in enumerate(self.kernel.operands)
        ]


def _allowances(lanes: int, work: Work) -> list[tuple[int, int]]:
    """Threads, and bytes of scratch for each, to try in turn. A lone lane cannot redo what it overwrote."""
    if lanes > 1:
        return [(work.threads, GANG_BUDGET)]
    if work.overwritten or work.threads == 1:
        return [(work.threads, _MEMORY)]
    return [(work.threads, _MEMORY // (2 * work.threads)), (1, _MEMORY)]


class _Progress:
    """One run, which goes on in the `spans` that are left whenever it needs marks or less scratch."""

    def __init__(self, space: Space, work: Work) -> None:
        self.space, self.work, self.spans = space, work, [(0, space.size)]
        self.exits = None if work.marks is None else Exits(space, work.marks)
        self.notes = self.gang = 0
        self.threads = 1
        self.again: Callable[[Sequence[int], Sequence[int | float]], int | None] | None = None

    def finish(self, setup: Setup, sharing: Sharing) -> bool:
        """False if it runs out of scratch."""
        while self.spans:
            span, marks = self.spans.pop(0), self.exits.marks.ctypes.data if self.exits else 0
            is_leftover = marks and span[1] - span[0] <= sharing.chunk  # All threads should share even that.
            chunk = sharing.batch if is_leftover else sharing.chunk
            launch = Launch(setup, span, sharing._replace(chunk=chunk), marks)
            outcome = launch.run(self.work.addresses, self.work.arguments)
            self.spans[:0], self.gang = outcome.unfinished, outcome.gang
            self.notes, self.threads = self.notes | outcome.notes, max(self.threads, outcome.threads)
            if outcome.status in (Status.EXITED, Status.EXITED_FINALLY):
                self.exits = Exits(self.space, np.zeros(self.space.size, np.uint8))
            elif self.exits:
                self._note_exits(self.exits, outcome)
            elif span == (0, self.space.size) and not outcome.status:
                self.again = launch.notes_if_done
            if outcome.status == Status.OUT_OF_SCRATCH and self.spans:
                return False
        return True

    def _note_exits(self, exits: Exits, outcome: Outcome) -> None:
        exits.found = outcome.found or exits.found
        exits.final = exits.final if outcome.final is None else outcome.final
        if exits.final is not None:
            exits.unfinished += [span for span in self.spans if span[0] > exits.final]
            self.spans = [span for span in self.spans if span[0] <= exits.final]
