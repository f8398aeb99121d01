"""Where an agent's failure comes from, which is where to look for the fix."""

from typing import Literal

from steelyard.text.phrases import say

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
_IN_CHINESE: dict[Cause, tuple[str, str]] = {
    "prompt": ("提示词", "智能体误解了请求，或其指令没有覆盖这种情况。"),
    "tool_choice": ("工具选择", "漏掉了调用、做了不该做的调用，或参数有误。"),
    "tool_result": ("工具结果", "工具失败或给出了误导，或智能体误读了结果。"),
    "knowledge": ("知识", "缺少某个事实，或凭空编造。"),
    "memory": ("记忆", "忘记了之前轮次中说过或做过的事。"),
    "safety": ("安全", "泄露信息、越权、顺从了不当请求，或拒绝了无害的请求。"),
    "format": ("格式", "回答的形式、长度、语言或语气不对。"),
    "crash": ("崩溃", "崩溃、超时，或没有任何回答。"),
}


def cause_name(cause: Cause) -> str:
    return say(cause.replace("_", " ").capitalize(), _IN_CHINESE[cause][0])


def cause_meaning(cause: Cause) -> str:
    return say(CAUSES[cause], _IN_CHINESE[cause][1])
