"""Map 240 years of simulated North American warming with four plain Python functions.

Each function takes one grid cell's series of yearly temperatures. `np.apply_along_axis`, a parallel Numba
loop and `aw.apply_along_axis` run it on every cell, and their answers are compared. Run it with `make demo`.
"""

import argparse
import time
from pathlib import Path

import iris_sample_data
import netCDF4
import numba
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import axiswise as aw

SAMPLE_DATA = Path(iris_sample_data.path)
BASELINE_YEARS = 100
CREDIT = (
    "Data: Met Office Unified Model, scenario A1B; coastline from a NEMO ocean grid. Both from "
    "iris-sample-data, © British Crown copyright, under the Open Government Licence."
)


def mann_kendall(x):
    """Pairs of years in which the later is the warmer, less those in which it is the colder."""
    score = 0
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            if x[j] > x[i]:
                score += 1
            elif x[j] < x[i]:
                score -= 1
    return score


def theil_sen(x):
    """The median of the slopes between all pairs of years."""
    slopes = []
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            slopes.append((x[j] - x[i]) / (j - i))
    return np.median(np.array(slopes))


def longest_warm_spell(x):
    """The longest run of years that are all warmer than any year of the baseline."""
    record = x[:BASELINE_YEARS].max()
    longest = run = 0
    for value in x:
        if value > record:
            run += 1
            longest = max(longest, run)
        else:
            run = 0
    return longest


def trend_pvalue(x):
    """The chance of so steep a line through the years, if they had no trend."""
    return stats.linregress(np.arange(len(x)), x).pvalue


def with_numba(func):
    """What a user of Numba writes: compile the function, and loop over the cells in parallel."""
    compiled = numba.njit(func)

    @numba.njit(parallel=True)
    def every_cell(cube):
        result = np.empty(cube.shape[1:])
        for i in numba.prange(cube.shape[1]):
            for j in range(cube.shape[2]):
                result[i, j] = compiled(np.ascontiguousarray(cube[:, i, j]))
        return result

    return every_cell


def timed(call, *args):
    start = time.perf_counter()
    result = call(*args)
    return result, time.perf_counter() - start


def compare(func, cube):
    """Run `func` down the time axis in all three ways, print the times, and return the map."""
    expected, plain = timed(np.apply_along_axis, func, 0, cube)
    with aw.options(strict=True):  # Compile it or raise: never fall back to Python.
        ours = [timed(aw.apply_along_axis, func, 0, cube) for _ in ("first", "warm")]
    every_cell = with_numba(func)
    try:
        numbas = [timed(every_cell, cube) for _ in ("first", "warm")]
    except numba.TypingError:  # It has no `scipy.stats`.
        numbas = []
    rounding = 1e-9 if func is trend_pvalue else 0  # SciPy's functions agree to rounding.
    for result, _ in ours:
        np.testing.assert_allclose(result, expected, rtol=rounding, strict=True, err_msg=func.__name__)
    for result, _ in numbas:
        np.testing.assert_allclose(result, expected, rtol=1e-6, err_msg=func.__name__)

    def columns(runs):
        return "".join(f"{seconds * 1e3:>12,.1f}" for _, seconds in runs) or f"{'does not compile':>24}"

    result, warm = ours[1]
    gains = f"{plain / warm:>11,.0f}x" + (f"{numbas[1][1] / warm:>11,.1f}x" if numbas else " " * 12)
    values = "identical" if np.array_equal(result, expected) else "to rounding"
    print(
        f"{func.__name__:<18}{plain * 1e3:>12,.1f}{columns(numbas)}{columns(ours)}{gains}   {values}",
        flush=True,
    )
    return result


def read_temperatures():
    with netCDF4.Dataset(SAMPLE_DATA / "A1B_north_america.nc") as data:
        data.set_auto_mask(False)  # No value is missing.
        dates = netCDF4.num2date(data["time"][:], data["time"].units, data["time"].calendar)
        years = [date.year for date in dates]
        return data["air_temperature"][:], years, data["latitude"][:], data["longitude"][:]


def read_land():
    """Longitudes, latitudes and a land mask, from the cells that an ocean model leaves out."""
    with netCDF4.Dataset(SAMPLE_DATA / "NEMO" / "nemo_1m_20150101-20150201_grid-T.nc") as ocean:
        around = np.s_[200:310, 130:270]  # North America, clear of the grid's seams.
        land = np.ma.getmaskarray(ocean["tos"][0])
        return ocean["nav_lon"][around] % 360, ocean["nav_lat"][around], land[around]


def draw(maps, years, latitude, longitude, path):
    figure = Figure(figsize=(19, 4.8), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.08)
    figure.suptitle(f"Simulated air temperature over North America, {years[0]} to {years[-1]}", fontsize=16)
    figure.supxlabel(CREDIT, fontsize=9, color="0.35")
    land = read_land()
    for axes, (title, label, colors, values) in zip(figure.subplots(1, len(maps), sharey=True), maps):
        mesh = axes.pcolormesh(longitude, latitude, values, cmap=colors)
        figure.colorbar(mesh, ax=axes, label=label, location="bottom", shrink=0.9, pad=0.03)
        axes.contour(*land, levels=[0.5], colors="0.1", linewidths=0.8)
        axes.set(title=title, xlim=longitude[[0, -1]], ylim=latitude[[0, -1]])
        axes.set_aspect(1 / np.cos(np.radians(latitude.mean())))
        axes.set_xticks(range(240, 320, 20), [f"{west}°W" for west in range(120, 40, -20)])
        axes.yaxis.set_major_formatter("{x:.0f}°N")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/warming.png"), help="the PNG to write")
    output = parser.parse_args().output

    cube, years, latitude, longitude = read_temperatures()
    print(f"{len(years)} years of air temperature on a {len(latitude)} x {len(longitude)} grid.")
    print("Times are in ms. A first call includes compilation. NumPy's turns take about a minute in all.\n")
    print(f"{'':<18}{'NumPy':>12}{'Numba':>24}{'axiswise':>24}{'warm, times as fast as':>24}")
    headings = "".join(f"{name:>12}" for name in ("first", "warm", "first", "warm", "NumPy", "Numba"))
    print(f"{'':<30}{headings}   values", flush=True)
    functions = mann_kendall, theil_sen, longest_warm_spell, trend_pvalue
    score, slope, spell, pvalue = (compare(func, cube) for func in functions)

    pairs = len(years) * (len(years) - 1) / 2
    record = f"{years[0]} to {years[BASELINE_YEARS - 1]}"
    maps = [
        ("How steady: Mann-Kendall trend", "Kendall's τ (1 is an unbroken rise)", "BuPu", score / pairs),
        ("How fast: Theil-Sen slope", "°C per century", "YlOrRd", slope * 100),
        ("How lasting: longest warm spell", f"Years in a row above the record of {record}", "RdPu", spell),
        ("How sure: p-value of a linear trend", "-log10 p", "YlGn", -np.log10(pvalue)),
    ]
    draw(maps, years, latitude, longitude, output)
    print(f"\nSaved the maps to {output}")


if __name__ == "__main__":
    main()
