"""Fixed rules for combining classifiers' probabilities, and ways to judge the result and the sources."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _binary, _checks
from .._arrays import Array, Values, blocks, plain

RULES = ("product", "sum", "max", "min", "median", "vote")
"""The rules that `combine` knows."""

SUM_SLACK = 1e-4
"""How far a source's probabilities, or the prior, may sum from 1. Classifiers often work in single precision."""


def combine(posteriors: ArrayLike, *, rule: str, prior: ArrayLike | None = None, floor: float = 0) -> Array:
    """What do several classifiers say together?

    Each class is scored by the "product", "sum", "max", "min" or "median" of the probabilities that the sources
    give it, or by the "vote" of those that rank it first (a source with a tie splits its vote). The scores are
    then scaled to sum to 1.

    Only the product is a posterior, and only if the sources are calibrated and independent given the class.
    For n sources it is in proportion to Π P(x | zᵢ) / P(x)ⁿ⁻¹. So it needs the `prior` P(x) that the classifiers
    share, one probability for each class, to count it only once. The other rules make no use of it.
    Probabilities below `floor` are first raised to it, which limits a source's power of veto.

    `posteriors` is (..., sources, classes) and the answer is (..., classes). A source that is all NaN in
    some case is left out of that case. A case with no source, or with every class ruled out, is an error.

    >>> red_or_green, red_or_yellow = [0.5, 0.5, 0], [0.5, 0, 0.5]
    >>> combine([red_or_green, red_or_yellow], rule="product", prior=[1 / 3] * 3).tolist()
    [1.0, 0.0, 0.0]
    >>> combine([red_or_green, red_or_yellow], rule="sum").tolist()
    [0.5, 0.25, 0.25]
    """
    _checks.choice("rule", rule, RULES)
    table = _shaped(posteriors, "sources", "classes")
    n_sources, n_classes = table.shape[-2:]
    least = _checks.single("floor", _checks.probability("floor", floor))
    _checks.require(least < 1 / n_classes, "floor", f"be below 1/{n_classes}, an even share", least)
    if prior is None and rule == "product":
        raise ValueError("the product rule needs prior, the class probabilities that the classifiers assume")
    shares = np.ones(n_classes) if prior is None else _checks.positive("prior", prior)
    if shares.shape != (n_classes,):
        raise ValueError(f"prior must have one entry for each of the {n_classes} classes, but has shape {shares.shape}")
    _checks.require(prior is None or abs(shares.sum() - 1) <= SUM_SLACK, "prior", "sum to 1", shares.sum())

    cases = table.reshape(-1, n_sources, n_classes)
    combined = np.empty((len(cases), n_classes))
    for rows in blocks(len(cases), n_sources * n_classes):
        opinions, present = _opinions(cases[rows])
        if not present.any(axis=0).all():
            raise ValueError(f"posteriors has no source in case {rows.start + present.any(axis=0).argmin()}")
        scores = _scores(np.maximum(opinions, least) if least else opinions, present, rule, shares)
        total = scores.sum(axis=0)
        if not total.all():
            raise ValueError(
                f"posteriors rule out every class in case {rows.start + total.argmin()} under the {rule} rule; "
                "set floor above 0, or use the sum rule"
            )
        combined[rows] = (scores / total).T
    return combined.reshape(*table.shape[:-2], n_classes)


def mistakes(scores: ArrayLike, labels: ArrayLike) -> Values:
    """In which cases is the class with the top score the wrong one?

    The answer is 1 for wrong and 0 for right. A tie is settled by lot, so a right answer among k that tie counts
    1 − 1/k. Votes often tie, and ``argmax`` would favour the first class. `scores` is (..., classes), and `labels`
    holds class numbers from 0 and broadcasts against the other axes.

    >>> mistakes([[0.9, 0.1], [0.9, 0.1], [0.5, 0.5]], [0, 1, 1]).tolist()
    [0.0, 1.0, 0.5]
    """
    table = _checks.real("scores", scores, infinite=True)
    if table.ndim == 0:
        raise ValueError("scores must have one entry for each class, but is a single number")
    truth = _checks.count("labels", labels, least=0)
    _checks.require(truth < table.shape[-1], "labels", f"be below {table.shape[-1]}, the number of classes", truth)
    if truth.ndim >= table.ndim > 1:  # a column of labels would be held against every case
        raise ValueError(f"labels must have one entry for each case, {table.shape[:-1]}, but has shape {truth.shape}")
    best, truth = _checks.together(scores=table.max(axis=-1), labels=truth)
    on_top = table == best[..., None]
    right = np.take_along_axis(on_top, truth.astype(int)[..., None], axis=-1)[..., 0]
    return plain(1 - right / on_top.sum(axis=-1))


def disagreement(posteriors: ArrayLike) -> Array:
    """How far is each source from the others?

    This is the total variation distance, ½ Σ abs(own − others) over the classes, between a source's probabilities
    and the mean of the other sources', averaged over the cases. It runs from 0 to 1 and needs no labels. Weak sources
    disagree even when healthy, so compare each with its own usual level. Two sources always score alike: blame
    takes three.

    `posteriors` is (..., cases, sources, classes) and the answer is (..., sources). A source may be all NaN in
    some cases, and is judged on those that it shares with another.

    >>> disagreement([[[1, 0], [1, 0], [0, 1]]]).tolist()
    [0.5, 0.5, 1.0]
    """
    table = _shaped(posteriors, "cases", "sources", "classes")
    n_sources, n_classes = table.shape[-2:]
    cases = table.reshape(-1, n_sources, n_classes)
    distance, shared = np.empty(cases.shape[:2]), np.empty(cases.shape[:2], dtype=bool)
    for rows in blocks(len(cases), n_sources * n_classes):
        opinions, present = _opinions(cases[rows])
        n_others = present.sum(axis=0) - 1
        others = (opinions.sum(axis=0) - opinions) / np.maximum(n_others, 1)
        distance[rows] = np.minimum(abs(opinions - others).sum(axis=1) / 2, 1).T
        shared[rows] = (present & (n_others > 0)).T
    shared = shared.reshape(table.shape[:-1])
    if not shared.any(axis=-2).all():
        raise ValueError("posteriors must give each source at least one case in which another source also reports")
    return np.mean(distance.reshape(shared.shape), axis=-2, where=shared)


def _shaped(posteriors: ArrayLike, *axes: str) -> Array:
    """An array that ends in the named axes. `_opinions` checks its values, a block at a time."""
    table = _checks.real("posteriors", posteriors, missing=True, infinite=True)
    if table.ndim < len(axes) or table.shape[-1] < 2:
        raise ValueError(
            f"posteriors must have shape (..., {', '.join(axes)}) with two or more classes, but has shape {table.shape}"
        )
    return table


def _opinions(cases: Array) -> tuple[Array, Array]:
    """Checked probabilities as (sources, classes, cases), with zeros in the gaps, and who is present in each case."""
    opinions = cases.transpose(1, 2, 0).copy()  # numpy is quickest when the long axis comes last
    if opinions.min() >= 0 and opinions.max() <= 1:  # false if any is NaN
        present: Array = np.ones(cases.shape[1::-1], dtype=bool)
    else:
        gaps = np.isnan(opinions)
        present = np.logical_not(gaps.all(axis=1))
        if np.any(gaps.any(axis=1) & present):
            raise ValueError("posteriors must give a source's probability for every class, or NaN for every class")
        opinions[gaps] = 0
        _checks.probability("posteriors", opinions)
    total = opinions.sum(axis=1)
    _checks.require(abs(total - present) <= SUM_SLACK, "posteriors", "sum to 1 along the last axis", total)
    return opinions, present


def _scores(opinions: Array, present: Array, rule: str, prior: Array) -> Array:
    """The (classes, cases) scores, up to a factor in each case."""
    used, count = (True, np.array([len(present)])) if present.all() else (present[:, None], present.sum(axis=0))
    if rule == "product":
        try:
            with np.errstate(under="raise"):
                return opinions.prod(axis=0, where=used) * (prior.min() / prior[:, None]) ** (count - 1)
        except FloatingPointError:  # logarithms are slower, but cannot underflow
            logs = _binary.log(opinions).sum(axis=0, where=used) - (count - 1) * np.log(prior)[:, None]
            top = logs.max(axis=0)
            return np.exp(logs - np.where(np.isinf(top), 0, top))
    if rule == "sum":
        return opinions.sum(axis=0, where=used)
    if rule == "max":
        return opinions.max(axis=0, where=used, initial=0)
    if rule == "min":
        return opinions.min(axis=0, where=used, initial=1)
    if rule == "median":
        ranked = _sorted(opinions if used is True else np.where(used, opinions, np.inf))  # the absent go last
        middle = np.array([(count - 1) // 2, count // 2])
        if used is True:
            return ranked[middle[:, 0]].sum(axis=0)
        return np.take_along_axis(ranked, middle[:, None], axis=0).sum(axis=0)
    favourites = opinions == opinions.max(axis=1, keepdims=True)
    votes = np.einsum("skc,sc->kc", favourites, present / favourites.sum(axis=1))
    return votes.round(12)  # so that split votes tie in whatever order they were added


def _sorted(opinions: Array) -> Array:
    """Sorted along the first axis. For a few sources, an insertion sort of all cases at once is the quickest."""
    if len(opinions) > 12:
        return np.sort(opinions, axis=0)
    rows = list(opinions)
    for newest in range(1, len(rows)):
        for i in range(newest, 0, -1):
            rows[i - 1], rows[i] = np.minimum(rows[i - 1], rows[i]), np.maximum(rows[i - 1], rows[i])
    return np.array(rows)
