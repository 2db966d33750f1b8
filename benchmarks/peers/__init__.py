"""What axiswise is measured against. `jitted` and `stream` import Numba, so suites import them late."""
