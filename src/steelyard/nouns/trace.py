"""A trace is stored as OpenAI chat messages, and read as a list of steps."""

from dataclasses import dataclass
from typing import Any, Literal

from steelyard.text.jsontext import as_text, loads_or_none

Message = dict[str, Any]


@dataclass
class Step:
    """Something said or thought, or a tool call together with its result."""

    kind: Literal["system", "user", "assistant", "thought", "tool"]
    text: str = ""
    tool: str = ""
    arguments: Any = None
    failed: bool = False


def content_text(content: Any) -> str:
    """The text of a message, whose content is a string or a list of parts."""
    if not isinstance(content, list) or not all(isinstance(part, dict) and "type" in part for part in content):
        return as_text(content)
    return "\n".join(as_text(part.get("text", part.get("refusal", f"[{part['type']}]"))) for part in content)


def steps(messages: list[Message]) -> list[Step]:
    found: list[Step] = []
    unanswered: list[tuple[Any, Step]] = []
    for message in messages:
        role, text = message["role"], content_text(message.get("content"))
        if role in ("tool", "function"):
            ids = [call_id for call_id, _ in unanswered]
            if unanswered:
                wanted = message.get("tool_call_id")
                step = unanswered.pop(ids.index(wanted) if wanted in ids else 0)[1]
            else:
                found.append(step := Step("tool", tool=as_text(message.get("name"))))
            step.text = text
            step.failed = bool(message.get("is_error")) or text.lstrip().startswith("Error")
            continue
        if thought := message.get("reasoning_content") or message.get("reasoning"):
            found.append(Step("thought", as_text(thought)))
        if text.strip():
            found.append(Step(role if role in ("user", "assistant") else "system", text))
        for call in message.get("tool_calls") or ():
            function = call.get("function", call)
            found.append(Step("tool", tool=as_text(function.get("name")), arguments=_arguments(function)))
            unanswered.append((call.get("id"), found[-1]))
    return found


def _arguments(function: dict[str, Any]) -> Any:
    arguments = function.get("arguments") or {}
    parsed = loads_or_none(arguments) if isinstance(arguments, str) else None
    return arguments if parsed is None else parsed


def check_shape(messages: list[Message]) -> list[Message]:
    """Refuse what `steps` could not read."""
    for number, message in enumerate(messages, 1):
        if message.get("role") not in ("system", "developer", "user", "assistant", "tool", "function"):
            raise ValueError(f"message {number} needs a 'role': system, user, assistant or tool")
        calls = message.get("tool_calls") or []
        if not isinstance(calls, list) or not all(
            isinstance(call, dict) and isinstance(call.get("function", call), dict) for call in calls
        ):
            raise ValueError(
                f"the tool_calls of message {number} must be a list of {{id, function: {{name, arguments}}}}"
            )
    return messages
