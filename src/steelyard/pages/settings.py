"""How cited pages are to be read."""

from typing import Literal

from pydantic import Field

from steelyard.nouns.record import Record
from steelyard.pages.page import Reader
from steelyard.runtime import Runtime


class PageSettings(Record):
    reader: Literal["direct", "jina", "firecrawl"] = "direct"
    sources: str | None = None
    allow_private: bool = False
    cache_hours: float = Field(168, ge=0)

    def start(self, runtime: Runtime) -> Reader:
        raise NotImplementedError
