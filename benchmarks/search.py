# peers: scipy
"""Koopman's plan, against a general optimiser and against a root-finder on its formula."""

import numpy as np
from scipy import optimize

from fusionlib import search

from ._race import race


def by_optimiser(prior, rate, total):
    def log_miss(effort):
        missed = prior * np.exp(-rate * effort)
        return np.log(missed.sum()), -rate * missed / missed.sum()

    budget = optimize.LinearConstraint(np.ones(prior.size), total, total)
    options = {"ftol": 1e-10, "maxiter": 1000}
    start, bounds = np.full(prior.size, total / prior.size), optimize.Bounds(0, np.inf)
    best = optimize.minimize(
        log_miss, start, jac=True, method="SLSQP", bounds=bounds, constraints=budget, options=options
    )
    return -np.expm1(best.fun)


def by_root(prior, rate, total):
    log_payoff = np.log(prior * rate)

    def effort(level):
        return np.maximum(log_payoff - level, 0) / rate

    lowest = log_payoff.min() - total / np.sum(1 / rate)
    level = optimize.brentq(lambda level: effort(level).sum() - total, lowest, log_payoff.max())
    return prior @ -np.expm1(-rate * effort(level))


def allocate(n_cells, peer_name, peer, rng):
    prior, rate = rng.dirichlet(np.ones(n_cells)), rng.uniform(0.5, 2, n_cells)
    return race(
        f"`search.allocate`, {n_cells:,} cells",
        lambda: search.allocate(prior, total_effort=n_cells / 2, sweep_rate=rate).success_prob,
        peer_name,
        lambda: peer(prior, rate, n_cells / 2),
        rtol=1e-6,
    )


def run():
    rng = np.random.default_rng(0)
    for n_cells in [10, 100]:
        yield allocate(n_cells, "scipy SLSQP", by_optimiser, rng)
    for n_cells in [5000, 1_000_000]:
        yield allocate(n_cells, "scipy brentq on the formula", by_root, rng)
