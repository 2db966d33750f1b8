"""Python's own `complex`, and `cmath`. Wherever a result is not finite, Python decides: it may raise."""

import cmath
import sys
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.complex.arithmetic import scaled_quotient
from axiswise.library.complex.parts import from_parts
from axiswise.library.complex.transcendental import is_multiplied_out, whole_power
from axiswise.types import Kind

_KEEPS_REALS_REAL = sys.version_info >= (3, 14)  # Earlier, a real operand gains an imaginary part of 0.


def _of(real: Number, imag: Number) -> Number:
    return from_parts(np.float64(real), imag).item()


def _finite(z: Number) -> Any:
    if not np.isfinite(z):
        unsupported("an infinity or a NaN from Python's complex arithmetic", "use NumPy's")
    return np.asarray(z).item()


def _is_real(x: Number) -> bool:
    return _KEEPS_REALS_REAL and not isinstance(x, complex)


@implements(complex, kinds=Kind.ARITHMETIC)
def make(real: Any = 0.0, imag: Any = None) -> Number:
    if not np.isscalar(real) or isinstance(real, str) or not (imag is None or np.isscalar(imag)):
        unsupported("`complex` of anything but numbers")
    if imag is None:
        return _of(real.real, real.imag) if np.iscomplexobj(real) else _of(float(real), 0.0)
    if np.iscomplexobj(real) or np.iscomplexobj(imag):
        unsupported("`complex` of two numbers that are not both real")
    return _of(float(real), float(imag))


@implements(complex.conjugate, float.conjugate, int.conjugate, kinds=Kind.ARITHMETIC)
def conjugate(z: Number) -> Number:
    return _of(z.real, -z.imag) if isinstance(z, complex) else z.real


@implements("complex +", kinds=Kind.ARITHMETIC)
def add(a: Number, b: Number) -> Number:
    return _of(a.real + b.real, b.imag if _is_real(a) else a.imag if _is_real(b) else a.imag + b.imag)


@implements("complex -", kinds=Kind.ARITHMETIC)
def subtract(a: Number, b: Number) -> Number:
    return _of(a.real - b.real, -b.imag if _is_real(a) else a.imag - b.imag)


@implements("complex *", kinds=Kind.ARITHMETIC)
def multiply(a: Number, b: Number) -> Number:
    if _is_real(a) or _is_real(b):
        z, factor = (b, a) if _is_real(a) else (a, b)
        return _of(z.real * factor, z.imag * factor)
    product = np.complex128(a) * np.complex128(b)
    is_lost = _KEEPS_REALS_REAL and product.real != product.real  # Python may recover an infinity.
    return _finite(product) if is_lost else product.item()


@implements("complex /", kinds=Kind.ARITHMETIC)
def divide(a: Number, b: Number) -> Number:
    if b == 0:
        raise ZeroDivisionError
    if _is_real(b):
        return _of(a.real / b, a.imag / b)
    dividend = from_parts(np.float64(a), -0.0) if _is_real(a) else np.complex128(a)
    real, imag, divisor = scaled_quotient(dividend, np.complex128(b))
    if _is_real(a) and real == 0:
        unsupported("the sign of a zero in a real number over a complex one")
    return _finite(from_parts(real / divisor, imag / divisor))


@implements("complex **", kinds=Kind.ARITHMETIC)
def power(a: Number, b: Number) -> Number:
    base, exponent = np.complex128(a), np.complex128(b)
    if is_multiplied_out(exponent):
        result = _finite(whole_power(base, abs(int(exponent.real))))
        return result if exponent.real > 0 else divide(1 + 0j, result)
    if base == 0:
        unsupported("a complex zero to a fractional power")
    return _finite(np.exp(exponent * np.log(base)))


@implements("complex ==", kinds=Kind.ARITHMETIC)
def equal(a: Number, b: Number) -> Number:
    return (a.real == b.real) & (a.imag == b.imag)


@implements("complex !=", kinds=Kind.ARITHMETIC)
def not_equal(a: Number, b: Number) -> bool:
    return not equal(a, b)


@implements("complex abs", kinds=Kind.ARITHMETIC)
def absolute(z: complex) -> float:
    size = np.hypot(z.real, z.imag)
    if size == np.inf and np.isfinite(z):
        raise OverflowError
    return float(size)


def _by_ufunc(ufunc: np.ufunc, z: Number, /) -> Number:
    return _finite(ufunc(np.complex128(_finite(complex(z)))))


def _register(function: Any, ufunc: np.ufunc) -> None:
    implements(function, kinds=Kind.ARITHMETIC)(lambda z, ufunc=ufunc, /: _by_ufunc(ufunc, z))


for _name in ("exp", "log10", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register(getattr(cmath, _name), getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register(getattr(cmath, f"a{_name}"), getattr(np, f"arc{_name}"))


@implements(cmath.log, kinds=Kind.ARITHMETIC)
def log(z: Number, base: Any = None, /) -> Number:
    return _by_ufunc(np.log, z) if base is None else _by_ufunc(np.log, z) / _by_ufunc(np.log, base)


@implements(cmath.phase, kinds=Kind.ARITHMETIC)
def phase(z: Number, /) -> float:
    angle = np.angle(complex(z))
    if angle == 0 and z.imag != 0:
        unsupported("a phase that underflows")
    return float(angle)


@implements(cmath.polar, kinds=Kind.ARITHMETIC)
def polar(z: Number, /) -> tuple[float, float]:
    return abs(complex(z)), phase(z)


@implements(cmath.rect, kinds=Kind.ARITHMETIC)
def rect(r: float, phi: float, /) -> Number:
    size, angle = float(r), float(phi)
    return _finite(from_parts(size * np.cos(angle), size * np.sin(angle)))


@implements(cmath.isnan, kinds=Kind.ARITHMETIC)
def isnan(z: Number, /) -> bool:
    return bool(np.isnan(complex(z)))


@implements(cmath.isinf, kinds=Kind.ARITHMETIC)
def isinf(z: Number, /) -> bool:
    return bool(np.isinf(complex(z)))


@implements(cmath.isfinite, kinds=Kind.ARITHMETIC)
def isfinite(z: Number, /) -> bool:
    return bool(np.isfinite(complex(z)))
