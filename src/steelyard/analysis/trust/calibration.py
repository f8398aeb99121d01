"""Measures a judge against people, learns the map from its scores to theirs, and corrects each version's mean."""

from collections.abc import Iterator
from dataclasses import asdict
from statistics import fmean
from typing import Any, Literal

from steelyard.analysis.scoresheet import Total
from steelyard.analysis.summary import why_incomplete
from steelyard.analysis.trust.estimates import CorrectedComparison, CorrectedMean, Estimator
from steelyard.analysis.trust.gold import rubric_of
from steelyard.analysis.trust.ratings import Rating
from steelyard.analysis.trust.standing import CALIBRATION, GOOD_KAPPA
from steelyard.nouns.record import Record
from steelyard.nouns.rubric import Rubric
from steelyard.nouns.run import Run
from steelyard.stats import calibration
from steelyard.stats.agreement import Agreement, Estimate, RaterAgreement, agreement, mean_kappa, rater_agreement
from steelyard.stats.calibration import MIN_LABELS, Calibrated
from steelyard.stats.scoremap import ScoreMap
from steelyard.store import queue, standing
from steelyard.store.store import Store
from steelyard.text.phrases import count


class Kappas(Record):
    """Means over the dimensions. The calibrated one is cross-validated; the human one is among the raters."""

    raw: float | None
    calibrated: float | None
    human: float | None
    raw_interval: Estimate | None
    calibrated_interval: Estimate | None


class DimensionCheck(Record):
    raw: Agreement
    calibrated: Agreement
    """The same as `raw` where the map is not used."""
    human: RaterAgreement
    mapped: bool
    why_not_mapped: str | None
    alarm: bool


class Calibration(Record):
    judge: str
    run_ids: list[str]
    labelled: int
    """The answers that have a label."""
    random: int
    """Those of them that are a random sample."""
    kappa: Kappas
    dimensions: dict[str, DimensionCheck]
    alarm: bool
    gate: Literal["passed", "failed", "inconclusive"]
    """Failed on any dimension's alarm; else inconclusive if any has too few labels."""
    estimates: dict[str, dict[str, CorrectedMean]]
    overall: dict[str, CorrectedMean]
    differences: list[CorrectedComparison]
    width: float | None
    complete: bool
    """Whether the runs are."""
    notes: list[str]


def calibrate(store: Store, runs: list[Run], versions: dict[str, list[Rating]], width: float | None) -> Calibration:
    """Fills in the ratings' calibrated scores, and stores the judge's standing."""
    rubric = rubric_of(runs[0])
    rows = [row for own in versions.values() for row in own if row.measurable]
    maps = _learn(rows, rubric)
    labelled = [row for row in rows if row.raters]
    # Doubtful cases crowd about the pass mark, where any judge's kappa is low.
    typical = [row for row in labelled if not row.only_doubtful]
    measured = typical if len(typical) >= MIN_LABELS else labelled
    checks = {name: _check(measured, name, rubric, maps[name]) for name in rubric.dimensions}
    estimator = Estimator(versions, rubric, width)
    unfinished = [f"{run.name}: {note}" for run in runs for note in why_incomplete(store, run)]
    result = Calibration(
        judge=runs[0].judge_label,
        run_ids=[run.id for run in runs],
        labelled=len(labelled),
        random=sum(bool(row.random) for row in labelled),
        kappa=_kappas(measured, rubric, checks),
        dimensions=checks,
        alarm=any(check.alarm for check in checks.values()),
        gate=_gate(list(checks.values())),
        estimates={
            version: {name: estimator.mean(version, name) for name in rubric.dimensions} for version in versions
        },
        overall={version: estimator.mean(version, Total.OVERALL) for version in versions},
        differences=estimator.comparisons(),
        width=width,
        complete=not unfinished,
        notes=[*unfinished, *_notes(store, runs, versions, len(labelled) - len(measured))],
    )
    if result.kappa.raw is not None:
        body = result.model_dump(mode="json", include={"run_ids", "labelled", "kappa", "dimensions", "gate"})
        standing.keep(store, runs[0], CALIBRATION, body | {"map": _score_map(rows, maps, rubric)})
    return result


def _learn(rows: list[Rating], rubric: Rubric) -> dict[str, Calibrated]:
    judges: dict[str, dict[str, list[float | None]]] = {}
    for judge, name in dict.fromkeys(key for row in rows for key in row.inputs):
        judges.setdefault(judge, {})[name] = [row.inputs.get((judge, name)) for row in rows]
    maps = calibration.calibrate(
        judges,
        {name: [row.human(name) for row in rows] for name in rubric.dimensions},
        _scales(rubric),
        [row.unit for row in rows],
        {name: [row.raw.get(name) for row in rows] for name in rubric.dimensions},
    )
    for name, mapped in maps.items():
        for row, score in zip(rows, mapped.scores, strict=True):
            if score is not None and name in row.raw:
                row.calibrated[name] = score
    return maps


def _score_map(rows: list[Rating], maps: dict[str, Calibrated], rubric: Rubric) -> dict[str, Any] | None:
    used = {name: mapped.scores for name, mapped in maps.items() if mapped.used}
    return asdict(ScoreMap.through([row.inputs for row in rows], used, _scales(rubric))) if used else None


def _check(rows: list[Rating], name: str, rubric: Rubric, mapped: Calibrated) -> DimensionCheck:
    raters, units, scale = [row.raters.get(name) for row in rows], [row.unit for row in rows], rubric.scale_of(name)
    raw = agreement([row.raw.get(name) for row in rows], raters, scale, units)
    kappa = raw.kappa
    return DimensionCheck(
        raw=raw,
        calibrated=agreement([row.calibrated.get(name) for row in rows], raters, scale, units) if mapped.used else raw,
        human=rater_agreement(raters),
        mapped=mapped.used,
        why_not_mapped=mapped.reason,
        # A few labels sound the alarm only if they leave no doubt.
        alarm=kappa is not None and (kappa.value if raw.n >= MIN_LABELS else kappa.high) < GOOD_KAPPA,
    )


def _kappas(rows: list[Rating], rubric: Rubric, checks: dict[str, DimensionCheck]) -> Kappas:
    raters = {name: [row.raters.get(name) for row in rows] for name in rubric.dimensions}
    units = [row.unit for row in rows]
    raw, mapped = (
        mean_kappa({name: [each.get(name) for each in scores] for name in raters}, raters, _scales(rubric), units)
        for scores in ([row.raw for row in rows], [row.calibrated for row in rows])
    )
    human = [check.human.with_others for check in checks.values() if check.human.with_others is not None]
    return Kappas(
        raw=raw.value if raw else None,
        calibrated=mapped.value if mapped else None,
        human=fmean(human) if human else None,
        raw_interval=raw,
        calibrated_interval=mapped,
    )


def _gate(checks: list[DimensionCheck]) -> Literal["passed", "failed", "inconclusive"]:
    if any(check.alarm for check in checks):
        return "failed"
    return "passed" if all(check.raw.kappa and check.raw.n >= MIN_LABELS for check in checks) else "inconclusive"


def _scales(rubric: Rubric) -> dict[str, tuple[int, int]]:
    return {name: rubric.scale_of(name) for name in rubric.dimensions}


def _notes(store: Store, runs: list[Run], versions: dict[str, list[Rating]], doubtful: int) -> Iterator[str]:
    rows = [row for own in versions.values() for row in own]
    if not any(row.random for row in rows):
        yield (
            "No estimate: only labels drawn at random may correct a mean. "
            "Label the review queue's sample, or add --random-labels if yours were drawn at random."
        )
    if doubtful:
        yield f"Used for the map, and not for agreement: {count(doubtful, 'answer')} labelled as doubtful."
    if examples := sum(row.is_example for row in rows):
        yield f"Left out: {count(examples, 'answer')} to cases that the judge is shown as examples."
    if failures := sum(row.agent_failed for row in rows):
        yield f"Left out of agreement, and in the estimates with the lowest score: {count(failures, 'agent failure')}."
    if carried := sum(row.carried_over and bool(row.random) for row in rows):
        yield (
            f"Of the labels declared random, those on {count(carried, 'answer')} were given to another version's "
            "identical answer. They are a random sample only if the same cases were drawn for each version."
        )
    waiting = 0
    for run in runs:
        sample = {entry.position for entry in queue.entries(store, run.answers_id) if entry.reason == "random"}
        waiting += sum(
            row.position in sample and bool(row.raters) and not row.random
            for row in versions[run.name]
            if row.measurable
        )
    if waiting:
        yield (
            f"Not yet counted as random: {count(waiting, 'labelled answer')} after a gap in the sample's order. "
            "`steelyard review` fills the gaps first."
        )
