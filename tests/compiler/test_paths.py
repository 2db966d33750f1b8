"""Only the fibers that reach something which does not compile run in Python."""

import contextlib
import sys
import traceback
import warnings

import numpy as np
import pytest
from oracle import assert_same, define, sample

import axiswise as aw

ROWS, RARE = 40, [3, 17, 39]


def marked(dtype=np.float64):
    """The first element is positive in the `RARE` rows alone."""
    x = sample((ROWS, 5), dtype)
    x[:, 0] = -1
    x[RARE, 0] = 1
    return x


def function_with(body, **names):
    source = "def f(x):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    return define(source, warnings=warnings, contextlib=contextlib, **names)


def exits_of(make, x):
    """Compares the values with those of another function from `make`, in Python. Nothing may fall back."""
    expected = np.array(list(map(make(), x.copy())))
    with aw.explain() as runs:
        assert_same(aw.apply_along_axis(make(), 1, x.copy()), expected)
    assert "python" not in {run.target for run in runs}
    return runs[-1].exits


def noisy(v):
    if v > 0:
        print(end="")
    return v * 2


def noisy_values(x):
    for v in x:
        yield noisy(v) if v == x[0] else v


def element(x, k):
    return x[k]


HELPERS = {"noisy": noisy, "noisy_values": noisy_values, "element": element}
# Only the rare rows reach what is refused, at each kind of place that the tracer may be in.
PLACES = {
    "an arm": "r = x[1]\nif x[0] > 0:\n    print(end='')\n    r = x[2]\nreturn r",
    "the longer arm": "if x[0] < 0:\n    return x[1]\nprint(end='')\nfor v in x:\n    x[1] += v\nreturn x[1]",
    "an expression": "return x[1] + (len(frozenset([x[1], x[2]])) if x[0] > 0 else 1) * x[2]",
    "an `or`": "return x[0] < 0 or len(repr(x[1])) > 3",
    "a loop": (
        "s = 0.0\nfor i in range(5):\n    if i == 3 and x[0] > 0:\n        print(end='')\n"
        "    s += x[i]\nreturn s"
    ),
    "a loop that is seldom entered": "for i in range(int(x[0])):\n    print(end='')\nreturn x[1]",
    "a `while`": "v = x[0]\nwhile v > 0:\n    v -= len(str(v))\nreturn v",
    "a loop's `else`": "for v in x[:1]:\n    if v < 0:\n        break\nelse:\n    print(end='')\nreturn v",
    "a helper": "return x[1] + noisy(x[0])",
    "a generator": "return sum(noisy_values(x))",
    "a generator's consumer": "s = 0.0\nfor v in map(abs, x):\n    s += v + noisy(x[0])\nreturn s",
    "a comprehension": "return [v + noisy(x[0]) for v in x][2]",
    "a key": "return max(x, key=lambda v: v * noisy(x[0]))",
    "a fused element": "return np.vectorize(noisy, [float])(x[:1] + 0).sum()",
    "one option of a choice": "k = b'ab' if x[0] > 0 else (1, 2)\nreturn len(k[1:]) + x[1]",
    "the library": "return np.pad(x, 1, 'linear_ramp' if x[0] > 0 else 'edge').sum() // 1",
    "a join": (
        "r = []\nif x[0] > 0:\n    if x[1] > 0:\n        r = ['a']\n    return x[len(r)]\nreturn x[3]"
    ),
    "a loop whose types never settle": (
        "r = ()\nif x[0] > 0:\n    for v in x:\n        if v > 0.5 and v != 1:\n            return v\n"
        "        r = (r, v)\nreturn x[1]"
    ),
    "a loop that a `return` leaves": (
        "if x[0] > 0:\n    r = []\n    for v in x[1:]:\n        if v > 1:\n            return v\n"
        "        r.append('a')\nreturn x[1]"
    ),
    "deep recursion": "g = lambda n: 1 if n < 1 else n * g(n - 1)\nreturn g(9 if x[0] > 0 else 2)",
    "a result": "return x[1] if x[0] < 0 else np.ma.mean(x)",
    "a `try`": "try:\n    return noisy(x[0])\nexcept ValueError:\n    return x[1]",
}


@pytest.mark.parametrize("name", PLACES)
def test_a_refusal_is_an_exit_on_its_own_path(name):
    assert exits_of(lambda: function_with(PLACES[name], **HELPERS), marked()) == len(RARE)
    with aw.options(strict=True):
        assert exits_of(lambda: function_with(PLACES[name], **HELPERS), np.delete(marked(), RARE, 0)) == 0


@pytest.mark.parametrize(
    "rest", ["if x[0] > 0:\n    print(end='')\nreturn len({x[1]: 0})", "global n\n\nn = 1\nreturn n"]
)
def test_a_function_with_no_path_to_a_return_falls_back_for_the_first_refusal(rest):
    f = function_with(f"assert len(x)\n{rest}")
    with aw.explain() as runs, pytest.warns(aw.FallbackWarning, match=r"\.py:[45]: cannot compile an? "):
        assert_same(aw.apply_along_axis(f, 1, marked()), np.ones(ROWS, int))
    assert [run.target for run in runs] == ["python"]


@pytest.mark.parametrize(
    "body",
    [
        "if x[0] < -5:\n    return np.nan\nreturn np.fft.rfftn(x).real",
        "s = 0\nfor v in x:\n    s += float(repr(float(v)))\nreturn s",
    ],
)
def test_a_lazy_result_is_not_described_by_the_returns_that_happen_to_compile(body):
    da = pytest.importorskip("dask.array")
    f, x = function_with(body), marked()
    with pytest.warns(aw.FallbackWarning):
        result = aw.apply_along_axis(f, 1, da.from_array(x, chunks=(20, 5)))
    assert_same(result.compute(), np.apply_along_axis(f, 1, x))


@pytest.mark.parametrize(
    "body", ["if x[0] > 0:\n    print(end='')\nreturn x[1:]", "r = sorted(x)\nreturn r[1] + noisy(x[0])"]
)
def test_a_lazy_result_stays_compiled_if_no_value_is_hidden(body):
    da = pytest.importorskip("dask.array")
    f, x = function_with(body, **HELPERS), marked()
    with warnings.catch_warnings(action="error"):
        result = aw.apply_along_axis(f, 1, da.from_array(x, chunks=(20, 5))).compute()
    assert_same(result, np.apply_along_axis(f, 1, x))


# Exceptions


class OwnError(Exception):
    def __init__(self, *, value):
        super().__init__(f"{value:.2f}")


RAISES = {
    "an f-string": "raise ValueError(f'{x!r} starts with {x[0]:.2f}, not {sorted(map(str, x))}')",
    "a comprehension": "raise ValueError(', '.join([str(v).upper() for v in x if v > 0]))",
    "a message in a variable": "text = str(x).upper()\ntext += '!'\nraise KeyError(text)",
    "one's own class": "raise OwnError(value=x[1])",
    "a cause": "raise ValueError('no') from KeyError(x.tobytes())",
    "either of two": "if str(x[1])[0] == '-':\n    raise KeyError\nraise KeyError('positive')",
    "an assertion": "assert x[0] < 0, f'{x[0].hex()}'",
    "nothing": "raise",
    "inside a `finally`'s body": "try:\n    x[7]\nfinally:\n    pass",
    "that a handler does not match": "try:\n    x[7]\nexcept KeyError:\n    pass",
    "that a handler replaces": "try:\n    x[7]\nexcept IndexError as e:\n    raise KeyError(str(e)) from e",
    "in the `else` of a `try`": "try:\n    x[1]\nexcept IndexError:\n    pass\nelse:\n    x[7]",
    "a warning": "warnings.warn(f'{x[0]} of {len(x)}', DeprecationWarning, stacklevel=2)",
}


@pytest.mark.usefixtures("strict")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RAISES)
def test_an_exception_needs_no_tracing_of_its_message(name):
    body = "if x[0] > 0:\n" + "".join(f"    {line}\n" for line in RAISES[name].splitlines()) + "return x[1]"
    f = function_with(body, OwnError=OwnError)
    with pytest.raises(Exception) as expected:
        f(marked()[RARE[0]])
    with pytest.raises(expected.type) as raised:
        aw.apply_along_axis(f, 1, marked())
    assert str(raised.value) == str(expected.value)
    assert f"fiber ({RARE[0]},)" in raised.value.__notes__[0]
    assert f.__code__.co_filename in {frame.filename for frame in traceback.extract_tb(raised.tb)}
    assert exits_of(lambda: f, np.delete(marked(), RARE, 0)) == 0


@pytest.mark.parametrize(
    "value, exits",
    [
        ("np.float64(None)", 0),
        ("np.bool_(None) + x[2]", 0),
        ("np.array([None, 2], bool).sum() + x[2]", 0),
        ("np.equal(x, None).sum() + x[2]", len(RARE)),
        ("np.logical_or(x[2], None)", len(RARE)),
        ("len(list(reversed('ab'))) + x[2]", len(RARE)),
    ],
)
def test_what_python_accepts_is_not_taken_for_an_exception(value, exits):
    f = function_with(f"return {value} if x[0] > 0 else x[1]")
    assert exits_of(lambda: f, marked()) == exits


def test_an_effect_before_a_raise_is_an_ordinary_exit(capsys):
    f = function_with("if x[0] > 0:\n    print('bad')\n    raise KeyError\nreturn x[1]")
    with (
        aw.options(strict=True),
        pytest.raises(aw.UnsupportedError, match=":3: cannot compile a call to `print`"),
    ):
        aw.apply_along_axis(f, 1, marked())
    with pytest.raises(KeyError):
        aw.apply_along_axis(f, 1, marked())
    assert capsys.readouterr().out == "bad\n"


def test_a_message_that_is_made_early_compiles_unless_making_it_may_fail():
    body = "text = 'at %s: ' % (x.shape,) + f'{x[1]:.2f} {x!r}' + '{} {n}'.format(x[2], n=len(x))\n"
    assert exits_of(lambda: function_with(body + "assert x[0] < 5, text\nreturn x[1]"), marked()) == 0
    x = marked()
    x[5, 1] = np.nan
    with pytest.warns(aw.FallbackWarning), pytest.raises(ValueError, match="NaN to integer"):
        aw.apply_along_axis(function_with("text = '%d' % x[1]\nreturn x[0]"), 1, x)


# `k` is out of range in the rare rows alone.
HANDLERS = {
    "except": "try:\n    r = x[k]\nexcept IndexError:\n    r = x[1] * 2",
    "a return in each part": (
        "try:\n    return x[k]\nexcept (KeyError, IndexError) as e:\n    return x[1] + len(e.args)"
    ),
    "else": "try:\n    r = x[k]\nexcept IndexError:\n    r = x[1]\nelse:\n    r += 1",
    "finally": "try:\n    r = x[k]\nexcept IndexError:\n    r = x[1]\nfinally:\n    r *= 3",
    "what the body did first": (
        "r = x[1]\ntry:\n    r += 1\n    x[2] = r\n    r = x[k]\nexcept IndexError:\n    r += x[2]"
    ),
    "an unused value": "r = x[1]\ntry:\n    x[k]\nexcept IndexError:\n    r = x[3]",
    "a raise": (
        "try:\n    if k > 5:\n        raise KeyError(f'{k}')\n    r = x[2]\nexcept KeyError:\n    r = x[1]"
    ),
    "in a helper": "try:\n    r = element(x, k)\nexcept IndexError:\n    r = x[1]",
    "in a comprehension": "try:\n    r = [v + x[k] for v in x][2]\nexcept IndexError:\n    r = x[1]",
    "in a generator": "g = (v + x[k] for v in x)\ntry:\n    r = sum(g)\nexcept IndexError:\n    r = x[1]",
    "in a fused array": "try:\n    r = (x[np.array([0, k])] + 1)[0]\nexcept IndexError:\n    r = x[1]",
    "in a `with`": (
        "try:\n    with np.errstate(all='ignore'):\n        r = x[k]\nexcept IndexError:\n    r = x[1]"
    ),
    "nested": (
        "try:\n    try:\n        r = x[k]\n    except KeyError:\n        r = x[2]\n"
        "except IndexError:\n    r = x[1]"
    ),
    "in a loop": (
        "r = 0.0\nfor i in range(3):\n    try:\n        r += x[k + i]\n        if r > 2:\n            break\n"
        "    except IndexError:\n        continue\n    finally:\n        r += x[i]"
    ),
    "around a loop": (
        "r = x[1]\ntry:\n    while r < 50:\n        r += abs(x[k]) + 9\nexcept IndexError:\n    pass"
    ),
    "before a certain raise": "try:\n    return x[k]\nexcept IndexError:\n    return x[1]\nraise KeyError",
    "a group": "try:\n    r = x[k]\nexcept* IndexError:\n    r = x[1]",
    "suppress": "r = x[1]\nwith contextlib.suppress(KeyError, IndexError):\n    r = element(x, k)",
}


@pytest.mark.parametrize("name", HANDLERS)
def test_a_handler_runs_in_python_for_the_fibers_that_raise(name):
    body = f"k = 9 if x[0] > 0 else 1\n{HANDLERS[name]}\nreturn r"
    assert exits_of(lambda: function_with(body, **HELPERS), marked()) == len(RARE)
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError, match="an exception inside a `try`"):
        aw.apply_along_axis(function_with(body, **HELPERS), 1, marked())


def test_a_caught_exception_in_place():
    f = function_with(
        "x[1] += 1\ntry:\n    x[2] = x[9 if x[0] > 0 else 1]\nexcept IndexError:\n    x[3] += x[1]"
    )
    x, expected = marked(), marked()
    aw.dim_apply(f, x, axis=1)
    for row in expected:
        f(row)
    assert_same(x, expected)


def test_a_generator_that_is_closed_early_runs_its_finally():

    def counted(x):
        try:
            for v in x:  # noqa: UP028
                yield v
        finally:
            x[1] += 1

    f = function_with("if x[0] > 0:\n    for v in counted(x):\n        break\nreturn x[1]", counted=counted)
    assert exits_of(lambda: f, marked()) == len(RARE)


# Warnings


def test_each_warning_line_warns_once_for_its_first_fiber():
    f = function_with(
        "warnings.warn(f'always {x[1]:.3f}')\nfor v in x:\n"
        "    if x[0] > 0:\n        warnings.warn(RuntimeWarning('rarely %s' % x[1]))\n"
        "        break\nreturn x[2]"
    )
    x = marked()
    for _ in range(2):
        with aw.options(strict=True), aw.explain() as runs, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert_same(aw.apply_along_axis(f, 1, x), x[:, 2])
        assert runs[-1].exits == 2
        assert [(w.category, str(w.message), w.lineno) for w in caught[:: len(caught) - 1]] == [
            (UserWarning, f"always {x[0, 1]:.3f}", 2),
            (RuntimeWarning, f"rarely {x[RARE[0], 1]}", 5),
        ]


def test_a_warning_that_raises_inside_a_try_is_caught_in_every_fiber():
    f = function_with(
        "try:\n    if x[0] > 0:\n        warnings.warn('bad')\nexcept UserWarning:\n"
        "    return x[1]\nreturn x[2]"
    )
    quiet = len(RARE) if getattr(sys.flags, "context_aware_warnings", False) else 1
    for action, exits in [("ignore", quiet), ("error", len(RARE)), ("ignore", quiet)]:
        with warnings.catch_warnings(action=action):
            assert exits_of(lambda: f, marked()) == exits


@pytest.mark.parametrize(
    "block",
    [
        "with warnings.catch_warnings():\n    warnings.simplefilter('ignore', category=RuntimeWarning)",
        "with warnings.catch_warnings():\n    warnings.filterwarnings('ignore', 'invalid value')",
        "with warnings.catch_warnings(action='ignore'):",
    ],
)
def test_a_block_that_ignores_warnings_compiles(block):
    assert exits_of(lambda: function_with(f"{block}\n    return np.sqrt(x[1])"), marked()) == 0


def test_a_block_that_makes_errors_of_numpys_warnings_does_not():
    body = (
        "if x[0] > 0:\n    with warnings.catch_warnings(), np.errstate(all='warn'):\n"
        "        warnings.simplefilter('error')\n        try:\n            return np.sqrt(-x[0])\n"
        "        except RuntimeWarning:\n            pass\nreturn x[1]"
    )
    assert exits_of(lambda: function_with(body), marked()) == len(RARE)


# Side effects


@pytest.mark.parametrize(
    "body",
    [
        "if x[0] > 0:\n    seen.append(x[1])\nreturn x[1]",
        "if x[0] < 0:\n    return x[1]\nseen.append(x[1])\nreturn x[len(seen)]",
        "global n\nfor v in x[:1]:\n    if v > 0:\n        n += 1\n        v += n\nreturn v",
    ],
)
def test_a_change_that_only_exited_fibers_read_leaves_the_others_compiled(body):
    assert exits_of(lambda: function_with(body, seen=[], n=0), marked()) == len(RARE)
    f, calls = function_with(body, seen=[], n=0), []
    sys.setprofile(lambda frame, event, _: calls.append(event == "call" and frame.f_code is f.__code__))
    try:
        aw.apply_along_axis(f, 1, marked())
    finally:
        sys.setprofile(None)
    assert sum(calls) == len(RARE)


def test_a_list_that_goes_whole_matters_only_to_the_fibers_that_load_it():
    def logs(x, log):
        if x[0] > 0:
            log.append(x[1])
        return x[2]

    def counts(x, log):
        if x[0] > 0:
            log.append(x[1])
        return len(log)

    x, log, calls = marked(), [], []
    sys.setprofile(lambda frame, event, _: calls.append(event == "call" and frame.f_code is logs.__code__))
    try:
        assert_same(aw.apply_along_axis(logs, 1, x, log), x[:, 2])
    finally:
        sys.setprofile(None)
    assert sum(calls) == len(RARE) and log == list(x[RARE, 1])
    with pytest.warns(aw.FallbackWarning, match="other fibers read"):
        assert_same(aw.apply_along_axis(counts, 1, x, []), np.cumsum(x[:, 0] > 0))


@pytest.mark.parametrize("item", ["'high'", "f'{x[i]}'", "None", "'high' if i else 'first'"])
def test_only_the_fibers_that_append_a_string_in_a_loop_exit(item):
    body = f"found = []\nfor i in range(len(x)):\n    if i == 0 and x[i] > 0:\n        found.append({item})\n"
    assert exits_of(lambda: function_with(body + "return len(found)"), marked()) == len(RARE)


CHANGES = {
    "a number": "global n\nif x[0] > 0:\n    n += 1\nreturn x[1] + n",
    "a number that is read first": "global n\nr = x[1] + n\nif x[0] > 0:\n    n += 1\nreturn r",
    "a number that is read in an arm": "global n\nif x[0] < 0:\n    return x[1] + n\nn += 1\nreturn x[1]",
    "a number that only a loop's end reads": (
        "global n\nif x[0] > 0:\n    n += 1\nv = x[1]\nwhile v < 9:\n    v += n + 1\nreturn v"
    ),
    "a condition": "global n\nif x[0] > 0:\n    n += 1\nreturn x[1] if n % 2 else x[2]",
    "a list": "if x[0] > 0:\n    seen.append(x[1])\nreturn len(seen)",
    "an item of a tuple": "if x[0] > 0:\n    pair[1][0] += 1\nreturn x[1] + pair[1][0]",
    "a flag": "global flag\nif x[0] > 0:\n    flag = not flag\nif flag:\n    return x[1]\nreturn x[2]",
}


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_compiled_fibers_read_is_seen_by_the_later_ones(name):
    exits_of(lambda: function_with(CHANGES[name], n=0, seen=[], pair=(1, np.zeros(1)), flag=False), marked())
