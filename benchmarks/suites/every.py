"""Every suite, in the order that they run."""

from benchmarks.suites import (
    cluster,
    elements,
    exits,
    expressions,
    fibers,
    first_answer,
    groups,
    growth,
    long_array,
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

SUITES = {
    suite.name: suite
    for suite in (
        fibers.LOOPS,
        fibers.NUMPY,
        elements.SUITE,
        exits.SUITE,
        expressions.SUITE,
        routines.SUITE,
        sparse.SUITE,
        windows.SUITE,
        scipy_functions.SUITE,
        scipy_functions.FIRST_CALLS,
        groups.SUITE,
        matrices.SUITE,
        first_answer.SUITE,
        small_calls.SUITE,
        long_array.SUITE,
        memory.SUITE,
        windows.MEMORY,
        growth.SUITE,
        wrapped.SUITE,
        tabular.SUITE,
        tabular.MEMORY,
        cluster.SUITE,
    )
}
