"""The native code that all kernels share: claiming work, staging tiles, exits, scratch and polling."""

from axiswise.backends.cpu.layout import (
    EXITED_LANES,
    ROOM_OFFSET,
    VIEWS,
    BatchView,
    Context,
    Job,
    Place,
    Slot,
    Status,
    Use,
)
from axiswise.backends.cpu.words import Routine, Variable, Word
from axiswise.backends.work import NOT_RUN
from axiswise.plan.streaming import HUGE_PAGE
from axiswise.system import MADV_HUGEPAGE

FUEL = 1 << 20  # Rounds between polls: a few milliseconds, so that retaking the GIL costs nothing.
_ALIGNMENT = 64
EXPORTS = ("axiswise_work", "axiswise_work_and_listen", "axiswise_poll", "axiswise_grow")
IMPORTS = (
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
    "PyErr_CheckSignals",
    "PyLong_FromLongLong",
    "PyObject_CallOneArg",
    "PyIter_Next",
    "Py_DecRef",
    "PyMem_RawMalloc",
    "PyMem_RawFree",
)


def driver_text() -> str:
    w = Routine()
    for write in (
        _report,
        _poll,
        _grow,
        _locate,
        _transfer,
        _count_unmarked,
        _run_batch,
        _mark,
        _run_chunks,
        _work,
        _work_and_listen,
    ):
        write(w)
    return w.module()


def _limit(w: Routine, job: Word) -> Word:
    return w.word(f"load atomic i64, ptr {job.field(Job.LIMIT).pointer()} monotonic, align 8")


def _lower_limit(w: Routine, job: Word, position: Word | int, field: Job = Job.LIMIT) -> None:
    w.let(f"atomicrmw min ptr {job.field(field).pointer()}, i64 {position} monotonic")


def _report(w: Routine) -> None:
    """Steps `watching.watch`, whose address is imported as a symbol. Returns 0 if that raises."""
    with w.function("report", 1) as (context,):
        with w.when(context[Context.WATCHER].equals(0)):
            w.declarations["@axiswise_watch = external global i8"] = None
            watch = w.word("ptrtoint ptr @axiswise_watch to i64")
            with w.when(address := w.external("PyLong_FromLongLong", context)):
                context[Context.WATCHER] = w.external("PyObject_CallOneArg", watch, address)
                w.external("Py_DecRef", address, returns="void")
        with w.when(context[Context.WATCHER]):
            step = w.external("PyIter_Next", context[Context.WATCHER])
            w.external("Py_DecRef", step, returns="void")
            w.finish(step)


def _poll(w: Routine) -> None:
    """Returns whether to stop. A signal handler's exception stays set until the driver returns to Python."""
    with w.function("axiswise_poll", 1) as (context,):
        job = context[Context.JOB]
        context[Context.FUEL] = FUEL
        context[Context.MAY_PAUSE] = (context[Context.MAY_PAUSE] * 2).at_most(2)
        with w.when(context[Context.THREAD_STATE]):
            w.external("PyEval_RestoreThread", context[Context.THREAD_STATE], returns="void")
            with w.only_if(w.let(f"icmp ne i32 {w.external('PyErr_CheckSignals', returns='i32')}, 0")):
                _lower_limit(w, job, -1)
            with w.when(_limit(w, job) >= 0), w.when(w.run("report", context).equals(0)):
                _lower_limit(w, job, -1)
            w.external("PyEval_SaveThread")
        w.finish(context[Context.POSITION] > _limit(w, job))


def _grow(w: Routine) -> None:
    """Gives a slot more than `rows` rows. Its old block lives on, since some lanes may still hold it."""
    with w.function("axiswise_grow", 4) as (context, position, rows, row_size):
        slot, left = context.field(position), context[Context.JOB][Job.BUDGET] - context[Context.ALLOCATED]
        with w.when(rows >= left // row_size):
            w.finish(0)
        room = (rows + 1).at_least(slot[Slot.ROOM] * 2).at_most(left // row_size)
        block = w.external("PyMem_RawMalloc", room * row_size + 2 * _ALIGNMENT)
        with w.when(block):
            block[0], context[Context.BLOCKS] = context[Context.BLOCKS], block
            context[Context.ALLOCATED] += room * row_size
            start = (block + (16 + _ALIGNMENT - 1)) & -_ALIGNMENT
            if MADV_HUGEPAGE:  # As NumPy does. Faulting in small pages takes longer than filling them.
                with w.when(room * row_size >= 2 * HUGE_PAGE):
                    first, end = (
                        (start + (HUGE_PAGE - 1)) & -HUGE_PAGE,
                        (start + room * row_size) & -HUGE_PAGE,
                    )
                    w.external("offer_pages", first, end - first, MADV_HUGEPAGE, returns="void")
            start[0] = 0  # This tells that a table is new.
            start[ROOM_OFFSET // 8], slot[Slot.ADDRESS], slot[Slot.ROOM] = room, start, room
        w.finish(block)


def _locate(w: Routine) -> None:
    """The address of the fiber at a position."""
    with w.function("locate", 3) as (job, place, position):
        address, rest = Variable(w, place[Place.ADDRESS]), Variable(w, position)
        with w.counting(job[Job.RANK] - 1) as step:
            axis = job[Job.RANK] - 1 - step
            length = job[Job.SHAPE][axis]
            outer = rest.get() // length
            address.set(address.get() + (rest.get() - outer * length) * place[axis + len(Place)])
            rest.set(outer)
        w.finish(address.get() + rest.get() * place[len(Place)])


def _left_of(length: Word, position: Word) -> Word:
    """How many there are from `position` to the end of its run, if runs have this `length`."""
    return length - (position - position // length * length)


def _lane_stride(job: Word, place: Word) -> Word:
    return place[job[Job.RANK] + (len(Place) - 1)]


def _transfer(w: Routine) -> None:
    """Copies a batch's fibers from `start` to `stop` between an operand and its tile, a run at a time.

    Runs of single elements go several at a time, as the rows of one block.
    """
    with w.function("transfer", 7) as (job, place, view, position, start, stop, copy):
        done, size, length = Variable(w, start), place[Place.ITEM_SIZE], place[Place.RUN]
        with w.forever() as end:
            here, left = position + done.get(), stop - done.get()
            w.leave_if(w.truth(left < 1), end)
            run = _left_of(length, here).at_most(left)
            tile, array = view[BatchView.TILE] + done.get() * size, w.run("locate", job, place, here)
            is_block, runs = place[Place.ROWS].equals(1) & run.equals(length), Variable(w, 1)
            with w.when(is_block):
                runs.set(_left_of(place[Place.RUN_COUNT], here // length).at_most(left // length))
            tile_row = w.choose(is_block, length * size, view[BatchView.ROW_STRIDE])
            array_row = w.choose(is_block, place[Place.RUN_STRIDE], place[Place.ROW_STRIDE])
            rows = runs.get() * place[Place.ROWS]
            w.run(copy, tile, tile_row, array, array_row, _lane_stride(job, place), rows, run)
            done.set(done.get() + runs.get() * run)


def _needs_tile(w: Routine, place: Word, position: Word, is_full: Word, count: Word) -> Word:
    is_whole = is_full & (_left_of(place[Place.RUN], position) >= count)
    return place[Place.USE] < w.choose(is_whole, Use.WHOLE, Use.ALL)


def _operand(job: Word, context: Word, index: Word) -> tuple[Word, Word]:
    place = job[Job.OPERANDS].field(index * (job[Job.RANK] + len(Place)))
    return place, context.field(index * len(BatchView) + VIEWS)


def _count_unmarked(w: Routine) -> None:
    """How many of `count` marks are 0, before the first that is not."""
    with w.function("count_unmarked", 2) as (marks, count):
        done = Variable(w, 0)
        with w.forever() as end:
            w.leave_if(w.truth(done.get() + 8 > count), end)
            w.leave_if(w.truth(w.word(f"load i64, ptr {(marks + done.get()).pointer()}, align 1")), end)
            done.set(done.get() + 8)
        with w.counting(count - done.get()) as step, w.when(marks.byte(done.get() + step)):
            w.finish(done.get() + step)
        w.finish(count)


def _run_batch(w: Routine) -> None:
    """A batch that stops is not copied out.

    With `marks` it is one gang, in which a copy of an unmarked fiber takes the lane of each marked one.
    """
    with w.function("run_batch", 5) as (job, context, position, count, marks):
        lanes, spare = job[Job.LANES], Variable(w, -1)
        gangs, holes = (count + lanes - 1) // lanes, w.choose(marks, count, 0)
        with w.counting(holes) as lane, w.when(marks.byte(lane).equals(0)):
            spare.set(lane)
        with w.when((holes > 0) & (spare.get() < 0)):
            w.finish(Status.DONE)
        is_full = (gangs * lanes).equals(count) & holes.equals(0)
        with w.counting(job[Job.OPERAND_COUNT]) as index:
            place, view = _operand(job, context, index)
            address, size = w.run("locate", job, place, position), place[Place.ITEM_SIZE]
            view[BatchView.ADDRESS], view[BatchView.ROW_STRIDE] = address, place[Place.ROW_STRIDE]
            view[BatchView.GANG_STRIDE] = view[BatchView.AHEAD_GANG_STRIDE] = lanes * _lane_stride(job, place)
            view[BatchView.AHEAD] = address + place[Place.AHEAD]
            view[BatchView.AHEAD_STRIDE] = place[Place.AHEAD_STRIDE]
            with w.when(_needs_tile(w, place, position, is_full, count)):
                row_size = job[Job.BATCH].at_least(lanes) * size
                with w.when(view[BatchView.TILE].equals(0)):
                    slot = index * len(BatchView) + (VIEWS + BatchView.TILE)
                    with w.when(w.run("axiswise_grow", context, slot, place[Place.ROWS], row_size).equals(0)):
                        w.finish(Status.OUT_OF_SCRATCH)
                view[BatchView.ADDRESS], view[BatchView.ROW_STRIDE] = view[BatchView.TILE], row_size
                view[BatchView.GANG_STRIDE] = lanes * size
                with w.when(place[Place.COPY_IN]):
                    w.run("transfer", job, place, view, position, 0, count, place[Place.COPY_IN])

                    def repeat(lane: Word, start: Word, times: Word | int) -> None:
                        target, source = (view[BatchView.TILE] + it * size for it in (start, lane))
                        w.run(
                            place[Place.PAD], target, row_size, source, row_size, 0, place[Place.ROWS], times
                        )

                    with w.counting(holes) as lane, w.when(marks.byte(lane)):
                        repeat(spare.get(), lane, 1)
                    with w.when(gangs * lanes > count):
                        repeat(count - 1, count, gangs * lanes - count)
        status = w.run(job[Job.KERNEL], job[Job.ARGUMENTS], context, gangs)
        with w.when(status):
            w.finish(status)
        with w.counting(job[Job.OPERAND_COUNT]) as index:
            place, view = _operand(job, context, index)
            with w.when(view[BatchView.ADDRESS].equals(view[BatchView.TILE]) & (place[Place.COPY_OUT] > 0)):
                start = Variable(w, 0)
                with w.forever() as end:
                    stop = start.get() + w.run("count_unmarked", marks + start.get(), holes - start.get())
                    stop = w.choose(holes, stop, count)
                    w.run("transfer", job, place, view, position, start.get(), stop, place[Place.COPY_OUT])
                    start.set(stop + 1)
                    w.leave_if(w.truth(start.get() >= count), end)


def _mark(w: Routine) -> None:
    """Marks the lanes that have exited from the gang at `position`, which has `count` real fibers.

    The lanes after a final exit are not needed, and might never end.
    """
    with w.function("mark", 5) as (job, context, position, count, is_final):
        marks, width, first = job[Job.MARKS] + position, job[Job.WIDTH], Variable(w, -1)
        with w.counting(2) as second_try, w.when(first.get() < 0), w.counting(count) as lane:
            # If only a copy has exited, the function has read memory that it never wrote. Then all exit.
            has_exited = (
                context[lane // width + EXITED_LANES] >> (lane - lane // width * width) & 1
            ) | second_try
            is_needless = is_final & (first.get() >= 0)
            with w.when(marks.byte(lane).equals(0) & (has_exited | is_needless)):
                marks.set_byte(lane, w.choose(is_needless, NOT_RUN, context[Context.MARK]))
                first.set(w.choose(first.get() < 0, lane, first.get()))
        with w.when(is_final):
            _lower_limit(w, job, position + first.get(), Job.FINAL)
            _lower_limit(w, job, position + first.get())


def _run_chunks(w: Routine) -> None:
    with w.function("run_chunks", 1) as (context,), w.forever() as finished:
        job = context[Context.JOB]
        lanes = job[Job.LANES]
        with w.when(context[Context.MAY_PAUSE] > 1):
            w.finish(Status.PAUSED)
        claimed = w.word(f"atomicrmw add ptr {job.field(Job.NEXT).pointer()}, i64 {job[Job.CHUNK]} monotonic")
        w.leave_if(w.truth(claimed >= job[Job.END]), finished)
        stop = (claimed + job[Job.CHUNK]).at_most(job[Job.END])
        context[Context.POSITION], context[Context.CHUNK_END] = claimed.at_least(job[Job.START]), stop
        with w.forever() as chunk_finished:
            position = context[Context.POSITION]
            w.leave_if(w.truth(position >= stop), chunk_finished)
            with w.when(context[Context.FUEL] < 0):
                w.run("axiswise_poll", context)
            with w.when(position > _limit(w, job)):
                w.finish(Status.STOPPED)
            most = (stop - position).at_most(job[Job.BATCH])
            in_run = _left_of(job[Job.SHAPE][job[Job.RANK] - 1], position).at_most(most)
            whole = w.choose(job[Job.CROSSES_RUNS], most, in_run) // lanes * lanes
            count, marks = Variable(w, w.choose(whole, whole, most.at_most(lanes))), Variable(w, 0)
            with w.when(job[Job.MARKS]):  # Gangs with no mark go first, and then one with some goes alone.
                unmarked = w.run("count_unmarked", job[Job.MARKS] + position, count.get())
                with w.when(unmarked < count.get()):
                    marks.set(w.choose(unmarked < lanes, job[Job.MARKS] + position, 0))
                    count.set((unmarked // lanes * lanes).at_least(lanes).at_most(count.get()))
            status = w.run("run_batch", job, context, position, count.get(), marks.get())
            context[Context.FUEL] -= count.get() // lanes + 16
            is_final = status.equals(Status.EXITED_FINALLY)
            may_retry = (status.equals(Status.EXITED) | is_final) & (job[Job.MARKS] > 0)
            with w.when(may_retry):
                before = context[Context.GANG] * lanes
                w.run(
                    "mark", job, context, position + before, (count.get() - before).at_most(lanes), is_final
                )
            with w.when((status > 0) & may_retry.equals(0)):
                _lower_limit(w, job, position)
                w.finish(status)
            context[Context.POSITION] = w.choose(status, position, position + count.get())


def _work(w: Routine) -> None:
    with w.function("axiswise_work", 1) as (context,):
        with w.counting(context[Context.TOUCH_SIZE], HUGE_PAGE) as offset:
            byte = (context[Context.TOUCH_START] + offset).pointer()
            w.let(f"atomicrmw volatile or ptr {byte}, i8 0 monotonic")  # Another thread may be writing it.
        context[Context.STATUS] = w.run("run_chunks", context)
        w.do("fence seq_cst")  # Stores that go past the cache are not ordered by less.
        with w.forever() as end:
            block = context[Context.BLOCKS]
            w.leave_if(w.truth(block.equals(0)), end)
            context[Context.BLOCKS] = block[0]
            w.external("PyMem_RawFree", block, returns="void")


def _work_and_listen(w: Routine) -> None:
    """For the calling thread, which holds the GIL."""
    with w.function("axiswise_work_and_listen", 1) as (context,):
        context[Context.THREAD_STATE] = w.external("PyEval_SaveThread")
        w.run("axiswise_work", context)
        w.external("PyEval_RestoreThread", context[Context.THREAD_STATE], returns="void")
        w.external("Py_DecRef", context[Context.WATCHER], returns="void")
        context[Context.WATCHER] = 0
