"""The judge's and people's scores of some runs side by side, a row for each answer, with no text."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from steelyard.analysis.trust.gold import Labelled, labelled, rubric_of
from steelyard.analysis.trust.sampling import by_lot
from steelyard.analysis.trust.standing import map_inputs, votes
from steelyard.nouns.run import Run
from steelyard.nouns.verdict import Verdict
from steelyard.stats.scoremap import Scores
from steelyard.store import queue
from steelyard.store.store import Store


@dataclass(slots=True)
class Rating:
    id: str
    position: int
    case_key: str
    lot: str
    """Equal for versions' answers to the same case and repeat."""
    unit: str
    was_judged: bool
    agent_failed: bool
    is_example: bool
    raw: dict[str, float]
    raters: dict[str, list[float]]
    seen: set[str]
    """The dimensions that someone labelled, or found not to apply."""
    only_doubtful: bool
    """It has labels only because the judge was in doubt."""
    carried_over: bool
    """Its labels were all given to another version's identical answer."""
    inputs: Scores = field(default_factory=dict)
    calibrated: dict[str, float] = field(default_factory=dict)
    random: set[str] = field(default_factory=set)
    """The dimensions on which it is part of a random sample."""

    @property
    def measurable(self) -> bool:
        return self.was_judged and not self.is_example

    def human(self, name: str) -> float | None:
        return fmean(self.raters[name]) if name in self.raters else None


def read_ratings(store: Store, runs: list[Run], *, random_labels: bool) -> dict[str, list[Rating]]:
    """By version. With `random_labels`, the user vouches for every label but those that review drew as doubtful."""
    versions: dict[str, list[Rating]] = {}
    verdicts: list[tuple[Rating, list[Verdict]]] = []
    for run in runs:
        rows, names = [], rubric_of(run).dimensions
        for lot, each in by_lot(labelled(store, run)):
            own = [verdict for verdict in each.judged.verdicts if verdict.name in names]
            rows.append(_rating(run, lot, each, own))
            verdicts.append((rows[-1], own))
        if random_labels:
            for row in rows:
                row.random = set() if row.only_doubtful else set(row.seen)
        _mark_sample(store, run, rows)
        versions[run.name] = rows
    panel = _panel([own for row, own in verdicts if row.was_judged])
    for row, own in verdicts:
        row.inputs = map_inputs(own, panel)
    return versions


def _rating(run: Run, lot: str, each: Labelled, verdicts: list[Verdict]) -> Rating:
    case = each.judged.item.case
    key, stored = case.key(), [label for given in each.stored.values() for label in given]
    only_stored = bool(stored) and not each.own
    raw = {verdict.name: verdict.score for verdict in verdicts if verdict.score is not None}
    return Rating(
        id=case.id,
        position=each.judged.item.position,
        case_key=key,
        lot=lot,
        unit=key if case.group is None else case.group,
        was_judged=each.was_judged,
        agent_failed=each.judged.lowest_by_rule,
        is_example=each.is_example,
        raw=raw,
        calibrated=dict(raw),
        raters=each.scores(),
        seen={*each.own, *each.stored},
        only_doubtful=only_stored and all(label.drawn == "doubtful" for label in stored),
        carried_over=only_stored and all(label.version != run.name for label in stored),
    )


def _mark_sample(store: Store, run: Run, rows: list[Rating]) -> None:
    """Only as far as the sample's order has no gap: later labels may be there because of what the answers are like."""
    by_position = {row.position: row for row in rows}
    unbroken = set(rubric_of(run).dimensions)
    for entry in queue.entries(store, run.answers_id):
        row = by_position[entry.position]
        if entry.reason == "random" and not row.is_example:
            if not (unbroken := unbroken & row.seen):
                break
            row.random |= unbroken
            row.only_doubtful = row.carried_over = False


def _panel(answers: list[list[Verdict]]) -> set[str]:
    """The judges that vote on most answers, if there are several. One that is seldom asked teaches little."""
    turnout = Counter(judge for own in answers for judge in {judge for verdict in own for judge in votes(verdict)})
    regular = {judge for judge, times in turnout.items() if 2 * times > len(answers)}
    return regular if len(regular) > 1 else set()
