"""Rewrites the table of functions in docs/language.md from the compiler's registry."""

import bisect
import builtins
import cmath
import collections
import functools
import heapq
import itertools
import math
import operator
import re
import statistics
from pathlib import Path

import numpy as np

from axiswise import library
from axiswise.frontend.registry import ELEMENTWISE, IMPLEMENTATIONS, STATIC
from axiswise.frontend.ufuncs import PRIMITIVES

PAGE = Path(__file__).parent.parent / "docs" / "language.md"
MARKER = "<!-- The table below is written by tools/list_vocabulary.py. -->\n"
OWNERS = {
    "Built-ins": builtins,
    "NumPy ufuncs": np,
    "NumPy functions": np,
    "`np.linalg`": np.linalg,
    "`np.fft`": np.fft,
    "`np.polynomial.polynomial`": np.polynomial.polynomial,
    "`np.lib.stride_tricks`": np.lib.stride_tricks,
    "Array methods and attributes": np.ndarray,
    "Ufunc methods": np.ufunc,
    "`math`": math,
    "`cmath`": cmath,
    "`statistics`": statistics,
    "`operator`": operator,
    "`itertools`": itertools,
    "`functools`": functools,
    "`collections`": collections,
    "`bisect`": bisect,
    "`heapq`": heapq,
    "List methods": list,
    "Tuple methods": tuple,
    "Dict methods": dict,
    "Int methods": int,
    "Float methods": float,
}


def vocabulary() -> dict[str, list[str]]:
    """For each heading, the public names that compile with this Python and this NumPy."""
    library.load_all()
    known = {id(key) for key in (*IMPLEMENTATIONS, *ELEMENTWISE, *PRIMITIVES, *STATIC)}
    return {
        heading: [
            name
            for name, member in sorted(vars(owner).items())
            if id(member) in known
            and name[0] != "_"
            and (
                owner not in (np, statistics, functools) or name in owner.__all__
            )  # They hold others' names too.
            and isinstance(member, np.ufunc) == (heading == "NumPy ufuncs")
        ]
        for heading, owner in OWNERS.items()
    }


def listed(heading: str) -> list[str]:
    """The names that the page has now."""
    rows = PAGE.read_text().partition(MARKER)[2]
    row = re.search(rf"^\| {re.escape(heading)} \|(.*)\|$", rows, re.MULTILINE)
    return re.findall(r"`(\w+)`", row[1]) if row else []


def table() -> str:
    """Names that only another version of Python or NumPy has are kept."""
    rows = []
    for heading, names in vocabulary().items():
        absent = [name for name in listed(heading) if not hasattr(OWNERS[heading], name)]
        rows.append(f"| {heading} | {', '.join(f'`{name}`' for name in sorted(names + absent))} |\n")
    return "\n| Where | Names |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + table())
