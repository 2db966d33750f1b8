"""Roots of a function of one number."""

import operator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, pinned, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.linalg.rotations import EPSILON
from axiswise.library.scipy.inputs import as_arguments, without_effects

_XTOL, _RTOL, _NEWTON_TOLERANCE = 2e-12, 4 * EPSILON, 1.48e-8
_MOST_STEADY = 10  # Steps, each shorter than the last, of a search that cannot have wandered.
_NUDGE = 1000  # In units of the last place.


class RootResults:
    """Only of a search that has converged."""

    def __init__(self, root: Number, iterations: int, function_calls: int, method: str) -> None:
        self.root, self.iterations, self.function_calls, self.method = (
            root,
            iterations,
            function_calls,
            method,
        )
        self.converged, self.flag = True, "converged"


def _reported(found: RootResults, full_output: bool) -> Any:
    return (found.root, found) if pinned(full_output, "`full_output`") else found.root


def _fail(disp: bool) -> None:
    if disp:
        raise RuntimeError
    unsupported("a search for a root that does not converge")


def _value(f: Any, x: Number, args: Any) -> Number:
    value = f(float(x), *as_arguments(args))
    if np.ndim(value):
        unsupported("a search for the root of a function that returns an array")
    if np.isnan(value):
        raise ValueError
    return np.float64(value)


def _ends(a: Number, b: Number, xtol: Number, rtol: Number, maxiter: int) -> tuple[Number, Number]:
    if (xtol <= 0) | (rtol < _RTOL) | (operator.index(maxiter) < 0):
        raise ValueError
    return np.float64(float(a)), np.float64(float(b))


@implements("scipy.optimize.brentq")
@unchecked
def brentq(
    f: Any,
    a: Number,
    b: Number,
    args: Any = (),
    xtol: Number = _XTOL,
    rtol: Number = _RTOL,
    maxiter: int = 100,
    full_output: bool = False,
    disp: bool = True,
) -> Any:
    """Brent's method (1973). The root lies between `best` and `other`, and `last` is the point before."""
    best, other = _ends(a, b, xtol, rtol, maxiter)
    last = at_last = at_other = step = step_before = np.float64(0)
    calls = 0
    while True:
        at_best, calls = _value(f, best, args), calls + 1
        if calls == 1:
            last, at_last, best = best, at_best, other
            continue
        is_across = np.signbit(at_last) != np.signbit(at_best)
        if calls == 2:
            if (at_last == 0) | (at_best == 0):
                if full_output:  # SciPy leaves its count of iterations unset.
                    unsupported("the full output of a search whose root is an end of its bracket")
                best = select(at_last == 0, last, best)
                break
            if not is_across:
                raise ValueError
        if calls - 2 >= maxiter:
            _fail(disp)
        if is_across & (at_best != 0):
            other, at_other, step, step_before = last, at_last, best - last, best - last
        if abs(at_other) < abs(at_best):
            last, best, other, at_last, at_best, at_other = best, other, best, at_best, at_other, at_best
        least, half = (xtol + rtol * abs(best)) / 2, (other - best) / 2
        if (at_best == 0) | (abs(half) < least):
            break
        near, far = (at_last - at_best) / (last - best), (at_other - at_best) / (other - best)
        parabolic = -at_best * (at_other * far - at_last * near) / (far * near * (at_other - at_last))
        proposed = select(last == other, -at_best * (best - last) / (at_best - at_last), parabolic)
        is_closing_in = (abs(step_before) > least) & (abs(at_best) < abs(at_last))
        is_taken = is_closing_in & (2 * abs(proposed) < np.minimum(abs(step_before), 3 * abs(half) - least))
        step_before, step = select(is_taken, step, half), select(is_taken, proposed, half)
        last, at_last, best = best, at_best, best + select(abs(step) > least, step, np.copysign(least, half))
    return _reported(RootResults(float(best), calls - 1, calls, "brentq"), full_output)


@implements("scipy.optimize.bisect")
@unchecked
def bisect(
    f: Any,
    a: Number,
    b: Number,
    args: Any = (),
    xtol: Number = _XTOL,
    rtol: Number = _RTOL,
    maxiter: int = 100,
    full_output: bool = False,
    disp: bool = True,
) -> Any:
    start, end = _ends(a, b, xtol, rtol, maxiter)
    point, width, at_start, calls = start, end - start, np.float64(0), 0
    while True:
        value, calls = _value(f, point, args), calls + 1
        if calls == 1:
            at_start, point = value, end
            continue
        is_across = np.signbit(value) != np.signbit(at_start)
        if (value == 0) | (at_start == 0) | ((calls > 2) & (abs(width) < xtol + rtol * abs(point))):
            break
        if (calls == 2) & (not is_across):
            raise ValueError
        if calls - 2 >= maxiter:
            _fail(disp)
        start, width = select(is_across, start, point), width / 2
        point = start + width
    if full_output and calls == 2:
        unsupported("the full output of a search whose root is an end of its bracket")
    return _reported(
        RootResults(float(select(at_start == 0, start, point)), calls - 2, calls, "bisect"), full_output
    )


@implements("scipy.optimize.newton")
def newton(
    func: Any,
    x0: Number,
    fprime: Any = None,
    args: Any = (),
    tol: Number = _NEWTON_TOLERANCE,
    maxiter: int = 50,
    fprime2: Any = None,
    x1: Number = None,
    rtol: Number = 0.0,
    full_output: bool = False,
    disp: bool = True,
) -> Any:
    """The points keep the types that the user's arithmetic gives them, as in SciPy."""
    if (tol <= 0) | (operator.index(maxiter) < 1):
        raise ValueError
    if np.ndim(x0):
        unsupported("`newton` from an array of starting points", "call it for each in a loop")

    def at(function: Any, x: Number) -> Number:
        value = without_effects(function, x, *args)
        if np.ndim(value):
            unsupported("a search for the root of a function that returns an array")
        return value

    def search(start: Number) -> tuple[RootResults, "_Progress"]:
        progress = _Progress(tol, rtol, maxiter, disp)
        if fprime is None:
            return _secant(lambda x: at(func, x), start, x1, progress), progress
        return _tangents(at, (func, fprime, fprime2), start, progress), progress

    # A search that wanders may magnify rounding into another root. One from beside its start shows that.
    start = root = np.asarray(x0) * 1.0
    is_repeat, steps, calls, travelled = False, 0, 0, np.float64(0)
    while True:
        found, progress = search(start)
        if not is_repeat:
            root, steps, calls = found.root, found.iterations, found.function_calls
            travelled = progress.travelled
        elif abs(progress.travelled - travelled) > 0.001 * travelled or abs(found.root - root) > 4 * (
            tol + rtol * abs(root)
        ):
            unsupported("a search for a root that wanders", "start nearer to the root, or use `brentq`")
        if progress.is_steady | is_repeat:
            return _reported(RootResults(root, steps, calls, found.method), full_output)
        start, is_repeat = start + _NUDGE * np.spacing(start + (start == 0)), True


class _Progress:
    def __init__(self, tol: Number, rtol: Number, maxiter: int, disp: bool) -> None:
        self.tol, self.rtol, self.maxiter, self.disp = tol, rtol, maxiter, disp
        self.steps, self.length, self.travelled, self.is_steady = 0, np.float64(np.inf), np.float64(0), True

    @unchecked
    def is_done(self, before: Number, point: Number) -> bool:
        """Notes a step."""
        length = abs(point - before)
        self.is_steady &= bool((length < self.length) & (self.steps < _MOST_STEADY))
        self.steps, self.length, self.travelled = self.steps + 1, np.float64(length), self.travelled + length
        is_done = bool(length <= self.tol + self.rtol * abs(before))
        if not np.isfinite(length):
            unsupported("a search for a root that meets NaN or infinity")
        if (self.steps == self.maxiter) & (not is_done):
            _fail(self.disp)
        return is_done


@unchecked
def _tangents(at: Any, derivatives: tuple[Any, Any, Any], point: Number, progress: _Progress) -> RootResults:
    """Newton's method, or with a second derivative Halley's."""
    (f, first, second), calls = derivatives, 0
    while True:
        value, calls = at(f, point), calls + 1
        if value == 0:
            break
        slope = at(first, point)
        if slope == 0:
            _fail(progress.disp)
        step, calls = value / slope, calls + (1 if second is None else 2)
        if second is not None:
            bend = step * at(second, point) / slope / 2
            step = step / (1.0 - bend) if abs(bend) < 1 else step
        before, point = point, point - step
        if progress.is_done(before, point):
            break
    return RootResults(point, progress.steps, calls, "newton" if second is None or calls == 1 else "halley")


@unchecked
def _secant(f: Any, start: Number, second: Number, progress: _Progress) -> RootResults:
    if second is None:
        second = start * 1.0001
        second += 0.0001 if second >= 0 else -0.0001
    elif second == start:
        raise ValueError
    before, point, at_before = start, second, f(start)
    while True:
        value = f(point)
        if (progress.steps == 0) & (abs(value) < abs(at_before)):
            before, point, at_before, value = point, before, value, at_before
        if value == at_before:
            _fail(progress.disp)
        if abs(value) > abs(at_before):
            crossing = (before - at_before / value * point) / (1 - at_before / value)
        else:
            crossing = (point - value / at_before * before) / (1 - value / at_before)
        before, at_before, point = point, value, crossing
        if progress.is_done(before, point):
            return RootResults(point, progress.steps, progress.steps + 1, "secant")


@implements("scipy.optimize.root_scalar")
def root_scalar(
    f: Any,
    args: Any = (),
    method: str | None = None,
    bracket: Any = None,
    fprime: Any = None,
    *,
    x0: Number = None,
    x1: Number = None,
    xtol: Number = None,
    rtol: Number = None,
    maxiter: int | None = None,
) -> Any:
    options = {name: it for name, it in (("rtol", rtol), ("maxiter", maxiter)) if it is not None}
    shared: dict[str, Any] = {"args": as_arguments(args), "full_output": True, "disp": False, **options}
    if (
        bracket is not None
        and isinstance(bracket, (list, tuple))
        and fprime is None
        and method in (None, "brentq", "bisect")
    ):
        a, b = bracket
        return (bisect if method == "bisect" else brentq)(
            f, a, b, xtol=_XTOL if xtol is None else xtol, **shared
        )[1]
    implied = "newton" if callable(fprime) else "secant" if fprime is None and x1 is not None else ""
    if bracket is not None or x0 is None or not implied or method not in (None, implied):
        unsupported("`root_scalar` with this `method` and these keywords", "give a `bracket`")
    return newton(f, x0, fprime, x1=x1, tol=_NEWTON_TOLERANCE if xtol is None else xtol, **shared)[1]
