"""Each construct of the compiled subset, on fibers that take different paths."""

import math

import numpy as np
import pytest
from oracle import check, check_along, sample

CASES = []


def case(func):
    CASES.append(func)
    return func


# Branches


@case
def elif_chain(x):
    if x[0] > 1:
        grade = 3
    elif x[0] > 0:
        grade = 2 if x[1] > 0 else 1
    elif x[1] > x[2]:
        if x[3] > 0:
            return -1
        grade = 7
    else:
        grade = 0
    return grade * 10


@case
def boolean_operators(x):
    a, b, c = x[0] > 0, x[1] > 0, x[2] > 0
    hits = 0
    if a and b or not c:
        hits += 1
    if not (a or b) and (c or x[3] > 1):
        hits += 2
    if -1 < x[0] <= x[1] < 1:
        hits += 4
    return hits, a and b, a or c, not a, x[0] < x[1] < x[2], (a & ~b) ^ c, a and b or c


@case
def truth_of_numbers(x):
    k = int(x[0])
    v = x[1] * k
    return (1 if k else 0), (1 if v else 0), k or 9, k and 9, v or x[2]


@case
def assignment_forms(x):
    a = b = x[0]
    a, b = b + 1, a - 1
    (c, d), e = (a, b), x[1]
    c, d, e = d, e, c
    if (gap := x[2] - x[3]) > 0:
        c += gap
    return a, b, c, d, e, gap


@case
def augmented_assignment(x):
    k, v = int(x[0] * 50), x[1]
    k += 3
    k *= 5
    k -= 1
    k //= 2
    k %= 97
    k <<= 3
    k |= 5
    k ^= 77
    k &= 1023
    k >>= 1
    k **= 2
    v /= 3
    return k, v


@case
def a_name_changes_type(x):
    v = x[0] > 0
    v = v + 1
    v = v / 3
    v = np.float32(v)
    w = v
    v = x[1:]
    return w, v[0]


# Loops


@case
def range_forms(x):
    n, digest = len(x), 0
    for i in range(3):
        digest = digest * 3 + i
    for i in range(2, n, 3):
        digest = digest * 3 + i + int(x[i] > 0)
    for i in range(n - 1, -1, -4):
        digest = digest * 3 + i + int(x[i] > 0)
    for i in reversed(range(1, n, 4)):
        digest = digest * 3 + i
    for i in range(5, 5):
        digest = -1
    for i in range(5, 9, -1):
        digest = -1
    return digest, i


@case
def range_differs_by_fiber(x):
    start, stop = int(x[0] * 4), int(x[1] * 6)
    step = 1 + int(abs(x[2]) * 2)
    if x[3] > 0:
        step = -step
    digest, i = 0, 99
    for i in range(start, stop, step):
        digest = (digest * 7 + i) % 10007
    for j in reversed(range(start, stop, step)):
        digest = (digest * 7 + j) % 10007
    return digest, i


@case
def assigning_to_the_counter_or_bound_changes_nothing(x):
    n, digest = len(x), 0
    for i in range(n):
        if x[i] > 0:
            i += 3
            n -= 1
        digest = digest * 2 + i
    return digest, i, n


@case
def counter_after_break(x):
    for i in range(len(x)):
        if x[i] > 1:
            break
    return i, x[i]


@case
def a_shared_value_differs_after_a_divergent_exit(x):
    steps, scale = 0, 1.0
    for v in x:
        steps += 1
        if v > 0.8:
            break
        scale *= 2
    total = 0
    for j in range(steps):
        total += j
    return steps, scale, total, x[steps - 1], v


@case
def enumerate_zip_and_reversed(x):
    a = b = c = d = x[0]
    for i, v in enumerate(x):
        a += i * v
    for i, v in enumerate(reversed(x), 5):
        b = b / 2 + i * v
    for u, v, k in zip(x, x[3:], range(100)):
        c = c / 2 + u * v + k
    for i, (u, v) in enumerate(zip(x[:-1], reversed(x)), start=1):
        if u > v + 1:
            break
        d += i * u
    return a, b, c, d


@case
def loop_over_a_tuple(x):
    total = x[0]
    for lag in (1, 2, 5):
        if x[lag] > 1:
            break
        total += x[lag] * lag
    for v in (x[1], x[2]):
        total *= v
    return total


@case
def break_and_continue_in_nested_loops(x):
    digest = 0
    for i in range(len(x)):
        if x[i] < -1:
            continue
        for j in range(i):
            if x[j] > x[i] + 1:
                break
            if x[j] < 0:
                continue
            digest += j
        if digest > 40:
            break
        digest += 1
    return digest, i


@case
def loop_else(x):
    for i in range(len(x)):
        if x[i] > 1.5:
            break
    else:
        i = -1
    k = 0
    while k < 4:
        if x[k] < -1:
            break
        k += 1
    else:
        k = 100
    return i, k


@case
def loop_else_leaves_the_outer_loop(x):
    count = 0
    for i in range(len(x) - 3):
        for j in range(i, i + 3):
            if x[j] > 0:
                break
        else:
            if x[i] < -1:
                break
            continue
        count += j
    else:
        return -count
    return count


@case
def while_with_continues(x):
    i = digest = 0
    while i < len(x) and digest < 60:
        i += 1
        if x[i - 1] < -0.5:
            continue
        digest += i
        if x[i - 1] > 0.5:
            i += 1
            continue
        digest += 2
    return i, digest


@case
def while_true(x):
    n, steps = 1 + int(abs(x[0]) * 40), 0
    while True:
        if n == 1:
            return steps
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1


@case
def nested_whiles_share_a_start(x):
    i = runs = 0
    while True:
        while i < len(x) and x[i] > 0:
            i += 1
        runs += 1
        i += 1
        if i >= len(x):
            break
    return runs, i


@case
def return_from_three_loops_deep(x):
    for i in range(len(x)):
        for j in range(i):
            k = 0
            while k < j:
                if x[i] + x[j] + x[k] > 3:
                    return i, j, k
                k += 1
    return -1, -1, -1


@case
def carried_values_swap(x):
    a, b, c = x[0], x[1], x[2]
    for v in x:
        if v > 0:
            a, b, c = b, c, a
        a, b = b, a
    return a, b, c


# Indexing and temporaries


@case
def indices(x):
    k = int(x[0] * 100) % len(x)
    return x[-1], x[-len(x)], x[k], x[k - len(x)], x[np.uint8(k)], x[np.int16(-k)], x[int(x[k] > 0)]


@case
def slices(x):
    inner = x[2:-2]
    return x[:4], x[-3:], inner, inner[1:][:2], inner[-1], x[:], len(x[5:2]), len(x[-99:99]), x[3:3]


@case
def stepped_slices(x):
    return x[::2], x[::-1], x[-2:1:-3], x[1::4][::-1], x[99:-99:-5], len(x[2:8:-1])


@case
def slices_differ_by_fiber(x):
    window = x[int(x[0] * 8) : int(x[1] * 8)]
    total = x[0]
    for v in window:
        total += v
    return len(window), total, window[-1] if len(window) else x[0]


@case
def a_name_holds_either_array(x):
    chosen = x[:5] if x[0] > 0 else x[-5:]
    front, back = x.copy(), np.zeros_like(x)
    for _ in range(int(abs(x[1]) * 3)):
        for i in range(len(x)):
            back[i] = front[i - 1] + 1
        front, back = back, front
    return chosen, front


@case
def constructors(x):
    n = len(x)
    filled = np.empty(n - 2, dtype=np.int16)
    for i in range(n - 2):
        filled[i] = i
    return (
        filled,
        np.zeros(n),
        np.zeros(x.shape, x.dtype),
        np.zeros(0),
        np.ones(3, dtype=int),
        np.ones((2,), "float32"),
        np.ones(x.size + 1, bool),
        np.full(2, 7),
        np.full(2, 0.5),
        np.full(2, True),
        np.full(n, x[0]),
        np.full(2, x[1], dtype=np.float16),
    )


@case
def like_constructors(x):
    flags = np.empty_like(x, dtype=bool)
    for i in range(x.shape[0]):
        flags[i] = x[i] > 0
    return (
        flags,
        np.zeros_like(x),
        np.zeros_like(flags),
        np.ones_like(x[2:], dtype=np.uint8),
        np.full_like(x, np.nan),
        np.full_like(x, 2.7, dtype=np.int32),
        np.full_like(x, x[3]),
    )


@case
def copies_are_private_and_views_are_not(x):
    a = x.copy()
    b, alias, view = np.copy(a), a, a[2:]
    alias[0] = 5
    view[0] = 6
    a[3] = 7
    old = a[4]
    a[4] = 8
    return a, b, view, old, x[0]


@case
def stores_cast_to_the_array_type(x):
    whole, half, flags = np.zeros(3, np.int32), np.zeros(2, np.float16), np.zeros(2, bool)
    whole[0] = x[0] * 10
    whole[1] = x[1] > 0
    whole[-1] += 2.9
    half[0] = x[2]
    half[1] = 3
    flags[0] = int(x[3])
    flags[1] = x[4]
    return whole, half, flags


@case
def slice_stores(x):
    a, b, c = x.copy(), x.copy(), x.copy()
    a[:3] = 0
    a[-2:] = x[:2]
    a[3 : 3 + int(abs(x[0]) * 4)] = x[1]
    b[1:] = b[:-1]
    c[:-2] = c[2:]
    return a, b, c


@case
def scattered_stores(x):
    counts = np.zeros(5, np.uint8)
    for v in x:
        if v > -1:
            counts[min(int(abs(v) * 3), 4)] += 1
    return counts


@case
def insertion_sort(x):
    a = x.copy()
    for i in range(1, len(a)):
        j = i
        while j > 0 and a[j - 1] > a[j]:
            a[j - 1], a[j] = a[j], a[j - 1]
            j -= 1
    return a


@case
def iteration_sees_later_writes(x):
    a = x.copy()
    for i, v in enumerate(a):
        if v > 0 and i + 1 < len(a):
            a[i + 1] += v
    return a


@case
def a_temporary_in_a_loop_starts_fresh(x):
    previous = np.zeros(3)
    for i in range(len(x)):
        if x[i] > -0.5:
            fresh = np.zeros(3)
            fresh[i % 3] += x[i] + previous[(i + 2) % 3]
            fresh[0] += previous[1]
            previous = fresh
    return previous


@case
def temporaries_differ_in_length(x):
    a = np.ones(1 + int(abs(x[0]) * 9))
    for i in range(1, len(a)):
        a[i] = a[i - 1] + x[i % len(x)]
    return len(a), a[-1], a[len(a) // 2]


@case
def different_arrays_are_returned(x):
    if x[0] > 0.5:
        return x
    out = np.zeros_like(x)
    for i in range(len(x)):
        if x[i] < -1:
            return out
        out[i] = x[i]
    return np.ones_like(x)


# Built-ins and calls


@case
def builtins(x):
    pair = (x[0], x[1])
    first, second, third = x[:3]
    return min(x), max(x[2:]), min(pair), max(first, second, third), abs(x[0]), len(pair), pair[-1], x.ndim


@case
def square_roots_and_nan(x):
    root = np.sqrt(x[0])
    return root, math.sqrt(abs(x[1])), np.isnan(root), math.isnan(root), np.sqrt(len(x)), np.abs(x[2])


@case
def constants(x):
    return x[0] * np.pi, x[0] + math.e, min(x[0], np.inf), x[0] + math.nan, -(2**40), 1e-3, True


def clamp(v, low=-0.5, *, high=0.5):
    if v < low:
        return v * 0 + low
    return v * 0 + high if v > high else v


def find(x, level):
    for i, v in enumerate(x):
        if clamp(v, high=2) > level:
            return i, v
    return -1, x[0]


def add_into(array, i, v):
    if v < 0:
        return
    array[i] += v


def twice(func, v):
    return func(func(v))


@case
def helpers(x):
    i, v = find(x, 1.0)
    j, w = find(x[i + 1 :], 0) if 0 <= i < len(x) - 1 else (-2, v)
    return i, v, j, w, clamp(x[0]), clamp(x[1], -1), clamp(high=1, v=x[2]), clamp(np.float16(x[3]))


@case
def a_helper_writes_into_its_argument(x):
    out = np.zeros(3)
    for i in range(len(x)):
        add_into(out, i % 3, x[i])
    return out


@case
def inner_functions(x):
    scale = x[0]

    def scaled(v, offset=1):
        return v * scale + offset

    before = scaled(x[1])
    if x[2] > 0:
        scale = x[3]
    return before, scaled(x[1], 2), twice(scaled, x[4]), twice(lambda v: v * v + scale, x[5])


@case
def an_inner_function_rebinds_a_name(x):
    count = 0

    def tally(v):
        nonlocal count
        if v > 0:
            count += 1

    for v in x:
        tally(v)
    return count


@pytest.mark.parametrize("func", CASES, ids=lambda func: func.__name__)
def test_construct(func):
    # 83 fibers leave a partial gang at every lane count. Strided and contiguous fibers take turns.
    x = sample((83, 11), np.float32)
    if CASES.index(func) % 2:
        check(func, x, axis=1)
    else:
        check(func, x.T.copy(), axis=0)


@pytest.mark.parametrize("length", [0, 1, 2])
def test_loops_over_short_fibers(length):
    def f(x):
        count, last = 0, -1
        for a, b in zip(x, x[1:]):
            count += int(a < b)
        for last in range(len(x)):
            count += 10
        else:
            count += 100
        return count, last, x[1:], x.copy()

    check(f, sample((19, length)))


@pytest.mark.parametrize("mode, weights, flip", [("add", None, False), ("scale", np.arange(4.0), True)])
def test_constants_choose_the_branch(mode, weights, flip):
    def f(x, mode, weights, flip):
        v = x[0] + 1 if mode == "add" else x[0] * 2
        if weights is not None:
            v *= weights[int(abs(x[1]) * 9) % 4]
        return -v if flip else v

    check_along(f, 0, sample((4, 21)), mode, weights, flip)
