"""A diagnosis's words, the same in a document, the terminal and the dashboard."""

from steelyard.analysis.reports.diagnosis import Diagnosis
from steelyard.analysis.reports.overruling import Overruling
from steelyard.present.wording import words
from steelyard.present.wording.lead import Lead, Tone
from steelyard.text.phrases import in_language, say, shorten

_STATUSES: dict[str, tuple[str, str, Tone]] = {
    "supported": ("supported", "支持", "good"),
    "partial": ("partly supported", "部分支持", "warn"),
    "unsupported": ("not supported", "不支持", "bad"),
    "unreachable": ("unreachable", "无法访问", "warn"),
    "unresolved": ("unresolved", "无网址", "warn"),
    "unassessed": ("not assessed", "未评估", "quiet"),
    "judge_failed": ("the judge failed", "评判失败", "quiet"),
}
_HEADINGS = {
    "risks": ("Factual risks, worst first", "事实风险（由重到轻）"),
    "confirmed": ("Confirmed by a person", "经人工确认"),
    "repeats": ("Repeated passages", "重复内容"),
    "missing": ("Missing aspects", "缺失的方面"),
    "uncited": ("Figures and strong claims with no evidence", "没有依据的数字和论断"),
    "to_check": ("For a person to check", "需要人工核实"),
    "next_round": ("For the next round of research", "下一轮研究清单"),
}


def status_name(status: str) -> str:
    return say(*_STATUSES[status][:2])


def status_tone(status: str) -> Tone:
    return _STATUSES[status][2]


def heading(name: str) -> str:
    return say(*_HEADINGS[name])


def advice(report: Diagnosis) -> dict[str, list[str]]:
    """Its lists of plain sentences, by the names of their headings."""
    return {name: getattr(report, name) for name in ("missing", "uncited", "to_check", "next_round")}


def unscored(report: Diagnosis) -> dict[str, list[str]]:
    """The measures that have no score, under each reason."""
    found: dict[str, list[str]] = {}
    for name, score in report.scores.items():
        if score is None:
            found.setdefault(report.explanations.get(name, ""), []).append(words.measure(name))
    return found


def lead(report: Diagnosis) -> Lead:
    counts = report.citations
    if counts.unsupported or report.status == "agent_failed":
        return Lead(report.summary, "bad")
    return Lead(report.summary, "warn" if counts.supported < counts.total else "plain")


def short_topic(report: Diagnosis, width: int) -> str:
    """A Chinese character is two letters wide."""
    return shorten(report.topic, width // (2 if in_language(report.topic, "", "wide") else 1))


def best(first: Diagnosis, among: int) -> Lead:
    """Of a ranking, by the report that heads it."""
    if not any(score is not None for score in first.scores.values()):
        return Lead(say("No report has a score.", "所有报告均无评分。"), "warn")
    topic = short_topic(first, 80)
    return Lead(say(f"The best of {among:,} reports is “{topic}”.", f"{among:,} 份报告中最好的是“{topic}”。"))


def better_backed(report: Diagnosis) -> str:
    """Of a ranking that another report heads."""
    topic, good, total = short_topic(report, 60), report.citations.supported, report.citations.total
    english = f"Best backed by its sources is no. {report.rank}, {topic}: {good} of {total} cited claims."
    chinese = f"引用得到支持的比例最高的是第 {report.rank} 名“{topic}”：{good}/{total}。"
    return say(f"The order is by overall quality. {english}", f"排名依据总分。{chinese}")


def overruling(by: Overruling) -> str:
    was = status_name(by.judge_status)
    labelled = say(f"Labelled by {by.rater}; the judge said: {was}.", f"由 {by.rater} 判定；评判器原判：{was}。")
    return f"{labelled} {by.note}".strip()
