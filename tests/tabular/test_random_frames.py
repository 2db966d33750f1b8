"""Random functions of rows, on random frames of mixed dtypes, against pandas itself."""

import random

import numpy as np
import pytest
from tabular_checks import HAS_ARROW, check, frame, pd

NUMBERS = ["float64", "float64?", "float32?", "int64", "int8", "uint8", "uint64", "bool"]
NULLABLE = ["Int64?", "Int16", "Float64?", "boolean?", *["int32[pyarrow]?", "double[pyarrow]?"] * HAS_ARROW]
TEXTS = ["str", "str?", "python?", "string?", "object?", "category", "category?"]
DATES = ["date", "date?", "zoned?"]
RATES = {"call": 1.5, "put": 2, "": None, 3: "three"}


def random_case(seed):
    """A frame, and the source of a function of its rows."""
    draw = random.Random(seed)
    pool = draw.choice([NUMBERS, NUMBERS + NULLABLE, NUMBERS + NULLABLE + TEXTS + DATES, NUMBERS + TEXTS])
    kinds = {f"c{i}": draw.choice(pool if i else NUMBERS) for i in range(draw.randint(2, 5))}

    def cell(*among):
        names = [name for name, kind in kinds.items() if not among or kind in among]
        return draw.choice(["r.{}", "r[{!r}]"]).format(draw.choice(names)) if names else None

    def number(depth=2):
        if not depth or draw.random() < 0.3:
            text, date, own = cell(*TEXTS), cell(*DATES), cell(*NUMBERS, *NULLABLE)
            others = [text and f"len(str({text}))", date and f"{date}.month", draw.choice(["2", "0.5", "-1"])]
            return draw.choice([own, own, own, *filter(None, others)])
        return f"({number(depth - 1)} {draw.choice('+-*')} {number(depth - 1)})"

    def test():
        text, compared = cell(*TEXTS), number(1)
        tests = [f"pd.isna({cell()})", f"(pd.notna({compared}) and {compared} > 1)"]
        return draw.choice([*tests, *[f"{text} in {{'call', 'put'}}"] * bool(text)])

    def scalar(depth=2):
        if depth and draw.random() < 0.6:
            return f"({scalar(depth - 1)} if {test()} else {scalar(depth - 1)})"
        constant = draw.choice(["'a'", "None", "np.nan", "0", "True", "pd.NA", "2**62"])
        return draw.choice([number(), number(), number(), cell(), constant, f"RATES.get({cell()}, 0)"])

    pair = scalar(1), scalar(1)
    forms = ["({}, {})".format(*pair), "pd.Series({{'p': {}, 'q': {}}})".format(*pair)]
    source = draw.choice([scalar(), scalar(), scalar(), *forms])
    if draw.random() < 0.3:
        source = f"r.to_dict()['c0'] if r.name == {draw.randrange(4)} else {source}"
    return frame(draw.choice([1, 5, 70]), seed, **kinds), source


@pytest.mark.parametrize("seed", range(40))
def test_rows(seed):
    df, source = random_case(seed)
    function = eval(f"lambda r: {source}", {"np": np, "pd": pd, "RATES": RATES})
    check(df.apply, function, axis=1, compiles="to_dict" not in source)
