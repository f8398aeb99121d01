"""A judge's standing on a page: the answer in a sentence, and its charts."""

from typing import NamedTuple

from steelyard.analysis.trust.agreement import Measured, RawCheck
from steelyard.analysis.trust.audit import Drift, StoredAudit
from steelyard.analysis.trust.calibration import Calibration
from steelyard.analysis.trust.standing import GOOD_KAPPA
from steelyard.present import charts, pictures
from steelyard.present.audit import bias
from steelyard.present.calibration import estimate
from steelyard.present.svg import Axis, Chart, chart, line, points, shape
from steelyard.text.phrases import say

_MOST_VERSIONS = 16


class Answer(NamedTuple):
    sentence: str
    tone: str


def answer(measured: Measured, audited: StoredAudit | None, drift: Drift | None) -> Answer:
    """To "can this judge be trusted?". Agreement with people comes first; a bias or drift takes away a plain yes."""
    faults = [bias(name, probe) for name, probe in audited.probes.items() if probe.flagged] if audited else []
    if audited and any(gap.flagged for gaps in audited.gaps.values() for gap in gaps.values()):
        faults.append(say("misjudges some kinds of answer", "对某些类别的回答评分有偏"))
    if drift and drift.status == "drifted":
        faults.append(say("has drifted", "已发生漂移"))
    listed = say(" and ", "，且").join(faults)
    if measured.gate == "passed":
        if faults:
            english = f"Only with care: it agrees with people, but it {listed}."
            return Answer(say(english, f"需谨慎：它与人工标注一致，但{listed}。"), "warn")
        return Answer(say("Yes: it scores answers as people do.", "可信：它的评分与人工标注一致。"), "good")
    also = say(f" The audit found that it {listed}.", f"审计发现它{listed}。") if faults else ""
    if measured.gate == "failed":
        english = "Not as it stands: its scores differ too much from people's."
        return Answer(say(english, "目前不可信：它的评分与人工标注相差太大。") + also, "bad")
    if measured.labelled:
        unknown = say("Not known yet: it takes more labels.", "尚不能确定：还需要更多标注。")
    else:
        unknown = say(
            "Not known yet: no answer that it scored has a label.", "尚不能确定：它评过的回答都还没有人工标注。"
        )
    return Answer(unknown + also, "warn" if faults else "")


def kappa_strip(check: RawCheck, width: int = 220) -> Chart:
    """For a row of a table, from 0 to 1: the judge's interval, people's kappa as a diamond, and the bar dashed."""
    axis, y = Axis(0, 1, 6, width - 6), 10.0

    def x(kappa: float) -> float:
        return axis(max(kappa, 0))

    parts = [line(x(0), y, x(1), y), *(line(x(end), y - 4, x(end), y + 4) for end in (0, 1))]
    parts.append(line(x(GOOD_KAPPA), 0, x(GOOD_KAPPA), 2 * y, "muted", stroke_dasharray="3 3"))
    if (human := check.human.with_others) is not None:
        corners = [(x(human) + across, y + down) for across, down in ((-5, 0), (0, -5), (5, 0), (0, 5))]
        parts.append(shape("polygon", fill="paper", stroke="muted", stroke_width=1.5, points=points(corners)))
    if kappa := check.raw.kappa:
        parts.append(line(x(kappa.low), y, x(kappa.high), y, "main", stroke_width=2, stroke_linecap="round"))
        parts.append(shape("circle", fill="main", cx=x(kappa.value), cy=y, r=4))
    return chart(f"kappa {estimate(kappa)}", width, 2 * y, parts)


def estimates(result: Calibration, scale: tuple[int, int], width: int = 560) -> Chart | None:
    """The latest versions' overall scores, corrected by the random labels."""
    spans = [pictures.span(version, mean, share=False) for version, mean in result.overall.items() if mean.n]
    title = say("The overall score that people would give", "人工评审会给出的总分")
    return charts.intervals(title, spans[-_MOST_VERSIONS:], scale, width=width) if spans else None
