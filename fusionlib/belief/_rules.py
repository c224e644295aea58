"""Rules for combining sources, and for weakening one."""

from collections.abc import Iterable

import numpy as np

from .. import _checks
from . import _sets
from ._intersect import Source, intersect
from ._mass import Mass, checked, on_one_frame

TOTAL_CONFLICT = (
    "masses are in total conflict: every label is ruled out by some source, so Dempster's rule has no answer. "
    "Discount the sources, or choose another rule"
)


def combine(masses: Iterable[Mass], *, rule: str = "dempster") -> Mass:
    """What do independent sources say together?

    Draw one focal set from each source. The product of their masses goes to a set that depends on the `rule`:

    - ``"dempster"``: their intersection. Empty intersections are dropped, and the rest are scaled up to sum to 1.
    - ``"yager"``: their intersection, or the whole frame if that is empty.
    - ``"dubois-prade"``: their intersection, or their union if that is empty.
    - ``"disjunctive"``: their union. This assumes only that at least one source is right.

    The order of the sources never matters. Under Yager's and the Dubois–Prade rule, combining in stages differs
    from combining all at once, so pass them all. Under Dempster's rule, total conflict is an error.
    The sources must have the same labels, and the result has them in the order of the first.

    Rounding neither adds nor removes a focal set, each step keeps about nine digits or more of even the smallest
    mass, and thousands of sources do not underflow. The number of focal sets can grow exponentially, so a step that
    must list too many pairs of sets is refused: about 16 million on up to 20 labels, 4 million on up to 64, and
    500,000 or fewer beyond. Dubois–Prade counts each label twice. On up to 20 labels, a table of all subsets
    replaces the list, unless the masses are so uneven that it would lose their digits. The steps' errors add up:
    15,000 nearly certain sources in two camps can leave seven digits.

    >>> frame = ["a", "b", "c"]
    >>> sources = [Mass({"a": 0.5, ("a", "b"): 0.5}, frame=frame), Mass({("b", "c"): 1}, frame=frame)]
    >>> combine(sources)
    Mass
      {b}  1
    >>> combine(sources, rule="yager")
    Mass
      {b}        0.5
      {a, b, c}  0.5
    """
    _checks.choice("rule", rule, RULES)
    sources = on_one_frame(masses)
    return sources[0]._with(*RULES[rule]([(m._codes, m._logs) for m in sources], len(sources[0].frame)))


def conflict(masses: Iterable[Mass]) -> float:
    """How far do the sources contradict one another? The mass κ that Dempster's rule drops.

    κ is the chance that one focal set from each source, drawn independently, have no label in common.
    It is not a distance: a source can conflict with a copy of itself, and many sources push κ towards 1.
    It rounds to 1 when 1 − κ is below about 1e-16, although `combine` still works there.
    The limit on the number of focal sets is that of `combine`, and `sample_combination` does not estimate κ.

    >>> coin = Mass({"heads": 0.5, "tails": 0.5}, frame=["heads", "tails"])
    >>> conflict([coin, coin])
    0.5
    """
    sources = on_one_frame(masses)
    codes, logs = intersect([(m._codes, m._logs) for m in sources], len(sources[0].frame))
    return 0.0 if codes[0] else float(sources[0]._with(codes, logs).masses[0])


def discount(mass: Mass, *, reliability: float) -> Mass:
    """What is left of a source that is sound with probability `reliability`, and otherwise tells us nothing?

    Every mass is multiplied by the reliability, and the rest goes to the whole frame.

    >>> discount(Mass({"a": 1}, frame=["a", "b"]), reliability=0.9)
    Mass
      {a}     0.9
      {a, b}  0.1
    """
    mass = checked(mass)
    kept = _checks.single("reliability", _checks.probability("reliability", reliability))
    n_labels = len(mass.frame)
    codes = np.append(mass._codes, _sets.pack([_sets.whole(n_labels)], n_labels))
    with np.errstate(divide="ignore"):
        logs = np.append(mass._logs + np.log(kept), np.log1p(-kept))
    return mass._with(*_sets.merge(codes[logs > -np.inf], logs[logs > -np.inf]))


def _dempster(sources: list[Source], n_labels: int) -> Source:
    codes, logs = intersect(sources, n_labels)
    if codes[-1] == 0:
        raise ValueError(TOTAL_CONFLICT)
    return (codes, logs) if codes[0] else (codes[1:], logs[1:])


def _yager(sources: list[Source], n_labels: int) -> Source:
    codes, logs = intersect(sources, n_labels)
    return _sets.merge(np.where(codes == 0, _sets.pack([_sets.whole(n_labels)], n_labels), codes), logs)


def _disjunctive(sources: list[Source], n_labels: int) -> Source:
    def complement(source: Source) -> Source:
        return source[0][::-1] ^ _sets.whole(n_labels), source[1][::-1]

    # A union is the complement of the intersection of the complements.
    return complement(intersect([complement(source) for source in sources], n_labels))


def _dubois_prade(sources: list[Source], n_labels: int) -> Source:
    # Write each set beside its complement. One intersection then tracks both the intersection and the union.
    whole = _sets.whole(n_labels)
    wide = [(_sets.pack(codes, 2 * n_labels), logs) for codes, logs in sources]
    both, logs = intersect([(codes << n_labels | codes ^ whole, logs) for codes, logs in wide], 2 * n_labels)
    common, union = both >> n_labels, both & whole ^ whole
    return _sets.merge(_sets.pack(np.where(common == 0, union, common), n_labels), logs)


RULES = {"dempster": _dempster, "yager": _yager, "dubois-prade": _dubois_prade, "disjunctive": _disjunctive}
