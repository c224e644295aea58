"""The figures behind the audit's advice on sensors, against the noise that was put in."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fusionlib import audit
from fusionlib.audit._sensors import _grade, _screen

pytestmark = pytest.mark.usefixtures("quick_rounding")


def test_the_scatter_between_sensors_is_their_noise_sd_at_each_level():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat([0.0, 100, 200], 2000))
    readings = truth[:, None] + (1 + truth[:, None] / 100) * rng.normal(size=(6000, 3))
    report = audit.sensors(pd.DataFrame(readings, columns=list("abc")), keep_wild=True)
    stated = re.search(
        r"is ([\d.]+) in the lowest third .*? and ([\d.]+) in the highest", " ".join(str(report).split())
    )
    np.testing.assert_allclose([float(sd) for sd in stated.groups()], [1, 3], rtol=0.06)


@pytest.mark.parametrize(("ratio", "n_needed"), [(1.075, 1), (1.125, 2)])
def test_one_sensor_is_enough_if_its_error_sd_is_within_a_tenth_of_the_fused(ratio, n_needed):
    rng = np.random.default_rng(0)
    truth = rng.normal(20, 10, 20_000)
    sd = [1, (ratio**2 - 1) ** -0.5]  # precisions add, so the first sd is `ratio` times the fused one
    table = pd.DataFrame(truth[:, None] + sd * rng.normal(size=(20_000, 2)), columns=list("ab")).assign(truth=truth)
    assert len(audit.sensors(table, reference="truth")._found.enough()) == n_needed


def exact(noise_cov, n_rows=4000):
    """Sensors a, b, ... and the truth. The rows have exactly these moments."""
    draws = np.random.default_rng(0).normal(size=(n_rows, len(noise_cov) + 1))
    white = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(n_rows - 1)
    truth = 100 + 50 * white[:, 0]
    readings = truth[:, None] + white[:, 1:] @ np.linalg.cholesky(noise_cov).T
    return pd.DataFrame(readings, columns=list("abcdefghi")[: len(noise_cov)]).assign(truth=truth)


def stated(report, pattern):
    return float(re.search(pattern, " ".join(str(report).split()))[1].replace(",", ""))


def nine_tenths(n_rows):
    return [np.arange(n_rows) * 10 // n_rows != block for block in range(10)]


def half_width(estimates, confidence=0.95):
    """The jackknife's, from ten estimates that each leave out a block."""
    return stats.t(9).ppf((1 + confidence) / 2) * 3 * np.std(estimates, axis=0)


def test_a_short_calibration_matches_straight_lines_fitted_by_numpy():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, 40)
    y = 7 + 3 * x + rng.normal(0, 6, 40)

    def fit(rows):
        gain, offset = np.polyfit(x[rows], y[rows], 1)
        return gain, offset, np.std(y[rows] - offset - gain * x[rows], ddof=2) / gain

    report = audit.sensors({"a": y, "truth": x}, reference="truth")
    whole, parts = fit(slice(None)), np.array([fit(rows) for rows in nine_tenths(40)])
    np.testing.assert_allclose([report.gain.a, report.offset.a, report.noise_sd.a], whole)
    np.testing.assert_allclose(np.c_[report._found.model.gain, report._found.model.offset][1:], parts[:, :2])
    reach = half_width(np.log(parts[:, 2]))
    np.testing.assert_allclose(report.noise_sd_interval.loc["a"], whole[2] * np.exp([-reach, reach]))
    misses = [((y - offset) / gain - x)[~rows] for (gain, offset, _), rows in zip(parts, nine_tenths(40))]
    assert report.fused_sd == pytest.approx(np.sqrt(np.mean(np.square(misses))))
    # These blocks happen to agree to ±9%, but forty rows fix an sd only to 1.96 / √80.
    assert stated(report, r"known to about ±([\d.]+)%") == 22


def test_the_rows_needed_grow_with_the_square_of_the_intervals_width():
    table = exact(np.eye(1), 400)
    table["a"] = table.truth + (table.a - table.truth) * np.linspace(0.2, 2, 400)
    report = audit.sensors(table, reference="truth")
    width = 50 * np.ptp(report.fused_sd_interval) / report.fused_sd
    assert stated(report, r"known to about ±([\d.]+)%") == pytest.approx(width, abs=0.5)
    assert stated(report, r"roughly ([\d,]+) rows") == pytest.approx(400 * (width / 10) ** 2, rel=0.05)


@pytest.mark.parametrize(("past_the_limit", "named"), [(0.93, False), (1.07, True)])
def test_a_pair_is_named_just_when_it_passes_a_two_sided_test_of_all_pairs(past_the_limit, named):
    def t_statistic(rho):
        cov = np.eye(5)
        cov[0, 1] = cov[1, 0] = rho
        table = exact(cov, 400)
        z = [np.arctanh((table.a - table.truth)[rows].corr(table.b - table.truth)) for rows in nine_tenths(400)]
        return table, np.arctanh(rho) / half_width(z, 1 - 0.05 / 10)

    rho = 0.2 * past_the_limit / t_statistic(0.2)[1]
    table, t = t_statistic(rho)
    assert (t > 1) == named
    data = _screen.screen(table, "truth", None, fit_gain=False, keep_wild=True)
    model = _grade.grade(data, False, [])
    assert model.shared == [(0, 1)] * named
    assert model.unseen == pytest.approx(stats.t(9).ppf(1 - 0.05 / 20) / np.sqrt(400), rel=0.3)


def test_few_independent_rows_need_a_stronger_correlation_among_more_pairs():
    cov = np.eye(5)
    cov[0, 1] = cov[1, 0] = 0.45
    model = _grade.grade(_screen.screen(exact(cov), "truth", None, fit_gain=True, keep_wild=True), True, [])
    # Fisher's limit for ten pairs is tanh(2.807 / √(n − 3)): 0.509 for 28 rows, and 0.381 for 52.
    assert [_grade.confirm(model, worth).shared for worth in (28, 52)] == [[], [(0, 1)]]


def test_the_sentences_about_shared_errors_and_one_more_sensor():
    report = audit.sensors(exact(25 * (0.5 + 0.5 * np.eye(2)) * [[1, 1.2], [1.2, 1.44]]), reference="truth")
    assert stated(report, r"correlation about ([\d.]+)\)") == 0.5
    assert stated(report, r"claims an error sd of ([\d.]+)") == pytest.approx((1 / 25 + 1 / 36) ** -0.5, abs=0.01)
    cut = 100 * (1 - (1 + report.fused_sd**2 / 30.5) ** -0.5)  # precisions add
    assert stated(report, r"cut the error by about (\d+)%") == round(cut)
    # At a correlation of a half, the mean of n has variance (1 + 1/n) / 2.
    assert stated(report, r"cut it by about ([\d.]+)%") == round(100 * (1 - np.sqrt(8 / 9)), 1)


def test_four_sensors_report_the_worse_of_two_explanations():
    cov = 4 * np.eye(4)
    cov[0, 1] = cov[1, 0] = 2  # or else a and b have variance 2, and c and d have variance 6 and covariance 2
    report = audit.sensors(exact(cov).drop(columns="truth"), fit_gain=False)
    np.testing.assert_allclose(report.noise_sd**2, [4, 4, 6, 6], rtol=0.01)
    assert report.rules.sd["plain mean"] ** 2 == pytest.approx(20 / 16, rel=0.01)
    assert report.rules.sd["best single sensor"] ** 2 == pytest.approx(4, rel=0.1)


def test_hints_of_many_shared_errors_raise_the_top_of_the_interval():
    families = np.kron(np.eye(3), np.ones((3, 3)))  # three sensors of each of three makes
    loading = np.linspace(6.9, 7.3, 9)  # unequal, or rounding would choose which pair is suspected first
    noise_cov = 100 * np.eye(9) + families * np.outer(loading, loading)
    raised = []
    for n_rows in range(40, 90, 10):  # too few to prove all nine pairs
        report = audit.sensors(exact(noise_cov, n_rows).drop(columns="truth"), fit_gain=False)
        raised.append("Cannot tell how good" in report.headline)
        top, true_sd = report.fused_sd_interval[1], np.sqrt(report.weights @ noise_cov @ report.weights)
        assert top == pytest.approx(true_sd) if raised[-1] else top > true_sd
    assert any(raised)


def test_the_best_single_sensor_is_the_best_one_present():
    table = exact(np.diag([9, 1, 4]))
    table.loc[::2, "b"] = np.nan
    report = audit.sensors(table, reference="truth")
    assert report.rules.sd["best single sensor"] == pytest.approx(np.sqrt((1 + 4) / 2), rel=0.03)


def test_the_shift_that_could_hide_follows_the_units():
    table = exact(np.diag([1, 4, 9]), 1000)
    small, large = (audit.sensors(table * unit, reference="truth")._found.watch.missable for unit in (1, 100))
    np.testing.assert_allclose(large, 100 * small)


def test_the_fewest_bits_that_move_the_fused_value_by_half_its_error():
    truth = np.random.default_rng(1).uniform(0, 64, 4000)
    table = exact(np.array([[1.5**2]]))
    report = audit.sensors({"a": truth + table.a - table.truth, "truth": truth}, reference="truth")
    # Steps of 64 / 2^bits move a reading by step / √12: 1.15 for 4 bits and 0.58 for 5, against a limit of 0.75.
    assert stated(report, r"With (\d) bits") == 5


def test_bits_are_judged_on_rows_that_did_not_set_the_levels():
    table = exact(np.eye(1), 200) / 50
    table += 100 * (np.arange(200) // 20 % 2)[:, None]  # alternate blocks never overlap
    moves = audit.sensors(table, reference="truth").answers[4].table.iloc[:, 0]
    assert all(float(cell.split()[0]) > 90 for cell in moves)
