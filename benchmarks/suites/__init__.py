"""Every suite, in the order that they run."""

from benchmarks.suites import elements, fibers, growth, long_array, memory

SUITES = {
    suite.name: suite
    for suite in (fibers.LOOPS, fibers.NUMPY, elements.SUITE, long_array.SUITE, memory.SUITE, growth.SUITE)
}
