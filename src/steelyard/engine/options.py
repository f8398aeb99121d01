"""What a caller can ask for beyond the eval file, and what it hears while it waits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict


@dataclass(frozen=True, slots=True)
class Progress:
    run_ids: list[str]
    done: int
    total: int
    cost_usd: float | None


class JudgeOptions(TypedDict, total=False):
    model: str | None
    """The judge, in place of the eval file's."""
    base_url: str | None
    api_key_env: str | None
    rubric: str | None
    """A built-in name or a path, in place of the eval file's."""
    on_note: Callable[[str], None]
    """Told which judge is used, how columns were read, and the like. By default they go to standard error."""
    on_progress: Callable[[Progress], None]


class RunOptions(JudgeOptions, total=False):
    resume: bool
    versions: Sequence[str] | None
    tags: Sequence[str] | None
    categories: Sequence[str] | None
    ids: Sequence[str] | None
    limit: int | None
    repeats: int | None
