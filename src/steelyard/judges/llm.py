"""A language model as the judge."""

from typing import Self

from pydantic import Field, field_validator

from steelyard.judges.judge import Judge, JudgeSettings
from steelyard.judges.prompt import Prompt
from steelyard.judges.reply import ReplyReader
from steelyard.llm.endpoint import ModelSettings
from steelyard.llm.faults import Fault, Filtered
from steelyard.llm.model import Model
from steelyard.llm.providers import Structure
from steelyard.llm.wire import Request
from steelyard.nouns.answer import Answer
from steelyard.nouns.rubric import Rubric
from steelyard.nouns.run import Item, Place
from steelyard.nouns.verdict import Verdict, failed
from steelyard.runtime import Runtime
from steelyard.text.jsontext import digest


class LlmSettings(JudgeSettings, ModelSettings):
    timeout: float = Field(120, gt=0)
    temperature: float | None = Field(0, ge=0, le=2)
    structure: Structure | None = None
    fallback: Self | None = None

    @field_validator("fallback", mode="before")
    @classmethod
    def _named_alone(cls, fallback: object) -> object:
        return {"model": fallback} if isinstance(fallback, str) else fallback

    async def start(self, rubric: Rubric, runtime: Runtime, concurrency: int | None) -> "LlmJudge":
        model = Model(
            self,
            runtime,
            concurrency=concurrency,
            timeout=self.timeout,
            structure=self.structure,
            temperature=self.temperature,
        )
        runtime.note(f"Judge: {model.endpoint.label}")
        fallback = await self.fallback.start(rubric, runtime, concurrency) if self.fallback else None
        return LlmJudge(rubric, model, fallback)


class LlmJudge(Judge):
    def __init__(self, rubric: Rubric, model: Model, fallback: "LlmJudge | None") -> None:
        super().__init__(rubric)
        self._model, self._fallback = model, fallback
        self._prompt, self._reader = Prompt(rubric), ReplyReader(rubric)
        self.label, self.concurrency = model.endpoint.label, model.concurrency
        self.identity = {**model.identity, "prompt": digest(self._prompt.system)[:12]}
        if fallback:
            self.identity["fallback"] = fallback.identity

    async def judge(self, item: Item, answer: Answer) -> list[Verdict]:
        try:
            return await self.ask(self._prompt.request(item.case, answer), self._reader, item)
        except Fault as fault:
            return [failed(name, str(fault)) for name in self.rubric.dimensions]

    async def ask(self, request: Request, reader: ReplyReader, place: Place, vote: int = 0) -> list[Verdict]:
        """Put any request to this judge. Raises Fault where neither it nor its fallback gives verdicts."""
        key, judged = self._model.key(request, vote), request.messages[-1]["content"]
        try:
            verdicts = await self._model.ask(request, key, lambda reply: reader.read(reply, judged), place)
        except Filtered as fault:
            if not self._fallback:
                raise
            verdicts = await self._fallback.ask(request, reader, place, vote)
            for verdict in verdicts:
                verdict.evidence = {"fallback": self._fallback.label, "because": str(fault)} | (verdict.evidence or {})
            return verdicts
        for verdict in verdicts:
            verdict.call = key
        return verdicts

    def reader(self) -> Judge:
        return self
