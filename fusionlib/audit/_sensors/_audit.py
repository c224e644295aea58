"""The call, and the report that it returns."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ... import _checks
from .._report import Progress, Report, counted, listed
from . import _answers, _faults, _fusion, _grade, _plot, _verdict
from ._blank import Fault
from ._findings import Findings
from ._fusion import BEST, INVERSE, MEAN, RAW, SINGLE
from ._screen import Readings, screen


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SensorReport(Report):
    """What `sensors` found. Errors are on the scale of the reference, or else of the first sensor."""

    gain: pd.Series
    """Each reading is about offset + gain × quantity."""
    offset: pd.Series
    """In each sensor's own units."""
    noise_sd: pd.Series
    """Each calibrated sensor's error sd. It is 0 if too small to measure, and NaN if the report says "unknown"."""
    noise_sd_interval: pd.DataFrame
    """The low and high ends of its 95% interval."""
    correlated_pairs: list[tuple[Hashable, Hashable]] | None
    """The pairs shown to share errors, or None if this table cannot say which do."""
    rule: str
    """The recommended way to fuse."""
    weights: pd.Series
    """Its weights, for a row with every sensor. They apply after calibration, unless `rule` says otherwise."""
    fused: pd.Series
    """Its estimate from whatever each row has, on the table's index; NaN where a row has nothing."""
    fused_sd: float
    """The error sd of that estimate. If it is too small to measure, this is the high end of its interval."""
    fused_sd_interval: tuple[float, float]
    """The ends of its 95% interval, raised to cover any rival explanation that the headline gives."""
    rules: pd.DataFrame
    """The error sd of each way to fuse, with its interval."""
    faults: list[Fault] | None
    """Lasting changes, each with its `suspects`, `kind`, `first_row` and `last_row`; None if it cannot tell."""
    _found: Findings

    def best_subset(self, k: int) -> list[Hashable]:
        """Which k sensors should I keep? Beyond 2,000 possible sets the search is greedy, and may miss the best."""
        found, names = self._found, self._found.data.names
        size = _checks.single_count("k", k)
        _checks.require(size <= len(names), "k", f"be at most the number of sensors, {len(names)}", size)
        if found.unsound:
            raise ValueError("these sensors cannot grade one another, so none can be preferred: add a reference")
        return [names[i] for i in _fusion.best_subset(found.rule, found.model.working[0], size)]

    def plot(self, axes: Sequence[Any] | None = None) -> Any:
        """A matplotlib figure: the errors of the sensors and of the rules, of fewer sensors, and over time.

        Pass four `axes` to draw on a figure of your own.
        """
        return _plot.draw(self._found, axes)


def sensors(
    table: Any,
    *,
    reference: Hashable | None = None,
    columns: Iterable[Hashable] | None = None,
    correlated: Iterable[Iterable[Hashable]] = (),
    fit_gain: bool = True,
    keep_wild: bool = False,
) -> SensorReport:
    """How good are these sensors, how should I fuse them, and what can this table not tell me?

    `table` is a DataFrame, a dict of columns, an array or a file for `read_table`. Its rows are in time order, and
    its columns measure one quantity. Times, labels, copies and columns that do not follow the rest are left out,
    with a note; or name the sensors in `columns`. `reference` names a column to take as the truth.

    Without a reference it takes three sensors, and five to find a pair that shares errors. List in `correlated` any
    pairs or larger groups that you know may do so; with a reference, every pair is measured anyway. Pass
    ``fit_gain=False`` if the sensors share a unit and the quantity hardly moved. Wild readings, and stretches in
    which a sensor was stuck or grossly wrong, are reported and treated as missing, unless `keep_wild`.

    Intervals are 95%, from a jackknife over ten blocks of rows. The searches for shared errors and for faults are
    each set to raise a false alarm in about one audit in twenty. If errors linger so that the record holds fewer than
    about 50 independent stretches, both answer "cannot tell" unless the evidence is overwhelming, and the intervals
    may be widened. The limits are 40 columns of readings, 5 million rows and 20 million readings.

    >>> rng = np.random.default_rng(0)
    >>> readings = rng.normal(20, 9, (20_000, 1)) + rng.normal(size=(20_000, 3)) * [1, 2, 2]
    >>> report = sensors(pd.DataFrame(readings, columns=["a", "b", "c"]))
    >>> report.noise_sd.round().tolist(), round(report.fused_sd, 1), report.best_subset(1)
    ([1.0, 2.0, 2.0], 0.8, ['a'])
    """
    fit_gain, keep_wild = _checks.flag("fit_gain", fit_gain), _checks.flag("keep_wild", keep_wild)
    with Progress("Auditing sensors") as show:
        data = screen(table, reference, columns, fit_gain=fit_gain, keep_wild=keep_wild)
        # A small table takes a moment, and a busy machine should not change what its audit prints.
        progress = show if data.values.size > 100_000 else lambda _: None
        declared, n = _declared(correlated, data), len(data.names)
        progress(0.2)
        fit_gain = fit_gain and (data.truth is None or bool(np.ptp(data.truth[data.compared]) > 0))
        model = _grade.grade(data, fit_gain, declared)
        progress(0.3)
        watch, worth = _faults.watch(data, model)
        if _faults.too_short(worth, data):
            # Neighbouring blocks are then alike, so they count as fewer.
            data = replace(data, most_freedom=int(np.clip(worth / 4, 2, data.most_freedom)))
            model = _grade.grade(data, fit_gain, declared)
            watch = _faults.watch(data, model, least_shift=_faults.GLARING, least_ratio=_faults.GLARING)[0]
        if data.truth is not None:
            model = _grade.confirm(model, worth)

        scores: dict[str, _fusion.Score] = {}
        for rule in [RAW] * (data.truth is not None) + [MEAN] + [SINGLE, INVERSE, BEST] * (n > 1):
            progress(0.4 + 0.05 * len(scores))
            scores[rule] = _fusion.judge(rule, data, model)
        rule = MEAN if model.verdict == "contradicted" else _fusion.recommend(scores)
        subsets = []
        for k in [k for k in (1, 2, 3, 4, 6, 9, 14) if k < n]:
            progress(0.7)
            keep = _fusion.best_subset(rule, model.working[0], k)
            subsets.append((keep, _fusion.judge(rule, data, model, keep, _fusion.SAMPLE)))
        subsets.append((list(range(n)), _fusion.judge(rule, data, model, most=_fusion.SAMPLE)))
        bits: dict[int, tuple[_fusion.Score, _fusion.Score | None]] = {}
        for size in (1, 2, 3, 4, 5, 6, 8):
            progress(0.8)
            bits[size] = _fusion.rounding(rule, data, model, size)
            moves = [moved.sd()[0] for moved, _ in bits.values()]
            # Once readings outside the fitted range dominate, more bits stop helping.
            if size >= 3 and (_answers.suffices(bits[size][0], scores[rule].sd()[0]) or moves[-1] > 0.8 * moves[-2]):
                break
        progress(0.95)
        by_level = _fusion.by_level(rule, data, model)
        return _report(Findings(data, model, fit_gain, scores, rule, subsets, bits, watch, worth, by_level))


def _declared(correlated: Iterable[Iterable[Hashable]], data: Readings) -> list[_grade.Pair]:
    try:
        groups = [[] if isinstance(group, str) else sorted(map(data.names.index, group)) for group in correlated]
    except (TypeError, ValueError):
        groups = [[]]
    if any(len(set(group)) < max(len(group), 2) for group in groups):
        raise ValueError(
            f"correlated must be a list of pairs or groups of different sensors out of {listed(data.names, most=40)}, "
            f"but got {correlated!r}"
        )
    return sorted({pair for group in groups for pair in combinations(group, 2)})


def _report(found: Findings) -> SensorReport:
    data, model, rule = found.data, found.model, found.rule
    names = pd.Index(data.names, tupleize_cols=False)
    weights = _fusion.weights(rule, model.working[0])
    fused = _fusion.combine(rule, _fusion.prepared(rule, model, data.values), model.working[0])
    known = np.nan if found.unsound else 1.0
    noise = np.sqrt(np.maximum([model.var, *model.var_interval], 0)) * known
    rules = pd.DataFrame([s.sd() for s in found.scores.values()], list(found.scores), ["sd", "low", "high"]) * known
    sd, low, high = (end * known for end in found.scores[rule].sd())
    high = found.feared() or high

    notes = list(data.notes)
    if unused := len(data.index) - len(data.compared):
        needed = "the reference and a sensor" if found.graded else "two sensors"
        notes.append(f"Not graded: {counted(unused, 'row')} without readings from {needed}.")
    if not found.graded and (hint := [n for n in data.names if str(n).lower().startswith(("ref", "true", "truth"))]):
        notes.append(f"{hint[0]} was taken for a sensor. If it is the truth, pass reference={hint[0]!r}.")
    if found.fit_gain and (weak := names[noise[0] > np.nanstd(fused if data.truth is None else data.truth)].tolist()):
        notes.append(f"The error of {listed(weak)} exceeds the quantity's own variation. Check for a delay or a fault.")
    if (backwards := names[model.gain[0] < 0].tolist()) and found.fit_gain:
        notes.append(f"Readings of {listed(backwards)} fall as {found.scale} rises. Is it the same quantity?")

    pairs = [(data.names[i], data.names[j]) for i, j in model.shared]
    later = (_answers.fusion, _answers.subsets, _answers.faults, _answers.bits, _answers.enough_data)
    return SensorReport(
        title=f"Audit of {counted(len(names), 'sensor')}"
        + (f" against {data.reference}" if found.graded else ", with no reference"),
        columns=data.names + [data.reference] * found.graded,
        n_rows=len(data.compared),
        notes=notes,
        headline=_verdict.headline(found),
        answers=[_verdict.quality(found, weights), *(answer(found) for answer in later)],
        gain=pd.Series(model.gain[0], names, name="gain"),
        offset=pd.Series(model.offset[0], names, name="offset"),
        noise_sd=pd.Series(noise[0], names, name="noise_sd"),
        noise_sd_interval=pd.DataFrame({"low": noise[1], "high": noise[2]}, names),
        correlated_pairs=pairs if model.verdict == "tested" and not found.pairs_unknown else None,
        rule=rule,
        weights=pd.Series(weights, names, name="weight"),
        fused=pd.Series(fused, data.index, name="fused"),
        fused_sd=sd or high,
        fused_sd_interval=(low, high),
        rules=rules,
        faults=found.faults or ([] if found.watch and not found.short else None),
        _found=found,
    )
