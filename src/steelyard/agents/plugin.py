"""A kind of agent from another package: its settings, and one method."""

from abc import abstractmethod
from copy import deepcopy
from typing import Any

from steelyard.agents.agent import Agent, AgentFailed, AgentSettings, Turn
from steelyard.agents.replies import from_value
from steelyard.errors import Pending
from steelyard.nouns.answer import Answer
from steelyard.nouns.trace import Message
from steelyard.processes import worker
from steelyard.processes.functions import class_code
from steelyard.runtime import Runtime
from steelyard.text.jsontext import loads


class AgentKind(AgentSettings):
    """Its fields are its keys in an eval file. One of them has the name of its entry point."""

    @abstractmethod
    async def answer(self, query: str, context: Any, history: list[Message], session_id: str) -> Any:
        """Text, or {response, messages}. An error is the agent's failure, unless it is `Pending`."""

    async def start(self, runtime: Runtime) -> Agent:
        runtime.secrets.add_from_fields(self.plain())
        return _PluggedAgent(self)


class _PluggedAgent(Agent):
    def __init__(self, kind: AgentKind) -> None:
        self._kind, self.code = kind, class_code(type(kind))

    async def reply(self, turn: Turn) -> Answer:
        async with turn.clock.running():
            try:
                value = loads(worker.encode(await self._kind.answer(**deepcopy(turn.given))))
            except Pending:
                raise
            except Exception as error:
                raise AgentFailed(f"The agent raised {worker.describe_error(error)}.") from None
        return from_value(value)
