"""Runs a program over a range of fibers, on the calling thread and the pool."""

import struct
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from axiswise.backends.cpu import pool
from axiswise.backends.cpu.driver import FUEL
from axiswise.backends.cpu.layout import PAYLOAD, VIEWS, Access, Context, Job, Status
from axiswise.backends.cpu.program import Program, load_copy_routine, load_driver
from axiswise.plan.schedule import Sharing, prefetch_path
from axiswise.plan.space import Layout, Space

_FUEL_ALONE = 1 << 14  # About as long as waking a worker takes, several times over.
Span = tuple[int, int]


@dataclass
class Outcome:
    """If `status` is not DONE, it is that of the first batch that failed, and `unfinished` starts there."""

    status: int
    threads: int
    unfinished: list[Span] = field(default_factory=list)
    gang: int = 0
    site: int = 0
    payload: bytes = b""


@dataclass
class Launch:
    program: Program
    lanes: int
    space: Space
    addresses: Sequence[int]
    layouts: Sequence[Layout]
    accesses: Sequence[Access]
    arguments: Sequence[int | float]
    budget: int

    def run(self, span: Span, sharing: Sharing) -> Outcome:
        job = self._job(span, sharing)
        contexts = [self._context(job)]
        if sharing.alone and sharing.threads > 1:
            contexts[0][Context.MAY_PAUSE], contexts[0][Context.FUEL] = 1, _FUEL_ALONE
        if sharing.alone or sharing.threads == 1:
            load_driver().work_and_listen(contexts[0].buffer_info()[0])
        if sharing.threads > 1 and (not sharing.alone or contexts[0][Context.STATUS] == Status.PAUSED):
            contexts = [self._context(job) for _ in range(sharing.threads)]
            _run_together(job, contexts)
        stopped = sorted(
            (c for c in contexts if c[Context.STATUS]), key=lambda context: context[Context.POSITION]
        )
        if not stopped:
            return Outcome(Status.DONE, len(contexts))
        unfinished = [(context[Context.POSITION], context[Context.CHUNK_END]) for context in stopped]
        unfinished += [(job[Job.NEXT], span[1])] if job[Job.NEXT] < span[1] else []
        first = stopped[0]
        details = first[Context.GANG], first[Context.SITE], first[PAYLOAD:VIEWS].tobytes()
        return Outcome(first[Context.STATUS], len(contexts), unfinished, *details)

    def _job(self, span: Span, sharing: Sharing) -> "array[int]":
        space, job = self.space, array("q", bytes(8 * len(Job)))
        starts = {Job.ARGUMENTS: len(job)}
        formats = "".join(
            "d" if isinstance(number, float) else "q" if number < 0 else "Q" for number in self.arguments
        )
        job.frombytes(struct.pack(formats, *self.arguments))
        starts[Job.SHAPE] = len(job)
        job.extend(space.shape)
        starts[Job.OPERANDS] = len(job)
        for address, layout, access, strides in zip(
            self.addresses, self.layouts, self.accesses, space.strides, strict=True
        ):
            in_place = access & (Access.SHARED if self.lanes > 1 else Access.SHARED | Access.DIRECT)
            copy = 0 if in_place else load_copy_routine(layout.item_size)
            ahead = prefetch_path(layout, strides[-1], self.lanes, sharing.batch)
            job.extend(
                (address, layout.rows, layout.row_stride, layout.item_size, access, copy, *ahead, *strides)
            )
        for position, start in starts.items():
            job[position] = job.buffer_info()[0] + 8 * start
        job[Job.NEXT] = job[Job.START] = span[0]
        job[Job.LIMIT] = job[Job.END] = span[1]
        job[Job.CHUNK], job[Job.BATCH], job[Job.LANES] = sharing.chunk, sharing.batch, self.lanes
        job[Job.KERNEL], job[Job.BUDGET] = self.program.address, self.budget
        job[Job.RANK], job[Job.OPERAND_COUNT] = len(space.shape), len(self.layouts)
        return job

    def _context(self, job: "array[int]") -> "array[int]":
        context = array(
            "q", bytes(8 * self.program.context_words + 64)
        )  # The extra line keeps threads apart.
        context[Context.FUEL], context[Context.JOB] = FUEL, job.buffer_info()[0]
        return context


def _run_together(job: "array[int]", contexts: list["array[int]"]) -> None:
    driver = load_driver()
    own, *others = (context.buffer_info()[0] for context in contexts)
    tasks = [pool.Task(partial(driver.work, address)) for address in others]
    try:
        pool.submit(tasks)
        driver.work_and_listen(own)
        for task in tasks:
            task.finish()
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
