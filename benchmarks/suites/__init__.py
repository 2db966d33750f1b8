"""Every suite, in the order that they run."""

from benchmarks.suites import elements, expressions, fibers, growth, long_array, memory

SUITES = {
    suite.name: suite
    for suite in (
        fibers.LOOPS,
        fibers.NUMPY,
        elements.SUITE,
        expressions.SUITE,
        long_array.SUITE,
        memory.SUITE,
        growth.SUITE,
    )
}
