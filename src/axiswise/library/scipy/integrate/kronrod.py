"""Gauss-Kronrod rules on one interval, with QUADPACK's estimate of the error."""

from collections.abc import Callable

import numpy as np

from axiswise.frontend.primitives import Number, select
from axiswise.frontend.registry import unchecked
from axiswise.library.linalg.rotations import EPSILON

# From the end of [-1, 1] to its middle: a node, its Kronrod weight and its Gauss weight.
_HALF_OF_21 = (
    (0.9956571630258081, 0.011694638867371874, 0.0),
    (0.9739065285171717, 0.032558162307964725, 0.06667134430868814),
    (0.9301574913557082, 0.054755896574351995, 0.0),
    (0.8650633666889845, 0.07503967481091996, 0.1494513491505806),
    (0.7808177265864169, 0.0931254545836976, 0.0),
    (0.6794095682990244, 0.10938715880229764, 0.21908636251598204),
    (0.5627571346686047, 0.12349197626206584, 0.0),
    (0.4333953941292472, 0.13470921731147334, 0.26926671930999635),
    (0.2943928627014602, 0.14277593857706009, 0.0),
    (0.14887433898163122, 0.14773910490133849, 0.29552422471475287),
    (0.0, 0.1494455540029169, 0.0),
)
_HALF_OF_15 = (
    (0.9914553711208126, 0.022935322010529224, 0.0),
    (0.9491079123427585, 0.06309209262997856, 0.1294849661688697),
    (0.8648644233597691, 0.10479001032225019, 0.0),
    (0.7415311855993945, 0.14065325971552592, 0.27970539148927664),
    (0.5860872354676911, 0.1690047266392679, 0.0),
    (0.4058451513773972, 0.19035057806478542, 0.3818300505051189),
    (0.20778495500789848, 0.20443294007529889, 0.0),
    (0.0, 0.20948214108472782, 0.4179591836734694),
)
_BOTH = [
    row for half in (_HALF_OF_21, _HALF_OF_15) for row in (*half, *((-x, k, g) for x, k, g in half[:-1]))
]
_NODES, _KRONROD, _GAUSS = zip(*_BOTH, strict=True)


class Rule:
    """That of 21 points, or if it `is_short` that of 15."""

    def __init__(self, integrand: Callable[[Number], Number], is_short: bool) -> None:
        self.integrand, self.is_short, self.values = integrand, is_short, np.empty(21)
        self.tables = np.array(_NODES), np.array(_KRONROD), np.array(_GAUSS)

    @unchecked
    def __call__(self, low: Number, high: Number) -> tuple[Number, Number, Number, Number]:
        """The integral, its error, and the integrals of the size and of the distance from the mean."""
        (nodes, kronrod, gauss), values = self.tables, self.values
        centre, reach, count = 0.5 * (low + high), 0.5 * (high - low), select(self.is_short, 15, 21)
        first = select(self.is_short, 21, 0)
        fine = coarse = size = spread = np.float64(0)
        for i in range(count):
            values[i] = value = self.integrand(centre + reach * nodes[first + i])
            fine, coarse = fine + kronrod[first + i] * value, coarse + gauss[first + i] * value
            size += kronrod[first + i] * abs(value)
        for i in range(count):
            spread += kronrod[first + i] * abs(values[i] - fine / 2)
        error, size, spread = abs(fine - coarse) * reach, size * reach, spread * reach
        share = np.minimum(200 * error / spread, 1)
        error = select((spread != 0) & (error != 0), spread * (share * np.sqrt(share)), error)
        return fine * reach, np.maximum(error, 50 * EPSILON * size), size, spread
