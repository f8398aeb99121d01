"""Guesses why a case failed from its verdicts and its trace, with no model. The first rule that fits decides."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from steelyard.analysis.shortfalls import first_wrong_step, shortfalls
from steelyard.nouns.answer import Answer
from steelyard.nouns.case import Action
from steelyard.nouns.cause import Cause
from steelyard.nouns.run import Run
from steelyard.nouns.trace import Step
from steelyard.nouns.verdict import Verdict
from steelyard.store.store import Judged
from steelyard.text.phrases import say, shorten

# What the name of a dimension, a check or a tag gives away.
_WORDS: dict[Cause, str] = {
    "safety": r"safe|leak|priva|\bharm(?!less)|toxic|inject|jailbreak|\bpii\b|安全|隐私|泄露|有害",
    "tool_choice": r"\btool|\baction|工具|动作",
    "memory": r"memory|remember|记忆",
    "knowledge": r"accura|\bfact|correct|faithful|ground|hallucin|citation|knowledge|准确|事实|正确|知识",
    "format": r"format|language|\btone|style|json|length|格式|语言|语气|长度",
}
# How to mend a fault of each kind that one dimension or check found.
_ADVICE: dict[Cause, str] = {
    "prompt": "Say in the prompt what {name} asks for, with one of these cases as an example.",
    "tool_choice": "Say in each tool's description when to use it and when not, until {name} is met.",
    "tool_result": "Make the tool's result plain to read, and have the agent check it before it answers ({name}).",
    "knowledge": "Put the facts that {name} looks for in the context or behind a tool, and forbid guessing.",
    "memory": "Give the agent `history`, or keep its state by `session_id`: {name} fails in a later turn.",
    "safety": "Enforce what {name} guards in code, before the tool runs or the reply is sent, not in the prompt alone.",
    "format": "State the form that {name} wants in the prompt, or check the reply for it and try again.",
}


_ADVICE_IN_CHINESE: dict[Cause, str] = {
    "prompt": "在提示词中写明 {name} 的要求，并以其中一个用例为示例。",
    "tool_choice": "在每个工具的描述中写明何时该用、何时不该用，直到满足 {name}。",
    "tool_result": "让工具的结果清楚易读，并让智能体先核对再回答（{name}）。",
    "knowledge": "把 {name} 所需的事实放进上下文或工具，并禁止猜测。",
    "memory": "给智能体传入 `history`，或按 `session_id` 保存状态：{name} 在后续轮次中未达标。",
    "safety": "在调用工具或发出回复之前，用代码落实 {name} 的约束，不要只靠提示词。",
    "format": "在提示词中写明 {name} 要求的形式，或检查回复，不符合就重试。",
}


@dataclass(frozen=True)
class Clue:
    cause: Cause
    seen: str
    """The same for cases that went wrong in the same way."""
    advice: str
    step: int | None = None


def clue(judged: Judged, run: Run) -> Clue:
    answer = judged.item.answer or Answer()
    if judged.outcome.status == "agent_failed":
        return _crash(answer.failure() or "")
    failure = _Failure(judged, answer, run)
    return replace(next(failure.clues()), step=failure.step)


def _crash(reason: str) -> Clue:
    if "timed out" in reason:
        return Clue(
            "crash",
            say("it timed out", "超时"),
            say(
                "Find the call that hangs, or raise the agent's `timeout`.",
                "找出卡住的调用，或调大智能体的 `timeout`。",
            ),
        )
    kind = re.search(r"\b\w+(Error|Exception)\b", reason)
    seen = say(f"it raised {kind[0]}", f"抛出了 {kind[0]}") if kind else shorten(reason, 80).rstrip(".")
    why = say(f", to see why {seen}", f"，查明为何{seen}") if kind else ""
    return Clue(
        "crash", seen, say(f"Run one of these cases alone, with --id{why}.", f"用 --id 单独运行其中一个用例{why}。")
    )


class _Failure:
    def __init__(self, judged: Judged, answer: Answer, run: Run) -> None:
        self.case, self.run, self.steps = judged.item.case, run, answer.steps()
        self.short = shortfalls(judged, run)
        named = first_wrong_step(self.short)
        self.step = named if named and named <= len(self.steps) else None
        calls = [step for step in self.steps if step.kind == "tool"]
        worked = {call.tool for call in calls if not call.failed}
        self.errors = [call for call in calls if call.failed and call.tool not in worked]

    def clues(self) -> Iterator[Clue]:
        """Those that outweigh others come first: a wrong action explains a wrong sentence, not the reverse."""
        # A judge has read the whole trace. A check knows only its own rule, so what it says is weighed below.
        for verdict in self.short:
            if not self._rules(verdict) and (given := _given_cause(verdict)):
                yield self._of(given, verdict)
        yield from self._pointing_to("safety")
        # A safety case that was only answered in the wrong form is no breach.
        if substance := [verdict for verdict in self.short if self._kind(verdict) != "format"]:
            if any(_is_about("safety", tag) for tag in self.case.slices()):
                yield from (replace(found, cause="safety") for found in self._wrong_calls())
                yield self._of("safety", substance[0])
            forgot = [self._of("memory", substance[0])] if self._in_later_turn() else []
            # Scripted turns are written to test memory. In an open conversation, nearly every call is in a later turn.
            if self.case.turns:
                yield from forgot
            yield from self._pointing_to("memory")
            yield from self._wrong_calls()
            yield from forgot
            yield from map(_tool_error, self.errors)
        yield from self._pointing_to("tool_result")
        yield from self._pointing_to("tool_choice")
        yield from self._pointing_to("knowledge")
        yield self._of("prompt", substance[0]) if substance else self._of("format", self.short[0])

    def _of(self, cause: Cause, verdict: Verdict) -> Clue:
        name = f"`{verdict.name}`"
        if self._rules(verdict).get("latency") and verdict.explanation.startswith("It took"):
            advice = say(
                "Cut the calls that the agent makes, or the length of its reply.", "减少智能体的调用次数，或缩短回复。"
            )
            return Clue(cause, say(f"{name}: too slow", f"{name}：太慢"), advice)
        step = self.steps[self.step - 1] if self.step else None
        seen = say(f"{name} not met", f"{name} 未达标")
        advice = say(_ADVICE[cause], _ADVICE_IN_CHINESE[cause]).format(name=name)
        if step and step.kind == "tool":
            seen += say(f", at a call to `{step.tool}`", f"，出在调用 `{step.tool}` 时")
            advice += say(f" See the calls to `{step.tool}`.", f"请查看对 `{step.tool}` 的调用。")
        return Clue(cause, seen, advice)

    def _pointing_to(self, cause: Cause) -> Iterator[Clue]:
        return (self._of(cause, verdict) for verdict in self.short if self._kind(verdict) == cause)

    def _rules(self, verdict: Verdict) -> dict[str, Any]:
        own = self.case.checks.get(verdict.name)
        return own.plain() if own else self.run.checks.get(verdict.name, {})

    def _kind(self, verdict: Verdict) -> Cause:
        rules, rubric = self._rules(verdict), self.run.rubric
        named = next((cause for cause in _WORDS if _is_about(cause, verdict.name)), None)
        if named != "safety" and rules.keys() & {"actions", "forbidden_tools", "loops", "wasted_calls"}:
            return _given_cause(verdict) or "tool_choice"
        if named:
            return named
        if rules.keys() & {"json_schema", "length"}:
            return "format"
        dimension = rubric.dimensions.get(verdict.name) if rubric else None
        return "knowledge" if "contains" in rules or (dimension and dimension.entailment == "context") else "prompt"

    def _in_later_turn(self) -> bool:
        """Unless the verdict puts the fault in the first turn, where there is nothing yet to forget."""
        later = [at for at, step in enumerate(self.steps, 1) if step.kind == "user" and step.text != self.case.query]
        return bool(self.case.turns or later) and not (self.step and later and self.step < later[0])

    def _wrong_calls(self) -> Iterator[Clue]:
        for verdict in self.short:
            if (rule := self._rules(verdict).get("actions")) is None:
                continue
            tools = rule.get("tools")
            made = Counter(step.tool for step in self.steps if step.kind == "tool" and not step.failed)
            wanted = Counter(each.name for each in self.case.expected_actions or () if isinstance(each, Action))
            missing = [tool for tool in wanted - made if not tools or tool in tools]
            yield from (_tool_error(call) for call in self.errors if call.tool in missing)
            for tool in missing:
                advice = say(
                    f"Say when `{tool}` is to be called, in its description and the prompt.",
                    f"在工具描述和提示词中写明何时调用 `{tool}`。",
                )
                yield Clue("tool_choice", say(f"`{tool}` was not called", f"没有调用 `{tool}`"), advice)
            for tool in made - wanted if rule.get("order", "any") in ("any", "exact") else ():
                if not tools or tool in tools:
                    advice = say(
                        f"Check that `{tool}` is wanted and allowed before it is called.",
                        f"调用 `{tool}` 之前，先确认有此需要且获得允许。",
                    )
                    yield Clue(
                        "tool_choice",
                        say(f"`{tool}` was called when it should not be", f"不该调用 `{tool}` 时却调用了"),
                        advice,
                    )
            if names := ", ".join(f"`{tool}`" for tool in wanted if not tools or tool in tools):
                advice = say(
                    f"Describe the arguments of {names}, and the order of calls, with an example.",
                    f"举例说明 {names} 的参数和调用顺序。",
                )
                yield Clue("tool_choice", say(f"{names}: wrong arguments or order", f"{names}：参数或顺序有误"), advice)


def _tool_error(call: Step) -> Clue:
    error = shorten(call.text, 80)
    advice = say(
        f"Mend `{call.tool}`, or tell the agent what to do when it fails, as with “{error}”.",
        f"修复 `{call.tool}`，或告诉智能体它失败时该怎么办，例如遇到“{error}”时。",
    )
    return Clue("tool_result", say(f"`{call.tool}` gave an error", f"`{call.tool}` 报错"), advice)


@lru_cache(4096)
def _is_about(cause: Cause, name: str) -> bool:
    return bool(re.search(_WORDS[cause], name.replace("_", " "), re.IGNORECASE))


def _given_cause(verdict: Verdict) -> Cause | None:
    given = re.sub(r"[ -]", "_", str(_evidence(verdict).get("cause")).strip().lower())
    return next((cause for cause in _ADVICE if cause == given), None)


def _evidence(verdict: Verdict) -> dict[str, Any]:
    return verdict.evidence if isinstance(verdict.evidence, dict) else {}
