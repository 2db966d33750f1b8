"""Find El Niño in 148 years of air pressure at Darwin, and the sharpest fronts in a satellite image.

`aw.rolling_apply` runs a plain function on each five years of the Southern Oscillation Index, and
`aw.generic_filter` one on each 5 x 5 pixels. pandas and SciPy check the answers. The data are from
iris-sample-data, © British Crown copyright, under the Open Government Licence. The image is EUMETSAT's.
"""

import time
from pathlib import Path

import iris_sample_data
import numpy as np
import xarray as xr
from scipy import ndimage

import axiswise as aw

SAMPLE_DATA = Path(iris_sample_data.path)
FIVE_YEARS = "1826D"


def longest_episode(index):
    """The most months in a row with a negative index, which is the sign of El Niño."""
    longest = run = 0
    for value in index:
        run = run + 1 if value < 0 else 0
        longest = max(longest, run)
    return longest


def robust_range(temperatures):
    """From the second coldest pixel to the second warmest, so that one bad pixel makes no front."""
    ordered = np.sort(temperatures)
    return ordered[-2] - ordered[1]


def compared(title, ours, theirs):
    ours()  # The first call compiles.
    start, answer = time.perf_counter(), ours()
    middle, expected, end = time.perf_counter(), theirs(), time.perf_counter()
    np.testing.assert_array_equal(answer, expected)
    print(f"{title} agrees, in {(end - middle) * 1e3:.1f} ms to axiswise's {(middle - start) * 1e3:.1f} ms.")
    return answer


def main():
    index = xr.load_dataset(SAMPLE_DATA / "SOI_Darwin.nc").SOI_Darwin.to_series()
    months = compared(
        "pandas",
        lambda: aw.rolling_apply(longest_episode, index, window=FIVE_YEARS),
        lambda: index.rolling(FIVE_YEARS).apply(longest_episode, raw=True),
    )
    print(f"The longest episode lasted {months.max():.0f} months, up to {months.idxmax():%B %Y}.")

    image = xr.load_dataset(SAMPLE_DATA / "toa_brightness_stereographic.nc")["data"]
    fronts = compared(
        "SciPy",
        lambda: aw.generic_filter(image, robust_range, size=5),
        lambda: ndimage.generic_filter(image.values, robust_range, size=5),
    )
    sharpest = fronts[fronts.argmax(...)]
    print(f"The sharpest front spans {sharpest:.0f} K, at {sharpest.lat:.0f}°N {sharpest.lon:.0f}°E.")


if __name__ == "__main__":
    main()
