"""An agent that is a Python function."""

from pydantic import Field

from steelyard.agents.agent import Agent, AgentSettings, Turn
from steelyard.agents.imports import imported
from steelyard.agents.replies import from_value
from steelyard.nouns.answer import Answer
from steelyard.nouns.record import FunctionRef
from steelyard.processes.functions import Functions, Reference
from steelyard.runtime import Runtime


class PythonSettings(AgentSettings):
    python: FunctionRef
    memory_mb: float | None = Field(None, gt=0)

    async def start(self, runtime: Runtime) -> Agent:
        agent = PythonAgent(self.python, await Functions.start([self.python], runtime, memory_mb=self.memory_mb))
        agent.code |= imported(runtime.folder, (runtime.folder / name for name in agent.code), agent.code)
        return agent


class PythonAgent(Agent):
    def __init__(self, function: Reference, functions: Functions) -> None:
        super().__init__()
        self._function, self._functions = function, functions
        self.code = functions.code

    async def reply(self, turn: Turn) -> Answer:
        await self._functions.prepare(turn.seat)
        async with turn.clock.running():
            return from_value(await self._functions.call(turn.seat, self._function, turn.given, "query"))
