"""The disk cache, as later processes see it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from oracle import run_python
from systems import ON_WINDOWS, ON_X86, needs_posix

import axiswise as aw
from axiswise import system
from axiswise.backends import cache

pytestmark = pytest.mark.cpu_only

SCRIPT = """
import json, sys, numpy as np, axiswise as aw
{prelude}
def helper(v):
    return v * {factor}
def f(x):
    return helper(x[np.argmax(x) - 1]) + x[{index}]
x = np.random.default_rng(0).random((7, 40))
with aw.options(strict=True), aw.explain() as runs:
    try:
        np.testing.assert_equal(aw.apply_along_axis(f, 0, x), np.apply_along_axis(f, 0, x))
        error = None
    except IndexError as raised:
        error = [str(raised), *raised.__notes__]
found = dict(modules=[*sys.modules], text=str(runs), error=error, assembly={assembly})
print(json.dumps(found | dict(cache=runs and runs[0].cache)))
"""


def start(folder, prelude="", factor=2.0, index=0, assembly=None, **environment):
    source = SCRIPT.format(prelude=prelude, factor=factor, index=index, assembly=assembly)
    environment = {**os.environ, "AXISWISE_CACHE_DIR": str(folder), "PYTHONHASHSEED": "random", **environment}
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", source], env=environment, stdout=subprocess.PIPE, text=True
    )


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return json.loads(output)


def run(folder, **changes):
    return finish(start(folder, **changes))


def entries(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Several processes fill it at once."""
    folder = tmp_path_factory.mktemp("shared") / "cache"
    assert "miss" in [finish(process)["cache"] for process in [start(folder) for _ in range(3)]]
    return folder


@pytest.fixture
def warm(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


def test_a_later_process_compiles_nothing(warm):
    before = entries(warm)
    found = run(warm, prelude="import llvmlite.binding; del llvmlite.binding.parse_assembly")
    assert found["cache"] == "disk" and "cached on disk" in found["text"]
    assert entries(warm) == before


def test_a_later_process_does_not_even_load_the_compiler(warm):
    modules = run(warm, prelude="import contextlib; aw.explain = contextlib.nullcontext")["modules"]
    slow = (
        "library",
        "frontend.tracer",
        "ir.pipeline",
        "backends.emitter",
        "expressions.expr",
        "holders.dispatch",
        "sparse",
    )
    assert not {f"axiswise.{name}" for name in slow} & set(modules)


def test_the_traces_of_windows_and_groups_are_stored(tmp_path):
    source = """
        import numpy as np, axiswise as aw
        from axiswise.runtime import specializations
        {prelude}
        def f(x):
            return x[-1] * {factor}
        x = np.arange(6.0)
        with aw.options(strict=True):
            assert (aw.rolling_apply(f, x, window=2, min_periods=1) == x * {factor}).all()
            assert (aw.generic_filter(x, f, 2) == x * {factor}).all()
            assert (aw.group_apply(f, x, by=x // 2) == x[1::2] * {factor}).all()
    """
    for prelude, factor in ("", 2), ("del specializations._trace", 2), ("", 3):
        run_python(source.format(prelude=prelude, factor=factor), AXISWISE_CACHE_DIR=str(tmp_path))


# A later process reuses a trace without reading the function's code, so each of these must be noticed.
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("K = 2", "K = 2.5"),
        ("K = np.float32(2)", "K = np.arange(7.0)"),
        ("def K_(): return 2\nK = 1", "def K_(): return 3\nK = 1"),
        ("def K_(k=2): return k\nK = 1", "def K_(k=3): return k\nK = 1"),
        ("K = 1; np.pi = 3.0", "K = 1; np.pi = 4.0"),
        ("K = 1", "K = 1; np.floor = np.ceil"),
        ("K = 1", "K = 1; max = min"),
        ("K = 1; MODE = 'up'", "K = 1; MODE = 'down'"),
        ("K = 1; SIZES = {'a': 1, 'b': 2}", "K = 1; SIZES = {'b': 1, 'a': 5}"),
    ],
)
def test_nothing_goes_stale_between_processes(tmp_path, first, second):
    source = """
import numpy as np, axiswise as aw
import axiswise.library; aw.library.load_all()  # Before NumPy is tampered with.
MODE, SIZES, K_ = "up", dict(a=0), lambda: 0
{setting}
def f(x):
    return np.floor(x * np.pi) * K + K_() + max(x[0], x[1]) + (MODE == "up") + SIZES["a"]
x = np.random.default_rng(0).random((7, 4))
with aw.options(strict=True):
    np.testing.assert_equal(aw.apply_along_axis(f, 0, x), np.apply_along_axis(f, 0, x))
"""
    for setting in (first, second):
        program = source.format(setting=setting)
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"AXISWISE_CACHE_DIR": str(tmp_path)},
            check=True,
        )


def test_a_moved_function_is_found_and_explained_at_its_new_line(warm):
    found = run(warm, prelude="\n" * 10, assembly="runs[0].assembly")
    assert found["cache"] == "disk"
    assert "<string>:17: a gather" in found["text"] and "kernel" in found["assembly"]


def test_a_changed_helper_is_a_miss(warm):
    assert run(warm, factor=3.0)["cache"] == "miss"


def test_another_processor_is_a_miss(warm):
    assert run(warm, AXISWISE_CPU="x86-64" if ON_X86 else "generic")["cache"] == "miss"


def test_another_version_is_a_miss(warm, tmp_path):
    package = shutil.copytree(Path(aw.__file__).parent, tmp_path / "upgraded" / "axiswise")
    assert [run(warm, PYTHONPATH=str(package.parent))["cache"] for _ in range(2)] == ["miss", "disk"]
    with open(package / "backends" / "emitter.py", "a") as file:
        file.write("\n")
    assert run(warm, PYTHONPATH=str(package.parent))["cache"] == "miss"


def test_cached_code_raises_as_new_code_does(warm):
    first, second = run(warm, index=7), run(warm, index=7)
    assert (first["cache"], second["cache"]) == ("miss", "disk")
    assert first["error"] == second["error"] and "out of bounds" in second["error"][0]


def test_damaged_entries_are_compiled_again(warm):
    for path in entries(warm):
        path.write_bytes(path.read_bytes()[:-9])
    assert [run(warm)["cache"] for _ in range(2)] == ["miss", "disk"]


@needs_posix("limits on the size of files")
def test_a_full_disk_costs_only_a_compilation(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"
    assert run(tmp_path, prelude=full, PYTHONDONTWRITEBYTECODE="1")["cache"] == "miss"
    assert entries(tmp_path) == []


@needs_posix("file modes")
def test_it_is_private(filled):
    assert {path.stat().st_mode & 0o077 for path in [filled, *filled.rglob("*")]} == {0}


def test_constants_that_compare_equal_have_their_own_code(strict):
    x = np.ones((3, 40))
    functions = (
        lambda v: np.copysign(v[0], 0.0),
        lambda v: np.copysign(v[0], -0.0),
        lambda v: v[0] if v[1] < 0 else np.nan,
        lambda v: v[0] if v[1] < 0 else -np.nan,
    )
    assert [np.signbit(aw.apply_along_axis(f, 0, x)[0]) for f in functions] == [False, True, False, True]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AXISWISE_CACHE_DIR", str(tmp_path))
    return tmp_path


def fetch(key="key", data=b"data" * 50):
    found, origin = cache.fetch((key,), lambda: data)
    assert found == data
    return origin


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)


def swap_in_another_entry(path):
    fetch("another key", b"other data")
    (other,) = set(entries(path.parent.parent)) - {path}
    other.replace(path)


def replace_by_a_pipe(path):
    path.unlink()
    os.mkfifo(path, 0o600)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        swap_in_another_entry,
        pytest.param(replace_by_a_pipe, marks=needs_posix("pipes among its files")),
        lambda path: path.write_bytes(b""),
        pytest.param(lambda path: path.chmod(0o666), marks=needs_posix("file modes")),
        lambda path: shutil.rmtree(path.parent.parent),
    ],
)
def test_a_bad_entry_is_replaced(folder, damage):
    assert [fetch(), fetch()] == ["miss", "disk"]
    damage(*entries(folder))
    assert [fetch(), fetch()] == ["miss", "disk"]


def test_another_users_entry_is_not_believed(folder, monkeypatch):
    fetch()
    if ON_WINDOWS:
        monkeypatch.setattr(system._SECURITY, "EqualSid", lambda *_: False)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert fetch() == "miss"


def test_an_entry_that_is_being_read_can_be_stored_again(folder):
    """Windows refuses to replace an open file. The entry there is as good, and no draft may be left."""
    fetch()
    (entry,) = entries(folder)
    with open(entry, "rb"):
        cache.store(("key",), b"data" * 50)
        assert fetch() == "disk"
    assert entries(folder) == [entry]


def test_a_folder_that_cannot_be_made_turns_it_off(monkeypatch):
    monkeypatch.setenv("AXISWISE_CACHE_DIR", os.devnull)
    assert [fetch(), fetch()] == ["miss", "miss"]


def test_it_is_bounded_and_keeps_what_is_used_and_what_is_not_its_own(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SHARD_BYTES", 30_000)
    fetch()
    (favourite,) = entries(folder)
    notes = favourite.with_name("notes.txt")
    notes.write_text("mine")
    for key in range(200):
        for path in entries(folder):
            os.utime(path, (key, key))
        assert fetch() == "disk"
        fetch(key, bytes(9_000))
    assert sum(path.stat().st_size for path in entries(folder)) <= 16 * 30_000
    assert notes.read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="each platform has its own place")
def test_it_is_on_by_default(tmp_path, monkeypatch):
    monkeypatch.delenv("AXISWISE_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fetch()
    assert len(entries(tmp_path / "axiswise")) == 1


@pytest.mark.heavy
def test_a_users_enum_and_classes_are_stored_and_never_go_stale(tmp_path):
    source = """
        import enum, sys, typing, numpy as np, axiswise as aw
        class Unit(enum.Enum):
            {members}
        class Span(typing.NamedTuple):
            {fields}
        UNIT, FACTORS, UNSET = Unit.{chosen}, {{Unit.SI: 2.0, Unit.IP: 5.0}}, object()
        def f(x, bias=UNSET):
            span = Span(x[0], x[1])
            return (span.low if UNIT == Unit.SI else -x[2]) * FACTORS[UNIT] + UNIT.value + (bias is UNSET)
        x = np.random.default_rng(0).random((7, 4))
        with aw.options(strict=True):
            np.testing.assert_equal(aw.apply_along_axis(f, 0, x), np.apply_along_axis(f, 0, x))
        print("axiswise.frontend.tracing" in sys.modules)
        """
    usual = {"members": "SI = 1; IP = 2", "fields": "low: float; high: float", "chosen": "SI"}
    changes = [
        {},
        {},
        {"chosen": "IP"},
        {"members": "IP = 1; SI = 1"},
        {"fields": "high: float; low: float"},
    ]
    traced = [run_python(source.format(**usual | it), AXISWISE_CACHE_DIR=str(tmp_path)) for it in changes]
    assert traced == ["True", "False", "True", "True", "True"]
