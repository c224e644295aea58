"""Which yes/no columns are not tests: a fact about the case, such as 'Smoker', or a summary of the other results."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np

from ..._arrays import Array
from ..._patterns import row_patterns
from .._names import words_in
from ._study import UNLIKELY, chance_of_following, cross_table, digits

FEWEST_CASES = 30
WEAK, UNRELATED = np.log(5), np.log(2)
"""Log odds ratios. A test that is right 70% of the time has an odds ratio above 5, and few risk factors do."""

_TESTS = {"test", "assay", "screen", "rater", "reader", "repeat"}
_SUMMARIES = {"final", "overall", "consensus", "majority", "combined", "composite", "result", "interpretation"}
_SUMMARIES |= {"any", "all", "both", "either", "agree", "agreement", "concordant", "discordant", "call", "verdict"}
_FINDINGS = {"detected", "confirmed", "diseased", "infected", "diagnosed"}


def bystanders(
    tests: dict[Hashable, Array], codings: list[str], truth: Array, weights: Array, notes: list[str]
) -> list[Hashable]:
    """The columns to set aside. A weak test and a risk factor look alike, so names and `codings` count as evidence."""
    names = list(tests)
    doubtful = [j for j, name in enumerate(names) if not _named_as_a_test(name, names)]
    if not doubtful or len(names) < 2:
        return []
    values = np.column_stack([*tests.values(), truth])
    example, row = row_patterns(digits(values), base=3)
    values, cases = values[example], np.bincount(row, weights)

    found = _summaries(names, doubtful, values, cases)
    link, error = _links(values, cases)
    left = [k for k, column in enumerate(values.T) if k not in found and not np.isnan(column).all()]
    best = max(combinations(left, 2), key=lambda pair: link[pair] - 2 * error[pair])
    telling = cases.sum() >= FEWEST_CASES and link[best] > 2 * error[best]
    for j in (j for j in doubtful if j in left and codings[j] != "pos/neg"):
        last, own = words_in(names[j])[-1], (j, max(best, key=lambda k: link[j, k]))
        participle = last.endswith("ed") and last not in _FINDINGS  # as 'Haemolysed' says what happened to a case
        unlike = codings[j] not in [codings[k] for k in best if k < len(names)]
        weak = telling and j not in best and np.isfinite(error[own]) and link[own] < WEAK
        far_behind = link[own] + 2 * error[own] < min(WEAK, link[best] / 2) and link[own] < link[best] / 4
        unrelated = all(link[j, k] + 2 * error[j, k] < UNRELATED for k in left if k != j)
        if unrelated or (weak and (unlike or participle or far_behind)):
            found[j] = "it is too loosely linked to the other results to be a test of the same condition"
        elif participle and "pos/neg" in codings:
            found[j] = "it is not coded like the tests, and its name describes the case"
        elif participle and len(left) > 2 and link[own] - 2 * error[own] < UNRELATED:
            found[j] = "its name describes the case, and it is not clearly linked to the other results"
        elif weak and link[own] < max(link[best] / 2, 2 * error[own]):
            notes.append(f"Took {names[j]} as a test, though a weak one. If it is none, name the tests with columns=.")
    if len(found) == len(names):
        return []
    notes += [f"Set aside {names[j]}: {why}. To grade it, name the tests with columns=." for j, why in found.items()]
    return [names[j] for j in found]


def _summaries(names: list[Hashable], doubtful: list[int], values: Array, cases: Array) -> dict[int, str]:
    """A column worked out from the others would pass for a perfect test."""
    found: dict[int, str] = {}
    for j in reversed(doubtful):  # a summary is written after what it sums up
        others = [k for k in range(len(names)) if k != j and k not in found]
        if len(others) > 1:
            luck = chance_of_following(values[:, others], cases * (values[:, j] == 1), cases * (values[:, j] == 0))
            if luck is not None and (luck < UNLIKELY or set(words_in(names[j])) & _SUMMARIES):
                found[j] = "it follows from the other results in every row"
    return found


def _named_as_a_test(name: Hashable, names: list[Hashable]) -> bool:
    """Called a test, or only by a letter or number, or one of a series such as 'dentist 1', 'dentist 2'."""
    stems = [[word for word in words_in(each) if len(word) > 1 and not word.isdigit()] for each in [name, *names]]
    return not stems[0] or bool(set(stems[0]) & _TESTS) or stems.count(stems[0]) > 2


def _links(values: Array, cases: Array) -> tuple[Array, Array]:
    """For each pair of columns, the size of the log odds ratio and its standard error: infinite with no evidence."""
    link, error = np.zeros((values.shape[1],) * 2), np.full((values.shape[1],) * 2, np.inf)
    for i, j in combinations(range(values.shape[1]), 2):
        table = cross_table(values[:, i], values[:, j], cases)
        if table.any(axis=0).all() and table.any(axis=1).all():
            link[i, j] = link[j, i] = abs(np.log(table + 0.5).ravel() @ [1, -1, -1, 1])
            error[i, j] = error[j, i] = np.sqrt((1 / (table + 0.5)).sum())
    return link, error
