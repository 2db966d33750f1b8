"""A kind of number is refused by everything that has not said it takes it. Durations stand for any."""

import numpy as np
import pytest
from oracle import DTYPES, define

from axiswise import library, types
from axiswise.errors import Unsupported
from axiswise.frontend import lists, registry
from axiswise.frontend.calls import Inliner
from axiswise.frontend.interface import Expectation, MappedArgument, TraceRequest
from axiswise.frontend.tracing import trace
from axiswise.frontend.values import Array, Items, Scalar, Static, Tuple
from axiswise.ir import nodes as ir
from axiswise.ir.types import I64, PTR
from axiswise.types import Kind

SECONDS = np.dtype("m8[s]")


@pytest.fixture
def durations():
    library.load_all()
    tables = [registry.IMPLEMENTATIONS, registry.ELEMENTWISE, registry.KINDS]
    saved = [dict(table) for table in tables]
    yield
    for table, before in zip(tables, saved, strict=True):
        table.clear()
        table.update(before)


def traced(expression, **names):
    """`expression` of a fiber `x` of durations, an element `d` of them, and a fiber `y` of floats."""
    arguments = [("fiber", SECONDS), ("element", SECONDS), ("fiber", np.dtype(float))]
    request = TraceRequest(tuple(MappedArgument(*it) for it in arguments), (), Expectation("results"))
    return trace(request, [define(f"def f(x, d, y):\n    {expression}", **names)])[0]


def test_every_dtype_is_of_one_kind():
    kinds = {"?": "BOOL", "i1": "SIGNED", ">u4": "UNSIGNED", "f2": "FLOAT", "c8": "COMPLEX"}
    kinds |= {"M8[D]": "DATETIME", "m8[s]": "TIMEDELTA", "U3": "OTHER", "O": "OTHER", "V2": "OTHER"}
    assert {code: types.kind_of(np.dtype(code)).name for code in kinds} == kinds
    assert [code for code in kinds if not types.is_supported(np.dtype(code))] == ["U3", "O", "V2"]
    assert all(types.kind_of(dtype) in Kind.REAL and types.is_supported(dtype) for dtype in DTYPES)


@pytest.mark.parametrize("form", ["scalar", "array", "tuple", "list"])
def test_everything_registered_refuses_another_kind(durations, form):
    t = Inliner([], frozenset())
    number = Scalar(ir.Var(I64), SECONDS)
    value = {
        "scalar": number,
        "array": Array(SECONDS, ir.Var(PTR), ir.ZERO, (ir.Var(I64),), (ir.ONE,)),
        "tuple": Tuple((Static(None), Tuple((number,)))),
        "list": lists.new_list(t, Items((number,))),
    }[form]
    keys = set(registry.IMPLEMENTATIONS)
    assert {np.std, np.ndarray.conj, np.ndarray.real} <= keys
    for key in (it for it in keys if Kind.TIMEDELTA not in registry.KINDS.get(it, Kind.REAL)):
        with pytest.raises(Unsupported, match="timedelta64"):
            t.invoke(key, *[value] * getattr(key, "nin", 1))


@pytest.mark.parametrize(
    "statement",
    [
        "return x @ y",
        "return x + y",
        "return d**2",
        "return ~d",
        "return np.sin(x)",
        "return x.real",
        "return y[d]",
        "return y[x]",
        "y[0] = d",
    ],
)
def test_syntax_refuses_another_kind(durations, statement):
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
