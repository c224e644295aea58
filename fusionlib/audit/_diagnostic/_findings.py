"""What a study shows, whichever way it was worked out, and the next step after each first result."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ... import _binary, retest
from ..._arrays import Array
from ._study import Study

WORTHWHILE = 0.01
"""A further test is advised if it saves at least one mistake in 100 cases."""


@dataclass(kw_only=True)
class Findings:
    """Each array ends in an axis of (estimate, low, high). The estimate is NaN if the table cannot give one."""

    prevalence: Array
    """For each group."""
    sensitivity: Array
    specificity: Array
    chance: Array
    """Of the condition, for each row of the study."""
    after_one: Array
    """The same after a single result, with axes (group, test, result)."""
    basis: str
    """How the figures were found, or why they could not be."""
    warning: str = ""
    """What the headline must say before anyone acts on it."""
    assumptions: list[str] = field(default_factory=list)
    independent: bool | None = None
    dependence: list[str] = field(default_factory=list)
    """The evidence on independence, and what was done about it."""
    bounds: tuple[float, float] | None = None
    """The least and greatest share of this table's cases that can have the condition."""
    fragile: bool = False
    """Whether models that the table cannot tell apart disagree about what a result means."""


def nothing(study: Study, basis: str) -> Findings:
    """Findings in which every figure could be anything."""

    def blank(*shape: int) -> Array:
        return np.tile([np.nan, 0, 1], (*shape, 1))

    g, m = study.n_groups, len(study.names)
    return Findings(
        prevalence=blank(g),
        sensitivity=blank(m),
        specificity=blank(m),
        chance=blank(len(study.cases)),
        after_one=blank(g, m, 2),
        basis=basis,
    )


@dataclass(frozen=True)
class Step:
    """After one result: mistakes per case on stopping, after the `best` further tests, and after an ideal repeat."""

    group: int
    test: int
    result: int
    share: float
    now: float
    best: tuple[int, ...]
    then: float
    repeat: float
    unproven: bool
    """Whether a further test looks helpful, but the table leaves that in doubt."""


def next_steps(study: Study, found: Findings, cost_ratio: float) -> list[Step]:
    """A miss counts as `cost_ratio` mistakes. Further tests are judged on the cases that took them."""
    skill = np.nan_to_num(abs(found.sensitivity[:, 0] + found.specificity[:, 0] - 1))
    steps = []
    for group, test, result in np.ndindex(found.after_one.shape[:3]):
        chance = found.after_one[group, test, result, 0]
        among = (study.group == group) & study.seen[:, test]
        rows = among & (study.results[:, test] == result)
        if np.isnan(chance) or not rows.any():
            continue
        others = [int(j) for j in np.argsort(-skill.round(6), kind="stable") if j != test]
        best: tuple[int, ...] = ()
        saved, unproven = 0.0, False
        # Two further tests can overturn a verdict when no single one can.
        for choices in ([(j,) for j in others], list(combinations(others[:4], 2))):
            for choice in choices if not best else []:
                gain, sure = _gain(study, found, rows, choice, cost_ratio)
                unproven |= gain >= WORTHWHILE and not sure
                if sure and gain >= WORTHWHILE and gain > saved + 1e-9:
                    best, saved = choice, gain
        now, repeat = min(cost_ratio * chance, 1 - chance), np.nan
        rates = {"sensitivity": found.sensitivity[test, 0], "specificity": found.specificity[test, 0]}
        if np.isfinite(list(rates.values())).all():
            repeat = float(retest.decision_cost(prevalence=chance, n_tests=1, cost_ratio=cost_ratio, **rates))
        share = study.cases[rows].sum() / study.cases[among].sum()
        steps.append(Step(group, test, result, share, now, best, max(now - saved, 0), repeat, unproven))
    return steps


def _gain(study: Study, found: Findings, rows: Array, tests: tuple[int, ...], cost_ratio: float) -> tuple[float, bool]:
    """Mistakes saved per case by also taking these tests, and whether the saving is beyond doubt."""
    rows = rows & study.seen[:, tests].all(axis=1) & ~np.isnan(found.chance[:, 0])
    if not rows.any():
        return 0.0, False
    cases, chance = study.cases[rows], found.chance[rows, 0]
    outcome = (study.results[rows][:, tests] @ 2 ** np.arange(len(tests))).astype(int)
    joint = np.array([np.bincount(outcome, cases * part) for part in (chance, 1 - chance)]) / cases.sum()
    # With both states equally likely beforehand, twice the joint chances serve as likelihoods.
    before, after = (
        float(_binary.least_cost(np.array(0.5), present, absent, cost_ratio))
        for present, absent in (_binary.log(2 * joint.sum(axis=1, keepdims=True)), _binary.log(2 * joint))
    )
    costs = joint * [[cost_ratio], [1]]
    overturned = (costs[0] > costs[1]) != (costs[0].sum() > costs[1].sum())
    if study.reference is None:
        # Each overturned verdict is judged at the end of its interval that favours the first one.
        low, high = found.chance[rows, 1:].T
        margin = (1 + cost_ratio) * low - 1 if costs[0].sum() <= costs[1].sum() else 1 - (1 + cost_ratio) * high
        return before - after, bool(cases * overturned[outcome] @ margin > 0)
    known = (study.ill + study.well)[rows]
    weight = np.bincount(outcome, cases**2 / np.maximum(known, 1)) / np.maximum(np.bincount(outcome, cases), 1)
    variance = ((cost_ratio * costs[0] + costs[1]) * weight) @ overturned / cases.sum()
    return before - after, bool(before - after > 2 * np.sqrt(variance))
