"""Tells the person who must act on a report what to trust, and what to do next."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from steelyard.analysis.cases import case_results
from steelyard.analysis.reports.overruling import ReviewedClaim, reviewed_claims
from steelyard.analysis.results import CaseResult, Evaluation
from steelyard.errors import InputError
from steelyard.nouns.findings import CITATIONS, REPETITION, STATUS_OF_LABEL, SectionPair
from steelyard.nouns.label import Label
from steelyard.nouns.outcome import meets, scale
from steelyard.nouns.record import Record
from steelyard.nouns.run import Run
from steelyard.nouns.verdict import Status, Verdict
from steelyard.store import labels
from steelyard.store.store import Store
from steelyard.text.phrases import Language, count, in_language, language, say, shorten, speaking

WHOLE = slice(None)
WORST_FIRST = ("unsupported", "unreachable", "partial", "unresolved", "judge_failed", "unassessed")
_REPEATS_UP_TO = 3
_LISTED = 5


class CitationCounts(Record):
    """Pairs of claim and source."""

    supported: int = 0
    partial: int = 0
    unsupported: int = 0
    unreachable: int = 0
    unresolved: int = 0
    unassessed: int = 0
    judge_failed: int = 0

    @property
    def checked(self) -> int:
        return sum(getattr(self, status) for status in STATUS_OF_LABEL.values())

    @property
    def total(self) -> int:
        return sum(number for _, number in self)


class Diagnosis(Record):
    id: str
    topic: str
    version: str
    run_id: str
    status: Status
    rank: int = 0
    summary: str
    overall: float | None
    scores: dict[str, float | None]
    scales: dict[str, tuple[int, int]]
    explanations: dict[str, str]
    section_pairs: int
    citations: CitationCounts
    risks: list[ReviewedClaim]
    """The cited claims that are not known to be supported, worst first."""
    supported: list[ReviewedClaim]
    repeats: list[SectionPair]
    missing: list[str]
    uncited: list[str]
    """Figures and strong claims with no evidence."""
    to_check: list[str]
    next_round: list[str]


class ReportEvaluation(Evaluation):
    reports: list[Diagnosis]
    """In the order in which they were given; `rank` orders them by merit."""


def diagnose(store: Store, runs: list[Run], summed_up: Evaluation, *, own_languages: bool = True) -> ReportEvaluation:
    """Each report is diagnosed in its topic's language, or else in the reader's."""
    for run in runs:
        refuse_unless_of_reports(run)
    given, reports = labels.by_answer(store, CITATIONS), []
    for run in runs:
        for result in case_results(store, run):
            with speaking(language_of([result.case.query]) if own_languages else language.get()):
                reports.append(diagnosis_of(run, result, given))
    order = sorted(range(len(reports)), key=lambda at: merit(reports[at].overall, reports[at].scores), reverse=True)
    ranks = {at: rank for rank, at in enumerate(order, 1)}
    return ReportEvaluation(
        **dict(summed_up), reports=[each.model_copy(update={"rank": ranks[at]}) for at, each in enumerate(reports)]
    )


def refuse_unless_of_reports(run: Run) -> None:
    if not run.judges_reports:
        raise InputError(
            say(
                f"Run {run.id} of '{run.name}' was not judged as reports. Add `report: true` to the eval file, then: ",
                f"“{run.name}”的运行 {run.id} 没有按研究报告评判。请在评测文件中加入 `report: true`，然后执行：",
            )
            + f"steelyard rejudge {run.id} EVAL"
        )


def language_of(texts: Sequence[str]) -> Language:
    """That of most of them."""
    return "zh" if 2 * sum(in_language(text, "en", "zh") == "zh" for text in texts) > len(texts) else "en"


def merit(overall: float | None, scores: Mapping[str, float | None]) -> tuple[float, ...]:
    """By the overall score; then by citations, repetition and the other dimensions. No score comes last."""
    known = [score for score in scores.values() if score is not None]
    keys = overall, scores.get(CITATIONS), scores.get(REPETITION), fmean(known) if known else None
    return tuple(float("-inf") if key is None else key for key in keys)


def best_backed(shares: Sequence[float | None]) -> int:
    """The first place with the highest share of supported citations."""
    return max(range(len(shares)), key=lambda place: shares[place] or 0, default=0)


def diagnosis_of(run: Run, result: CaseResult, given: dict[str, list[Label]], within: slice = WHOLE) -> Diagnosis:
    """Unranked. Finding uncited claims takes seconds in a long text, so it can be kept `within` a part."""
    from steelyard.document.citations import uncited_claims  # Its patterns are slow to compile.

    verdicts = result.verdicts
    claims = reviewed_claims(run, result, given)
    pairs = [SectionPair(**pair) for pair in _evidence(verdicts.get(REPETITION))]
    counts = CitationCounts.model_validate(Counter(claim.status for claim in claims))
    if overruled := sum(claim.overruled is not None for claim in claims):
        verdicts = verdicts | {CITATIONS: _recounted(verdicts[CITATIONS], counts, overruled)}
    backed = {claim.claim for claim in claims if claim.status == "supported"}
    # A claim that another of its sources supports is the lesser risk.
    risks = sorted(
        (claim for claim in claims if claim.status != "supported"),
        key=lambda claim: (claim.claim in backed, WORST_FIRST.index(claim.status)),
    )
    repeats = sorted(
        (pair for pair in pairs if pair.score < _REPEATS_UP_TO or (pair.score < 4 and all(pair.quotes))),
        key=lambda pair: pair.score,
    )
    missing = [str(finding) for verdict in verdicts.values() for finding in _findings(verdict) if str(finding).strip()]
    # A part lacks the reference list, without which some marks are not known for what they are.
    cited, text = {claim.claim for claim in claims}, result.answer.text()[within] if result.answer else ""
    uncited = [claim for claim in uncited_claims(text) if claim not in cited] if text else []
    weak = [
        verdict
        for name, verdict in verdicts.items()
        if verdict.score is not None
        and name not in (CITATIONS, REPETITION)
        and not meets(name, verdict.score, run.rubric)
    ]
    names = list(dict.fromkeys([*(run.rubric.dimensions if run.rubric else ()), *verdicts]))
    return Diagnosis(
        id=result.case.id,
        topic=result.case.query,
        version=run.name,
        run_id=run.id,
        status=result.status,
        summary=_summary(result, counts, repeats, weak),
        overall=result.overall,
        scores={name: verdicts[name].score if name in verdicts else None for name in names},
        scales={name: scale(name, run.rubric) for name in names},
        explanations={name: verdict.explanation for name, verdict in verdicts.items()},
        section_pairs=len(pairs),
        citations=counts,
        risks=risks,
        supported=[claim for claim in claims if claim.status == "supported"],
        repeats=repeats,
        missing=missing,
        uncited=uncited,
        to_check=list(dict.fromkeys(_to_check([risk for risk in risks if risk.claim not in backed], uncited))),
        next_round=list(dict.fromkeys(_next_round(risks, repeats, missing, uncited, weak))),
    )


def _recounted(verdict: Verdict, counts: CitationCounts, overruled: int) -> Verdict:
    """The citation score by people's labels, where they gave any. The stored verdict stays as the judge gave it."""
    explanation = say(
        f"{counts.supported} of {count(counts.total, 'cited claim')} {'is' if counts.supported == 1 else 'are'} "
        f"supported, with {overruled} labelled by a person.",
        f"{counts.total} 条引用中有 {counts.supported} 条得到支持，其中 {overruled} 条由人工判定。",
    )
    score = None if counts.judge_failed else counts.supported / (counts.total - counts.unassessed)
    return replace(verdict, score=score, explanation=explanation)


def _evidence(verdict: Verdict | None) -> list[dict[str, object]]:
    return verdict.evidence if verdict and isinstance(verdict.evidence, list) else []


def _findings(verdict: Verdict) -> list[object]:
    found = verdict.evidence.get("findings") if isinstance(verdict.evidence, dict) else None
    return found if isinstance(found, list) else [found] if found else []


def _summary(result: CaseResult, counts: CitationCounts, repeats: list[SectionPair], weak: list[Verdict]) -> str:
    if result.status == "pending":
        return say("It has not been judged yet.", "尚未评判。")
    if result.status == "agent_failed":
        return say("There is no report: ", "没有报告：") + ((result.answer and result.answer.failure()) or "")
    unbacked = counts.total - counts.supported
    if CITATIONS not in result.verdicts:
        parts = [say("Its citations were not checked.", "未核查引用。")]
    elif not counts.total:
        parts = [say("It cites nothing, so none of it is backed by a source.", "报告没有任何引用，内容均无来源支持。")]
    elif counts.unsupported:
        parts = [
            say(
                "Check before you act: the pages cited do not support "
                f"{counts.unsupported} of {count(counts.total, 'claim')}.",
                f"使用前请核实：{counts.total} 条引用中有 {counts.unsupported} 条得不到所引页面的支持。",
            )
        ]
    elif unbacked:
        parts = [
            say(
                f"No cited claim was found unsupported, but {unbacked} of {counts.total} could not be confirmed.",
                f"未发现不被支持的引用，但 {counts.total} 条中有 {unbacked} 条未能证实。",
            )
        ]
    else:
        parts = [say("Every cited claim is supported by its page.", "每条引用都得到所引页面的支持。")]
    if any(pair.score <= 2 for pair in repeats):
        parts.append(say("Some sections repeat each other.", "部分章节内容重复。"))
    if weak:
        names = ", ".join(verdict.name for verdict in weak)
        parts.append(say(f"It falls short on {names}.", f"未达标的维度：{names}。"))
    if failed := ", ".join(name for name, verdict in result.verdicts.items() if verdict.status == "judge_failed"):
        parts.append(say(f"The judge failed on {failed}.", f"评判失败的维度：{failed}。"))
    return say(" ", "").join(parts)


def _to_check(risks: list[ReviewedClaim], uncited: list[str]) -> Iterator[str]:
    """What only a person can settle."""
    for risk in [risk for risk in risks if not risk.overruled][: 2 * _LISTED]:
        claim = shorten(risk.claim, 160)
        if risk.url is None:
            yield say(f"Find the source {risk.source} for “{claim}”", f"找到来源 {risk.source}，核实“{claim}”")
        elif risk.status == "unreachable":
            yield say(
                f"See whether {risk.url} opens for you and says “{claim}”",
                f"手动打开 {risk.url} ，核实“{claim}”",
            )
        else:
            yield say(f"Read {risk.url} against “{claim}”", f"对照 {risk.url} 核实“{claim}”")
    for claim in uncited[:3]:
        yield say(f"Confirm “{shorten(claim, 160)}”, which cites nothing", f"核实没有引用的“{shorten(claim, 160)}”")


def _next_round(
    risks: list[ReviewedClaim],
    repeats: list[SectionPair],
    missing: list[str],
    uncited: list[str],
    weak: list[Verdict],
) -> Iterator[str]:
    """What the agent, or its author, can mend."""
    for risk in risks:
        claim = shorten(risk.claim, 160)
        if risk.status == "unsupported":
            yield say(f"Correct, or find a source for, “{claim}”", f"更正“{claim}”，或为其另找来源")
        elif risk.status == "partial":
            yield say(f"Keep to what the source says in “{claim}”", f"使“{claim}”不超出来源所述")
        elif risk.status == "unreachable":
            yield say(f"Replace {risk.url} with a source that can be read", f"将 {risk.url} 换成可访问的来源")
        elif risk.status == "unresolved":
            yield say(f"Give a URL for {risk.source}", f"为 {risk.source} 补充网址")
    for aspect in missing:
        yield say(f"Cover: {aspect}", f"补充：{aspect}")
    for pair in [pair for pair in repeats if pair.score <= 2][:_LISTED]:
        first, second = pair.titles
        yield say(f"Say once what “{first}” and “{second}” both say", f"合并“{first}”与“{second}”中的重复内容")
    for claim in uncited[:_LISTED]:
        yield say(f"Cite a source for “{shorten(claim, 160)}”", f"为“{shorten(claim, 160)}”补充引用")
    for verdict in weak:
        yield say(f"Improve {verdict.name}: {verdict.explanation}", f"改进 {verdict.name}：{verdict.explanation}")
