"""Lists, tuples and arrays where paths meet, where names alias, and at sizes that cannot be allocated."""

import numpy as np
import pytest
from oracle import assert_same, check_along, define, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def test_a_short_loop_may_collect_arrays():
    def powers(x, degree):
        return np.concatenate([x[:3] ** k for k in range(degree + 1)])

    for degree in (1, 3):
        check_along(powers, 0, sample((6, 20), np.int64), degree)


def test_a_broadcast_whose_size_would_wrap_is_a_memory_error():
    def corner(x, n):
        line = np.zeros(n)
        square = line[:, None] + line
        square[0, 0] = x[0]
        return square[5, 5]

    with pytest.raises(MemoryError):
        aw.apply_along_axis(corner, 0, np.ones(3), 2**32)


def a_list_made_on_some_paths(x):
    if x[0] > 0:
        counts = [0] * len(x)
    if x[0] > 0:
        counts[1] = 0.5
    return float(counts[1]) if x[0] > 0 else 0.0


def a_tuple_made_on_some_paths(x):
    kept = None
    if x[0] > 0:
        kept = tuple(int(v) for v in x)
    if x[1] > 0:
        kept = tuple(float(v) for v in x)
    return 0.0 if kept is None else float(kept[0])


def a_list_renamed_while_it_is_iterated(x):
    items, total = list(x), 0.0
    for v in items:
        total += v
        items = list(x * 2)
    return total + items[0]


def a_list_under_two_names(x):
    previous = [0.0] * len(x)
    for v in x:
        current = [p + v for p in previous]
        previous = current
    current[0] = 7.0
    return previous[0] + current[1]


def a_list_of_two_numpy_types_as_an_array(x):
    features = []
    for v in x:
        features.append(np.float32(v))
        features.append(np.int32(v))
    return np.array(features)


def slices_of_a_range(x):
    total = 0.0
    for i in range(1, len(x))[::-2]:
        total = total * 2 + x[i]
    return total + next(iter(x))


def a_strict_zip_that_is_left_early(x):
    for a, b in zip(x, x[1:], strict=True):
        return a + b
    return 0.0


def the_next_item_of_a_generator(x):
    def positive(pair: tuple[int, float]) -> bool:
        return pair[1] > 0

    return next((i for i, v in enumerate(x) if positive((i, v))), -1)


def a_square_root_by_a_variable_exponent(x):
    return (x * 0 - np.inf) ** (len(x) / 10)


@pytest.mark.parametrize(
    "function",
    [
        a_strict_zip_that_is_left_early,
        the_next_item_of_a_generator,
        a_square_root_by_a_variable_exponent,
        a_list_made_on_some_paths,
        a_tuple_made_on_some_paths,
        a_list_under_two_names,
        a_list_of_two_numpy_types_as_an_array,
        slices_of_a_range,
    ],
)
def test_compiles(function):
    check_along(function, 0, sample((5, 20), np.float64))


def an_item_of_a_list_of_two_numpy_types(x):
    items = list(x.astype(np.float32))
    items.append(np.float64(1))
    return float(items[0] * items[1])


def an_alias_of_a_zero_dimensional_array(x):
    total = np.array(0.0)
    alias = total
    total += x[0]
    return alias


def a_list_that_only_the_callers_stack_holds(x):
    def last(lists, flag):
        taken = lists.pop()
        return taken if flag else [x[0]]

    lists = [[x[1]]]
    p, q = lists[0], last(lists, x[2] > 0)
    return p[0] + 2 * q[0]


def a_list_that_grows_after_it_is_reversed(x):
    items = [x[0]]
    backwards = reversed(items)
    items.append(x[1])
    return sum(backwards)


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize(
    "function",
    [
        a_list_renamed_while_it_is_iterated,
        an_item_of_a_list_of_two_numpy_types,
        an_alias_of_a_zero_dimensional_array,
        a_list_that_only_the_callers_stack_holds,
        a_list_that_grows_after_it_is_reversed,
    ],
)
def test_is_right_even_if_it_falls_back(function):
    x = sample((5, 20), np.float64)
    with aw.options(strict=False):
        np.testing.assert_array_equal(
            aw.apply_along_axis(function, 0, x), np.apply_along_axis(function, 0, x)
        )


def test_an_array_that_the_arguments_rule_out_does_not_shape_the_result():
    def tail(x, least):
        if len(x) < least:
            return np.nan
        return x[least:]

    x = sample((5, 20), np.float64)
    for least in (2, 10):
        assert aw.apply_along_axis(tail, 0, x, least).shape == np.apply_along_axis(tail, 0, x, least).shape


def test_a_class_attribute_reached_through_type_is_not_stale():
    class Settings:
        scale = 1

    settings, x = Settings(), sample((5, 20), np.float64)
    for Settings.scale in (1, 2):
        result = aw.apply_along_axis(lambda v: v[0] * type(settings).scale, 0, x)
        np.testing.assert_array_equal(result, x[0] * Settings.scale)


CLASSES = {0: 10, 1: 2.5, 4: 40, 0.1: -1}


@pytest.mark.parametrize(
    "look_up", [lambda k: CLASSES.get(k, 0.0), lambda k: CLASSES[k] if k in CLASSES else 0.0]
)
def test_a_dict_with_a_key_from_the_data(look_up):
    keys = np.float32([0, 1, 2, 4, 0.1, np.nan])
    np.testing.assert_array_equal(aw.vectorize(look_up)(keys), [10, 2.5, 0, 40, 0, 0])


def test_a_missing_key_raises():
    with pytest.raises(KeyError, match="2"):
        aw.vectorize(lambda k: CLASSES[k])(np.arange(3))


def test_none_falls_back_only_if_it_is_returned():
    def sign(x):
        if x[0] > 0:
            return 1
        elif x[0] < 0:
            return -1

    x, out = np.array([[1.0, -2.0, 3.0]] * 2), np.full(3, 7)
    np.testing.assert_array_equal(aw.dim_apply(sign, x, axis=0), [1, -1, 1])
    np.testing.assert_array_equal(aw.vectorize(CLASSES.get)([0, 4]), [10, 40])
    with pytest.raises(aw.UnsupportedError, match="None"):
        aw.dim_apply(sign, x * [1, 1, 0], axis=0, out=out)
    assert (out == 7).all()


def test_a_write_after_a_ravel_that_may_be_a_view_is_refused():
    def first(x):
        flat = x.ravel()
        x[0] = 5
        return flat[0]

    with pytest.raises(aw.UnsupportedError, match="view"):
        aw.apply_along_axis(first, 1, np.zeros((3, 4)))


@pytest.mark.parametrize(
    ("made", "may_be_a_copy"),
    [("a.T * 2", True), ("np.abs(a.T).astype(int)", True), ("a.T.copy()", False), ("a[:, 1:] * 2", False)],
)
def test_a_write_through_the_ravel_of_a_temporary(made, may_be_a_copy):
    f = define(f"def f(x):\n a = x.reshape(2, -1)\n b = {made}\n b.ravel()[0] = 50\n return b.sum()")
    x = np.arange(24.0).reshape(3, 8)
    if may_be_a_copy:
        with pytest.raises(aw.UnsupportedError, match="view"):
            aw.apply_along_axis(f, 1, x)
    else:
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


@pytest.mark.parametrize("function", [np.nonzero, np.where, lambda x: np.unique(x, return_counts=True)])
def test_a_tuple_of_arrays_whose_length_depends_on_the_data(function):
    x = np.array([[0, 3, 3, 1], [2, 0, 7, 7], [4, 4, 9, 0]])
    assert_same(aw.apply_along_axis(function, 1, x), np.apply_along_axis(function, 1, x))


def test_an_iterator_over_one_of_two_arrays():
    def f(x):
        y = x[1:] * 2 if x[0] > 0 else x
        return sum(a * b for a, b in zip(y, x)), max(i * v for i, v in enumerate(y))

    check_along(f, 1, sample((19, 6)))


def test_a_costly_loop_stays_rolled_beside_lists_that_need_unrolling():
    def f(x):
        powers = []
        for n in range(1, 3):
            powers.append([v**n for v in x])
        for _ in range(60):
            x = np.sort(np.cumsum(x) / len(x))
        return x + powers[1][0]

    check_along(f, 1, sample((3, 5)), rtol=1e-13, one_fiber=False)
