"""The PTX assembles, keeps NumPy's rounding, and uses the GPU as it is meant to."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from oracle import DTYPES

import axiswise as aw
from axiswise.backends.cuda.launch import GridLaunch
from axiswise.backends.cuda.program import program_for
from axiswise.ir.nodes import Const, Kernel, Op, Operand, Var
from axiswise.ir.primitives import COMPARISONS, OVERFLOW_TESTS
from axiswise.ir.types import BOOL, F32, F64, I32, I64, PTR, U16, Type
from axiswise.plan.gpu import GpuSchedule, Way
from benchmarks import workloads
from benchmarks.suites import expressions, fibers


def tool(name):
    folders = [] if shutil.which(name) else pytest.importorskip("nvidia.cu13").__path__
    return shutil.which(name, path=os.pathsep.join(f"{it}/bin" for it in folders) or None)


@pytest.fixture(scope="module")
def assemble(tmp_path_factory):
    """Gives what `ptxas` reports for sm_80 and sm_90."""
    ptxas, source = tool("ptxas"), tmp_path_factory.mktemp("ptx") / "kernel.ptx"

    def run(ptx):
        assert not re.search(r"\b(add|sub|mul)\.f(32|64)|\.approx|\.ftz|\.full", ptx), "rounding is left open"
        source.write_text(ptx)
        reports = [
            subprocess.run(
                [ptxas, "-v", f"-arch={gpu}", source, "-o", os.devnull], capture_output=True, text=True
            )
            for gpu in ("sm_80", "sm_90")
        ]
        assert not any(report.returncode for report in reports), [report.stderr for report in reports]
        return "".join(report.stderr for report in reports)

    return run


def ptx_of(call):
    with aw.options(simulate_cuda=True, strict=True), aw.explain() as runs:
        call()
    return [run.assembly for run in runs]


NUMBERS = [type for type in Type if type not in (BOOL, PTR) and not type.is_complex]
ON_FLOATS = {1: "neg abs sqrt floor ceil trunc rint byteswap", 2: "add sub mul div copysign", 3: "fma"}
ON_INTEGERS = {1: "neg abs not popcount leading_zeros", 2: "add sub mul quot rem min max and or xor shl shr"}


@pytest.mark.parametrize("type", NUMBERS)
def test_every_primitive(assemble, type):
    source, result, values = Var(PTR), Var(PTR), [Var(type) for _ in range(3)]
    body = [Op(value, "load", (source, Const(I64, i))) for i, value in enumerate(values)]

    def keep(name, result_type, *args):
        body.append(Op(value := Var(result_type), name, args))
        if result_type is BOOL:
            body.append(Op(Var(type), "select", (value, *values[:2])))
        body.append(Op(Var(BOOL), "store", (result, Const(I64, len(body)), body[-1].result)))

    for count, names in (ON_FLOATS if type.is_float else ON_INTEGERS).items():
        for name in names.split():
            keep(name, type, *values[:count])
    for name in (*COMPARISONS, *(() if type.is_float else OVERFLOW_TESTS)):
        keep(name, BOOL, *values[:2])
    for other in {BOOL, *NUMBERS} - {type}:
        keep("cast", other, values[0])
    own = {
        F32: [("bitcast", I32), ("to_half", U16)],
        F64: [("bitcast", I64)],
        U16: [("from_half", F32), ("byteswap", U16)],
    }
    for name, other in own.get(type, ()):
        keep(name, other, values[0])
    kernel = Kernel([Operand(source, type), Operand(result, type, is_result=True)], [], frozenset(), body)
    for is_narrow in (True, False):
        schedule = GpuSchedule(2, (Way.DIRECT, Way.DIRECT), is_narrow, is_aligned=is_narrow, is_dry=False)
        assemble(program_for(kernel, schedule, 1 << 15).assembly())


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_schedule(assemble, dtype):
    x = np.ones((160, 64), dtype)
    marks = {
        r"ld\.global\S*\.v[24]\.b(32|64)": lambda: aw.less(x, aw.flip(x, 1)).eval(),
        r"st\.global": lambda: aw.less(x[:, ::3], 1),
        r"match\.all\.sync": lambda: aw.apply_along_axis(np.maximum.accumulate, 1, x),
        r"shfl\.sync": lambda: aw.apply_along_axis(np.sum, 1, x),
        r"ld\.shared": lambda: aw.dim_apply(lambda x: x.sort(), x, axis=1),
    }
    for mark, call in marks.items():
        (ptx,) = ptx_of(call)
        assert re.search(mark, ptx), mark
        assemble(ptx)


def assert_no_spills(report):
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("workload", fibers.WITH_LOOPS + fibers.WITH_NUMPY, ids=lambda it: it.func.__name__)
def test_the_fiber_workloads_do_not_spill(assemble, workload, axis):
    x = workload.fill(
        np.random.default_rng(0), (workload.length, 256) if axis == 0 else (256, workload.length)
    )
    (ptx,) = ptx_of(lambda: aw.apply_along_axis(workload.func, axis, x, *workload.args))
    assert_no_spills(assemble(ptx))


@pytest.mark.parametrize("case", expressions.CASES, ids=lambda case: case.name)
def test_the_expressions_do_not_spill_and_stream_16_bytes_at_a_time(assemble, case):
    func = case.prepare.args[0]
    shape = (1024, 3) if func in (workloads.cross, workloads.unit_normals) else (512, 512)
    arrays = [np.ones(shape, np.float32) for _ in range(func.__code__.co_argcount)]
    first, *rest = ptx_of(lambda: aw.fuse(func)(*arrays))
    for ptx in (first, *rest):
        assert_no_spills(assemble(ptx))
    if func not in (
        workloads.less_transposed,
        workloads.count_above,
        workloads.column_error,
        workloads.transcendental,
    ):
        assert len(re.findall(r"ld\.global\S*\.(v4\.b32|v2\.b64)", first)) >= len(arrays)


def innermost_loops(folder, function, x, axis, *args):
    """The names of the instructions in each, in the machine code for sm_90."""
    (ptx,) = ptx_of(lambda: aw.apply_along_axis(function, axis, x, *args))
    (folder / "k.ptx").write_text(ptx)
    subprocess.run([tool("ptxas"), "-arch=sm_90", "k.ptx", "-o", "k.cubin"], cwd=folder, check=True)
    listing = subprocess.check_output([tool("nvdisasm"), "-c", "k.cubin"], cwd=folder, text=True)
    loops = re.findall(
        r"^(\.L_x_\d+):\n((?:(?!^\.L_x_).)*?BRA[^\n]*\(\1\))", listing, re.DOTALL | re.MULTILINE
    )
    return [re.findall(r"\*/\s+(?:@!?\w+ )?([A-Z0-9]+)", body) for _, body in loops]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_recurrence_takes_few_instructions_an_element(tmp_path, axis):
    loops = innermost_loops(tmp_path, workloads.ewma, np.ones((256, 256), np.float32), axis, 0.1)
    (steps,) = [loop for loop in loops if "FMUL" in loop]
    assert steps.count("FADD") == 4 and len(steps) <= 4 * 12
    fetches = [loop for loop in loops if loop.count("LDG") > 1]
    assert fetches and all(len(loop) <= 6 * loop.count("LDG") for loop in fetches)


@pytest.mark.parametrize("axis", [0, 1])
def test_running_sums_stay_in_registers(tmp_path, axis):
    loops = innermost_loops(tmp_path, np.sum, np.ones((256, 256), np.float32), axis)
    reading = [loop for loop in loops if "FADD" in loop and {"LDG", "LDS"} & set(loop)]
    assert reading and not any({"LDL", "STL"} & set(loop) for loop in reading)


def test_a_power_of_singles_takes_no_doubles():
    x = np.ones((64, 64), np.float32)
    (ptx,) = ptx_of(lambda: (aw.lazy(x) ** x).eval())
    assert "fma.rn.f32" in ptx and "f64" not in ptx


def test_four_blocks_fit_a_multiprocessor(monkeypatch):
    sizes, start = [], GridLaunch.__post_init__
    monkeypatch.setattr(GridLaunch, "__post_init__", lambda it: start(it) or sizes.append(it.grid))
    ptx_of(lambda: aw.apply_along_axis(workloads.fill_gaps, 1, np.ones((300, 120), np.float32)))
    assert sizes and all(4 * 128 * shared // threads <= 227 << 10 for _, threads, shared in sizes)
