"""The audit of sensors, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from scipy import signal

from fusionlib import audit
from fusionlib.audit._sensors import _faults, _fusion, _grade, _screen

SD = np.array([1, 1, 1.5, 2, 3])


def rig(n_rows, seed=0, *, rho=0.0, memory=0.0):
    """Sensors a to e and the truth. The errors of a and b have correlation rho."""
    rng, cov = np.random.default_rng(seed), np.diag(SD**2)
    cov[0, 1] = cov[1, 0] = rho
    shocks = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n_rows + 100, 5)), axis=0)
    truth = rng.normal(20, 10, n_rows)
    readings = truth[:, None] + shocks[100:] @ np.linalg.cholesky(cov).T
    return pd.DataFrame(readings, columns=list("abcde")).assign(truth=truth)


def run(table, reference, **options):
    return audit.sensors(table if reference else table.drop(columns="truth"), reference=reference, **options)


def text(report):
    return " ".join(str(report).split())


pytestmark = pytest.mark.usefixtures("quick_rounding")
both_ways = pytest.mark.parametrize("reference", ["truth", None])


@both_ways
def test_the_worked_example_with_one_sensor_in_other_units(reference):
    table = rig(20_000, rho=0.8)
    table["c"] = 32 + 1.8 * table.c
    report = run(table, reference)
    np.testing.assert_allclose(report.noise_sd, SD, rtol=0.06)
    np.testing.assert_allclose(report.weights, [0.290, 0.290, 0.232, 0.130, 0.058], atol=0.03)
    np.testing.assert_allclose([report.gain.c, report.offset.c], [1.8, 32], rtol=0.01)
    np.testing.assert_allclose([report.fused_sd, np.std(report.fused - table.truth)], 0.722, rtol=0.03)
    assert report.rules.sd["inverse-variance weights"] == pytest.approx(0.748, rel=0.03)
    assert report.correlated_pairs == [("a", "b")]
    assert report.best_subset(2) in (["a", "c"], ["b", "c"])
    assert "invisible" in text(report)


def test_the_cost_of_few_bits():
    table = rig(2000)
    table[list("abcde")] = table[list("abcde")].sub(table.truth, axis=0).div(100).add(table.truth, axis=0)
    moves = run(table, "truth").answers[4].table.iloc[:3, 0]
    # With next to no noise, these are the Lloyd–Max errors for a Gaussian of sd 10.
    np.testing.assert_allclose([float(cell.split()[0]) for cell in moves], [6.03, 3.43, 1.86], rtol=0.1)


def test_too_few_sensors_blame_nobody():
    table = rig(3000, rho=0.8)
    with pytest.raises(ValueError, match="either could be at fault"):
        audit.sensors(table[["a", "c"]])
    assert audit.sensors(table[list("abc")]).correlated_pairs is None
    four = audit.sensors(table[list("abcd")])
    assert four.correlated_pairs is None
    assert "a with b" in text(four)
    assert "c with d" in text(four)
    assert four.fused_sd_interval[1] > np.std(four.fused - table.truth)
    told = audit.sensors(table[list("abcd")], correlated=[("a", "b")])
    np.testing.assert_allclose(told.noise_sd, SD[:4], rtol=0.1)


def test_a_column_computed_from_the_others_is_not_graded():
    table = rig(3000)[list("abc")]
    report = audit.sensors(table.assign(average=table.mean(axis=1).round(2)))
    assert np.isnan(report.fused_sd)
    assert "cannot grade one another" in report.headline
    assert report.plot().axes


@both_ways
def test_useless_columns_and_values_are_reported_and_change_little(reference):
    clean = rig(600)
    table = clean.assign(twin=2 * clean.b, stuck=3.0, blank=np.nan, site="roof")
    table.insert(0, "dead", np.random.default_rng(1).normal(size=600))
    table.loc[5, "a"], table.loc[9, "c"], table.loc[11, list("abcde")] = np.inf, 1e7, np.nan
    before = table.copy()
    report = run(table, reference)
    pd.testing.assert_frame_equal(table, before)
    np.testing.assert_allclose(report.noise_sd, run(clean, reference).noise_sd, rtol=0.03)
    assert all(word in text(report) for word in ["twin", "stuck", "blank", "site", "dead", "infinite", "at row 9"])
    assert report.fused.isna().to_numpy().nonzero()[0].tolist() == [11]
    assert abs(report.fused[9] - table.truth[9]) < 4


@both_ways
@pytest.mark.parametrize("kind", ["shift", "drift", "noise"])
def test_a_fault_is_named_and_dated(reference, kind):
    table = rig(2000, rho=0.8)
    change = {"shift": 3, "drift": np.linspace(0, 8, 600), "noise": np.random.default_rng(1).normal(0, 6, 600)}
    table.loc[1400:, "c"] += change[kind]
    report = run(table, reference)
    (fault,) = report.faults
    assert (fault.suspects, fault.kind) == (("c",), kind)
    assert abs(fault.first_row - 1400) <= 100
    assert report.headline.startswith("First check")


def test_a_fault_in_the_reference_is_not_blamed_on_the_sensors():
    table = rig(2000)
    table.loc[1400:, "truth"] += 3
    assert [fault.suspects for fault in run(table, "truth").faults] == [("truth",)]


def graded(table, reference):
    """The steps that the simulations need, without the rest of the report."""
    data = _screen.screen(table, reference, list("abcde"), fit_gain=True, keep_wild=False)
    return data, _grade.grade(data, True, [])


@both_ways
@pytest.mark.parametrize("memory", [0, 0.9])
def test_coverage_and_false_alarms(reference, memory):
    results = []
    for seed in range(30):
        data, model = graded(rig(1000, seed, memory=memory), reference)
        _, low, high = _fusion.judge(_fusion.MEAN, data, model).sd()
        covered = (model.var_interval[0] < SD**2) & (model.var_interval[1] > SD**2)
        watch, _ = _faults.watch(data, model)
        alarm = bool(watch.faults) or watch.widespread
        results.append([covered.mean(), low < np.linalg.norm(SD) / 5 < high, bool(model.shared), alarm])
    noise, fused, correlated, faulty = np.mean(results, axis=0)
    assert noise > 0.88
    assert max(1 - fused, correlated, faulty) < 0.17  # 5% and three standard errors


def test_a_shift_of_the_stated_size_is_caught():
    caught = []
    for seed in range(15):
        table = rig(1000, seed)
        start = 100 + 47 * seed
        table.loc[start : start + 99, "c"] += _faults.watch(*graded(table, None))[0].missable[2]
        caught.append([fault.suspects for fault in _faults.watch(*graded(table, None))[0].faults] == [("c",)])
    assert np.mean(caught) >= 0.7


@both_ways
def test_repeating_each_row_does_not_narrow_the_intervals(reference):
    table = rig(200)
    once, tenfold = (run(t, reference).noise_sd_interval for t in (table, table.loc[table.index.repeat(10)]))
    np.testing.assert_allclose(tenfold.high - tenfold.low, once.high - once.low, rtol=0.1)


def test_few_rows_of_equal_sensors_keep_the_plain_mean():
    rng, rules = np.random.default_rng(0), []
    for _ in range(20):
        truth = rng.normal(0, 10, (15, 1))
        data, model = graded(pd.DataFrame(np.c_[truth + rng.normal(size=(15, 5)), truth], columns=[*"abcdex"]), "x")
        options = [_fusion.RAW, _fusion.MEAN, _fusion.SINGLE, _fusion.INVERSE, _fusion.BEST]
        rules.append(_fusion.recommend({rule: _fusion.judge(rule, data, model) for rule in options}))
    assert np.mean([rule.startswith("plain mean") for rule in rules]) >= 0.9
    with pytest.raises(ValueError, match="too few rows"):
        run(rig(6), "truth")


def test_a_steady_quantity():
    table = rig(2000)
    table = table.sub(table.truth, axis=0) + 5
    table["truth"] = 5.0
    np.testing.assert_allclose(run(table, "truth").noise_sd, SD, rtol=0.06)
    with pytest.raises(ValueError, match="fit_gain=False"):
        run(table, None)
    np.testing.assert_allclose(run(table, None, fit_gain=False).noise_sd, SD, rtol=0.1)


def test_names_stay_text_and_one_sensor_is_enough_with_a_reference():
    report = audit.sensors(rig(100)[["a", "truth"]].rename(columns={"a": "<b>$x^$"}), reference="truth")
    assert "<b>" not in report._repr_html_()
    assert report.plot()._repr_png_()
    with pytest.raises(ValueError, match="k must"):
        report.best_subset(2)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="limit is 40"):
        audit.sensors(np.random.default_rng(0).normal(size=(20, 41)))


@both_ways
@pytest.mark.parametrize("memory", [0.9, 0.98])
def test_a_record_too_short_for_its_errors_cannot_tell(reference, memory):
    covered = []
    for seed in range(5):
        report = run(rig(365, seed, memory=memory), reference)
        assert (report.correlated_pairs, report.faults) == (None, None)
        assert report.headline.startswith("Cannot tell")
        covered += [(report.noise_sd_interval.low < SD) & (report.noise_sd_interval.high > SD)]
    assert np.mean(covered) > 0.8


def test_a_slow_error_under_a_fast_one_is_no_fault():
    for seed, size in enumerate([0.3] * 5 + [0.7]):  # a test that ignores the wander blames half of these
        slow = rig(2000, seed + 10, memory=0.995)
        assert not run(rig(2000, seed) + size * slow.sub(slow.truth, axis=0), "truth").faults


@both_ways
def test_independent_random_walks_are_seldom_blamed(reference):
    alarms = []
    for seed in range(30):
        table = rig(1000, seed)
        walks = 0.05 * np.random.default_rng([1, seed]).normal(size=(1000, 5)).cumsum(axis=0)
        table[list("abcde")] += walks * SD
        report = run(table, reference)
        alarms.append([bool(report.correlated_pairs), bool(report.faults)])
    assert np.mean(alarms, axis=0).max() < 0.17  # 5% and three standard errors


def test_overwhelming_evidence_counts_even_in_a_short_record():
    table = rig(365, rho=0.98, memory=0.9)
    table.loc[250:, "e"] += 60
    report = audit.sensors(table, reference="truth", fit_gain=False)
    assert report.correlated_pairs == [("a", "b")]
    assert [fault.suspects for fault in report.faults] == [("e",)]


def test_a_rounded_copy_is_not_a_perfect_sensor():
    table = rig(500)[list("abc")].round(2)
    report = audit.sensors(table.assign(fahrenheit=(32 + 1.8 * table.a).round(1)))
    pd.testing.assert_series_equal(report.noise_sd, audit.sensors(table).noise_sd)
    assert "probably a copy" in text(report)


@both_ways
def test_a_briefly_present_sensor_widens_only_its_own_interval(reference):
    table = rig(1000)
    brief = table.assign(e=table.e[:350])
    full, part = (np.diff(graded(t, reference)[1].var_interval, axis=0)[0] for t in (table, brief))
    assert np.median(part[:4] / full[:4]) < 1.15  # three degrees of freedom for all would give 1.4


def test_fill_values_do_not_spoil_the_other_sensors():
    table = rig(1000)
    table.loc[500:540, "c"] = table.loc[7, list("abcde")] = 1e9
    np.testing.assert_allclose(run(table, None).noise_sd, SD, rtol=0.15)
    kept = run(table.drop(index=7), None, keep_wild=True, fit_gain=False)
    np.testing.assert_allclose(kept.noise_sd, SD[[0, 1, 3, 4]], rtol=0.15)
    assert "Check c" in kept.headline


def test_a_burst_of_errors_rules_out_the_plain_mean():
    table = rig(1000)
    table.loc[510:520, "e"] += 2000
    assert not run(table, None, keep_wild=True, fit_gain=False).rule.startswith("plain mean")


def test_the_plot_has_alt_text_and_takes_axes():
    report, axes = run(rig(100), None), Figure().subplots(2, 2)
    assert report.plot(axes) is axes[0, 0].figure
    assert all(ax.lines for ax in axes.flat)
    _, metadata = DisplayFormatter().format(report.plot())
    assert "each sensor" in metadata["image/png"]["alt"]
