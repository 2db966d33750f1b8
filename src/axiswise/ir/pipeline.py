"""The passes, in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from axiswise.ir.allocation import allocate_scratch
from axiswise.ir.bounds import settle_tests
from axiswise.ir.dead_code import remove_dead_code
from axiswise.ir.forwarding import forward_results
from axiswise.ir.fusion import fuse_arrays
from axiswise.ir.hoisting import hoist_invariants
from axiswise.ir.inspection import inspected
from axiswise.ir.narrowing import narrow_integers
from axiswise.ir.nodes import TRUE, ZERO, Const, Exit, Kernel, Op, When, operations
from axiswise.ir.registers import keep_in_registers
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.simplify import simplify
from axiswise.ir.types import I64
from axiswise.ir.unravelling import count_rows_and_columns
from axiswise.ir.unrolling import unroll_small_loops

Pass = Callable[[Kernel], Kernel]


def optimize(kernel: Kernel, *, side_by_side: bool, longest: int, on_gpu: bool = False) -> Kernel:
    """Prepares the front end's kernel for the emitter. The result is valid for arrays up to `longest`."""
    passes: list[tuple[str, Pass]] = [
        ("resolving the schedule", _tidied(_ScheduleResolver(side_by_side, on_gpu).rewrite)),
        ("leaving at calls", _tidied(_leave_at_calls) if on_gpu else lambda it: it),
        ("settling tests", _tidied(partial(settle_tests, longest=longest))),
        ("keeping matrices in registers", _in_registers),
        ("forwarding results", forward_results),
        ("fusing arrays", fuse_arrays),
        ("allocating scratch", _tidied(allocate_scratch)),
        ("settling tests again", _tidied(partial(settle_tests, longest=longest))),
        ("narrowing integers", _tidied(partial(narrow_integers, longest=longest))),
    ]
    if not on_gpu:  # There LLVM hoists, and counters would keep a team from dealing out a loop.
        passes += [
            ("counting rows and columns", count_rows_and_columns),
            ("hoisting invariants", lambda it: remove_dead_code(hoist_invariants(it))),
        ]
    kernel = inspected(kernel, "tracing")
    for step, run in passes:
        kernel = inspected(run(kernel), step)
    return kernel


def _in_registers(kernel: Kernel) -> Kernel:
    """Only with matrices. Running sums are better left in a loop, for LLVM's vectors or a GPU's team."""
    if not kernel.has_matrices or (unrolled := unroll_small_loops(kernel)) is kernel:
        return kernel
    return _tidied(keep_in_registers)(inspected(remove_dead_code(unrolled), "unrolling"))


def _tidied(run: Pass) -> Pass:
    """Simplifies what a pass has changed. One that finds nothing to do gives its kernel back."""

    def run_and_tidy(old: Kernel) -> Kernel:
        return old if (new := run(old)) is old else remove_dead_code(simplify(remove_dead_code(new)))

    return run_and_tidy


class _ScheduleResolver(Rewriter):
    """Answers the library's questions about the schedule, so that it keeps only the algorithm that suits."""

    def __init__(self, side_by_side: bool, on_gpu: bool) -> None:
        super().__init__()
        self.side_by_side, self.has_gangs = side_by_side, side_by_side and not on_gpu
        self.answers = {"side_by_side": side_by_side, "on_gpu": on_gpu, "never": False}

    def op(self, old: Op) -> None:
        if old.name in self.answers:
            self.values[old.result] = Const(old.result.type, self.answers[old.name])
        elif old.name == "one_lane" and not (self.has_gangs and old.args[0] == TRUE):
            return
        elif old.name == "table" and self.answers["on_gpu"]:  # There each fiber fills its own.
            super().op(replace(old, name="alloc"))
        elif old.name == "gang_any" and not self.side_by_side:
            self.values[old.result] = self.value(old.args[0])
        elif old.name == "gang_max" and not self.side_by_side:
            self.values[old.result] = self.emit("max", I64, self.value(old.args[0]), ZERO)
        else:
            super().op(old)


def _leave_at_calls(kernel: Kernel) -> Kernel:
    """A GPU cannot call the host's code. Dead code is gone by now, so an unused call costs nothing."""
    return _CallRemover().rewrite(kernel) if operations(kernel.body, "call") else kernel


class _CallRemover(Rewriter):
    def op(self, old: Op) -> None:
        if old.name == "call" and isinstance(site := old.args[0], Const):
            self.out.append(When(TRUE, [Exit(int(site.value), is_final=False)]))
        super().op(old)
