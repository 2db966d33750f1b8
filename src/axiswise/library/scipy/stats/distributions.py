"""What all continuous distributions do with `loc`, `scale`, their support and invalid parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.foreign import named
from axiswise.frontend.primitives import Number, map_elements, select, unsupported
from axiswise.frontend.registry import implements, static

_METHODS = ("pdf", "logpdf", "cdf", "sf", "ppf", "isf", "interval")
_FAMILIES: dict[str, type] = {}


class Distribution:
    """A frozen distribution. A subclass gives its standard form, as functions of a float64 and the shapes.

    That is `_logpdf`, `_cdf`, `_sf`, `_ppf` and `_isf`, which may give anything outside the support.
    """

    _logpdf: Any
    _cdf: Any
    _sf: Any
    _ppf: Any
    _isf: Any

    def __init__(self, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale)

    def _freeze(self, *parameters: Any) -> None:
        """Takes `loc`, `scale` and the shapes."""
        self._parameters = parameters

    def _support(self, *shapes: Number) -> tuple[Number, Number]:
        return -np.inf, np.inf

    def _is_valid(self, *shapes: Number) -> Any:
        is_valid = np.True_
        for shape in shapes:
            is_valid &= shape > 0
        return is_valid

    def _each(self, function: Callable[..., Number], values: Any) -> Any:
        """`function(value, loc, scale, shapes)`, or NaN where a parameter is invalid."""

        def element(value: Number, loc: Number, scale: Number, *given: Number) -> Number:
            shapes = tuple([np.float64(shape) for shape in given])
            return select(self._is_valid(*shapes) & (scale > 0), function(value, loc, scale, shapes), np.nan)

        return map_elements(element, *[np.asarray(it) for it in (values, *self._parameters)])

    def _pdf(self, x: Number, *shapes: Number) -> Number:
        return np.exp(self._logpdf(x, *shapes))

    def _density(self, x: Any, standard: Callable[..., Number], outside: float, rescale: Any) -> Any:
        for shape in self._parameters[2:]:
            if np.any(np.isinf(shape)):
                unsupported("a density with an infinite parameter")

        def element(value: Number, loc: Number, scale: Number, shapes: tuple[Number, ...]) -> Number:
            z, (low, high) = np.float64((value - loc) / scale), self._support(*shapes)
            density = select((z < low) | (z > high), outside, standard(z, *shapes))
            return rescale(select(z == z, density, np.nan), np.float64(scale))

        return self._each(element, x)

    def _probability(self, x: Any, standard: Callable[..., Number], below: float, above: float) -> Any:
        def element(value: Number, loc: Number, scale: Number, shapes: tuple[Number, ...]) -> Number:
            z, (low, high) = np.float64((value - loc) / scale), self._support(*shapes)
            return select(
                z <= low, below, select(z >= high, above, select(z == z, standard(z, *shapes), np.nan))
            )

        return self._each(element, x)

    def _quantile(self, q: Any, standard: Callable[..., Number], at_low: int) -> Any:
        def element(share: Number, loc: Number, scale: Number, shapes: tuple[Number, ...]) -> Number:
            low, high = self._support(*shapes)
            z = select((share > 0) & (share < 1), standard(np.float64(share), *shapes), np.nan)
            return select(share == at_low, low, select(share == 1 - at_low, high, z)) * scale + loc

        return self._each(element, q)

    def pdf(self, x: Any) -> Any:
        return self._density(x, self._pdf, 0.0, np.divide)

    def logpdf(self, x: Any) -> Any:
        return self._density(x, self._logpdf, -np.inf, lambda logarithm, scale: logarithm - np.log(scale))

    def cdf(self, x: Any) -> Any:
        return self._probability(x, self._cdf, 0.0, 1.0)

    def sf(self, x: Any) -> Any:
        return self._probability(x, self._sf, 1.0, 0.0)

    def ppf(self, q: Any) -> Any:
        return self._quantile(q, self._ppf, 0)

    def isf(self, q: Any) -> Any:
        return self._quantile(q, self._isf, 1)

    def interval(self, confidence: Any) -> tuple[Any, Any]:
        level = np.asarray(confidence)
        if np.any((level < 0) | (level > 1)):
            raise ValueError
        return self.ppf((1.0 - level) / 2), self.ppf((1.0 + level) / 2)


def _unfrozen(family: type, method: Callable[..., Any]) -> Callable[..., Any]:
    keyword = method.__code__.co_varnames[1]

    def call(*args: Any, **keywords: Any) -> Any:
        if args:
            return method(family(*args[1:], **keywords), args[0])
        return method(
            family(**{name: it for name, it in keywords.items() if name != keyword}), keywords[keyword]
        )

    return call


@static
def _family_and_method(name: str, kind: type, method: str) -> tuple[type, Any]:
    if not hasattr(_FAMILIES.get(name), method) or kind is not type(named(f"scipy.stats.{name}")):
        raise Unsupported(f"`{method}` of the distribution `{name}`")
    return _FAMILIES[name], getattr(_FAMILIES[name], method)


def _of_frozen(method: str) -> Callable[..., Any]:
    """For a distribution that was frozen outside the function."""

    def call(frozen: Any, *args: Any, **keywords: Any) -> Any:
        family, function = _family_and_method(frozen.dist.name, type(frozen.dist), method)
        return function(family(*frozen.args, **frozen.kwds), *args, **keywords)

    return call


for _method in (*_METHODS, "logcdf", "logsf"):
    implements(f"scipy.stats._distn_infrastructure.rv_continuous_frozen.{_method}")(_of_frozen(_method))


def stands_for(name: str, *further_methods: str) -> Callable[[type], type]:
    """Registers a class as what calling SciPy's distribution gives, and its methods as that one's."""

    def register(family: type) -> type:
        _FAMILIES[name] = implements(f"scipy.stats.{name}")(family)
        for method in (*_METHODS, *further_methods):
            implements(f"scipy.stats.{name}.{method}")(_unfrozen(family, getattr(family, method)))
        return family

    return register
