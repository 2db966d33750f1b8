"""Runs the passes on a traced kernel, but only for what the disk cache does not hold."""

import pickle
from typing import TYPE_CHECKING

from axiswise.backends import cache
from axiswise.ir.digest import digest
from axiswise.ir.nodes import Kernel, Value
from axiswise.plan.profile import Profile, profile
from axiswise.system import LOCK

if TYPE_CHECKING:
    from axiswise.ir.launch_ranges import LaunchRanges


class Optimizer:
    """`bound` is the length that no array exceeds."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.digest = digest(kernel)  # Stands for the kernel in the cache's keys.
        self._optimized: dict[tuple[bool, int], Kernel] = {}
        self._profiles: dict[int, Profile] = {}
        self._slow_lines: dict[int, dict[tuple[str, int], str]] = {}

    def optimized(self, bound: int, *, side_by_side: bool) -> Kernel:
        if (side_by_side, bound) not in self._optimized:
            with LOCK:
                from axiswise.ir.pipeline import optimize
            self._optimized[side_by_side, bound] = optimize(
                self.kernel, side_by_side=side_by_side, longest=bound
            )
        return self._optimized[side_by_side, bound]

    def profile(self, bound: int) -> Profile:
        """Without its `slow_lines`, since the digest ignores lines."""

        def make() -> bytes:
            return pickle.dumps(profile(self.optimized(bound, side_by_side=True))._replace(slow_lines={}))

        if bound not in self._profiles:
            self._profiles[bound] = pickle.loads(cache.fetch(("profile", self.digest, bound), make)[0])
        return self._profiles[bound]

    def launch_ranges(self, bound: int, integers: dict[Value, int], *, side_by_side: bool) -> "LaunchRanges":
        """With these values of its integer arguments."""
        with LOCK:
            from axiswise.ir.launch_ranges import analyze_launch
        return analyze_launch(self.optimized(bound, side_by_side=side_by_side), integers)

    def slow_lines(self, bound: int) -> dict[tuple[str, int], str]:
        if bound not in self._slow_lines:
            self._slow_lines[bound] = profile(self.optimized(bound, side_by_side=True)).slow_lines
        return self._slow_lines[bound]
