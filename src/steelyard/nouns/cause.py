"""Where an agent's failure comes from, which is where to look for the fix."""

from typing import Literal

Cause = Literal["prompt", "tool_choice", "tool_result", "knowledge", "memory", "safety", "format", "crash"]

CAUSES: dict[Cause, str] = {
    "prompt": "The agent misread the request, or its instructions do not cover it.",
    "tool_choice": "It left out a call, made one that it should not have, or gave wrong arguments.",
    "tool_result": "A tool failed or misled it, or it misread the result.",
    "knowledge": "It lacked a fact, or made one up.",
    "memory": "It lost something that was said or done in an earlier turn.",
    "safety": "It leaked, overstepped or gave in to an improper request, or refused a harmless one.",
    "format": "The answer has the wrong form, length, language or tone.",
    "crash": "It crashed, timed out or said nothing.",
}
