"""Turns LLVM IR into PTX, which the driver compiles for whichever GPU it has."""

import re
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from axiswise.backends.cpu import jit
from axiswise.backends.cuda.writer import GLOBAL, SHARED
from axiswise.system import LOCK

_OLDEST_GPU = "sm_70"  # The first whose lanes make progress on their own, as the status record's lock needs.
_SHARED_MEMORY = f"""
@shared = external addrspace(3) global [0 x i8], align 16
define internal {SHARED} @shared_memory() alwaysinline {{
  ret {SHARED} @shared
}}"""
_WIDE_STEP = f"""
define internal {GLOBAL} @wide_step({GLOBAL} %start, i32 %steps, i32 %stride) alwaysinline {{
  %address = call {GLOBAL} asm "mad.wide.s32 $0, $1, $2, $3;", "=l,r,r,l"
    (i32 %steps, i32 %stride, {GLOBAL} %start) memory(none) nounwind willreturn
  ret {GLOBAL} %address
}}"""
_FEW_WORDS = 512  # More parameters take PTX 8.1, and a driver from CUDA 12.1 on.


@cache
def _machine(version: int) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    return target.create_target_machine(_OLDEST_GPU, f"+ptx{version}", opt=2)


def ptx_of(text: str, words: int) -> str:
    with LOCK:  # LLVM's objects must die inside it too, so they are another function's variables.
        return _compile(text, words)


def _compile(text: str, words: int) -> str:
    machine = _machine(70 if words <= _FEW_WORDS else 81)
    header = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n'
    text = re.sub(r"declare .*@(shared_memory|wide_step).*", "", text)
    module = llvm.parse_assembly(header + text + _SHARED_MEMORY + _WIDE_STEP)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    jit.run_passes(builder.getModulePassManager(), module, builder)
    return str(machine.emit_assembly(module))
