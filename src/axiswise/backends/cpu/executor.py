"""Runs a kernel on the CPU: picks a schedule, compiles for it, and finds the first fiber that fails."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from axiswise.backends.cpu import jit
from axiswise.backends.cpu.launch import Launch, Outcome, Span
from axiswise.backends.cpu.layout import Access, Status
from axiswise.backends.cpu.program import Program, compile_kernel
from axiswise.ir.memory import written_operands
from axiswise.ir.nodes import Kernel
from axiswise.ir.pipeline import optimize
from axiswise.plan import schedule as planner
from axiswise.plan.schedule import Profile, Schedule, Sharing
from axiswise.plan.space import Layout, Space, arrange


@dataclass
class Work:
    """One run of a kernel.

    `overwritten` are the operands whose old values are lost as it goes, so that it cannot be run twice.
    A `dry` run writes nothing.
    """

    shape: tuple[int, ...]
    addresses: Sequence[int]
    layouts: tuple[Layout, ...]
    arguments: Sequence[int | float]
    longest: int
    threads: int
    overwritten: frozenset[int] = frozenset()
    dry: bool = False


@dataclass
class Failure:
    index: tuple[int, ...]
    site: int
    payload: bytes


@dataclass
class Report:
    program: Program
    lanes: int
    threads: int
    is_new: bool
    staged: list[int]
    slow_lines: dict[tuple[str, int], str] = field(default_factory=dict)
    failure: Failure | None = None


@cache
def _physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Executor:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        written = written_operands(kernel)
        self._written = [operand.pointer in written for operand in kernel.operands]
        self._optimized: dict[tuple[bool, int], Kernel] = {}
        self._profiles: dict[int, Profile] = {}
        self._programs: dict[tuple[Schedule, int], Program] = {}

    def optimized(self, bound: int, *, side_by_side: bool) -> Kernel:
        if (side_by_side, bound) not in self._optimized:
            self._optimized[side_by_side, bound] = optimize(
                self.kernel, side_by_side=side_by_side, longest=bound
            )
        return self._optimized[side_by_side, bound]

    def profile(self, bound: int) -> Profile:
        if bound not in self._profiles:
            self._profiles[bound] = planner.profile(self.optimized(bound, side_by_side=True))
        return self._profiles[bound]

    def program(self, schedule: Schedule, bound: int) -> tuple[Program, bool]:
        if program := self._programs.get((schedule, bound)):
            return program, False
        program, is_new = compile_kernel(
            self.optimized(bound, side_by_side=schedule.lanes > 1), schedule, bound
        )
        self._programs[schedule, bound] = program
        return program, is_new

    def run(self, work: Work) -> Report:
        """Only in C order is the first failure that a run meets also the first that Python would."""
        space = arrange(work.shape, work.layouts, c_order=work.dry or bool(work.overwritten))
        report = self._run_in(space, work)
        if report.failure and not space.is_c_order:
            return replace(
                self._run_in(arrange(work.shape, work.layouts, c_order=True), work), is_new=report.is_new
            )
        return report

    def _run_in(self, space: Space, work: Work) -> Report:
        bound, vector_size = planner.length_bound(work.longest), jit.processor().vector_size
        private = [
            layout
            for layout, operand in zip(work.layouts, self.kernel.operands, strict=True)
            if not operand.shared
        ]
        schedules = (
            planner.gangs(self.profile(bound), space, private, vector_size)
            if planner.suits_lanes(space, private, vector_size)
            else []
        )
        attempts = [(schedule, work.threads, planner.GANG_BUDGET) for schedule in schedules]
        lone = Schedule(
            dense=all(layout.row_stride == layout.item_size or layout.rows <= 1 for layout in work.layouts)
        )
        if work.threads > 1 and not work.overwritten:
            attempts.append((lone, work.threads, _physical_memory() // (2 * work.threads)))
        attempts.append((lone, work.threads if work.overwritten else 1, _physical_memory()))
        spans = [(0, space.size)]
        for schedule, threads, budget in attempts:
            program, is_new = self.program(schedule, bound)
            accesses = self._accesses(space, work, schedule, bound)
            launch = Launch(
                program, schedule.lanes, space, work.addresses, work.layouts, accesses, work.arguments, budget
            )
            sharing = planner.share(space, private, schedule.lanes, threads)
            staged = [i for i, access in enumerate(accesses) if not access & (Access.DIRECT | Access.SHARED)]
            if staged and schedule.lanes == 1:
                sharing = replace(sharing, batch=1)  # So that a staged fiber is contiguous.
            outcome = _run_spans(launch, spans, sharing)
            if outcome.status == Status.FAILED and schedule.lanes > 1:
                outcome = _run_singly(launch, outcome, sharing.batch)
            if outcome.status != Status.OUT_OF_SCRATCH:
                report = Report(program, schedule.lanes, outcome.threads, is_new, staged)
                report.slow_lines = self.profile(bound).slow_lines if schedule.lanes > 1 else {}
                if outcome.status == Status.FAILED:
                    index = space.index_of(outcome.unfinished[0][0] + outcome.gang)
                    report.failure = Failure(index, outcome.site, outcome.payload)
                return report
            spans = outcome.unfinished
        index = space.index_of(spans[0][0] + outcome.gang)
        raise MemoryError(f"fiber {index} needs more memory for its temporary arrays than this machine has")

    def _accesses(self, space: Space, work: Work, schedule: Schedule, bound: int) -> list[Access]:
        accesses = []
        for position, (operand, layout) in enumerate(zip(self.kernel.operands, work.layouts, strict=True)):
            is_written = self._written[position] or operand.is_result
            if schedule.lanes == 1:
                # A result that lies over an input must wait until the whole fiber has been read.
                is_direct = not (operand.is_result and position in work.overwritten)
            else:
                # A failed gang is run again, so it must not have changed its inputs.
                known = self.profile(bound)
                is_direct = position not in work.overwritten and planner.is_direct(
                    layout,
                    space.strides[position][-1],
                    known.passes[position],
                    gathered=position in known.gathered,
                )
            access = Access.SHARED if operand.shared else Access(0) if operand.is_result else Access.COPY_IN
            access |= Access.DIRECT if is_direct and not (work.dry and is_written) else 0
            accesses.append(access | (Access.COPY_OUT if is_written and not work.dry else 0))
        return accesses


def _run_spans(launch: Launch, spans: list[Span], sharing: Sharing) -> Outcome:
    for position, span in enumerate(spans):
        outcome = launch.run(span, sharing)
        if outcome.status != Status.DONE:
            outcome.unfinished += spans[position + 1 :]
            break
    return outcome


def _run_singly(launch: Launch, failed: Outcome, batch: int) -> Outcome:
    """Runs a failed batch again with one fiber in all lanes, to learn which fails first and why."""
    (start, stop), *later = failed.unfinished
    outcome = launch.run(
        (start, min(start + batch, stop)), Sharing(batch=1, chunk=batch, threads=1, alone=True)
    )
    assert outcome.status != Status.DONE, "a gang failed, but none of its fibers does"
    return replace(outcome, threads=failed.threads, unfinished=[(outcome.unfinished[0][0], stop), *later])
