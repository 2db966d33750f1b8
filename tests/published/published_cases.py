"""Functions from PyPI's packages, unchanged, and calls of SciPy, each as a user would map it over series.

They were chosen before any had been compiled: the public functions of a module that take a series and give
numbers, thinned evenly to at most 30 for each package.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import MagicMock

import numpy as np

for _unused in ("requests", "stumpy"):  # tsfresh imports them for functions that are not called here.
    sys.modules.setdefault(_unused, MagicMock())

import detecta
import empyrical
import HydroErr
import hydroeval
import lmoments3
import pymannkendall
from lmoments3 import distr
from scipy import integrate, interpolate, ndimage, optimize, signal, special, stats
from scipy.spatial import distance
from tsfresh.feature_extraction import feature_calculators as features

COUNT, LENGTH = 24, 128
TIMES = np.arange(float(LENGTH))
OBSERVED = np.random.default_rng(1).gamma(4.0, 2.0, LENGTH) + 1
MARKET = np.random.default_rng(2).normal(0.001, 0.01, LENGTH)

_rng = np.random.default_rng(0)
_noise = _rng.normal(size=(COUNT, LENGTH))
_is_gap = (_rng.random(_noise.shape) < 0.04) & (np.arange(COUNT) % 3 == 1)[:, None]
SIGNALS = np.round(_noise + np.sin(TIMES / 3) + TIMES / 100, 2)  # Rounded, so that they have ties.
FLOWS = OBSERVED * np.exp(0.3 * _noise)
FLOWS_WITH_GAPS = np.where(_is_gap, np.nan, FLOWS)
RETURNS = np.where(_is_gap, np.nan, MARKET + 0.01 * _noise)
PROBABILITIES = _rng.uniform(0.05, 0.95, 192)


class Case(NamedTuple):
    """The function takes each row of 2-D `data`, or each element of 1-D data."""

    function: Callable
    data: np.ndarray


def cases(package, data, *groups, **functions):
    return {f"{package}.{name}": Case(f, data) for group in (*groups, functions) for name, f in group.items()}


def each(module, names, call=lambda f, x: f(x)):
    def calling(f):
        return lambda x: call(f, x)

    return {name: calling(getattr(module, name)) for name in names.split()}


def numbers(pairs):
    """Without the labels that tsfresh gives them."""
    return [number for _, number in pairs]


def p_and_slope(test, x):
    result = test(x)
    return result.p, result.slope


SERIES = {
    **cases(
        "tsfresh",
        SIGNALS,
        each(
            features,
            """variance_larger_than_standard_deviation has_duplicate_min sum_values mean_change median
            standard_deviation variance root_mean_square longest_strike_below_mean count_above_mean
            first_location_of_maximum first_location_of_minimum sum_of_reoccurring_values
            ratio_value_number_to_time_series_length absolute_maximum benford_correlation""",
        ),
        large_standard_deviation=lambda x: features.large_standard_deviation(x, 0.2),
        partial_autocorrelation=lambda x: numbers(features.partial_autocorrelation(x, [{"lag": 2}])),
        cid_ce=lambda x: features.cid_ce(x, True),
        number_peaks=lambda x: features.number_peaks(x, 3),
        number_cwt_peaks=lambda x: features.number_cwt_peaks(x, 5),
        spkt_welch_density=lambda x: numbers(features.spkt_welch_density(x, [{"coeff": 2}])),
        change_quantiles=lambda x: features.change_quantiles(x, 0.2, 0.8, True, "mean"),
        c3=lambda x: features.c3(x, 2),
        approximate_entropy=lambda x: features.approximate_entropy(x, 2, 0.3),
        lempel_ziv_complexity=lambda x: features.lempel_ziv_complexity(x, 5),
        quantile=lambda x: features.quantile(x, 0.9),
        value_count=lambda x: features.value_count(x, 1),
        max_langevin_fixed_point=lambda x: features.max_langevin_fixed_point(x, 10, 3),
        energy_ratio_by_chunks=lambda x: numbers(
            features.energy_ratio_by_chunks(x, [{"num_segments": 4, "segment_focus": 1}])
        ),
    ),
    **cases(
        "pymannkendall",
        FLOWS_WITH_GAPS,
        each(
            pymannkendall,
            """original_test hamed_rao_modification_test yue_wang_modification_test
            pre_whitening_modification_test trend_free_pre_whitening_modification_test multivariate_test
            seasonal_test regional_test correlated_seasonal_test""",
            p_and_slope,
        ),
        each(pymannkendall, "sens_slope seasonal_sens_slope", lambda f, x: f(x).slope),
        partial_test=lambda x: pymannkendall.partial_test(np.column_stack((x, OBSERVED))).p,
    ),
    **cases(
        "empyrical",
        RETURNS,
        each(
            empyrical.stats,
            """cum_returns cum_returns_final drawdown_series max_drawdown annual_return cagr calmar_ratio
            omega_ratio sharpe_ratio sortino_ratio downside_risk stability_of_timeseries value_at_risk
            conditional_value_at_risk""",
        ),
        each(
            empyrical.stats,
            """excess_sharpe alpha_beta roll_alpha_beta alpha_beta_aligned alpha_aligned beta beta_aligned
            capture beta_fragility_heuristic beta_fragility_heuristic_aligned down_capture up_down_capture
            up_alpha_beta down_alpha_beta roll_up_capture roll_down_capture""",
            lambda f, x: f(x, MARKET),
        ),
    ),
    **cases(
        "hydroeval",
        FLOWS,
        each(
            hydroeval,
            "nse kge kgeprime kgenp rmse mare pbias nse_c2m kge_c2m kgeprime_c2m kgenp_c2m",
            lambda f, x: f(x[:, None], OBSERVED[:, None]).ravel(),
        ),
        evaluator_nse=lambda x: hydroeval.evaluator(hydroeval.nse, x, OBSERVED),
        evaluator_kge=lambda x: hydroeval.evaluator(hydroeval.kge, x, OBSERVED)[0, 0],
    ),
    **cases(
        "HydroErr",
        FLOWS_WITH_GAPS,
        each(
            HydroErr,
            """me mse msle mdae ned rmsle nrmse_iqr mase r_squared mape smape1 d drel watt_m nse_mod kge_2009
            d1_p sa sga h1_mahe h2_mahe h3_mhe h4_mhe h4_rmshe h5_rmshe h6_mahe h7_mahe h8_mhe h10_mhe
            h10_rmshe""",
            lambda f, x: f(x, OBSERVED),
        ),
    ),
    **cases(
        "detecta",
        SIGNALS,
        detect_peaks=lambda x: len(detecta.detect_peaks(x, mph=0.5, mpd=3)),
        detect_onset=lambda x: len(detecta.detect_onset(x, 1.0, n_above=2)),
        detect_cusum=lambda x: len(detecta.detect_cusum(x, 3, 0.5, show=False)[0]),
        detect_seq=lambda x: np.sum(detecta.detect_seq(x > 1, True, min_seq=2)),
    ),
    **cases(
        "lmoments3",
        FLOWS,
        each(distr, "exp gam gev glo gno gpa gum nor pe3 wei", lambda it, x: it.lmom_fit(x)["scale"]),
        lmom_ratios=lambda x: lmoments3.lmom_ratios(x, nmom=4),
    ),
}

B, A = signal.butter(4, 0.2)
SECTIONS = signal.butter(4, 0.2, output="sos")


def trend(x):
    fit = stats.linregress(TIMES, x)
    return fit.slope, fit.pvalue


SCIPY = {
    **cases(
        "scipy",
        SIGNALS,
        each(stats, "skew kurtosis rankdata zscore iqr sem median_abs_deviation"),
        each(
            stats,
            "pearsonr spearmanr kendalltau ttest_ind mannwhitneyu ks_2samp",
            lambda f, x: tuple(f(x, MARKET)),
        ),
        each(signal, "detrend medfilt"),
        each(
            ndimage, "gaussian_filter1d uniform_filter1d maximum_filter1d median_filter", lambda f, x: f(x, 5)
        ),
        each(special, "softmax logsumexp"),
        each(integrate, "trapezoid cumulative_trapezoid simpson", lambda f, x: f(x, x=TIMES)),
        each(
            interpolate, "interp1d CubicSpline PchipInterpolator", lambda f, x: f(TIMES, x)(TIMES[:-1] + 0.3)
        ),
        each(distance, "euclidean cosine correlation", lambda f, x: f(x, OBSERVED)),
        linregress=trend,
        theilslopes=lambda x: stats.theilslopes(x, TIMES)[0],
        mode=lambda x: stats.mode(x).mode,
        trim_mean=lambda x: stats.trim_mean(x, 0.1),
        percentileofscore=lambda x: stats.percentileofscore(x, 1.0),
        ttest_1samp=lambda x: stats.ttest_1samp(x, 0.5).pvalue,
        norm_cdf=lambda x: stats.norm.cdf(x, x.mean(), x.std()),
        savgol_filter=lambda x: signal.savgol_filter(x, 11, 3),
        lfilter=lambda x: signal.lfilter(B, A, x),
        filtfilt=lambda x: signal.filtfilt(B, A, x),
        sosfiltfilt=lambda x: signal.sosfiltfilt(SECTIONS, x),
        find_peaks=lambda x: len(signal.find_peaks(x, height=1, distance=3)[0]),
        welch=lambda x: signal.welch(x, nperseg=64)[1],
        hilbert=lambda x: np.abs(signal.hilbert(x)),
        convolve=lambda x: signal.convolve(x, B, mode="same"),
        convolve1d=lambda x: ndimage.convolve1d(x, B),
    ),
    **cases(
        "scipy",
        FLOWS,
        each(stats, "entropy gmean"),
        gamma_fit=lambda x: stats.gamma.fit(x, floc=0),
        gamma_cdf=lambda x: stats.gamma.cdf(x, 4.0, scale=x.mean() / 4),
        curve_fit=lambda x: optimize.curve_fit(lambda t, a, b: a * np.exp(-b * t), TIMES, x, p0=(9, 0.001))[
            0
        ],
    ),
    **cases(
        "scipy",
        PROBABILITIES,
        each(special, "erf erfinv expit gammaln digamma"),
        gammainc=lambda v: special.gammainc(2.5, v),
        norm_ppf=lambda p: stats.norm.ppf(p),
        t_sf=lambda t: stats.t.sf(t, 10),
        quad=lambda end: integrate.quad(lambda t: np.exp(-t * t), 0, end)[0],
        brentq=lambda e: optimize.brentq(lambda angle: angle - e * np.sin(angle) - 1, 0, 4),
    ),
}
