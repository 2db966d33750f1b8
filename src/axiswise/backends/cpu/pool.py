"""The package's own worker threads. OpenMP's would not survive `fork`."""

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from queue import SimpleQueue

from axiswise.system import around_fork


class Task:
    """Runs at most once, on a worker, unless the caller withdraws it first."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._claim = threading.RLock()
        self.error: BaseException | None = None

    def run(self) -> None:
        if self._claim.acquire(blocking=False):
            try:
                self._work()
            except SystemError as error:  # How ctypes reports an exception that a ufunc's loop has set.
                self.error = error.__cause__ or error
            finally:
                self._claim.release()

    def finish(self) -> None:
        """Withdraws it, or waits if it has started: in short spells, since Windows hears no Ctrl-C in one."""
        while not self._claim.acquire(timeout=0.05):
            pass


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.tasks: SimpleQueue[Task] = SimpleQueue()
        self.size = 0
        self.growing = threading.Lock()

    def submit(self, tasks: list[Task]) -> None:
        """If the system refuses more threads, as under a cap on memory, the tasks left over never run."""
        with self.growing, suppress(RuntimeError):
            while self.size < len(tasks):
                worker = threading.Thread(target=self.serve, name=f"axiswise-{self.size}", daemon=True)
                Context().run(worker.start)  # It may inherit a context, and would keep this call's arrays.
                self.size += 1
        for task in tasks[: self.size]:
            self.tasks.put(task)

    def serve(self) -> None:
        while True:
            self.tasks.get().run()


_POOL = _Pool()
submit = _POOL.submit
around_fork(after_in_child=_POOL.reset)
