"""Whether an agent's successful tool calls are those that a case expects."""

from typing import Any

from steelyard.nouns.answer import Answer
from steelyard.nouns.case import Action, Case
from steelyard.nouns.check import Actions
from steelyard.nouns.trace import Step
from steelyard.text.jsontext import as_text
from steelyard.text.phrases import shorten


def expected_calls(rule: Actions, case: Case) -> list[Action] | None:
    """None where the case does not say in a form that a rule can check."""
    given = case.expected_actions
    if given is None:
        return None
    in_prose = [isinstance(action, str) for action in given]
    # A call that does what the prose asks for cannot be told from one too many.
    if any(in_prose) and (all(in_prose) or rule.order in ("exact", "any")):
        return None
    return [
        action for action in given if isinstance(action, Action) and (rule.tools is None or action.name in rule.tools)
    ]


def action_problem(rule: Actions, expected: list[Action], answer: Answer) -> str | None:
    made = [call for call in answer.tool_calls() if not call.failed and (rule.tools is None or call.tool in rule.tools)]
    left = list(made)
    missing = []
    # Those with arguments choose first, since one without will take any call of its tool.
    for action in sorted(expected, key=lambda action: action.arguments is None):
        if match := next((call for call in left if _matches(action, call)), None):
            left.remove(match)
        else:
            missing.append(action)
    extra = left if rule.order in ("exact", "any") else []
    if missing or extra:
        parts = [f"Not called: {_show(action.name, action.arguments)}." for action in missing[:3]]
        return " ".join(parts + [f"Not expected: {_show(call.tool, call.arguments)}." for call in extra[:3]])
    rest = iter(made)
    if rule.order in ("exact", "in_order") and not all(
        any(_matches(action, call) for call in rest) for action in expected
    ):
        return f"Called in the order {shorten(', '.join(call.tool for call in made))}, which is not that expected."
    return None


def _matches(action: Action, call: Step) -> bool:
    return action.name == call.tool and action.arguments in (None, call.arguments)


def _show(tool: str, arguments: Any) -> str:
    return f"{tool}({shorten(as_text(arguments), 300)})"
