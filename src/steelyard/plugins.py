"""What another package needs to add a kind of agent, a kind of judge or a provider."""

from steelyard.agents.plugin import AgentKind
from steelyard.errors import Pending
from steelyard.judges.plugin import JudgeKind
from steelyard.llm.providers import Provider
from steelyard.nouns.verdict import abstained, failed, scored

__all__ = ["AgentKind", "JudgeKind", "Pending", "Provider", "abstained", "failed", "scored"]
