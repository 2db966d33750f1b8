"""Runs a program over a range of fibers, on the calling thread and the pool."""

import struct
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from operator import or_
from typing import NamedTuple

from axiswise.backends.cpu import pool
from axiswise.backends.cpu.driver import FUEL
from axiswise.backends.cpu.layout import Context, Job, Status, Use
from axiswise.backends.cpu.program import Program, load_copy_routine, load_driver
from axiswise.backends.cpu.tiles import Copy, CopyPattern, choose_copy
from axiswise.backends.work import FoundLength, Span
from axiswise.plan.schedule import Schedule
from axiswise.plan.space import Layout, Space, runs_of
from axiswise.plan.streaming import Sharing, contended_bytes, fibers_before_alignment, prefetch_path

_FUEL_ALONE = 1 << 14  # About as long as waking a worker takes, several times over.
_APART = 128  # Bytes between threads' contexts: a cache line of Apple's, or a pair that Intel fetches.


@dataclass
class Outcome:
    """If `status` is not DONE, it is that of the first batch that stopped, and `unfinished` starts there.

    `final` is the position of the first final exit.
    """

    status: int
    threads: int
    notes: int = 0
    unfinished: list[Span] = field(default_factory=list)
    gang: int = 0
    final: int | None = None
    found: FoundLength | None = None


_DONE_ALONE = Outcome(Status.DONE, threads=1)


class Access(NamedTuple):
    use: Use
    copied_in: bool
    copied_out: bool
    is_counted: bool


class Setup(NamedTuple):
    """`formats` says how `struct` packs the kernel's arguments."""

    program: Program
    schedule: Schedule
    space: Space
    layouts: Sequence[Layout]
    accesses: Sequence[Access]
    formats: str
    budget: int


# Reading an enum's member would take a tenth of a small launch.
_ARGUMENTS, _SHAPE, _OPERANDS = Job.ARGUMENTS.value, Job.SHAPE.value, Job.OPERANDS.value
_JOB, _STATUS, _NOTES = Context.JOB.value, Context.STATUS.value, Context.NOTES.value


class Launch:
    """A span of fibers, ready to run on any addresses and arguments. `marks` is an address, or 0."""

    def __init__(self, setup: Setup, span: Span, sharing: Sharing, marks: int) -> None:
        self._setup, self.span, self._sharing, self._marks = setup, span, sharing, marks
        self._work_and_listen = load_driver().work_and_listen
        self._pack = struct.Struct(setup.formats).pack_into
        space, job = setup.space, array("q", bytes(8 * (len(Job) + len(setup.formats))))
        job[Job.ARGUMENTS] = 8 * len(Job)  # These three are offsets, until a job has an address.
        job[Job.SHAPE] = 8 * len(job)
        job.extend(space.shape)
        job[Job.OPERANDS] = 8 * len(job)
        self._places = []
        for layout, access, strides in zip(setup.layouts, setup.accesses, space.strides):
            self._places.append(len(job))
            job.extend(
                (0, *_place(layout, access, space.shape, strides, setup.schedule.lanes, sharing.batch))
            )
        job[Job.NEXT] = job[Job.START] = span[0]
        job[Job.LIMIT] = job[Job.FINAL] = job[Job.END] = span[1]
        job[Job.MARKS], job[Job.WIDTH] = marks, setup.schedule.width
        job[Job.CHUNK], job[Job.BATCH], job[Job.LANES] = sharing.chunk, sharing.batch, setup.schedule.lanes
        job[Job.CROSSES_RUNS] = sharing.crosses_runs
        job[Job.KERNEL], job[Job.BUDGET] = setup.program.address, setup.budget
        job[Job.RANK], job[Job.OPERAND_COUNT] = len(space.shape), len(setup.layouts)
        self._job = job
        context_size = 8 * setup.program.context_words + _APART
        self._context = array("q", bytes(context_size))
        self._context[Context.FUEL] = FUEL
        self._first_context = self._context[:]
        if sharing.threads > 1:
            self._first_context[Context.MAY_PAUSE], self._first_context[Context.FUEL] = 1, _FUEL_ALONE

    def run(self, addresses: Sequence[int], arguments: Sequence[int | float]) -> Outcome:
        job, sharing = self._job[:], self._sharing
        self._pack(job, job[_ARGUMENTS], *arguments)
        for place, address in zip(self._places, addresses):
            job[place] = address
        start = job.buffer_info()[0]
        job[_ARGUMENTS] += start
        job[_SHAPE] += start
        job[_OPERANDS] += start
        if not sharing.alone and self._setup.schedule.lanes > 1 and self.span[0] == 0:
            early = fibers_before_alignment(self._setup.space, self._setup.layouts, addresses)
            job[Job.NEXT] = -(-early % sharing.chunk)
        alone = []
        if sharing.alone or sharing.threads == 1:
            context = self._first_context[:]
            context[_JOB] = start
            self._work_and_listen(context.buffer_info()[0])
            if not (context[_STATUS] or context[_NOTES] or self._marks):
                return _DONE_ALONE
            if context[_STATUS] != Status.PAUSED:
                return self._outcome(job, [context])
            alone.append(context)
        contexts = [self._context[:] for _ in range(sharing.threads)]
        for context in contexts:
            context[_JOB] = start
        for context in alone:
            contexts[0][_NOTES], contexts[0][Context.LENGTH] = context[_NOTES], context[Context.LENGTH]
        self._share_page_faults(addresses, contexts)
        _run_together(job, contexts)
        return self._outcome(job, contexts)

    def notes_if_done(self, addresses: Sequence[int], arguments: Sequence[int | float]) -> int | None:
        outcome = self.run(addresses, arguments)
        return None if outcome.status else outcome.notes

    def _outcome(self, job: "array[int]", contexts: list["array[int]"]) -> Outcome:
        outcome = Outcome(Status.DONE, len(contexts), reduce(or_, (context[_NOTES] for context in contexts)))
        stopped = sorted((c for c in contexts if c[_STATUS]), key=lambda context: context[Context.POSITION])
        if stopped:
            outcome.status, outcome.gang = stopped[0][_STATUS], stopped[0][Context.GANG]
            outcome.unfinished = [
                (context[Context.POSITION], context[Context.CHUNK_END]) for context in stopped
            ]
            outcome.unfinished += [(job[Job.NEXT], job[Job.END])] if job[Job.NEXT] < job[Job.END] else []
        if job[Job.FINAL] < job[Job.END]:
            outcome.final = job[Job.FINAL]
        if word := max(context[Context.LENGTH] for context in contexts):
            outcome.found = FoundLength((word & 0xFF) - 1, word >> 8)
        return outcome

    def _share_page_faults(self, addresses: Sequence[int], contexts: list["array[int]"]) -> None:
        space = self._setup.space
        for address, layout, access in zip(addresses, self._setup.layouts, self._setup.accesses):
            if access.copied_out and not access.copied_in and (size := contended_bytes(space, layout)):
                share = size // len(contexts)
                for number, context in enumerate(contexts):
                    context[Context.TOUCH_START] = address + number * share
                    context[Context.TOUCH_SIZE] = share


@lru_cache(maxsize=256)
def _place(
    layout: Layout, access: Access, shape: tuple[int, ...], strides: tuple[int, ...], lanes: int, batch: int
) -> tuple[int, ...]:
    """A `Place`, less its address."""
    needs_tile = access.use < (Use.ALL if lanes > 1 else Use.WHOLE)
    inward = choose_copy(layout, strides[-1], outward=False)._replace(is_counted=access.is_counted)
    copies = (
        access.copied_in and inward,
        access.copied_in and lanes > 1 and Copy(layout.item_size, CopyPattern.REPEATED),
        access.copied_out and choose_copy(layout, strides[-1], outward=True),
    )
    routines = (load_copy_routine(copy) if needs_tile and copy else 0 for copy in copies)
    ahead = prefetch_path(
        layout, strides[-1], lanes, batch, staged=access.use == Use.NONE, is_read=access.copied_in
    )
    runs = runs_of(shape, strides)
    return (layout.rows, layout.row_stride, layout.item_size, access.use, *routines, *ahead, *runs, *strides)


def _run_together(job: "array[int]", contexts: list["array[int]"]) -> None:
    driver = load_driver()
    own, *others = (context.buffer_info()[0] for context in contexts)
    tasks = [pool.Task(partial(driver.work, address)) for address in others]
    try:
        pool.submit(tasks)
        driver.work_and_listen(own)
        for task in tasks:
            task.finish()
            if task.error:
                raise task.error
    except BaseException:
        job[Job.LIMIT] = -1
        _wait_regardless(tasks)
        raise


def _wait_regardless(tasks: list[pool.Task]) -> None:
    """The workers must be out of the arrays before those can be freed, even if Ctrl-C is pressed again."""
    while tasks:
        try:
            tasks[-1].finish()
            tasks.pop()
        except KeyboardInterrupt:
            continue
