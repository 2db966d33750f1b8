"""`np.fft` and `scipy.fft`, and the tables that their kernels keep."""

from functools import partial

import cases
import numpy as np
import pytest
from cases import table
from oracle import assert_same, check, sample

import axiswise as aw

fft = pytest.importorskip("scipy.fft")
fftpack = pytest.importorskip("scipy.fftpack")

Signal = partial(cases.Signal, names={"fft": fft, "fftpack": fftpack})
# Every radix, with twiddles and without, and Bluestein's algorithm at an odd length and an even one.
EVERY_KIND = (1, 2, 3, 4, 5, 6, 14, 16, 45, 50, 77, 89, 194)


@table(
    Signal("np.fft.rfft(x)", lengths=EVERY_KIND, one_fiber=True),
    Signal("np.fft.ifft(x + 1j * y, norm='ortho')", "f4", lengths=EVERY_KIND, ragged=True),
    Signal("np.fft.irfft(x + 1j * y, len(x) + 3)", lengths=EVERY_KIND),
    Signal("np.fft.fft(np.stack((x, y), 1), 10, axis=0, norm='forward')", "i2"),
    Signal("z = fft.fft(x, workers=-1); z, np.angle(z[0]), np.angle(z[-(len(x) // 2)]) * (1 - len(x) % 2)"),
    Signal("fft.hfft(np.fft.ihfft(x), len(x))", "f4"),
)
def test_transforms(case):
    case.check()


@table(
    Signal("fft.dct(x, 1, norm='ortho'), fft.idst(x, 1, n=7)"),
    Signal("fftpack.idct(fft.dst(x, norm='ortho'))", "f4", ragged=True),
    Signal("fft.dst(x, 4, norm='forward')"),
)
def test_cosine_and_sine_transforms(case):
    case.check()


@table(
    Signal("np.fft.fftfreq(len(x), 0.3), fft.rfftfreq(len(x)), fft.fftshift(x)", tolerance=0, ragged=True),
    Signal(
        "np.fft.ifftshift(np.stack((x, y))), fft.next_fast_len(13 * len(x)), fftpack.next_fast_len(len(x))"
    ),
)
def test_frequencies_and_lengths(case):
    case.check()


def power(x):
    return np.abs(np.fft.rfft(x * np.hanning(len(x)))) ** 2


@pytest.mark.essential
def test_one_kernel_serves_every_length_and_many_gangs():
    for turn, length in enumerate((64, 101, 360, 1009, 64)):
        x = sample((150, length))
        x[::7] = np.nan
        with aw.options(strict=True), aw.explain() as runs:
            assert_same(aw.apply_along_axis(power, 1, x), np.apply_along_axis(power, 1, x), atol=1e-10)
        assert turn == 0 or runs[0].cache == "memory"
        assert "slow" not in str(runs[0])


def test_only_fibers_with_scattered_nan_or_huge_values_exit():
    x = sample((60, 16))
    x[3, 5], x[9, 2], x[20, 4:6], x[41] = np.nan, np.inf, np.nan, 1e307
    with aw.options(strict=False), aw.explain() as runs, np.errstate(all="ignore"):
        assert_same(aw.apply_along_axis(power, 1, x), np.apply_along_axis(power, 1, x), atol=1e-12)
    assert runs[-1].exits == 3


def test_a_table_follows_a_length_that_changes_within_a_fiber():
    def f(x):
        total = 0.0
        for n in range(86, 90 + int(x[0] > 0)):
            total += np.fft.rfft(x, n)[3].real
        return total

    check(f, sample((70, 90)), atol=1e-12, one_fiber=False)
