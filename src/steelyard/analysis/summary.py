"""Sums up one run."""

import heapq
import re
from collections.abc import Iterator

from steelyard.analysis import stopping
from steelyard.analysis.repeats import repeats
from steelyard.analysis.results import RunSummary, Slice, WeakCase
from steelyard.analysis.scoresheet import Scoresheet, Total
from steelyard.analysis.shortfalls import reasons
from steelyard.analysis.tiers import tiers
from steelyard.analysis.trust.standing import judge_record
from steelyard.nouns.run import Run
from steelyard.store.store import Judged, Store
from steelyard.text.jsontext import dumps
from steelyard.text.phrases import count, shorten

_WORST = 5


def summarise(store: Store, sheet: Scoresheet) -> RunSummary:
    run, statuses = sheet.run, sheet.statuses
    missing, stop = list(gaps(store, sheet)), stopping.early_stop(sheet)
    standing, _ = judge_record(store, run)
    positions = [position for _, position in heapq.nsmallest(_WORST, sheet.failing.values())]
    worst = sorted(store.judged(run.id, positions=positions), key=lambda judged: positions.index(judged.item.position))
    return RunSummary(
        id=run.id,
        name=run.name,
        status="incomplete" if missing else "complete",
        cases=statuses.total(),
        scored=statuses["scored"],
        agent_failures=statuses["agent_failed"],
        judge_failures=statuses["judge_failed"],
        abstained=statuses["abstained"],
        pending=statuses["pending"],
        stopped_early=stop,
        overall=sheet.mean(Total.OVERALL),
        dimensions={name: sheet.mean(name) for name in sheet.names()},
        checks=sheet.checks(),
        pass_rate=sheet.mean(Total.PASSED),
        tags={
            tag: Slice(overall=sheet.mean(Total.OVERALL, set(cases)), pass_rate=sheet.mean(Total.PASSED, set(cases)))
            for tag, cases in sheet.slices.items()
        },
        repeats=repeats(sheet),
        tiers=tiers(store, run),
        worst=[_weak(judged, run) for judged in worst],
        usage=store.calls.usage(run.id),
        notes=[*missing, *([stopping.note(stop)] if stop else []), *_cautions(run)],
        created_at=run.created_at,
        judge=run.judge_label,
        standing=standing,
        scale=run.rubric.scale if run.rubric else None,
        suite=run.suite,
        agent=run.agent,
    )


def gaps(store: Store, sheet: Scoresheet) -> Iterator[str]:
    """Each reason for which the run is incomplete."""
    run, statuses = sheet.run, sheet.statuses
    stop = stopping.early_stop(sheet)
    if statuses["pending"] and not stop:
        reason = store.stopped(run.id) or "The run was interrupted, or is still going"
        yield f"{count(statuses['pending'], 'case')} pending. {reason.rstrip('.')}."
    if statuses["judge_failed"] > run.max_judge_failures * (stop.after if stop else statuses.total()) + 1e-9:
        first = store.first_explanation(run.id, "judge_failed")
        yield f"The judge failed on {count(statuses['judge_failed'], 'case')}. The first: {first}"
    elif not statuses["pending"] and not any(any(sheet.columns[name].known) for name in sheet.names()):
        first = store.first_explanation(run.id, "abstained") or store.first_explanation(run.id, "judge_failed")
        yield f"Nothing was scored. {first or ''}".strip()


def _cautions(run: Run) -> Iterator[str]:
    agent = _model(run.agent.get("model"))
    # Wherever it stands: alone, as a fallback, or in a panel.
    if agent and agent in map(_model, re.findall(r'"model":"([^"]*)"', dumps(run.judge))):
        yield f"The judge and the agent are the same model ({agent}), and models tend to favour their own answers."


def _model(name: str | None) -> str:
    return (name or "").rpartition("/")[2].casefold()


def _weak(judged: Judged, run: Run) -> WeakCase:
    outcome = judged.outcome
    case = judged.item.case
    return WeakCase(
        id=case.id,
        query=shorten(case.query),
        status=outcome.status,
        overall=outcome.overall,
        reason=next(iter(reasons(judged, run)), ""),
    )
