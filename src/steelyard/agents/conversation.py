"""Puts a case to an agent: its query, then each of its later turns."""

import uuid

from steelyard.agents.agent import Agent, AgentFailed, Clock, Turn
from steelyard.nouns.answer import Answer, Usage
from steelyard.nouns.run import Item
from steelyard.nouns.trace import Message
from steelyard.processes.process import Crash


async def answer(agent: Agent, item: Item, seat: int, timeout: float) -> Answer:
    case, clock, session = item.case, Clock(timeout), uuid.uuid4().hex
    history: list[Message] = []
    messages: list[Message] = []
    usage: Usage | None = None
    error: str | None = None
    for query in (case.query, *case.turns):
        given = {"query": query, "context": case.context, "history": list(history), "session_id": session}
        try:
            reply = await agent.reply(Turn(given, seat, clock, item))
        except AgentFailed as failure:
            reply, error = failure.partial, str(failure)
        except Crash as crash:
            reply, error = Answer(), f"The agent {str(crash).rstrip('.')}."
        said, text = {"role": "user", "content": query}, reply.text()
        history += [said, {"role": "assistant", "content": text}]
        messages += [said, *_this_turn(reply)] if case.turns else reply.messages
        if reply.usage:
            usage = usage + reply.usage if usage else reply.usage
        if error or reply.failure():
            error = error or reply.failure()
            break
    return Answer(response=text, messages=messages, seconds=round(clock.seconds, 4), usage=usage, agent_error=error)


def _this_turn(reply: Answer) -> list[Message]:
    """The agent's part of one turn. Many agents return the whole conversation each time."""
    last_user = max((at for at, message in enumerate(reply.messages) if message["role"] == "user"), default=-1)
    own = reply.messages[last_user + 1 :]
    if reply.response and Answer(messages=own).text() != reply.response:
        own.append({"role": "assistant", "content": reply.response})
    return own
