"""What axiswise is measured against. Several of these import Numba, so suites import them late."""
