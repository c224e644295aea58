"""The least error that any code can reach on a budget of bits."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _binary, _checks, _linear
from .._arrays import Array, Values, plain


def mmse(*, n_sensors: ArrayLike, noise_var: ArrayLike, total_bits: ArrayLike, prior_var: ArrayLike) -> Values:
    """How well can equal sensors that cannot confer report a Gaussian quantity, on a shared budget of bits?

    This is the quadratic Gaussian CEO problem. The least mean squared error P solves
    1/P = 1/v + un/σ² and R = ½ log₂(v/P) − (n/2) log₂(1 − u), where u is the share of each sensor's precision
    that gets through. R (`total_bits`) is what all n sensors together send for each value of the quantity, and may
    be fractional or infinite. v is `prior_var` and σ² is `noise_var`.

    Errors are Gaussian and independent, and so are successive values of the quantity. The limit is approached
    by coding long blocks of readings; rounding one at a time does worse. The arguments broadcast.

    >>> round(mmse(n_sensors=4, noise_var=1, total_bits=4, prior_var=1), 4)
    0.2762
    """
    n, noise, bits, prior = _budget(n_sensors, noise_var, total_bits, prior_var)
    log_snr = np.log(n) + np.log(np.where(prior > 0, prior, 1)) - _binary.log(noise)
    budget = np.log(4) * bits

    # Bisect on gain = log(v/P), which has no units. By 1500, P underflows whatever v is.
    unrounded = np.logaddexp(0, log_snr)
    low, high = np.zeros(n.shape), np.minimum(budget, unrounded).clip(max=1500)
    for _ in range(62):
        gain = (low + high) / 2
        share_needed = np.exp(np.minimum(gain + _binary.log(-np.expm1(-gain)) - log_snr, 0))
        affordable = share_needed <= -np.expm1((gain - budget) / n)
        low, high = np.where(affordable, gain, low), np.where(affordable, high, gain)
    shrink = np.exp(-high / 2)  # applied twice, since its square may underflow where P does not
    return plain(prior * shrink * shrink)


def central_mmse(*, n_sensors: ArrayLike, noise_var: ArrayLike, total_bits: ArrayLike, prior_var: ArrayLike) -> Values:
    """How well could the same sensors do if they pooled their readings before spending the bits?

    P = P₀ + (v − P₀) 2^(−2R), where P₀ = 1 / (1/v + n/σ²) is the error with unlimited bits.
    Arguments and assumptions are as in `mmse`, which is never smaller.

    >>> round(central_mmse(n_sensors=4, noise_var=1, total_bits=4, prior_var=1), 4)
    0.2031
    """
    n, noise, bits, prior = _budget(n_sensors, noise_var, total_bits, prior_var)
    share, floor = _linear.condition(prior, noise / n)
    return plain(floor + share * prior * 2**-bits * 2**-bits)


def _budget(n: ArrayLike, noise: ArrayLike, bits: ArrayLike, prior: ArrayLike) -> tuple[Array, ...]:
    return _checks.together(
        n_sensors=_checks.count("n_sensors", n),
        noise_var=_checks.non_negative("noise_var", noise),
        total_bits=_checks.non_negative("total_bits", bits, infinite=True),
        prior_var=_checks.non_negative("prior_var", prior),
    )
