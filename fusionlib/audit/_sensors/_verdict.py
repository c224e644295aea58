"""The decision that leads the report, and the first answer, on which the others rest."""

from collections.abc import Hashable

import numpy as np

from ... import _resampling
from ..._arrays import Array
from .._report import Answer, counted, interval, listed, number
from ._findings import FEW_ROWS, Findings, faults_text, sd_text, table_of
from ._fusion import MEAN, RAW, SINGLE
from ._grade import CONFIDENCE

UNLIKE = 5
"""A gain that is negative, or this factor from the typical one, may belong to another quantity."""


def headline(found: Findings) -> str:
    data, model, watch, rule = found.data, found.model, found.watch, found.rule
    parts = []
    if data.gross:
        parts.append(f"First check a gross fault: {faults_text(data, data.gross)}. Those readings are left out.")
    if watch and watch.faults:
        faults = faults_text(data, watch.faults)
        parts.append(f"{'Also' if parts else 'First'} check a likely fault: {faults}. The figures include those rows.")
    gain = model.gain[0]
    if unlike := [name for name, x in zip(data.names, gain / np.median(abs(gain))) if not 1 / UNLIKE < x < UNLIKE]:
        parts.append(
            f"Check that these columns measure one quantity, since {listed(unlike, most=4)} "
            f"{'reads' if len(unlike) == 1 else 'read'} on another scale. If not, name the sensors in columns=[...]."
        )
    if unknown := ["has a fault"] * found.faults_unknown + ["shares errors"] * found.pairs_unknown:
        parts.append(
            f"Cannot tell whether a sensor {' or '.join(unknown)}: errors last so long that the record holds only "
            f"about {found.stretches} independent stretches."
        )
    if found.unsound:
        why = "on so short a record" if found.short else "because they share errors that this table cannot untangle"
        advice = (
            f"These sensors cannot grade one another, {why}. "
            "Use their plain mean, whose error is unknown, and compare them with a reference."
        )
        return " ".join([*parts, advice])
    best = data.names[int(np.diagonal(model.working[0]).argmin())]
    action = {
        RAW: "Use the plain mean of the readings as they are",
        MEAN: "Calibrate the sensors (answer 1) and take their plain mean",
        SINGLE: f"Calibrate {best} (answer 1) and use it alone, since fusing did not clearly do better",
    }.get(rule, "Calibrate the sensors and fuse them with the weights in answer 1")
    if len(data.names) == 1:
        action = f"Use {best} {'as it is' if rule == RAW else 'with the calibration in answer 1'}"
    error = f"{sd_text(*found.scores[rule].sd())} in the units of {found.scale}"
    if rule != SINGLE and SINGLE in found.scores:
        error += f", against {sd_text(*found.scores[SINGLE].sd())} for the best single sensor"
    if found.graded:
        parts.append(f"{action}. Expect an error sd of {error}.")
    elif feared := found.feared():
        parts.append(
            f"{action}. Cannot tell how good that is: the error sd is {sd_text(*found.scores[rule].sd())} in the "
            f"units of {found.scale} if few errors are shared, but about {number(feared, 2)} if the hints of more are "
            "real. A reference would settle it. An error common to all the sensors would come on top."
        )
    else:
        parts.append(f"{action}. Judging by how they agree, the error sd is {error}.")
        parts += [*_doubts(found), "An error common to all the sensors would come on top."]
    if not found.graded and np.isnan(data.values[data.compared]).any(axis=1).mean() > 0.05:
        parts.append("Rows with gaps do worse than that.")
    named = model.shared if model.verdict == "tested" and not found.pairs_unknown else []
    if len(named) > 3:
        n_pairs = len(data.names) * (len(data.names) - 1) // 2
        how_many = "all" if len(named) == n_pairs else f"at least {len(named)} of the"
        parts.append(f"Errors are shared in {how_many} {n_pairs} pairs, which limits fusion.")
    elif named:
        parts.append(f"Shared errors: {found.pairs(model.shared)}.")
    if found.by_level:
        parts.append("The size of the errors depends strongly on the level of the quantity (answer 2).")
    if len(data.compared) < FEW_ROWS:
        parts.append(f"With only {len(data.compared)} rows, every figure is rough.")
    if data.strangers:
        parts.append(f"Check {listed(data.strangers, most=4)}: left out for not following the rest.")
    if data.wild:
        parts.append(f"This leaves out {counted(sum(map(len, data.wild.values())), 'wild reading')} (answer 4).")
    if watch and watch.widespread:
        parts.append("The errors change over the record, so other conditions may give quite different figures.")
    return " ".join(parts)


def _doubts(found: Findings) -> list[str]:
    """Why agreement may flatter these sensors."""
    doubt = {
        "three": "That holds only if their errors are unrelated, which three sensors cannot check.",
        "either": "Two of them share errors and the table cannot say which two, so that is the worse case.",
        "many": "Treat that as a best case: many pairs seem to share errors, and other explanations fit too.",
    }.get(found.model.verdict)
    if found.short or (not doubt and found.model.unseen > 0.5):
        doubt = "Treat that as a best case: these rows could hide even strongly shared errors."
    return [doubt] if doubt else []


def quality(found: Findings, weights: Array) -> Answer:
    data, model, n = found.data, found.model, len(found.data.names)
    ends = np.sqrt(np.maximum([model.var, *model.var_interval], 0))
    line = {"gain": model.gain, "offset": model.offset} if found.fit_gain else {"offset": model.offset}
    spans = {what: _resampling.interval(x, model.degrees_of_freedom, CONFIDENCE) for what, x in line.items()}
    rows: dict[Hashable, dict[str, str]] = {}
    for i, name in enumerate(data.names):
        rows[name] = {"error sd": "unknown" if found.unsound else sd_text(*ends[:, i]), "weight": f"{weights[i]:z.3f}"}
        for what, x in line.items():
            fixed = i == 0 and not found.graded
            rows[name][what] = f"{x[0, i]:z.0f} (by definition)" if fixed else interval(x[0, i], *spans[what][:, i])
    sentences = [
        f"To calibrate a reading, subtract the offset{' and divide by the gain' * found.fit_gain}. The error sd is "
        f"what remains, in the units of {found.scale}. Brackets hold 95% intervals.",
        *_sharing(found),
    ]
    if found.graded:
        assumptions = [f"{found.scale} is right. Its own error counts against every sensor, and looks shared."]
    else:
        assumptions = ["Errors are unrelated to the quantity, and few pairs of sensors share them."]
    assumptions.append("Each sensor follows one quantity in a straight line, with no delay.")
    everyone = "all the sensors and the reference" if found.graded else "all the sensors"
    unknowable = [f"An error shared by {everyone} is invisible."]
    if not found.graded:
        unknowable.append(f"So is the true scale: that of {found.scale} is used because it comes first.")
        if n > 4:
            unknowable.append("An error shared by one group looks exactly like an error shared by all the rest.")
    return Answer(
        question="How good is each sensor, and which share errors?" if n > 1 else "How good is the sensor?",
        sentences=sentences,
        table=table_of("sensor", rows),
        assumptions=assumptions,
        unknowable=unknowable,
        chapters=[11],
    )


def _sharing(found: Findings) -> list[str]:
    model, names = found.model, found.data.names
    n_pairs = len(names) * (len(names) - 1) // 2
    said = [f"As you asked, these may share errors: {found.pairs(model.declared)}."] if model.declared else []
    if found.pairs_unknown:
        return [*said, "Cannot tell which share errors: slow errors often move together by chance (answer 6)."]
    if model.verdict == "contradicted":
        return [
            *said,
            "No small set of shared errors explains how these sensors differ, or the one that does needs a negative "
            "variance. Check that each column is a separate instrument, not computed from the others. If you know "
            "which sensors are related, pass them as correlated=[...].",
        ]
    if model.verdict == "three":
        return [
            "Three sensors cannot reveal a shared error. Either the errors are unrelated and this table is right, or "
            "any two share one: those two are then worse than shown, and the third is better."
        ]
    if model.verdict == "four":
        return [
            *said,
            "These four show no sign of an unexpected shared error. Either there is none, or it is too weak to see, "
            "or several offset each other. Four sensors could not say which pair had one.",
        ]
    if model.verdict == "either":
        options = [
            f"{found.pairs([pair])} (the error sds are then about "
            f"{listed(number(sd, 2) for sd in np.sqrt(np.maximum(np.diagonal(cov[0]), 0)))})"
            for pair, cov in zip(model.shared, model.covs)
        ]
        return [
            f"Some errors are shared, and two explanations fit equally well: either {options[0]}, or {options[1]}.",
            "The table gives each sensor's worse case, with an interval that spans both. A fifth sensor or a "
            "reference would settle it; so would correlated=[...], if you know which pair is related.",
        ]
    if model.verdict == "many":
        return [
            *said,
            f"The simplest explanation found has shared errors in {found.pairs(sorted(model.shared + model.suspected))}"
            f". That is more pairs than {len(names)} sensors can be sure to identify, so none is blamed. If you know "
            "which sensors are related, pass them as correlated=[...].",
        ]
    if model.shared:
        sd = np.sqrt(np.diagonal(model.working[0]))
        sizes = [f"{model.working[0][i, j] / sd[i] / sd[j]:.2f}" for i, j in model.shared]
        size = sizes[0] if len(sizes) == 1 else f"{min(sizes, key=float)} to {max(sizes, key=float)}"
        said.append(
            f"Allowing for the {counted(n_pairs, 'pair')} tested, errors are shared by {found.pairs(model.shared)} "
            f"(correlation about {size})."
        )
        said += [f"A correlation below about {model.unseen:.2f} could go unseen."] * (0.3 < model.unseen < 0.9)
        if found.graded and len(model.shared) > max(n_pairs / 2, 1):
            said.append("When most pairs share an error, it may be the reference's own, or a delay between them.")
    elif n_pairs:
        hidden = f"a correlation below about {model.unseen:.2f}" if model.unseen < 0.9 else "even a strong correlation"
        said.append(f"No {'other ' * bool(said)}pair is shown to share errors, though {hidden} could go unseen.")
    if model.suspected:
        said.append(f"The figures also allow for {found.pairs(model.suspected)}, on evidence too weak to blame them.")
    return said
