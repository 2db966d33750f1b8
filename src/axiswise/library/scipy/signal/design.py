"""Filter design, which SciPy itself does once a call."""

from axiswise.frontend.precomputing import precomputes

_DESIGNS = """
    bessel butter cheby1 cheby2 ellip iircomb iirdesign iirfilter iirnotch iirpeak gammatone
    buttord cheb1ord cheb2ord ellipord kaiser_atten kaiser_beta kaiserord
    firls firwin firwin2 minimum_phase remez savgol_coeffs sosfilt_zi
    bilinear bilinear_zpk sos2tf sos2zpk tf2sos tf2zpk zpk2sos zpk2tf freqz
"""
precomputes(*(f"scipy.signal.{name}" for name in _DESIGNS.split()))
