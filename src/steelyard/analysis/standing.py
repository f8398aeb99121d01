"""What the latest calibration of a run's judge says, and its map applied to the run."""

from collections import defaultdict
from collections.abc import Container, Iterable
from statistics import fmean

from steelyard.analysis.results import Mean, Standing
from steelyard.analysis.scoresheet import Scoresheet
from steelyard.nouns.run import Run
from steelyard.nouns.verdict import Verdict
from steelyard.stats.intervals import Sample
from steelyard.stats.scoremap import ScoreMap, Scores
from steelyard.store import standing
from steelyard.store.store import Judged, Store
from steelyard.text.phrases import count

CALIBRATION = "calibration"
GOOD_KAPPA = 0.6
# In a map's inputs, the run's judge as a whole, as against one member of a panel.
WHOLE = ""
_UNCHECKED = "The judge has not been checked against people on this rubric: see `steelyard review` and `calibrate`."


def judge_record(store: Store, run: Run) -> tuple[Standing | None, ScoreMap | None]:
    if run.rubric is None:
        return None, None
    latest = next(iter(standing.history(store, run, CALIBRATION, limit=1)), None)
    if latest is None:
        return Standing(text=_UNCHECKED), None
    kappa = latest["kappa"]["raw_interval"]
    text = (
        f"The judge was checked against people on {latest['created_at'][:10]}: "
        f"kappa {kappa['value']:z.2f} [{kappa['low']:z.2f}, {kappa['high']:z.2f}] on {count(kappa['n'], 'answer')}"
    )
    if latest["map"]:
        text += f", {latest['kappa']['calibrated']:z.2f} once calibrated"
    if weak := [name for name, check in latest["dimensions"].items() if check["alarm"]]:
        text += f"; under {GOOD_KAPPA} on {', '.join(weak) if len(weak) < 3 else count(len(weak), 'dimension')}"
    elif latest["gate"] == "inconclusive":
        text += "; too few labels to rely on"
    return (
        Standing(text=f"{text}.", checked_at=latest["created_at"], kappa=kappa["value"], alarm=bool(weak)),
        ScoreMap.read(latest["map"]) if latest["map"] else None,
    )


def votes(verdict: Verdict) -> dict[str, list[float]]:
    """The scores behind a verdict, by judge."""
    found: dict[str, list[float]] = {}
    for vote in verdict.evidence.get("votes", ()) if isinstance(verdict.evidence, dict) else ():
        if vote["score"] is not None:
            found.setdefault(vote["judge"], []).append(vote["score"])
    return found


def map_inputs(verdicts: Iterable[Verdict], panel: Container[str]) -> Scores:
    """Each panel member's scores; for a verdict on which none of them voted, its own."""
    found: dict[tuple[str, str], float] = {}
    for verdict in verdicts:
        if verdict.score is not None:
            members = {judge: fmean(scores) for judge, scores in votes(verdict).items() if judge in panel}
            found |= {(judge, verdict.name): score for judge, score in (members or {WHOLE: verdict.score}).items()}
    return found


def calibrated_scores(judged: Judged, score_map: ScoreMap) -> dict[str, float]:
    """A score that is missing stays so, and an agent's failure keeps the lowest."""
    raw = {verdict.name: verdict.score for verdict in judged.verdicts}
    return _mapped(score_map, judged.outcome.status, raw, map_inputs(judged.verdicts, score_map.reach))


def calibrated_means(store: Store, sheet: Scoresheet, score_map: ScoreMap) -> dict[str, Mean]:
    run = sheet.run
    # Only a panel's votes call for reading the verdicts whole.
    voted = store.judged(run.id) if score_map.reach.keys() != {WHOLE} else ()
    panel_inputs = {each.item.position: map_inputs(each.verdicts, score_map.reach) for each in voted}
    by_case: dict[str, defaultdict[int, list[float]]] = {name: defaultdict(list) for name in score_map.lines}
    for row, raw in store.scores(run.id):
        inputs = panel_inputs.get(row.position) or {
            (WHOLE, name): score for name, score in raw.items() if score is not None
        }
        for name, score in _mapped(score_map, row.status, raw, inputs).items():
            by_case[name][sheet.index[row.case_key]].append(score)
    means = {}
    for name, cases in by_case.items():
        if cases:
            groups = [sheet.groups[case] for case in cases]
            sample = Sample(list(map(fmean, cases.values())), groups, *score_map.lines[name].scale)
            low, high = sample.interval()
            means[name] = Mean(mean=sample.mean, low=low, high=high, n=sample.n, groups=sample.units)
    return means


def _mapped(score_map: ScoreMap, status: str, raw: dict[str, float | None], inputs: Scores) -> dict[str, float]:
    return {
        name: before if status == "agent_failed" else after
        for name, after in score_map.apply(inputs).items()
        if (before := raw.get(name)) is not None
    }
