"""Turns LLVM IR into code that is loaded in this process."""

import ctypes
import os
import weakref
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import count
from typing import Any, Literal, NamedTuple

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager

from axiswise.system import CODE_MODEL, HAS_JIT_LINK, LOCK, TRIPLE_SUFFIX

Effort = Literal["light", "standard", "full"]
_VECTOR_SIZES = {"haswell": 32, "x86-64-v3": 32, "skylake-avx512": 64, "x86-64-v4": 64}
_LIBRARIES_PER_SESSION = 64
_BASICS = """define double @basics(ptr %place, double %x) {
  %old = atomicrmw xchg ptr %place, i64 0 monotonic, align 8
  %sum = fadd double %x, %x
  ret double %sum
}"""
_names = count()


class Processor(NamedTuple):
    name: str
    features: str
    vector_size: int

    @property
    def has_mask_registers(self) -> bool:
        return self.vector_size == 64

    @property
    def writes_past_the_cache(self) -> bool:
        """Whether that pays even on one thread. On Intel's servers it takes many."""
        return self.name.startswith("znver")


@cache
def processor() -> Processor:
    """This machine's, or the lesser one that AXISWISE_CPU names in LLVM's terms."""
    with LOCK:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        host, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
        if name := os.environ.get("AXISWISE_CPU"):
            if not _is_known(name, "+64bit" * ("64bit" in features)):  # Without that, x86 would abort.
                raise ValueError(f"AXISWISE_CPU must be a name in LLVM, such as {host}, not {name!r}")
            return Processor(name, "", _VECTOR_SIZES.get(name, 16))
    has_avx512 = all(features.get(f"avx512{part}") for part in ("f", "bw", "dq", "vl"))
    return Processor(host, features.flatten(), 64 if has_avx512 else 32 if features.get("avx2") else 16)


def _is_known(name: str, features: str) -> bool:
    """LLVM takes any name. One that it does not know has no features, so the simplest code needs routines."""
    code = _new_machine(name, features).emit_assembly(llvm.parse_assembly(_BASICS))
    return "__adddf3" not in code and "__atomic" not in code


def _new_machine(name: str, features: str) -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple() + TRIPLE_SUFFIX)
    return target.create_target_machine(name, features, opt=2, **CODE_MODEL)


@cache
def _machine() -> Any:
    return _new_machine(processor().name, processor().features)


@lru_cache(maxsize=1)
def _session(generation: int) -> Any:
    """A session keeps some of every library that it has loaded, until the last of them is gone."""
    processor()
    return llvm.create_lljit_compiler(use_jit_link=HAS_JIT_LINK)


def _optimized(text: str, effort: Effort) -> Any:
    machine = _machine()
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3 if effort == "full" else 1)
    for option in ("loop_vectorization", "slp_vectorization", "loop_interleaving", "loop_unrolling"):
        setattr(tuning, option, effort == "full")
    builder = llvm.create_pass_builder(machine, tuning)
    run_passes(_light_passes() if effort == "light" else builder.getModulePassManager(), module, builder)
    return module


def _light_passes() -> Any:
    """For code that is in vectors, and hoisted, already. Even -O1 would take eight times as long.

    Inlining comes late, since a function is how the emitter hides something from the combiner.
    """
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_always_inliner_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    return passes


def run_passes(passes: Any, module: Any, builder: Any) -> None:
    passes.run(module, builder)
    NewPassManager._dispose(passes)  # llvmlite's `close` frees nothing here, and 60 KB would leak.
    passes.detach()


def inlined(text: str) -> str:
    """With each function that is marked `alwaysinline` inlined, and nothing else changed."""
    with LOCK:  # LLVM's objects must die inside it too, so they are another function's variables.
        return _inline(text)


def _inline(text: str) -> str:
    module, passes = llvm.parse_assembly(text), llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    run_passes(passes, module, llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options()))
    return str(module)


def machine_code(text: str, effort: Effort) -> bytes:
    with LOCK:
        return bytes(_machine().emit_object(_optimized(text, effort)))


class Library:
    """Machine code, which is unloaded when this object dies."""

    def __init__(self, code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> None:
        with LOCK:
            builder = llvm.JITLibraryBuilder().add_object_img(code)
            for name, address in imports.items():
                builder.import_symbol(name, address)
            for name in exports:
                builder.export_symbol(name)
            number = next(_names)
            session = _session(number // _LIBRARIES_PER_SESSION)
            self._tracker = builder.add_current_process().link(session, f"axiswise{number}")
        weakref.finalize(self, _unload, self._tracker).atexit = False

    def __getitem__(self, name: str) -> int:
        return int(self._tracker[name])


def _unload(tracker: Any) -> None:
    with LOCK:
        tracker.close()


def assembly(text: str, effort: Effort) -> str:
    with LOCK:
        return str(_machine().emit_assembly(_optimized(text, effort)))


def address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
