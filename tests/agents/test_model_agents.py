"""Agents that are a model, a system prompt and tools."""

import json
import runpy
import socket

import pytest
from agent_trials import responses, trial
from support.provider import error

import steelyard

TOOLS = '''
    def stock(item: str, boxes: int = 1):
        """How many are left."""
        return {"left": {"tea": 12}[item] * boxes}
'''


def calling(asked, *calls):
    if asked.is_anthropic:
        blocks = [
            {"type": "tool_use", "id": f"t{n}", "name": name, "input": given} for n, (name, given) in enumerate(calls)
        ]
        return asked.reply([{"type": "thinking", "thinking": "hm", "signature": "s"}, *blocks], "tool_use")
    calls = [
        {"id": f"t{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(calls)
    ]
    return asked.reply(None, "tool_calls", tool_calls=calls, reasoning_content="hm")


@pytest.mark.parametrize("model", ["openai/scripted", "anthropic/scripted"])
@pytest.mark.parametrize("named", [True, False])
def test_tools_are_described_called_and_traced(project, provider, model, named):
    path = project.write("shop.py", TOOLS)
    calls = [("stock", {"item": "tea", "boxes": "2"}), ("stock", {"item": "gin"}), ("stock", {}), ("steal", {})]
    provider.script = lambda asked: calling(asked, *calls) if len(provider.requests) == 1 else "24 left"
    tool = "shop:stock" if named else runpy.run_path(path)["stock"]
    agent = provider.judge(model, system="Be brief.", tools=[tool], price={"input": 1, "output": 10})

    [result] = trial(agent, [{"query": "Any tea?", "context": "A shop.", "expected": "SECRET"}])

    first, second = provider.requests
    assert (first.system, first.prompt) == ("Be brief.", "A shop.\n\nAny tea?")
    assert "How many are left." in json.dumps(first.body["tools"])
    assert "KeyError" in json.dumps(second.body["messages"])
    assert "SECRET" not in json.dumps([first.body, second.body])
    thought, *used, said = result.answer.steps()
    assert (thought.text, used[0].text, said.text) == ("hm", '{"left": 24}', "24 left")
    assert [step.failed for step in used] == [False, True, True, True]
    assert (result.answer.usage.calls, result.answer.usage.cost_usd) == (2, pytest.approx(0.0006))


def test_answers_are_never_reused(provider):
    provider.script = lambda asked: f"<think>hm</think> reply {len(provider.requests)}"

    assert responses(provider.judge()) + responses(provider.judge()) == ["reply 1", "reply 2"]


def test_a_loop_of_tool_calls_fails_and_keeps_its_trace(provider):
    provider.script = lambda asked: calling(asked, ("steal", {}))

    [result] = trial(provider.judge(max_steps=3))

    assert result.answer.agent_error == "The agent gave no answer in 3 steps."
    assert len(result.answer.tool_calls()) == 3


def test_a_bad_key_is_nobodys_score(provider):
    provider.script = lambda asked: error(401, "Incorrect API key")

    assert [result.status for result in trial(provider.judge())] == ["pending"]


def test_tools_that_cannot_be_offered_are_bad_input(provider):
    def send(connection: socket.socket): ...

    def look(): ...

    with pytest.raises(steelyard.InputError, match="the tool send must be a function whose parameters JSON can hold"):
        trial(provider.judge(tools=[send]))
    with pytest.raises(steelyard.InputError, match="Two tools are named 'look'"):
        trial(provider.judge(tools=[look, look]))
