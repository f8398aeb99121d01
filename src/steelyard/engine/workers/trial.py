"""What an agent needs of a worker may show only when it runs: a package that it imports late, or a key."""

import re

from steelyard.agents.agent import Agent, Turn
from steelyard.errors import Pending
from steelyard.nouns.answer import Answer
from steelyard.processes.process import Crash
from steelyard.text.secrets import unset_keys

# As Python, Node, Ruby and shells say it.
_NO_CODE = re.compile(r"No module named|Cannot find (module|package)|cannot load such file|: (command )?not found$")


class OnTrial(Agent):
    """Until the agent has answered once here, a crash that names something missing is the worker's fault."""

    def __init__(self, agent: Agent) -> None:
        self.code, self._agent, self._has_answered = agent.code, agent, False

    async def reply(self, turn: Turn) -> Answer:
        try:
            answer = await self._agent.reply(turn)
        except Crash as crash:
            if not self._has_answered and (_NO_CODE.search(str(crash)) or unset_keys(str(crash))):
                raise Pending(f"It lacks something that the agent needs: the agent {crash}", halt=True) from None
            raise
        self._has_answered = True
        return answer
