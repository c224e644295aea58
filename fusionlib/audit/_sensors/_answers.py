"""The answers about fusing, dropping, faults, bits and the amount of data, in words."""

from collections.abc import Hashable

import numpy as np

from ... import gaussian
from ..._resampling import N_BLOCKS
from .._report import Answer, counted, listed, number
from . import _fusion
from ._faults import LEAST_STRETCHES, LEAST_WINDOWS, ROWS_PER_WINDOW
from ._findings import FEW_ROWS, Findings, faults_text, sd_text, table_of
from ._fusion import BEST, INVERSE, Score


def fusion(found: Findings) -> Answer:
    question, scores = "What is the best that fusion can do?", found.scores
    if found.unsound:
        return Answer(question=question, sentences=["That cannot be known until answer 1 is settled."], chapters=[11])
    sentences = [f"Recommended: {found.rule}."]
    if BEST in scores:
        if found.rule != BEST:
            sentences.append("Rules with more to fit did not clearly beat it on these rows.")
        promised = number(_fusion.claim(INVERSE, found.model.working[0]))
        claim = (
            f"Inverse-variance weighting, which ignores shared errors, claims an error sd of {promised} for a full row"
        )
        if found.graded or np.triu(found.model.covs[0][0], 1).any():
            value, least, _ = scores[INVERSE].sd()
            sentences.append(f"{claim} and delivers {number(value) if least else 'what is shown below'}.")
        else:  # the score below assumes what the claim assumes
            sentences.append(f"{claim}. Only a reference could confirm that.")
    gaps = bool(np.isnan(found.data.values).any())
    if found.graded:
        sentences.append("Each rule was fitted on nine tenths of the rows and scored on the other tenth, in turn.")
        sentences += ["Each uses whatever a row has: the single sensor is the best one present."] * gaps
    else:
        sentences.append("With no reference these errors are inferred from answer 1, not measured.")
        sentences += ["They are for a row with every sensor, and a row with gaps does worse."] * gaps
    if found.by_level:
        low, middle, high = (number(sd, 2) for sd in found.by_level)
        sentences.append(
            f"One figure hides a lot: {'the error sd' if found.graded else 'the scatter between sensors'} is {low} "
            f"in the lowest third of the quantity's values, {middle} in the middle and {high} in the highest."
        )
    return Answer(
        question=question,
        sentences=sentences,
        table=table_of("rule", {rule: {"error sd": sd_text(*score.sd())} for rule, score in scores.items()}),
        assumptions=["Future errors will be like these, and a gap says nothing about the reading that it hides."],
        unknowable=["How the rules would do outside the range of conditions in these rows."],
        chapters=[1, 5],
    )


def subsets(found: Findings) -> Answer:
    question, names = "Which can I drop, and would another help?", found.data.names
    if found.unsound:
        return Answer(question=question, sentences=["Drop none on this evidence."], chapters=[5])
    keep, whole, n = found.enough(), found.subsets[-1][1], len(names)
    rows: dict[Hashable, dict[str, str]] = {}
    for chosen, score in found.subsets:
        row = {"sensors": listed((names[i] for i in chosen), most=8) if len(chosen) < n else "all"}
        row["error sd"] = sd_text(*score.sd())
        if found.subsets[0][1].count.sum() < whole.count.sum():
            row["rows covered"] = f"{score.count.sum() / whole.count.sum():.0%}"
        rows[str(len(chosen))] = row
    if len(keep) == n:
        sentences = ["No smaller set in the table is shown to come within 10% of the error of all."] * (n > 1)
    else:
        sentences = [f"Keeping only {listed(names[i] for i in keep)} would add under 10% to the error."]
        sentences += [f"best_subset({len(keep)}) lists them."] * (len(keep) > 9)
        sentences += ["But with fewer than three, a faulty sensor cannot be named."] * (len(keep) < 3)

    cov, error = found.model.working[0], found.scores[found.rule].sd()[0]
    var = np.diagonal(cov)
    if error > 0:
        cut = 1 - _fusion.claim(INVERSE, np.diag([error**2, np.median(var)])) / error
        sentences.append(f"One more typical sensor, with errors all its own, would cut the error by about {cut:.0%}.")
    if found.model.shared and (rho := np.median((cov / np.sqrt(np.outer(var, var)))[np.triu_indices(n, 1)])) > 0.2:
        now, then = (gaussian.limits(rho + (1 - rho) * np.eye(k), prior_var=np.inf).mmse for k in (n, n + 1))
        sentences.append(f"One that shares errors as these do would cut it by about {1 - np.sqrt(then / now):.1%}.")
    return Answer(
        question=question,
        sentences=sentences,
        table=table_of("keep", rows),
        assumptions=["The sets were chosen on these same rows, which flatters them a little."],
        unknowable=[
            "Whether a new sensor's errors would really be its own."
            + " No sensor can remove the part of the error that is the reference's." * found.graded
        ],
        chapters=[5, 6],
    )


def faults(found: Findings) -> Answer:
    data, watch, table = found.data, found.watch, None
    if watch is None:
        sentences = [f"Too few rows to look for a lasting fault: that takes {LEAST_WINDOWS * ROWS_PER_WINDOW}."]
    elif found.short and not watch.faults:
        sentences = [
            "Cannot tell. The errors wander so slowly that a healthy sensor can seem to shift or drift, and a faulty "
            "one can hide (answer 6). The plot shows how each moved."
        ]
    else:
        if watch.widespread:
            sentences = [
                "The disagreement changes over the record for too many sensors to blame any one. Errors that grow with "
                "the quantity, delays or changing conditions would do that, and could hide a real fault."
            ]
        elif watch.faults:
            sentences = [f"Probably: {faults_text(data, watch.faults)}."]
            sentences.append("Blank those readings and run the audit again, to see how the sensors do when healthy.")
        else:
            sentences = ["No lasting shift, drift or rise in noise was found."]
            if np.median(watch.missable / np.sqrt(np.diagonal(found.model.working[0]))) > 2:
                sentences.append("That is weak comfort, since this record could hide a large one.")
        sentences.append("A shift that lasts a tenth of the record could be missed if it is smaller than shown here.")
        sizes = [number(size, 2) if size < np.inf else "any size" for size in watch.missable]
        table = table_of("sensor", {name: {"shift that could hide": size} for name, size in zip(data.names, sizes)})
    if data.gross:
        gross = f"Yes: {faults_text(data, data.gross)}. Those readings were treated as missing (keep_wild=True counts "
        sentences.insert(0, gross + "them), and what follows is about the rest.")
    if data.strangers:
        sentences.append(f"This leaves out {listed(data.strangers)}. A gross fault could be why; plot the readings.")
    if data.wild:
        where = (f"{name} ({len(rows):,}, first at {data.when(rows[0])})" for name, rows in data.wild.items())
        sentences.append(
            f"Wild readings, far from the rest of their row, were treated as missing in {listed(where, most=6)}. "
            "If you will not screen them out in use, pass keep_wild=True to count them."
        )
    return Answer(
        question="Has one gone wrong, and how large a fault would I miss?",
        sentences=sentences,
        table=table,
        assumptions=["The rows are in time order, and most sensors are healthy."],
        unknowable=["A steady fault that was there from the start looks like an offset, a gain or noise."],
        chapters=[10],
    )


def suffices(moved: Score, error: float) -> bool:
    """Whether rounding moves the fused value by little beside its error."""
    return moved.sd()[0] <= error / 2


def bits(found: Findings) -> Answer:
    rows: dict[Hashable, dict[str, str]] = {}
    for size, (moved, error) in found.bits.items():
        rows[str(size)] = {"moves the fused value by (rms)": sd_text(*moved.sd()) if moved.total.any() else "0"}
        rows[str(size)] |= {"error sd then": sd_text(*error.sd())} if error else {}
    sd = found.scores[found.rule].sd()[0]
    fewest = next((size for size, (moved, _) in found.bits.items() if suffices(moved, sd)), None)
    if found.unsound or not sd:
        verdict = "The fused error is too uncertain to say how many bits are enough."
    elif fewest:
        verdict = f"With {counted(fewest, 'bit')} a reading, rounding moves the fused value by under half its error sd."
    else:
        verdict = (
            f"Even {max(found.bits)} bits move the fused value by over half its error sd. The range is wide, or "
            "held-out readings fell outside the range that the levels were fitted to."
        )
    return Answer(
        question="What would sending only a few bits a reading cost?",
        sentences=[verdict, "Levels were fitted on half of the rows; the other half were rounded, then fused."],
        table=table_of("bits", rows),
        assumptions=["Each sensor rounds its calibrated reading to one common set of levels."],
        unknowable=["The cost of a reading beyond the range seen here, which would be clipped."],
        chapters=[9],
    )


def enough_data(found: Findings) -> Answer:
    n_rows = len(found.data.compared)
    value, low, high = found.scores[found.rule].sd()
    if found.short:
        sentences = [f"No: it takes {LEAST_STRETCHES} independent stretches, so record for longer, not faster."]
    elif found.unsound or found.feared():
        sentences = ["More rows may not help: it takes a reference, or a sensor of another kind."]
    elif low <= 0:
        sentences = ["No: these rows give only an upper limit on the fused error."]
    else:
        # Ten blocks may agree by luck, so claim no more than independent Gaussian errors would allow.
        width = max((high - low) / 2 / value, 1.96 / np.sqrt(2 * n_rows))
        sentences = [f"The fused error sd is known to about ±{number(100 * width, 2)}%."]
        if width > 0.1:
            more = float(f"{n_rows * (width / 0.1) ** 2:.2g}")
            sentences.append(f"To reach ±10% would take roughly {more:,.0f} rows like these.")
        else:
            sentences.insert(0, "Yes, for these conditions.")
    if n_rows < FEW_ROWS:
        sentences.append("With so few rows the intervals themselves are too narrow, and miss as often as 1 time in 4.")
    if found.worth < n_rows / 2:
        sentences.append(f"Errors linger, so the {n_rows:,} rows are worth roughly {found.stretches} independent ones.")
    if found.data.most_freedom < N_BLOCKS - 1:
        sentences.append("The intervals have been widened for that.")
    return Answer(
        question="Have I enough data?",
        sentences=sentences,
        assumptions=[
            "Intervals come from leaving out each tenth of the rows in turn. They allow for errors that linger, if "
            "a tenth of the record is several times longer than an error lasts."
        ],
        unknowable=["Any change that is slower than the whole record."],
        chapters=[11],
    )
