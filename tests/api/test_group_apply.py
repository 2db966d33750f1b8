"""`group_apply` on bare arrays, against a loop over the groups in Python."""

import os
import tracemalloc

import numpy as np
import pytest
from oracle import assert_same, sample
from targets import on_target

import axiswise as aw
from axiswise.ragged import traversal

LABELS = np.random.default_rng(0).integers(-3, 9, 60) * 2
FEW, MANY = (60, 3), (4, 60, 5)  # Of fibers, for each of the two kernels.


@pytest.fixture(autouse=True)
def few_threads_are_many(monkeypatch):
    monkeypatch.setattr(traversal, "_MANY_FIBERS_ON_CUDA", traversal._MANY_FIBERS)


def plainly(func, *arrays, by, axis=0, **params):
    """For a function with one result."""
    arrays = np.broadcast_arrays(*(it if it.ndim == 1 else np.moveaxis(it, axis, -1) for it in arrays))
    places = [np.flatnonzero(by == label) for label in np.unique(by[by == by])]

    def on_fiber(index):
        values = [func(*(it[index][own] for it in arrays), **params) for own in places]
        if not any(map(np.ndim, values)):
            return np.array(values)
        joined = np.concatenate([np.broadcast_to(it, own.shape) for it, own in zip(values, places)])
        result = np.empty(len(by), joined.dtype) if all(by == by) else np.full(len(by), np.nan)
        result[np.concatenate(places)] = joined
        return result

    outer = arrays[0].shape[:-1]
    return np.moveaxis(np.array([on_fiber(it) for it in np.ndindex(outer)]).reshape(*outer, -1), -1, axis)


def drawdown(x, floor=0.0):
    peak, worst = x[0], floor
    for value in x:
        peak = max(peak, value)
        worst = max(worst, peak - value)
    return worst


def rebased(x):
    x -= x[0]
    return x


def axis_of(shape):
    return shape.index(60)


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("shape", [(60,), FEW, MANY])
def test_scalars_and_arrays_of_several_arrays(shape):
    def both(x, w, floor):
        return drawdown(x * w, floor), rebased(x)

    x, w, axis = sample(shape)[::-1], sample(60, np.int32), axis_of(shape)
    before = x.copy()
    for _ in range(2):
        scalars, arrays = aw.group_apply(both, on_target(x), on_target(w), by=LABELS, axis=axis, floor=0.5)
        assert_same(scalars, plainly(lambda x, w: drawdown(x * w, 0.5), x, w, by=LABELS, axis=axis))
        assert_same(arrays, plainly(rebased, x, by=LABELS, axis=axis))
    assert_same(x, before)


def label_kinds(count):
    codes = np.random.default_rng(1).integers(0, count // 5, count)
    words = np.array([f"k{code}" for code in range(count)])[codes]
    floats = np.where(codes % 7 == 1, np.nan, np.where(codes % 7 == 2, -0.0, codes / 2))
    days = np.where(
        codes % 9 == 0, np.datetime64("NaT", "D"), np.datetime64("2020-01-01") + codes.astype("m8[D]")
    )
    return {
        "near 2**60": codes + 2**60,
        "scattered": (codes.astype(np.uint64) * np.uint64(2**63 + 12345678901)),
        "distinct": np.random.default_rng(2).permutation(count) * 2**40,
        "int8": codes.astype(np.int8),
        "big-endian": codes.astype(">i4"),
        "bool": codes % 3 == 0,
        "floats": floats,
        "dates": days,
        "whole dates": codes.astype("M8[s]"),
        "strings": words,
        "objects": np.where(codes % 5 == 0, None, words.astype(object)),
        "masked": np.ma.masked_less(codes, 3),
    }


@pytest.mark.cpu_only
@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("count", [50, 70_000])
def test_labels_of_every_kind(count):
    for name, labels in label_kinds(count).items():
        data = np.ma.getdata(labels)
        present = np.flatnonzero((data == data) & ~np.ma.getmaskarray(labels) & (data.astype(object) != None))
        _, first, codes = np.unique(data[present], return_index=True, return_inverse=True)
        firsts, sums = aw.group_apply(lambda x: (x[0], x.sum()), np.arange(count), by=labels)
        assert_same(firsts, present[first], what=name)
        assert_same(sums, np.bincount(codes, present).astype(int), what=name)


@pytest.mark.cpu_only
@pytest.mark.parametrize("threads", [1, 3])
def test_more_distinct_labels_than_the_first_hash_table_holds(rng, threads):
    order = rng.permutation(300_000)
    with aw.options(threads=threads, strict=True):
        firsts, _ = aw.group_apply(lambda x: (x[0], x.sum()), order, by=order * 2**40)
    assert_same(firsts, np.arange(len(order)))


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("shape", [FEW, MANY])
def test_where_a_label_is_missing_an_array_has_nan(shape):
    x, by, axis = sample(shape, np.int32), np.where(LABELS > 12, np.nan, LABELS), axis_of(shape)
    assert_same(
        aw.group_apply(rebased, on_target(x), by=by, axis=axis), plainly(rebased, x, by=by, axis=axis)
    )


@pytest.mark.usefixtures("strict")
def test_one_huge_group_beside_many_tiny_ones(rng):
    by = rng.permutation(np.r_[np.full(9000, 150), np.arange(600) // 2])
    x = sample(len(by))
    assert_same(aw.group_apply(np.median, on_target(x), by=on_target(by)), plainly(np.median, x, by=by))


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("shape", [FEW, MANY])
def test_only_the_returns_that_groups_take_count(shape):
    def guarded(x, least):
        return np.nan if len(x) < least else x * 2

    x, axis = sample(shape, np.int32), axis_of(shape)
    for least in (0, 0, 5, 100):
        expected = plainly(guarded, x, by=LABELS, axis=axis, least=least)
        assert_same(aw.group_apply(guarded, x, by=LABELS, axis=axis, least=least), expected)


@pytest.mark.parametrize("shape", [FEW, MANY])
def test_only_the_group_that_exits_runs_in_python(shape):
    def rarely(x):
        if x.max() == 100:
            os.getpid()
        return x[-1], x[::-1]

    x, axis = sample(shape), axis_of(shape)
    x.flat[77] = 100
    with aw.explain() as runs:
        last, flipped = aw.group_apply(rarely, on_target(x), by=LABELS, axis=axis)
    assert [run.exits for run in runs if run.exits][-1] == 1
    assert_same(last, plainly(lambda x: x[-1], x, by=LABELS, axis=axis))
    assert_same(flipped, plainly(lambda x: x[::-1], x, by=LABELS, axis=axis))


def test_an_exception_names_its_group():
    x, by = sample((6, 2)), ["b", "c", "a", "a", "c", "d"]
    with pytest.raises(IndexError) as caught:
        aw.group_apply(lambda x: x[1], x, by=by, axis=0)
    assert caught.value.__notes__[0].startswith("axiswise: in fiber (0,), group 'b', at ")
    with pytest.raises(ValueError, match="returned 1 values for a group of 2; .* `new_dim`"):
        aw.group_apply(lambda x: x[:1], x, by=by, axis=0)


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("shape", [FEW, MANY])
@pytest.mark.parametrize("compiles", [True, False])
def test_a_new_axis_follows_that_of_the_groups(shape, compiles):
    x, axis = sample(shape), axis_of(shape)
    with aw.options(compile=compiles):
        result = aw.group_apply(lambda x: [x.min(), x.max()], x, by=LABELS, axis=axis, new_dim="end")
    assert_same(result, np.stack([plainly(it, x, by=LABELS, axis=axis) for it in (min, max)], axis + 1))


@pytest.mark.cpu_only
def test_a_fallback_on_strings():
    words = np.array(["a", "b", "c", "d"], object)
    with pytest.warns(aw.FallbackWarning):
        result = aw.group_apply(
            lambda x: {"all": "".join(x), "next": np.roll(x, 1)}, words, by=[1, 0, 1, None]
        )
    assert result["all"].tolist() == ["b", "ac"]
    assert str(result["next"].tolist()) == "['c', 'b', 'a', nan]"


@pytest.mark.cpu_only
def test_a_group_with_masked_values_gets_a_masked_array():
    x = np.ma.masked_array(sample(FEW), False)
    x[7, 1] = x[LABELS == 4, 2] = np.ma.masked
    with aw.explain() as runs:
        totals, sums = aw.group_apply(lambda x: (x.sum(), x.cumsum()), x, by=LABELS, axis=0)
    assert runs[-1].exits == 2
    for number, label in enumerate(np.unique(LABELS)):
        assert sums[LABELS == label].tolist() == x[LABELS == label].cumsum(0).tolist()
        assert totals[number].tolist() == [x[LABELS == label, i].sum() or None for i in range(3)]


@pytest.mark.cpu_only
@pytest.mark.usefixtures("strict")
def test_no_groups_and_no_fibers():
    assert aw.group_apply(drawdown, np.empty(0), by=[]).shape == (0,)
    assert aw.group_apply(drawdown, np.empty((60, 0)), by=LABELS, axis=0).shape == (12, 0)
    assert_same(aw.group_apply(rebased, np.ones(2), by=[np.nan] * 2), np.full(2, np.nan))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("arrays", "keywords", "message"),
    [
        ([np.ones(5)], {"by": LABELS}, r"`by` has 60 labels, but `arrays\[0\]` has 5 values along axis 0"),
        ([np.ones(60), np.ones(1)], {"by": LABELS}, r"`arrays\[1\]` has 1 values"),
        ([np.ones(FEW)], {"by": LABELS}, "needs `axis`"),
        ([np.ones(FEW)], {"by": np.ones(FEW), "axis": 0}, r"must be a 1-D array .* has shape \(60, 3\)"),
        ([np.ones(60)], {"by": "key"}, "must be a 1-D array .* is 'key'"),
        ([], {"by": LABELS}, "at least one array"),
    ],
)
def test_bad_input(arrays, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aw.group_apply(drawdown, *arrays, **keywords)


@pytest.mark.cpu_only
@pytest.mark.parametrize("scale", [1, 2**45])
def test_extra_memory_is_under_a_copy_of_the_labels_and_values(rng, scale):
    by, x = rng.integers(0, 2000, 1_000_000) * scale, rng.random(1_000_000)
    aw.group_apply(drawdown, x, by=by)
    tracemalloc.start()
    aw.group_apply(drawdown, x, by=by)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < by.nbytes + x.nbytes


@pytest.mark.cpu_only
def test_a_list_of_labels_is_taken_as_it_is():
    x = np.array([1.0, 2.0, 4.0])
    assert aw.group_apply(np.sum, x, by=[2**60 + 1, np.nan, 2**60]).tolist() == [4, 1]
    assert aw.group_apply(np.sum, x, by=[2**63 + 2, -1, 2**63 + 1]).tolist() == [2, 4, 1]
    with pytest.raises(TypeError, match="`by` cannot be sorted"):
        aw.group_apply(np.sum, x, by=[1, "a", 1])
