"""`scipy.spatial.distance`"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since, without_effects
from axiswise.library.scipy.linalg.norms import norm
from axiswise.types import is_numpy_float


def _vector(values: Any) -> Vector:
    if np.ndim(values) != 1:
        unsupported("a distance between arrays that are not 1-D")
    return np.asarray(values)


def _floats(values: Any) -> Vector:
    is_kept = isinstance(values, np.ndarray) and is_numpy_float(values.dtype)
    return _vector(values if is_kept else np.asarray(values, np.float64))


def _weights(w: Any) -> Vector:
    weights = _vector(np.asarray(w, np.float64))
    if np.any(weights < 0):
        raise ValueError
    return weights


def _weighted(terms: Vector, w: Any) -> Vector:
    return terms if w is None else _weights(w) * terms


@implements("scipy.spatial.distance.minkowski")
def minkowski(u: Any, v: Any, p: Number = 2, w: Any = None) -> Number:
    gaps, order = _vector(u) - _vector(v), pinned(p, "the order of a distance")
    if order <= 0:
        raise ValueError
    if w is not None:
        gaps = gaps * (_weights(w) != 0 if order == np.inf else _weights(w) ** (1 / order))
    return norm(gaps, order, -1 if is_since(1, 18) else None)


@implements("scipy.spatial.distance.euclidean")
def euclidean(u: Any, v: Any, w: Any = None) -> Number:
    return minkowski(u, v, 2, w)


@implements("scipy.spatial.distance.seuclidean")
def seuclidean(u: Any, v: Any, V: Any) -> Number:
    if len(V) != len(u) or len(u) != len(v):
        raise ValueError
    return minkowski(u, v, 2, 1 / np.asarray(V, np.float64))


@implements("scipy.spatial.distance.sqeuclidean")
def sqeuclidean(u: Any, v: Any, w: Any = None) -> Number:
    gaps = _floats(u) - _floats(v)
    return np.dot(gaps, _weighted(gaps, w))


@implements("scipy.spatial.distance.cityblock")
def cityblock(u: Any, v: Any, w: Any = None) -> Number:
    return np.sum(_weighted(abs(_vector(u) - _vector(v)), w))


@implements("scipy.spatial.distance.chebyshev")
def chebyshev(u: Any, v: Any, w: Any = None) -> Number:
    """As Python's `max`, it passes over a NaN that is not the first."""
    gaps = abs(_vector(u) - _vector(v))
    if w is not None and not (np.all(np.isfinite(gaps)) and np.any(_weights(w) > 0) and len(w) == len(gaps)):
        unsupported("a weighted Chebyshev distance with no weight, or of values that are not finite")
    return max(gaps if w is None else gaps * (_weights(w) > 0))


@implements("scipy.spatial.distance.correlation")
def correlation(u: Any, v: Any, w: Any = None, centered: bool = True) -> Number:
    a, b, shares = _vector(u), _vector(v), None if w is None else _weights(w) / np.sum(_weights(w))
    if pinned(centered, "`centered`"):
        a, b = _centred(a, shares), _centred(b, shares)

    def product(left: Vector, right: Vector) -> Number:
        return np.dot(left, right if shares is None else right * shares)

    return np.clip(1.0 - product(a, b) / math.sqrt(product(a, a) * product(b, b)), 0.0, 2.0)


def _centred(values: Vector, shares: Vector) -> Vector:
    """Rounding decides a constant vector's answer, and a dot product may round otherwise."""
    mean = np.mean(values) if shares is None else np.dot(values, shares)
    if (
        shares is not None
        and np.all((abs(values - mean) <= 2.0**-23 * abs(mean)) | (shares == 0))
        and mean != 0
    ):
        unsupported("the weighted correlation of a constant vector", "return early for such data")
    return values - mean


@implements("scipy.spatial.distance.cosine")
def cosine(u: Any, v: Any, w: Any = None) -> Number:
    return correlation(u, v, w, False)


@implements("scipy.spatial.distance.hamming")
def hamming(u: Any, v: Any, w: Any = None) -> Number:
    if len(u) != len(v):
        raise ValueError
    differs = _vector(u) != _vector(v)
    return np.mean(differs) if w is None else np.dot(differs, _weights(w) / np.sum(_weights(w)))


@implements("scipy.spatial.distance.jaccard")
def jaccard(u: Any, v: Any, w: Any = None) -> Number:
    a, b = _vector(u) != 0, _vector(v) != 0
    either = np.float64(np.sum(_weighted(a | b, w)))
    if not is_since(1, 17) and (either == 0 or np.any(a & b & (_vector(u) != _vector(v)))):
        unsupported("a Jaccard distance on which SciPy's releases differ", "pass booleans")
    return select(either != 0, np.sum(_weighted(a ^ b, w)) / either, 0)


@implements("scipy.spatial.distance.braycurtis")
def braycurtis(u: Any, v: Any, w: Any = None) -> Number:
    a, b = _vector(u), _vector(np.asarray(v, np.float64))
    return np.sum(_weighted(abs(a - b), w)) / np.sum(_weighted(abs(a + b), w))


@implements("scipy.spatial.distance.canberra")
def canberra(u: Any, v: Any, w: Any = None) -> Number:
    a, b = _vector(u), _vector(np.asarray(v, np.float64))
    return np.nansum(_weighted(abs(a - b) / (abs(a) + abs(b)), w))


@implements("scipy.spatial.distance.mahalanobis")
def mahalanobis(u: Any, v: Any, VI: Any) -> Number:
    gaps = _vector(u) - _vector(v)
    return np.sqrt(np.dot(np.dot(gaps, np.atleast_2d(VI)), gaps))


@implements("scipy.spatial.distance.jensenshannon")
def jensenshannon(p: Any, q: Any, base: Number = None) -> Number:
    a, b = _vector(p) / np.sum(p), _vector(q) / np.sum(q)
    middle = (a + b) / 2.0
    divergence = np.sum(real.special.rel_entr(a, middle)) + np.sum(real.special.rel_entr(b, middle))
    return np.sqrt((divergence if base is None else divergence / np.log(base)) / 2.0)


def _metric(metric: Any, p: Number, w: Any, *arrays: Vector) -> Callable[[Vector, Vector], Number]:
    """Each of SciPy's loops treats NaN, infinity and rows of zeros in its own way, so those exit."""
    if not isinstance(metric, str):
        # SciPy converts the rows for a function that is named like one of its own.
        if p is not None or w is not None or any([array.dtype != np.float64 for array in arrays]):
            unsupported("a function as `metric`, with keywords or on other than doubles")
        return lambda a, b: np.float64(without_effects(metric, a, b))
    function = _named(metric)
    if function is None:
        unsupported("this `metric`")
    if (p is not None and metric != "minkowski") or (w is not None and np.shape(w) != arrays[0].shape[1:]):
        raise TypeError
    for array in arrays:
        if array.shape[1] == 0 or not np.all(abs(array) < 1e100):
            unsupported("distances between rows that are empty, huge or not finite")

    def between(a: Vector, b: Vector) -> Number:
        if metric in ("euclidean", "minkowski"):
            order = 2 if p is None else pinned(p, "the order of a distance")
            if not 0 < order < np.inf:
                unsupported("a Minkowski distance of this order")
            return (
                np.sqrt(sqeuclidean(a, b, w))
                if order == 2
                else np.sum(_weighted(abs(a - b) ** order, w)) ** (1 / order)
            )
        distance = np.float64(function(a, b, w))
        if np.isnan(distance) or (metric == "correlation" and (_is_flat(a) or _is_flat(b))):
            unsupported("a distance that is not defined, as to a constant row")
        return distance

    return between


def _is_flat(values: Vector) -> Number:
    return np.all(abs(values - values[0]) <= 2.0**-23 * abs(values[0]))


@static
def _named(metric: str) -> Any:
    functions = (
        euclidean,
        minkowski,
        sqeuclidean,
        cityblock,
        chebyshev,
        cosine,
        correlation,
        hamming,
        jaccard,
        braycurtis,
        canberra,
    )
    return next((function for function in functions if function.__name__ == metric), None)


def _rows(values: Any, metric: Any) -> Vector:
    if np.ndim(values) != 2:
        raise ValueError
    return np.asarray(values, np.float64) if isinstance(metric, str) else np.asarray(values)


@implements("scipy.spatial.distance.cdist")
@unchecked
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, p: Number = None, w: Any = None) -> Vector:
    first, second = _rows(XA, metric), _rows(XB, metric)
    if first.shape[1] != second.shape[1]:
        raise ValueError
    between, distances = (
        _metric(metric, p, w, first, second),
        np.empty(checked_shape((len(first), len(second)))),
    )
    for i in range(len(first)):
        for j in range(len(second)):
            distances[i, j] = between(first[i], second[j])
    return distances


@implements("scipy.spatial.distance.pdist")
@unchecked
def pdist(X: Any, metric: Any = "euclidean", *, p: Number = None, w: Any = None) -> Vector:
    rows = _rows(X, metric)
    between, distances = _metric(metric, p, w, rows), np.empty(_pairs(len(rows)))
    for i in range(len(rows)):
        for j in range(i + 1, len(rows)):
            distances[_place(len(rows), i, j)] = between(rows[i], rows[j])
    return distances


def _pairs(count: int) -> int:
    return count * (count - 1) // 2


@unchecked
def _place(count: int, i: int, j: int) -> int:
    """That of the pair `i < j` in a condensed matrix."""
    return count * i - ((i * (i + 1)) >> 1) + j - i - 1


@implements("scipy.spatial.distance.squareform")
@unchecked
def squareform(X: Any, force: str = "no", checks: bool = True) -> Vector:
    given = np.asarray(X)
    if given.ndim not in (1, 2) or force not in ("no", "tomatrix" if given.ndim == 1 else "tovector"):
        unsupported("`squareform` of this array with this `force`")
    count = int(math.sqrt(2 * len(given))) + 1 if given.ndim == 1 else len(given)
    if given.shape != ((_pairs(count),) if given.ndim == 1 else (count, count)):
        raise ValueError
    if given.ndim == 2 and checks and not (np.all(given == given.T) and np.all(np.diagonal(given) == 0)):
        raise ValueError
    other = np.zeros((count, count) if given.ndim == 1 else _pairs(count), given.dtype)
    for i in range(count):
        for j in range(i + 1, count):
            if given.ndim == 1:
                other[i, j] = other[j, i] = given[_place(count, i, j)]
            else:
                other[_place(count, i, j)] = given[i, j]
    return other
