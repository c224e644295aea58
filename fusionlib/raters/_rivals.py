"""When nobody can say which tests share errors: fit rival models, and keep every one that the table allows.

`weigh` is the whole of this module's interface, and is what `audit.diagnostic_tests` reports without a reference.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from .._arrays import Array
from ._fit import gain_over_one_state, peaks, upright
from ._identify import MORE_DATA, Staged, has_spare, require_identifiable
from ._independence import check_independence
from ._likelihood import EDGE, Surface
from ._model import Model
from ._peak import Peak
from ._table import Table, tally, which_tests

RIVAL = 3.0
"""A model this close to the best in log-likelihood is kept as a rival."""
MOST_RIVALS = 4
SMALL = 400
"""Up to this many patterns × tests, shared errors get a full search. The limits on slower steps are multiples of it."""


class Unidentified(ValueError):
    """The table cannot give the rates. The message is a sentence that says why."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Weighed:
    """Each array ends in an axis of (estimate, low, high), whose 95% limits span the rival models."""

    prevalence: Array
    sensitivity: Array
    specificity: Array
    chance: Array
    """Of the condition, for each row of the results."""
    after_one: Array
    """The same after a single result, with axes (group, test, result)."""
    independent: bool | None
    """None if the table cannot tell."""
    suspects: list[tuple[int, ...]]
    """The sets of tests whose shared errors fit about equally well; none if the design cannot identify any."""
    misfit: bool
    """Whether every model tried fits badly."""
    plain: Model
    """The fit that assumes independence."""


def weigh(
    results: Array, *, counts: Array, groups: Array, selective: bool, progress: Callable[[float], None]
) -> Weighed:
    """Fit independent tests and several kinds of shared error, and give figures that allow for all that fit.

    `groups` counts from 0. `selective` says that some tests were given or withheld according to other results.
    """
    table = tally(results, counts, groups)
    g, m = table.n_groups, results.shape[1]
    plain = _plain(table)
    shared = _shared_errors(plain, progress)
    independent = _is_independent(plain, shared, selective)
    worth, misfit = 1.0, False
    if independent is False and shared and not selective:
        # A model of the wrong form is biased by about as much as it misfits, and more cases do not cure that. So the
        # cases are discounted until the excess deviance is well within chance. The 2 was set by simulating coverage.
        deviance, freedom = shared[0].deviance()
        worth = 1 / (1 + 2 * max(deviance - freedom, 0) / np.sqrt(freedom))
        misfit = bool(special.chdtrc(freedom, deviance) < 0.01)
    plain, *shared = (peak.discounted(worth) for peak in [plain, *shared])
    close = [peak for peak in shared if peak.height > shared[0].height - RIVAL]
    rivals = close + [peak for peak in shared if misfit and len(peak.dependent) == m and peak not in close]
    rivals = sorted(rivals, key=lambda peak: peak is not shared[0] and len(peak.dependent) < m)[:MOST_RIVALS]
    trusted = independent is not False or not rivals
    # A passed check is weak evidence, so the intervals make room for shared errors either way.
    kept = [plain] * (trusted or misfit) + rivals

    singles = np.where(np.eye(m)[:, None] == 1, np.array([0, 1])[:, None], np.nan).reshape(-1, m)
    rows = np.vstack([results, np.tile(singles, (g, 1))])
    places = np.concatenate([groups, np.repeat(np.arange(g), 2 * m)])
    asked = Table(1.0 * (rows == 1), 1.0 * (rows == 0), places, np.ones(len(rows)), g)
    parts = []
    for i, peak in enumerate(kept):
        progress(0.5 + 0.5 * i / len(kept))
        follow = table.yes.size <= SMALL * (50 if peak is plain else 3 if peak is rivals[0] else 0)
        parts.append(peak.figures(asked, follow=follow))
    estimates, lows, highs = np.moveaxis(np.array(parts), -1, 0)
    # One random-effect fit can make a test perfect, so rivals are averaged by their likelihood.
    weights = special.softmax([peak.height if (peak is plain) == trusted else -np.inf for peak in kept])
    merged = np.clip(np.column_stack([weights @ estimates, lows.min(axis=0), highs.max(axis=0)]), EDGE, 1 - EDGE)
    prevalence, hit, false_alarm, chance, after_one = np.split(merged, np.cumsum([g, m, m, len(results)]))
    shares, rates, _ = plain.surface.unpack(plain.angles)
    return Weighed(
        prevalence=prevalence,
        sensitivity=hit,
        specificity=1 - false_alarm[:, [0, 2, 1]],
        chance=chance,
        after_one=after_one.reshape(g, m, 2, 3),
        independent=independent,
        suspects=sorted(peak.dependent for peak in rivals if peak in close),
        misfit=misfit,
        plain=Model(shares, rates[0], 1 - rates[1]),
    )


def _plain(table: Table) -> Peak:
    """The fit of independent tests, if it clearly finds two states."""
    surface = Surface(table, np.zeros(table.yes.shape[1], bool))
    try:
        plain = Peak(surface, peaks(surface))
    except Staged:
        raise Unidentified(
            "Some tests were given only after certain results, and nothing checks the other cases. "
            "Give every test to a random sample of those too, or name a reference."
        ) from None
    except ValueError:
        raise Unidentified(f"Too few of these tests respond to one condition on the same cases: {MORE_DATA}.") from None
    # Two states take a further rate for each test and a prevalence for each group, so they must win clearly.
    if special.chdtrc(table.yes.shape[1] + table.n_groups, 2 * gain_over_one_state(table, plain.height)) >= 0.005:
        raise Unidentified("The tests agree no more than chance would, so no common condition shows in them.")
    return plain


def _shared_errors(plain: Peak, progress: Callable[[float], None]) -> list[Peak]:
    """Fits with a random effect, best first: in all the tests, in pairs, and in sets grown from the best pair."""
    table, m = plain.surface.table, len(plain.surface.dependent)
    prevalence, rates, _ = plain.surface.unpack(plain.angles)
    fits: dict[tuple[int, ...], Peak] = {}

    def attempt(tests: tuple[int, ...], search: bool = False) -> None:
        surface = Surface(table, which_tests(tests, m))
        progress(0.5 * len(fits) / (len(fits) + 5))
        with suppress(ValueError):  # the design cannot identify this model
            require_identifiable(table, surface.dependent)
            if search:
                found = Peak(surface, peaks(surface))
            else:
                angles, height = surface.climb(surface.pack(prevalence, np.clip(rates, 0.02, 0.98), np.full(2, 0.3)))
                found = Peak(surface, [(upright(surface, angles), height)])
            if tests not in fits or found.height > fits[tests].height - 1e-4:
                fits[tests] = found

    def leader() -> tuple[int, ...]:
        return max(fits, key=lambda tests: (len(tests) < m, round(fits[tests].height, 4)))

    if not has_spare(table) or m < 3:
        return []
    small = table.yes.size <= SMALL
    attempt(tuple(range(m)), search=small)
    # What is left of each result once the likely state is allowed for shows which tests go together.
    chance = plain.surface.chance(plain.angles)
    left = (table.yes - np.outer(chance, rates[0]) - np.outer(1 - chance, rates[1])) * table.seen
    links = left.T * table.counts @ left
    links /= np.sqrt(np.outer(links.diagonal(), links.diagonal())) + 1e-9
    for pair in sorted(combinations(range(m), 2), key=lambda pair: -links[pair])[: 15 if small else 2]:
        attempt(pair)
    grown: tuple[int, ...] = ()
    while fits and grown != leader() and len(grown := leader()) < m - 1:
        others = sorted(set(range(m)) - set(grown), key=lambda j: -links[j, list(grown)].sum())
        for j in others[: 4 if small else 1]:
            attempt(tuple(sorted((*grown, j))))
    if fits and small and len(leader()) < m:
        attempt(leader(), search=True)
    return sorted(fits.values(), key=lambda peak: -round(peak.height, 4))


def _is_independent(plain: Peak, shared: list[Peak], selective: bool) -> bool | None:
    """Two checks, at 2.5% each: the gain from a random effect, and the misfit against simulated tables."""
    table, m = plain.surface.table, len(plain.surface.dependent)
    if shared and special.chdtrc(2, 2 * (shared[0].height - plain.height)) < 0.025 / (m * (m - 1) / 2 + 1):
        return False
    checked = bool(shared)
    if not selective:  # the simulation gives tests without regard to results
        with suppress(ValueError):  # nothing spare to check with, or too many patterns
            n = 399 if table.yes.size <= 5 * SMALL else 99
            check = check_independence(table.results, counts=table.counts, groups=table.group, n_resamples=n, rng=0)
            if check.p_value <= 0.025:
                return False
            checked = True
    return True if checked and table.counts.sum() >= 100 else None
