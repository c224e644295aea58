"""With a reference: count, and weight each verified case by the unverified ones that had the same results."""

from itertools import combinations

import numpy as np

from ... import cues, evaluation
from ..._arrays import Array
from .._report import counted, listed
from ._findings import Findings, nothing
from ._study import UNLIKELY, Study, association, chance_of_following, cross_table

N_DRAWS = 1000
VAGUE = 0.05
"""No estimate is given if the cases that nobody checked could move it by more than this."""


def proportion(k: float, n: float) -> Array:
    if not n:
        return np.array([np.nan, 0, 1])
    found = evaluation.error_rate(k, n_cases=n)
    return np.array([found.rate, found.low, found.high])


class Shares:
    """Ratios X / (X + Y), where X and Y count the cases in chosen rows that have, or lack, the condition."""

    def __init__(self, study: Study) -> None:
        self.study, self.checked = study, study.ill + study.well
        self.blind = self.checked == 0
        self.weight = study.cases / np.maximum(self.checked, 1) * ~self.blind
        self.known = np.array([study.ill, study.well])
        if (self.checked < study.cases).any():
            # A Bayesian bootstrap: how common each pattern is, and what share of it has the condition.
            rng = np.random.default_rng(0)
            split = rng.standard_gamma(self.known, (N_DRAWS, *self.known.shape))
            self.sizes = rng.standard_gamma(study.cases, (N_DRAWS, len(study.cases)))
            self.draws = split * (self.sizes / np.maximum(split.sum(axis=1), 1e-300))[:, None]
            self.extra = rng.standard_exponential(N_DRAWS)

    def __call__(self, x: Array, y: Array) -> Array:
        """`x` and `y` are masks with axes (state, row), the condition first."""
        rows = (x | y).any(axis=0)
        if (self.checked == self.study.cases)[rows].all():
            return proportion(self.known[x].sum(), self.known[x | y].sum())
        top, rest = ((self.known * self.weight)[mask].sum() for mask in (x, y))
        if not top + rest:
            return np.array([np.nan, 0, 1])
        # Patterns that were never verified go wholly against each limit. So does one more case of the greatest
        # weight, which makes the limits those of Clopper and Pearson when all weights are equal.
        free = [self.blind & mask.any(axis=0) for mask in (x, y)]
        up, down = (self.study.cases[mask].sum() for mask in free)
        least, most = top / (top + rest + down), (top + up) / (top + rest + up)
        more, fewer = (
            self.sizes[:, blind].sum(axis=1) + self.extra * self.weight[mask.any(axis=0)].max(initial=1)
            for blind, mask in zip(free, (x, y))
        )
        tops, rests = self.draws[:, x].sum(axis=1), self.draws[:, y].sum(axis=1)
        low = np.quantile(tops / (tops + rests + fewer), 0.025)
        high = np.quantile((tops + more) / (tops + rests + more), 0.975)
        return np.array([(least + most) / 2 if most - least <= VAGUE else np.nan, min(low, least), max(high, most)])

    def ill_among(self, rows: Array) -> Array:
        return self(np.outer([True, False], rows), np.outer([False, True], rows))


def with_reference(study: Study) -> Findings:
    shares, n = Shares(study), int(study.cases.sum())
    checked, unchecked = int(shares.checked.sum()), int(study.cases[shares.blind].sum())
    found = nothing(study, f"All {counted(n, 'case')} were checked against {study.reference}, so these are counts.")
    found.assumptions = [f"The reference, {study.reference}, is never wrong."]
    found.bounds = float(study.ill.sum() / n), float(1 - study.well.sum() / n)
    ill, well = np.eye(2, dtype=bool)
    for j, column in enumerate(study.results.T):
        found.sensitivity[j] = shares(np.outer(ill, column == 1), np.outer(ill, column == 0))
        found.specificity[j] = shares(np.outer(well, column == 0), np.outer(well, column == 1))
        for group, result in np.ndindex(study.n_groups, 2):
            found.after_one[group, j, result] = shares.ill_among((study.group == group) & (column == result))
    found.prevalence[:] = [shares.ill_among(study.group == group) for group in range(study.n_groups)]
    rates = evaluation.error_rate(study.ill[~shares.blind], n_cases=shares.checked[~shares.blind])
    found.chance[~shares.blind] = np.column_stack([rates.rate, rates.low, rates.high])

    negative = ~(study.results == 1).any(axis=1)
    if checked < n:
        found.basis = f"{checked:,} of {counted(n, 'case')} were checked against {study.reference}."
        if checked + unchecked < n:
            found.basis += " Each stands for the unchecked cases with the same results."
        found.assumptions.append("Who was checked depended on these results at most, and not on symptoms or a hunch.")
    if unchecked:
        found.basis += f" Nothing is known of {counted(unchecked, 'case')} whose pattern of results was never checked."
    if negative.any() and not shares.checked[negative].any():
        found.warning = "Only cases with a positive result were verified, so the missed cases cannot be counted."
        found.sensitivity[:, 0] = np.nan
    elif _negatives_left_out(study, negative):
        found.warning = (
            "The table seems to hold only cases that tested positive, so it cannot give the prevalence or the "
            "tests' accuracy. Add the negatives, with the reference blank where they were not checked."
        )
        found.basis, found.bounds = "The cases that tested negative seem to be missing.", None
        found.prevalence[:] = found.sensitivity[:] = found.specificity[:] = np.nan, 0, 1
    elif (luck := chance_of_following(study.results, study.ill, study.well)) is not None and luck < UNLIKELY:
        found.warning = (
            f"{study.reference} follows from the results in every case. If it was worked out from them, it flatters "
            "the tests: leave that column out."
        )
    elif checked == n and _negatives_assumed_well(study, found, negative):
        found.warning = (
            "Every case with the condition had a positive result. If the other cases were assumed negative and "
            "never checked, the sensitivities here are too high: leave their reference blank."
        )
    # A test that was written down only when positive would seem to catch everything.
    unwritten = ~(study.results == 0).any(axis=0)
    found.sensitivity[unwritten] = found.specificity[unwritten] = np.nan, 0, 1
    _independence(study, found, shares)
    return found


def _negatives_left_out(study: Study, negative: Array) -> bool:
    """Is some test always positive, or are there no all-negative cases where several would be expected?"""
    if (study.results == 1).all(axis=0).any():
        return True
    quiet = study.well @ (study.results != 1) / max(study.well.sum(), 1)
    return bool(not negative.any() and (len(study.names) <= 3 or study.well.sum() * quiet.prod() >= 3))


def _negatives_assumed_well(study: Study, found: Findings, negative: Array) -> bool:
    """Was no case missed by every test? That is no surprise if several fallible tests would seldom all miss one."""
    none_missed = study.well[negative].sum() >= 30 and study.ill.any() and not study.ill[negative].any()
    return bool(none_missed and not 0 < np.prod(1 - found.sensitivity[:, 0]) < 0.01)


def _independence(study: Study, found: Findings, shares: Shares) -> None:
    """Test each pair within each true state, allowing for the number of comparisons."""
    if len(study.names) < 2:
        found.dependence = ["There is only one test, so there is nothing to compare."]
        return
    unaffected = "The figures do not assume independence: each pattern's meaning comes from its own verified cases."
    if study.selectively_verified:
        found.dependence = ["Cannot tell: cases were verified according to their results, which distorts agreement."]
        found.dependence.append(unaffected)
        return
    p_values, selective = {}, study.selective
    for i, j in combinations(range(len(study.names)), 2):
        for state, known in enumerate(shares.known):
            table = cross_table(study.results[:, i], study.results[:, j], known)
            # With fewer than three errors by either test, sharing them could hardly show.
            if min(*table.sum(axis=0), *table.sum(axis=1)) >= 3 and not {i, j} & set(selective):
                p_values[i, j, state] = association(table)
    pairs = dict.fromkeys((i, j) for (i, j, _), p in p_values.items() if p < 0.05 / len(p_values))
    if pairs:
        found.independent = False
        named = listed((f"{study.names[i]} with {study.names[j]}" for i, j in pairs), most=6)
        found.dependence = [f"No. Among cases in the same true state, results are linked: {named}.", unaffected]
        found.dependence += _cost_of_multiplying(study, found)
    elif p_values and not selective:
        found.independent = True
        found.dependence = ["No pair shows shared errors, though a weak link could be missed.", unaffected]
    else:
        found.dependence = ["Cannot tell: too few errors were seen on cases that took both tests alike.", unaffected]


def _cost_of_multiplying(study: Study, found: Findings) -> list[str]:
    rows = np.flatnonzero((study.results == 1).all(axis=1))
    s, c = found.sensitivity[:, 0], found.specificity[:, 0]
    if study.labels or not rows.size or not np.isfinite([*s, *c, found.chance[rows[0], 0], *found.prevalence[0]]).all():
        return []
    claim, seen = cues.posterior(prevalence=found.prevalence[0, 0], sensitivity=s, specificity=c), found.chance[rows[0]]
    if seen[1] <= claim <= seen[2]:
        return []
    return [f"With every test positive, multiplying the evidence would claim {claim:.1%}; the table has {seen[0]:.1%}."]
