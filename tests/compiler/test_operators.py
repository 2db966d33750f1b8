"""Every operator on the edge values of every type: NumPy's scalars as in NumPy, Python's as in CPython."""

import math

import numpy as np
import pytest
from oracle import DTYPES, FLOATS, INTEGERS, check, define, edge_values, quietly

import axiswise as aw

ARITHMETIC = ["+", "-", "*", "/", "//", "%"]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
BITWISE = ["&", "|", "^", "<<", ">>"]

# Their sums and products fit in 64 bits.
MODEST_INTS = np.array([-(2**31), -1000, -7, -2, -1, 0, 1, 2, 3, 7, 1000, 2**31])
DOUBLES = edge_values(np.float64)


def rows(values):
    return np.asarray(values)[:, None, None]


def columns(values):
    return np.asarray(values)[None, :, None]


def function_of(expressions, names, python_scalars=False):
    """A function that takes each name from its own fiber, and returns all the expressions."""
    lines = [f"def f({', '.join(f'fiber_{name}' for name in names)}):"]
    for name, values in names.items():
        cast = (
            {"b": "bool", "i": "int", "f": "float"}[values.dtype.kind]
            if name in (python_scalars or ())
            else ""
        )
        lines.append(f"    {name} = {cast}(fiber_{name}[0])")
    return define("\n".join([*lines, f"    return ({', '.join(expressions)},)"]))


def check_all(expressions, python="", raises=None, ulps=0, **names):
    """Check expressions in one kernel. The names in `python` hold Python's scalars, the others NumPy's."""
    assert expressions
    func = function_of(expressions, names, python)
    check(func, *names.values(), labels=expressions, raises=raises, ulps=ulps)


def defined(expressions, **names):
    """Those that NumPy takes for these types: it has no `bool - bool`, `float & float` or `uint8 + -1`."""
    scalars = {name: values.dtype.type(1) for name, values in names.items()}
    kept = []
    for expression in expressions:
        try:
            with quietly():
                eval(expression, {"np": np}, scalars)
        except (TypeError, OverflowError):
            continue
        kept.append(expression)
    return kept


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_operands_of_one_type(dtype):
    names = {"x": rows(edge_values(dtype)), "y": columns(edge_values(dtype))}
    expressions = [f"x {op} y" for op in ARITHMETIC + COMPARISONS + BITWISE]
    expressions += ["-x", "+x", "~x", "not x", "abs(x)", "x and y", "x or y", "min(x, y)", "max(x, y)"]
    expressions += ["np.sqrt(x)", "np.isnan(x)", "x * y + x", "x * x - y * y"]
    check_all(defined(expressions, **names), **names)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_promotion_with_every_other_type(dtype):
    others = {f"y_{other}": columns(np.resize(edge_values(other), 18)) for other in DTYPES if other != dtype}
    names = {"x": rows(edge_values(dtype)), **others}
    expressions = [f"x {op} {y}" for y in others for op in ("-", "*", "/", "<", "==", "^")]
    check_all(defined(expressions, **names), **names)


@pytest.mark.parametrize(
    "left, right",
    [("int8", "uint8"), ("uint32", "int16"), ("int64", "uint64"), ("float16", "int16"), ("bool", "float32")],
)
def test_operands_of_awkward_pairs(left, right):
    names = {"x": rows(edge_values(left)), "y": columns(edge_values(right))}
    forms = ("x {} y", "y {} x")
    expressions = [form.format(op) for op in ARITHMETIC + COMPARISONS + BITWISE for form in forms]
    check_all(defined(expressions, **names), **names)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_python_constants_are_weak(dtype):
    x = rows(edge_values(dtype))
    expressions = [f"x {op} {c}" for op in ("+", "*", "/") for c in ("True", "3", "0.1", "0")]
    expressions += [f"{c} {op} x" for op in ("-", "/") for c in ("1", "0.1")]
    # A compiler is tempted to turn these into shifts, masks or nothing.
    expressions += ["x // 4", "x % 4", "x // -1", "x % -3", "x // 0", "x % 0", "7 // x", "x + 0.0", "x * 0.0"]
    expressions += ["x - x", "x / x", "x == x", "x & 5", "x | 64", "x << 3", "x >> 70", "1 << x", "x * 1e300"]
    check_all(defined(expressions, x=x), x=x)


@pytest.mark.parametrize("dtype", [*INTEGERS, np.dtype("float32"), np.dtype("float64")], ids=str)
def test_comparisons_with_python_constants_of_any_size(dtype):
    constants = [
        -1,
        300,
        -129,
        2**24 + 1,
        2**53,
        2**63 - 1,
        2**63,
        2**64 - 1,
        2**64,
        -(2**63) - 1,
        10**30,
        0.1,
    ]
    expressions = [form.format(c) for c in constants for form in ("x < {}", "x == {}", "{} <= x")]
    check_all(expressions, x=rows(edge_values(dtype)))


@pytest.mark.parametrize("dtype", [np.dtype("int8"), np.dtype("uint64"), *FLOATS], ids=str)
def test_computed_python_scalars_are_weak(dtype):
    expressions = [f"x {op} {y}" for op in ("+", "*", "/", "<", "==") for y in "nv"]
    expressions += ["n - x", "v - x", "x + (n > 2)", "x * (n / 3)", "x * math.sqrt(n)"]
    n, v = columns([0, 1, 3, 100, 127]), columns([0.1, -0.0, 1e-300, 1e300, math.nan])
    check_all(expressions, python="nv", x=rows(edge_values(dtype)), n=n, v=v)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint64"])
def test_python_int_that_does_not_fit_compares_but_does_not_add(dtype):
    names = {"x": rows(edge_values(dtype)), "n": columns([5, 127, 128, 300, -1, -129, -(2**63), 2**63 - 1])}
    check_all([f"x {op} n" for op in COMPARISONS], python="n", **names)
    check(function_of(["x + n"], names, "n"), *names.values(), raises=OverflowError, message=False)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
def test_integer_powers_wrap(dtype):
    exponents = columns(np.array([0, 1, 2, 3, 7, 64, 127], dtype))
    check_all(["x ** y", "x ** 2", "x ** 0", "2 ** y"], x=rows(edge_values(dtype)), y=exponents)


def test_negative_integer_powers_raise():
    check_all(["x ** y"], raises=ValueError, x=rows([1, 2, -3]), y=columns([2, -1, 0]))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_powers(dtype):
    names = {"x": rows(edge_values(dtype)), "y": columns(edge_values(dtype))}
    # Two ULP are promised, and the C library may be one off the other way.
    check_all(["x ** y", "x ** 2", "x ** 3", "x ** -1", "x ** 0.5", "2 ** x"], ulps=3, **names)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_casts(dtype):
    """Only those that NumPy defines: a float goes to an integer type only if it fits."""
    everything = [f"np.{name}(x)" for name in ("bool_", "float16", "float32", "float64")] + [
        "bool(x)",
        "float(x)",
    ]
    x = edge_values(dtype)
    small = np.resize(np.array([0, 1, 2.5, 7.75, 100, 127]), len(x)).astype(dtype)
    source = "y" if dtype in FLOATS else "x"
    check_all([*everything, "int(y)", *(f"np.{to}({source})" for to in INTEGERS)], x=rows(x), y=rows(small))


def test_narrowing_a_double_rounds_once():
    """Through float32, values just beside a tie of float16 would round the wrong way."""
    halves = np.arange(0, 0x7BFF, 97, dtype=np.uint16)
    ties = (halves.view(np.float16).astype(float) + (halves + 1).view(np.float16).astype(float)) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65519.99, 65520.0]])
    check_all(["np.float16(x)", "np.float16(-x)", "np.float32(x)"], x=rows(x))


@pytest.mark.parametrize("dtype", [d for d in FLOATS if d.itemsize == 2], ids=str)
def test_16_bit_floats_round_after_every_operation(dtype, rng):
    x, y = rng.integers(0, 2**16, (2, 3000, 1), np.uint16).view(dtype)
    check_all(["x + y", "x * y", "x / y", "x * y + x", "np.float32(x)", "np.sqrt(x)"], x=x, y=y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_remainders_are_exact(dtype, rng):
    x, y = (rng.standard_normal((2, 500, 1)) * 10.0 ** rng.integers(-18, 18, (2, 500, 1))).astype(dtype)
    check_all(["x % y", "x // y", "x * y + x", "x / 3", "x / 10.0"], x=x, y=y)


# Python's own scalars


def test_python_ints():
    expressions = [f"x {op} y" for op in ["+", "-", "*", "&", "|", "^", *COMPARISONS]]
    expressions += ["-x", "~x", "abs(x)", "not x", "x and y", "x or y", "min(x, y)", "max(x, y)", "x ** 2"]
    expressions += ["x << (y & 15)", "x >> (y & 127)", "x // 4", "x % 4", "x // -3", "x % -3", "float(x)"]
    check_all(expressions, python="xy", x=rows(MODEST_INTS), y=columns(MODEST_INTS))


def test_python_floats():
    expressions = [f"x {op} y" for op in ["+", "-", "*", *COMPARISONS]]
    expressions += ["-x", "abs(x)", "not x", "x and y", "x or y", "min(x, y)", "max(x, y)", "max(x, y, 1.0)"]
    expressions += ["math.isnan(x)", "x // 2.5", "x % -2.5"]
    check_all(expressions, python="xy", x=rows(DOUBLES), y=columns(DOUBLES))


def test_python_bools_count_as_ints():
    expressions = [f"x {op} y" for op in ["+", "-", "*", "&", "|", "^", "<<", "<", "=="]]
    expressions += ["-x", "+x", "abs(x)", "x + 0.5", "x / 2", "x & 3", "int(x)", "float(x)"]
    check_all(expressions, python="xy", x=rows([False, True]), y=columns([False, True]))


def test_python_ints_and_floats_compare_exactly():
    ints = [0, 1, -1, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
    floats = [*DOUBLES, 2.0**53, -(2.0**53), 2.0**63, -(2.0**63)]
    expressions = [f"x {op} y" for op in [*COMPARISONS, "+", "*"]] + ["y < x", "y >= x"]
    check_all(expressions, python="xy", x=rows(ints), y=columns(floats))


def test_python_int_division_rounds_once(rng):
    x, y = rng.integers(-(2**63) + 1, 2**63, (2, 300, 1)) >> rng.integers(0, 50, (2, 300, 1))
    check_all(["x / y", "x // y", "x % y"], python="xy", x=x, y=y | 1)


@pytest.mark.parametrize("op", ["/", "//", "%"])
@pytest.mark.parametrize("values", [MODEST_INTS, DOUBLES], ids=["int", "float"])
def test_python_division_by_zero_raises(op, values):
    check_all([f"x {op} y"], python="xy", raises=ZeroDivisionError, x=rows(values), y=columns(values))


@pytest.mark.parametrize(
    "expression, values, error",
    [
        ("math.sqrt(x)", DOUBLES, ValueError),
        ("int(x)", [2.9, -2.9, -0.5, 1e18, math.nan], ValueError),
        ("int(x)", [2.9, -(2.0**63), math.inf, -math.inf], OverflowError),
        ("1 << x", [0, 5, 62, -1], ValueError),
        ("1 >> x", [0, 5, 64, -1], ValueError),
        ("x ** -1.0", [2.0, -4.0, 0.0], ZeroDivisionError),
        ("x ** 2", [2.0, -4.0, math.inf, 1e200], OverflowError),
        ("np.uint8(x)", [0, 255, 256, -1], OverflowError),
    ],
)
def test_python_scalars_raise_as_in_cpython(expression, values, error):
    names = {"x": rows(values)}
    check(function_of([expression], names, "x"), names["x"], raises=error, message=False)


def test_a_numpy_double_divides_as_numpy_does():
    """`np.float64` is a subclass of `float`, but its own operators win on either side."""
    check_all(
        ["x / y", "x // y", "x % y", "1 / y", "1.0 // y"], python="x", x=rows(DOUBLES), y=columns(DOUBLES)
    )


def test_a_double_is_rounded_to_bfloat16_once():
    bfloat16 = pytest.importorskip("ml_dtypes", minversion="0.7").bfloat16
    x = np.array([1 + 2**-8 + 2**-40, 1 + 2**-8, -(1 + 3 * 2**-8 - 2**-40), 1e300, 1e-300, np.nan])
    check(lambda v: v.astype(bfloat16), np.stack([x, x]), axis=1)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_a_long_integer_is_rounded_to_bfloat16_once(dtype):
    bfloat16 = pytest.importorskip("ml_dtypes", minversion="0.7").bfloat16
    ties = [2**e + odd * 2 ** (e - 8) for e in (30, 52, 53, 54, 60, 62) for odd in (1, 3)]
    x = np.array([sign * (tie + step) for tie in ties for step in (-1, 0, 1) for sign in (1, -1)]).astype(
        dtype
    )
    check(lambda v: v.astype(bfloat16), np.stack([x, x]), axis=1)


def test_the_sign_of_bfloat16_keeps_a_negative_zero():
    x = edge_values(pytest.importorskip("ml_dtypes").bfloat16)
    check(np.sign, np.stack([x, x]), axis=1)


@pytest.mark.essential
def test_every_int64_rounds_to_the_nearest_double():
    rng = np.random.default_rng(0)
    powers = np.add.outer(1 << np.arange(63), np.arange(-3, 4)).ravel()
    ties = (rng.integers(1 << 52, 1 << 53, 500) * 2 + 1) << rng.integers(0, 10, 500)
    spread = rng.integers(-(1 << 63), 1 << 63, 2000) >> rng.integers(0, 64, 2000)
    x = np.concatenate([powers, ties, ties + 1, spread, [0, -(1 << 63), (1 << 63) - 1]])
    with aw.options(strict=True):
        for values in (x, -x):
            assert aw.vectorize(lambda n: np.float64(n))(values).tobytes() == values.astype(float).tobytes()
