"""A new kind of number is refused by everything that has not said it takes it.

Durations stand for the new kind. They are made storable here, as 64-bit integers.
"""

import operator

import numpy as np
import pytest
from oracle import DTYPES, define

from axiswise import library, types
from axiswise.errors import Unsupported
from axiswise.frontend import dtypes, lists, operators, registry, ufuncs
from axiswise.frontend.calls import Inliner
from axiswise.frontend.interface import Expectation, MappedArgument, TraceRequest
from axiswise.frontend.tracing import trace
from axiswise.frontend.values import Array, Items, Scalar, Static, Tuple
from axiswise.ir import nodes as ir
from axiswise.ir.types import I64, PTR
from axiswise.types import Kind

SECONDS = np.dtype("m8[s]")


@pytest.fixture
def durations(monkeypatch):
    library.load_all()
    monkeypatch.setattr(types, "STORABLE", Kind.REAL | Kind.TIMEDELTA)
    monkeypatch.setitem(dtypes.REGISTER_TYPES, SECONDS, I64)
    types.is_supported.cache_clear()
    tables = [registry.IMPLEMENTATIONS, registry.ELEMENTWISE, registry.KINDS]
    saved = [dict(table) for table in tables]
    yield
    for table, before in zip(tables, saved, strict=True):
        table.clear()
        table.update(before)
    types.is_supported.cache_clear()
    dtypes.register_type.cache_clear()


def traced(expression, **names):
    """`expression` of a fiber `x` of durations, an element `d` of them, and a fiber `y` of floats."""
    arguments = [("fiber", SECONDS), ("element", SECONDS), ("fiber", np.dtype(float))]
    request = TraceRequest(tuple(MappedArgument(*it) for it in arguments), (), Expectation("results"))
    return trace(request, [define(f"def f(x, d, y):\n    {expression}", **names)])[0]


def test_every_dtype_is_of_one_kind():
    kinds = {"?": "BOOL", "i1": "SIGNED", ">u4": "UNSIGNED", "f2": "FLOAT", "c8": "COMPLEX"}
    kinds |= {"M8[D]": "DATETIME", "m8[s]": "TIMEDELTA", "U3": "OTHER", "O": "OTHER", "V2": "OTHER"}
    assert {code: types.kind_of(np.dtype(code)).name for code in kinds} == kinds
    assert [code for code in kinds if types.is_supported(np.dtype(code))] == ["?", "i1", ">u4", "f2"]
    assert all(types.kind_of(dtype) in Kind.REAL and types.is_supported(dtype) for dtype in DTYPES)


@pytest.mark.parametrize("form", ["scalar", "array", "tuple", "list"])
def test_everything_registered_refuses_a_new_kind(durations, form):
    t = Inliner([], frozenset())
    number = Scalar(ir.Var(I64), SECONDS)
    value = {
        "scalar": number,
        "array": Array(SECONDS, ir.Var(PTR), ir.ZERO, (ir.Var(I64),), (ir.ONE,)),
        "tuple": Tuple((Static(None), Tuple((number,)))),
        "list": lists.new_list(t, Items((number,))),
    }[form]
    keys = {*registry.IMPLEMENTATIONS, *registry.ELEMENTWISE, *ufuncs.PRIMITIVES}
    assert {np.median, np.sin, np.add, np.ndarray.conj, np.ndarray.real, operator.add} <= keys
    for key in (it for it in keys if Kind.TIMEDELTA not in registry.KINDS.get(it, Kind.REAL)):
        with pytest.raises(Unsupported, match="timedelta64"):
            t.invoke(key, *[value] * getattr(key, "nin", 1))


@pytest.mark.parametrize(
    "statement",
    [
        *(f"return {a} {symbol} {b}" for symbol in [*operators.BINARY, "@"] for a, b in ("xy", "1d")),
        *(f"return {symbol}d" for symbol in [*operators.UNARY, "not "]),
        *(f"return {a}.{name}" for a in "xd" for name in ("real", "conj()", "sum()")),
        "return 1 if d else 0",
        "return y[d]",
        "return y[x]",
        "return np.zeros(3, 'm8[s]')",
        "return y.astype('m8[s]')",
        "return np.add(y, y, out=x)",
        "y[0] = d",
        "x[0] = 1",
        "y += d",
    ],
)
def test_syntax_refuses_a_new_kind(durations, statement):
    with pytest.raises(Unsupported, match="timedelta64"):
        traced(statement)


def test_a_function_that_opts_in_gets_the_new_kind(durations):
    @registry.implements(np.busday_offset, kinds=Kind.TIMEDELTA)
    @registry.unchecked
    def last(durations):
        for duration in durations:  # noqa: B007
            pass
        return duration

    assert traced("return np.busday_offset(x)").results[0].dtype == SECONDS
    with pytest.raises(Unsupported, match="float64"):
        traced("return np.busday_offset(y)")


def test_a_ufunc_that_opts_in_gets_the_new_kind(durations):
    @registry.elementwise(np.positive, kinds=Kind.REAL | Kind.TIMEDELTA)
    @registry.unchecked
    def positive(duration):
        return duration

    results = traced("return np.positive(x), np.positive(d), np.positive(y)").results
    assert [result.dtype for result in results] == [SECONDS, SECONDS, np.float64]
