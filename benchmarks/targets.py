"""The figures that the project holds itself to."""

from operator import attrgetter
from statistics import geometric_mean

from benchmarks.harness import (
    OURS,
    Suite,
    speedup_over_fastest_peer,
    speedup_over_numba,
    speedup_over_plain_numba,
    speedup_over_plain_peers,
    time_over_stream,
)
from benchmarks.report import Target
from benchmarks.suites import (
    cluster,
    elements,
    exits,
    expressions,
    fibers,
    first_answer,
    groups,
    matrices,
    memory,
    routines,
    scipy_functions,
    small_calls,
    sparse,
    tabular,
    windows,
    wrapped,
)


def cases(*suites: Suite, without: str = "") -> list[tuple[str, str]]:
    return [(suite.name, case.name) for suite in suites for case in suite.cases if not case.matches(without)]


def named(suite: Suite, *names: str) -> list[tuple[str, str]]:
    return [(suite.name, case.name) for case in suite.cases if any(map(case.matches, names))]


TARGETS = [
    *(
        Target(f"{title} over {peer}", chosen, figure, summary, bound)
        for title, chosen, summary, plain_bound, best_bound in [
            ("loops: geometric mean", cases(fibers.LOOPS), geometric_mean, 8, 4),
            ("loops: worst case", cases(fibers.LOOPS), min, 2, 1.2),
            # Numba's own convolve is so slow that it would flatter the mean.
            (
                "numpy and elements, without smooth: geometric mean",
                cases(fibers.NUMPY, elements.SUITE, without="smooth"),
                geometric_mean,
                8,
                4,
            ),
        ]
        for peer, figure, bound in [
            ("plain Numba", speedup_over_plain_numba, plain_bound),
            ("Numba at best", speedup_over_numba, best_bound),
        ]
    ),
    *(
        Target(
            f"{', '.join(names)}: worst case over plain Numba",
            named(suite, *names),
            speedup_over_plain_numba,
            min,
            bound,
        )
        for suite, names, bound in [
            (elements.SUITE, ["escape_time"], 2),
            (fibers.NUMPY, ["trend", "fill_gaps"], 4),
            (expressions.SUITE, ["column_error", "count_above", "less"], 1),
        ]
    ),
    *(
        Target(f"{name} over NumPy", named(routines.SUITE, name), speedup_over_plain_peers, min, bound)
        for name, bound in [
            ("partition", 1.2),
            ("long_sort", 1),
            ("shared_matrix", 0.8),
            ("shared_design", 3),
            ("row_pairs", 20),
        ]
    ),
    Target(
        "numpy and elements: worst case over the fastest peer",
        cases(fibers.NUMPY, elements.SUITE),
        speedup_over_fastest_peer,
        min,
        0.9,
    ),
    *(
        Target(
            title,
            named(exits.SUITE, *(it.name for it in chosen)),
            speedup_over_fastest_peer,
            min,
            round(1 / cost, 2),
        )
        for title, chosen, cost in [
            ("exits, none taken: worst case over the unguarded function", exits.NONE, 1.1),
            ("exits, 1 in 10,000: worst case over the unguarded function and Python", exits.FEW, 1.1),
            ("exits, all taken: worst case over NumPy", exits.ALL, 1.2),
        ]
    ),
    Target(
        "masked, 1 fiber in 1,000: over NumPy",
        named(exits.SUITE, exits.MASKED.name),
        speedup_over_fastest_peer,
        min,
        20,
    ),
    Target(
        "polynomial, less, flip_blend and cross: worst time over the stream's",
        named(expressions.SUITE, "polynomial", "less", "flip_blend", "cross"),
        time_over_stream,
        max,
        1.15,
        higher_is_better=False,
    ),
    Target(
        "expressions: worst case over the fastest peer",
        cases(expressions.SUITE),
        speedup_over_fastest_peer,
        min,
        0.95,
    ),
    *(
        Target(
            f"expressions: geometric mean over the fastest {peer}",
            cases(expressions.SUITE),
            figure,
            geometric_mean,
            bound,
        )
        for peer, figure, bound in [
            ("plain peer", speedup_over_plain_peers, 1.5),
            ("peer at best", speedup_over_fastest_peer, 1),
        ]
    ),
    Target(
        "less_transposed and unit_normals: worse over the fastest peer",
        named(expressions.SUITE, "less_transposed", "unit_normals"),
        speedup_over_fastest_peer,
        min,
        2,
    ),
    Target(
        "sparse: geometric mean over SciPy",
        cases(sparse.SUITE),
        sparse.speedup_over_scipy,
        geometric_mean,
        2.5,
    ),
    Target("sparse: worst case over Numba", cases(sparse.SUITE), speedup_over_numba, min, 0.95),
    *(
        Target(
            title,
            named(windows.SUITE, *(it.name for it in chosen)),
            speedup_over_fastest_peer,
            summary,
            bound,
        )
        for title, chosen, summary, bound in [
            (
                "rolling, own function: geometric mean over pandas' Numba engine",
                windows.OWN,
                geometric_mean,
                6,
            ),
            ("rolling, known reductions: worst case over bottleneck", windows.KNOWN, min, 1),
            ("rolling, known reductions: geometric mean over bottleneck", windows.KNOWN, geometric_mean, 2),
            ("generic_filter: geometric mean over a Numba loop", windows.FILTERS, geometric_mean, 2),
        ]
    ),
    *(
        Target(
            title,
            named(scipy_functions.SUITE, *(it.name for it in chosen)),
            speedup_over_fastest_peer,
            summary,
            bound,
        )
        for title, chosen, summary, bound in [
            (
                "SciPy's functions: geometric mean over their `axis=`",
                scipy_functions.AGAINST_AXIS,
                geometric_mean,
                4,
            ),
            ("SciPy's functions: worst case over their `axis=`", scipy_functions.AGAINST_AXIS, min, 1),
            ("curve_fit for each pixel: worse over SciPy's loop", scipy_functions.AGAINST_LOOP, min, 50),
        ]
    ),
    Target(
        "SciPy's functions: slowest first call",
        cases(scipy_functions.FIRST_CALLS),
        float,
        max,
        3,
        unit=" s",
        higher_is_better=False,
    ),
    Target(
        "groups: 20,000 shuffled, over pandas' Numba engine",
        named(groups.SUITE, groups.SHUFFLED.name),
        groups.speedup,
        min,
        2.5,
    ),
    Target(
        "groups: a day-of-year climatology over xarray",
        named(groups.SUITE, groups.CLIMATOLOGY.name),
        groups.speedup,
        min,
        3,
    ),
    Target(
        "groups: most extra memory over that of the labels and values",
        cases(groups.SUITE),
        attrgetter("copies"),
        max,
        1.1,
        higher_is_better=False,
    ),
    Target(
        "matrices: worst case over NumPy on the stack",
        cases(matrices.SUITE),
        speedup_over_fastest_peer,
        min,
        5,
    ),
    Target(
        "first answer, empty cache: worse over Numba",
        cases(first_answer.SUITE),
        first_answer.cold_speedup_over_numba,
        min,
        4,
    ),
    Target(
        "first answer, warm cache: worse time over that of importing NumPy",
        cases(first_answer.SUITE),
        first_answer.warm_time_over_numpy,
        max,
        2.5,
        higher_is_better=False,
    ),
    Target(
        "apply_along_axis on 10 x 10: worst case over NumPy",
        named(small_calls.SUITE, *(case.name for case in small_calls.ALONG)),
        speedup_over_fastest_peer,
        min,
        3,
    ),
    Target(
        "cross of two 3-vectors over NumPy",
        named(small_calls.SUITE, small_calls.CROSS.name),
        speedup_over_fastest_peer,
        min,
        1,
    ),
    Target(
        "a small fused call, and calls in place: the slowest",
        named(small_calls.SUITE, "fuse/polynomial", "fuse/in_place", "along/in_place"),
        lambda seconds: seconds[OURS] * 1e6,
        max,
        100,
        unit=" µs",
        higher_is_better=False,
    ),
    Target(
        "memory: most beyond inputs and result",
        cases(memory.SUITE),
        memory.larger,
        max,
        64,
        unit=" MB",
        higher_is_better=False,
    ),
    Target(
        "wrapped: worst time over the bare ndarray's",
        named(wrapped.SUITE, *(case.name for case in wrapped.CASES)),
        wrapped.time_over_bare,
        max,
        1.05,
        higher_is_better=False,
    ),
    Target(
        "fused xarray arithmetic: time over the bare ndarrays'",
        named(wrapped.SUITE, wrapped.ARITHMETIC.name),
        wrapped.time_over_bare,
        max,
        1.15,
        higher_is_better=False,
    ),
    Target(
        "fused anomaly: over plain xarray",
        named(wrapped.SUITE, wrapped.ANOMALY.name),
        wrapped.speedup_over_plain,
        min,
        4,
    ),
    *(
        Target(
            f"pandas' engine: over {peer}",
            named(tabular.SUITE, *names),
            tabular.speedup_over(peer),
            min,
            bound,
        )
        for peer, names, bound in [
            (tabular.APPLY, ("strings", "categories"), 100),
            (tabular.WHERE, ("strings", "categories"), 1),
            (tabular.NUMBA_ENGINE, ("numbers", "raw"), 2),
        ]
    ),
    Target(
        "pandas' engine: most extra memory over the columns used",
        cases(tabular.MEMORY),
        lambda ratio: ratio,
        max,
        1,
        higher_is_better=False,
    ),
    Target(
        "cluster: store over the workers' memory", cases(cluster.SUITE), cluster.store_over_memory, min, 4
    ),
    Target("cluster: over apply_ufunc with a Numba gufunc", cases(cluster.SUITE), cluster.speedup, min, 3),
]
