"""`bisect`, `heapq`, `itertools` and `statistics`; NumPy's set operations, `at` and `reduceat`."""

import bisect
import heapq
import itertools
import statistics
from functools import partial
from operator import itemgetter

from cases import Case, table

NAMES = {"bisect": bisect, "heapq": heapq, "it": itertools, "st": statistics, "partial": partial}
NAMES |= {"itemgetter": itemgetter}
PLAIN = {"names": NAMES, "special": False, "one_fiber": False}


@table(
    Case("bisect.bisect_left(x, 1), bisect.bisect(np.sort(x), 1), bisect.bisect(x, 1, key=abs)", names=NAMES),
    Case("bisect.bisect_left(list(x), 0, len(x) // 2 - 1, 4)", "i1", raises=Exception, names=NAMES),
    Case("a = [0]; [bisect.insort(a, int(v)) is None for v in x]; a", "i1", **PLAIN),
    Case("np.array(heapq.nlargest(3, x) + heapq.nsmallest(len(x) - 4, x, key=abs), float)", "f8 i1", **PLAIN),
    Case("np.array([*it.takewhile(abs, x), *it.dropwhile(lambda v: v < 1, x)], float)", names=NAMES),
    Case("np.array([*it.islice(x, 2), *it.islice(x, 1, None, 3), *it.islice(x, 4, 2)], float)", names=NAMES),
    Case("sum(it.islice((1 // int(v) for v in x), len(x) - 2))", "i1", raises=Exception, names=NAMES),
    Case("sum(i * j * int(v) for (i, j), v in np.ndenumerate(np.outer(x, y[:2])))", "i1"),
    Case(
        "st.mean(x), st.pstdev(x), st.pvariance(x.tolist()), st.median(x), st.fmean(x)",
        lengths=(1, 2, 5, 16),
        **PLAIN,
    ),
    Case("st.stdev(x + 1e9), st.variance(x * 0 + 0.1)", lengths=(2, 3, 21), **PLAIN),
    Case("f = partial(np.clip, a_min=0, a_max=1); f(x), callable(f), callable(x), callable(abs)", **PLAIN),
    Case(
        "next(i for i in it.count(1, 2) if i > x.sum()), sum(it.starmap(max, it.repeat((1, 2), len(x))))",
        **PLAIN,
    ),
    Case("max(enumerate(x), key=itemgetter(1), default=(0, 0.0))[0]", **PLAIN),
)
def test_pythons_tools(case):
    case.check()


@table(
    Case("np.union1d(x, y), np.intersect1d(x, y), np.setdiff1d(x, y)", one_fiber=False),
    Case("np.lexsort((x, y)), np.lexsort([y, x > 0, x.astype(np.float32)])", one_fiber=False),
    Case("np.trim_zeros(x), np.trim_zeros(x, 'f'), np.trim_zeros(y, 'b')", "f8 ?"),
    Case("np.c_[x, y > 0, np.c_[y, x]]", "f4 i1"),
    Case("a = np.zeros(3, x.dtype); np.add.at(a, (y > 0) - 1, x); np.add.at(a, [0, 0], 0.1); a", "f4 i1"),
    Case("np.maximum.at(x, y, x); x", "i1", special=False, raises=IndexError),
    Case(
        "np.add.reduceat(x, y % 5), np.minimum.reduceat(x, np.arange(0, len(x), 2))", "i1", raises=IndexError
    ),
    Case("np.add.reduceat(x, np.arange(0, len(x), 3))", "f4", rtol=1e-5),
    Case("np.setxor1d(x, y)", one_fiber=False),
)
def test_numpys_tools(case):
    case.check()
