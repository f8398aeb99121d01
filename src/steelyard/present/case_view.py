"""One case in the terminal: what was asked, what the agent did, and what the judge saw and said."""

from steelyard.analysis.results import CaseDetail
from steelyard.judges.prompt import describe_step
from steelyard.nouns.verdict import Verdict
from steelyard.present import words
from steelyard.present.screen import Screen
from steelyard.text.jsontext import as_text

_LONGEST = 6000


def show_case(screen: Screen, detail: CaseDetail, *, full: bool) -> None:
    def section(title: str, text: str | None, about: str = "", style: str = "") -> None:
        if not text:
            return
        screen.heading(title, about)
        cut = not full and len(text) > _LONGEST
        shown = text[:_LONGEST] if cut else text
        if len(shown) > _LONGEST:
            # Wrapping a long text is slow, and whoever asks for all of it will page or pipe it.
            screen.line(shown, style)
        else:
            screen.block(shown, style)
        if cut:
            screen.block(f"... {len(text) - _LONGEST:,} more characters; --full shows them", "dim")

    case, answer = detail.case, detail.answer
    result = {True: ", passed", False: ", did not pass", None: ""}[detail.passed]
    overall = "" if detail.overall is None else f", overall {detail.overall:.2f}"
    screen.line(
        f"{case.id} in {detail.run} ({detail.run_id}): {detail.status.replace('_', ' ')}{overall}{result}", "bold"
    )
    section("Query", "\n".join([case.query, *case.turns]), ", ".join(case.slices()))
    section("Context", case.context_text())
    section("Expected", "\n".join(case.expected_points()))
    section("Expected actions", "\n".join(map(as_text, case.plain().get("expected_actions", ()))))
    section("Expected tone", case.expected_response_tone)
    if answer:
        section("Trace", "\n".join(f"{number}. {describe_step(step)}" for number, step in enumerate(answer.steps(), 1)))
        spent = [
            f"{answer.seconds:.2f} s" if answer.seconds is not None else "",
            words.usage(answer.usage) if answer.usage else "",
        ]
        section("Answer", answer.text(), "; ".join(filter(None, spent)))
        section("The agent failed", answer.failure() if detail.status == "agent_failed" else None, style="red")
    section("Verdicts", "\n".join(map(_verdict, detail.verdicts.values())))
    for number, call in enumerate(detail.calls):
        earlier = detail.calls[number - 1] if number else None
        if earlier is None or earlier.system != call.system:
            section("The judge's instructions", call.system, call.model, "dim")
        if earlier is None or earlier.prompt != call.prompt:
            section("The judge's prompt", call.prompt, call.model, "dim")
        reused = "from the cache" if call.run_id != detail.run_id else ""
        section(
            "The judge's raw reply", call.reply or "(empty)", f"not used: {call.problem}" if call.problem else reused
        )


def _verdict(verdict: Verdict) -> str:
    score = verdict.status.replace("_", " ") if verdict.score is None else f"{verdict.score:.3g}"
    by = (
        f" (by the fallback, {verdict.evidence['fallback']})"
        if isinstance(verdict.evidence, dict) and "fallback" in verdict.evidence
        else ""
    )
    return f"{verdict.name}: {score}{by}. {verdict.explanation}"
