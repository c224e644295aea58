"""In units so large or small that squares leave the range of floats, answers are the usual ones, rescaled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusionlib import (
    change,
    compression,
    evaluation,
    gaussian,
    information,
    integrity,
    lda,
    network,
    registration,
    robust,
    search,
    variogram,
)

RNG = np.random.default_rng(0)
COV = np.array([[1, 0.5], [0.5, 4]])
COVS = np.array([COV, [[4, 0], [0, 1]]])
POINTS = RNG.normal(size=(12, 2))
LABELS = np.arange(12) % 2
FIXES = POINTS @ [[3, 4], [-4, 3]] + RNG.normal(size=(12, 2))
PARTIAL = np.vstack([FIXES[:-1], [np.nan, 1]])
RANGES = np.hypot(*(POINTS - 0.1).T) + 0.01 * RNG.normal(size=12)
DESIGN = np.c_[np.ones(12), POINTS]
FAULTY = RNG.normal(size=12) + 20 * (np.arange(12) == 3)
RISK = {"false_alarm_rate": 0.01}
LAGS = np.arange(1, 9)
RISING = 3 - 3 * np.exp(-LAGS / 2) + 0.01 * RNG.normal(size=8)


def exact_sensors(u):
    found = gaussian.posterior(COV * u, np.zeros((2, 2)), prior_cov=COV)
    return [found.gain * u, found.cov]


def noisy_sensors(u):
    found = gaussian.posterior(COV * u, COV * u, prior_cov=COV / u)
    return [found.gain * u, found.cov * u, found.information]


def intersection(u, minimise):
    found = robust.covariance_intersection(POINTS[:2] * u**0.5, COVS * u, minimise=minimise)
    return [found.mean / u**0.5, found.cov / u, found.weights]


def trained(units, shrinkage):
    rule = lda.train(POINTS * units, LABELS, shrinkage=shrinkage)
    return [rule.weights * units, rule.threshold]


def error_curve(units):
    return lda.error_curve(POINTS * units, LABELS, test_readings=FIXES * units, test_labels=LABELS)


def registered(map_unit, ground_unit, fixes):
    found = registration.fit(POINTS * map_unit, fixes=fixes * ground_unit)
    return [found.scale * map_unit / ground_unit, found.translation / ground_unit, found.misfit / ground_unit]


def checked(u, column_unit):
    found = integrity.check(DESIGN * column_unit, FAULTY * u, noise_sd=u, **RISK)
    return [found.statistic, found.scores, found.suspect, found.estimate * column_unit / u]


def protected(u):
    found = integrity.limits(DESIGN, noise_sd=u, miss_rate=0.1, **RISK)
    return [found.sd / u, found.detectable_bias / u, found.protection_level / u]


def fitted_curve(u):
    found = variogram.fit_exponential(LAGS * u, RISING / u, weights=LAGS * u)
    return [found.sill * u, found.length_scale / u]


def stable_costs(u):
    costs = {"cost_a_as_b": 2 * u, "cost_b_as_a": u}
    found = evaluation.stable_detector(**costs), evaluation.minimax_detector(sensitivity=0.9, specificity=0.8, **costs)
    return [detector.expected_cost / u for detector in found]


# Each works in units of u, and converts its answers back.
QUESTIONS = {
    "adwin": lambda u: change.adwin(FAULTY * min(u, 1e90), noise_sd=min(u, 1e90), **RISK).width,
    "quantiser": lambda u: compression.fit_quantiser(FAULTY * u, bits=2).levels / u,
    "few bits": lambda u: compression.mmse(n_sensors=3, noise_var=u, total_bits=2, prior_var=2 * u) / u,
    "costs": stable_costs,
    "limits": lambda u: gaussian.limits(COV * u, prior_var=u).mmse / u,
    "fuse": lambda u: gaussian.fuse(PARTIAL * u, COV * u, prior_mean=u, prior_var=u).mean / u,
    "exact sensors": exact_sensors,
    "noisy sensors": noisy_sensors,
    "information": lambda u: information.gaussian_in_gaussian_noise(prior_var=3 * u, noise_var=u),
    "check, readings": lambda u: checked(u, 1),
    "check, unknowns": lambda u: checked(1, u),
    "check, both": lambda u: checked(u, u),
    "dilution": lambda u: integrity.dilution(DESIGN * u) * u,
    "protection": protected,
    "geometry": lambda u: integrity.geometry(POINTS * u, [u, u]),
    "position": lambda u: integrity.position(POINTS * u, RANGES * u, noise_sd=min(u, 1)).position / u,
    "position, near": lambda u: integrity.position(POINTS * u, RANGES * u, noise_sd=1, near=[0, u / 9]).position / u,
    "train": lambda u: trained(u, [0, 0.5]),
    "train, one column": lambda u: trained(np.array([u, 1]), 0),
    "error curve": error_curve,
    "error curve, one column": lambda u: error_curve(np.array([u, 1])),
    "rule": lambda u: lda.rule_error(lda.Rule(np.array([u, 2 * u]), u), class_means=POINTS[:2], noise_cov=COV),
    "edges": lambda u: network.edges(POINTS * u),
    "network": lambda u: network.mahalanobis_sq(POINTS * u, lambda d: np.exp(-d / u), noise_sd=1),
    "map": lambda u: registered(u, 1, FIXES),
    "ground": lambda u: registered(1, u, FIXES),
    "partial fixes": lambda u: registered(u, u, PARTIAL),
    "scale": lambda u: registration.scale_sd(POINTS * u, noise_sd=u),
    "actual": lambda u: robust.actual_mse([0.7, 0.2], COV * u, prior_var=u) / u,
    "minimax": lambda u: robust.minimax(COVS * u, prior_var=u).worst_mse / u,
    "determinant": lambda u: intersection(u, "determinant"),
    "trace": lambda u: intersection(u, "trace"),
    "effort": lambda u: search.allocate([0.5, 0.3, 0.2], total_effort=u, sweep_rate=[1 / u, 2 / u, 0]).effort / u,
    "lags": lambda u: variogram.empirical(POINTS * u, FAULTY, bin_edges=[0, u, 2 * u]).semivariance,
    "curve": fitted_curve,
}


@pytest.mark.parametrize("unit", [1e-300, 1e-200, 1e200, 1e300])
@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_the_answer_does_not_depend_on_the_unit(question, unit):
    def flat(answers):
        return np.concatenate([np.ravel(part) for part in (answers if isinstance(answers, list) else [answers])])

    assert_allclose(flat(question(unit)), flat(question(1.0)), rtol=1e-6, atol=1e-12, equal_nan=False)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gaussian.posterior(COV * 1e200, COV, prior_cov=COV),
        lambda: integrity.position(POINTS * 1e200, RANGES * 1e200, noise_sd=1e200),
        lambda: network.noise_cov(POINTS, lambda d: np.exp(-d), noise_sd=1e200),
        lambda: robust.actual_mse([1e200, 1], COV, prior_var=1),
        lambda: variogram.along_axis(POINTS * 1e200, axis=0),
        lambda: variogram.empirical(POINTS, FAULTY * 1e200, bin_edges=[0, 9]),
    ],
)
def test_a_variance_beyond_the_range_of_floats_is_refused(call):
    with pytest.raises(ValueError, match="change the units"):
        call()
