"""`df.apply(f, axis=1, engine=aw)` on a million rows of five columns."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks.answers import sample_indices
from benchmarks.harness import OURS, Case, Job, Seconds, Settings, Suite, time_case
from benchmarks.report import milliseconds, number, table

APPLY, WHERE, NUMBA_ENGINE = "df.apply", "np.where", "pandas' Numba engine"
ROWS = 1_000_000


def payoff(row: Any, call: Any) -> Any:
    if row["kind"] == call:
        value = row["spot"] - row["strike"]
    else:
        value = row["strike"] - row["spot"]
    return max(value, 0.0) * row["quantity"] - row["fee"]


def raw_payoff(row: Any, call: Any) -> Any:
    value = row[1] - row[2] if row[0] == call else row[2] - row[1]
    return max(value, 0.0) * row[3] - row[4]


def with_where(df: Any, call: Any) -> Any:
    value = np.where(df["kind"] == call, df["spot"] - df["strike"], df["strike"] - df["spot"])
    return np.maximum(value, 0.0) * df["quantity"] - df["fee"]


def options(dtype: str, settings: Settings) -> Any:
    """`dtype` is that of the first column."""
    import pandas

    rng, rows = np.random.default_rng(0), settings.scaled(ROWS)
    kind = pandas.Series(
        rng.choice([1.0, -1.0] if dtype == "float64" else ["call", "put"], rows), dtype=dtype
    )
    spot, strike, fee = rng.uniform(50, 150, rows), rng.uniform(50, 150, rows), rng.random(rows)
    quantity = rng.integers(1, 100, rows).astype(float if dtype == "float64" else int)
    return pandas.DataFrame({"kind": kind, "spot": spot, "strike": strike, "quantity": quantity, "fee": fee})


def prepare(dtype: str, settings: Settings, *, raw: bool = False) -> Job:
    df, call = options(dtype, settings), 1.0 if dtype == "float64" else "call"

    def apply(df: Any = df, **engine: Any) -> Any:
        return df.apply(raw_payoff if raw else payoff, axis=1, raw=raw, args=(call,), **engine)

    def check(answer: Any) -> None:
        rows = sample_indices(len(df), 1000)
        assert answer.iloc[rows].equals(apply(df.iloc[rows]))

    def peers(answer: Any) -> dict[str, Callable[[], Any]]:
        slow = {NUMBA_ENGINE: partial(apply, engine="numba")} if dtype == "float64" else {APPLY: apply}
        return {WHERE: partial(with_where, df, call), **slow}

    return Job(partial(apply, engine=aw), check, peers)


def speedup_over(peer: str) -> Callable[[Seconds], float | None]:
    return lambda seconds: seconds[peer] / seconds[OURS] if peer in seconds else None


def tabulate(measured: dict[str, Seconds]) -> str:
    rows = [
        {"case": case, "axiswise, ms": milliseconds(seconds[OURS])}
        | {f"over {it}": number(speedup_over(it)(seconds), "x") for it in (APPLY, WHERE, NUMBA_ENGINE)}
        for case, seconds in measured.items()
    ]
    return table(rows)


def memory_over_columns(case: Case, settings: Settings) -> float:
    """By what is allocated. The process's size would hide it, since making the frame has freed more."""
    job, columns = case.prepare(settings), options(DTYPES[case.name], settings).memory_usage(index=False)
    job.ours()
    tracemalloc.start()
    answer = job.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float((peak - answer.nbytes) / columns.sum())


def tabulate_memory(measured: dict[str, float]) -> str:
    return table([{"case": case, "extra / columns": number(it, "x")} for case, it in measured.items()])


DTYPES = {"strings": "str", "categories": "category", "numbers": "float64"}
CASES = [Case(name, partial(prepare, dtype)) for name, dtype in DTYPES.items()]
RAW = Case("raw", partial(prepare, "float64", raw=True))
SUITE = Suite("pandas", "pandas' engine, on a million rows", [*CASES, RAW], time_case, tabulate)
MEMORY = Suite(
    "pandas_memory",
    "pandas' engine: peak memory beyond the result",
    CASES,
    memory_over_columns,
    tabulate_memory,
)
