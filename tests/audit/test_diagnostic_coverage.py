"""Do the 95% intervals of the audit of yes/no tests hold the truth, in small tables and in large ones?"""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from fusionlib.audit import diagnostic_tests

SENSITIVITY, SPECIFICITY = np.array([0.9, 0.8, 0.75, 0.85, 0.7]), np.array([0.95, 0.9, 0.97, 0.85, 0.92])
INDEPENDENT = [[0, 0, 0]]
ALIKE = [[0.3] * 5]
UNEVEN = [[0.7, 0.5, 0.3, 0.1, 0.6]]
TWO_PAIRS = [[0.6, 0.6, 0, 0, 0], [0, 0, 0.6, 0.6, 0]]


def study(n, shared, rng):
    """Each row of `shared` is a quirk of the case, and holds its share of the variance of each test's score."""
    ill, shared = rng.random(n) < 0.25, np.array(shared)
    k, m = shared.shape
    scores = rng.normal(size=(n, k)) @ np.sqrt(shared) + rng.normal(size=(n, m)) * np.sqrt(1 - shared.sum(axis=0))
    positive = special.ndtr(scores) < np.where(ill[:, None], SENSITIVITY[:m], 1 - SPECIFICITY[:m])
    return pd.DataFrame(positive), ill


def covered(report):
    m = len(report.intervals) // 2
    truth = np.r_[0.25, SENSITIVITY[:m], SPECIFICITY[:m]]
    return (report.intervals.low <= truth) & (truth <= report.intervals.high)


@pytest.mark.parametrize(("n", "most"), [(300, 1), (100_000, 0.99)])
def test_independent_tests_without_a_reference(n, most):
    rng = np.random.default_rng(0)
    assert 0.9 <= np.mean([covered(diagnostic_tests(study(n, INDEPENDENT, rng)[0])) for _ in range(30)]) <= most


@pytest.mark.parametrize("shared", [ALIKE, UNEVEN, TWO_PAIRS])
def test_shared_errors_in_a_large_table_even_of_a_form_that_no_model_has(shared):
    report = diagnostic_tests(study(100_000, shared, np.random.default_rng(0))[0])
    assert covered(report).mean() >= 0.9
    assert report.independent is False
    assert ("no model tried here fits" in report.headline) == (shared is not ALIKE)
    if shared is ALIKE:  # the right model must not be made vague
        assert (report.intervals.high - report.intervals.low).max() < 0.1


@pytest.mark.parametrize(("n", "most"), [(300, 1), (30_000, 0.99)])
def test_shared_errors_when_few_negatives_are_verified(n, most):
    rng, hits = np.random.default_rng(0), []
    for _ in range(30):
        table, ill = study(n, ALIKE, rng)
        table["t"] = np.where(table[0] | (rng.random(n) < 0.1), ill, np.nan)
        hits.append(covered(diagnostic_tests(table, reference="t")))
    assert 0.92 <= np.mean(hits) <= most
