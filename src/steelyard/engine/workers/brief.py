"""What a worker is told of an eval: all but the suite, and no key."""

import os
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from steelyard.agents.kinds import agent_settings
from steelyard.engine.evalfile import Eval, EvalFile
from steelyard.engine.scorer import Scorer
from steelyard.errors import InputError
from steelyard.judges.kinds import judge_settings
from steelyard.nouns.check import Check
from steelyard.nouns.record import Record, function_name
from steelyard.nouns.rubric import Rubric
from steelyard.text.jsontext import digest
from steelyard.text.secrets import Secrets

_PACKAGE = Path(__file__).parents[2]
_KEY_REMEDY = (
    "Workers get their settings through the store, where no key may go. Put it in their environment, "
    "and name the variable: `api_key_env` for a model, ${NAME} for an HTTP agent."
)


class Brief(Record):
    folder: str
    """The eval file's, from where the command was given."""
    file: EvalFile
    agents: dict[str, Any]
    """By version, those that are to answer."""
    rubric: Rubric | None
    judge: Any
    case_checks: dict[str, list[Check]]
    check_code: list[str]

    @classmethod
    def of(cls, eval: Eval, live: list[str], scorer: Scorer, secrets: Secrets) -> Self:
        """Raises InputError for what cannot be handed to another machine."""
        folder, here = eval.folder.resolve(), Path.cwd().resolve()
        brief = cls(
            folder=folder.relative_to(here).as_posix() if folder.is_relative_to(here) else ".",
            file=eval.file.model_copy(update=dict.fromkeys(("suite", "agents", "rubric", "judge"))),
            agents={name: eval.agents[name] for name in live},
            rubric=eval.rubric,
            judge=eval.judge,
            case_checks=scorer.case_checks,
            check_code=sorted(scorer.checker.code.values()),
        )
        if function := _function_in(brief):
            raise InputError(
                f"{eval.place}: {function_name(function)} is a function object, which cannot be sent to a worker. "
                "Name it as 'module:function'."
            )
        if name := next((name for name in live if eval.agents[name].holds_key()), None):
            raise InputError(f"{eval.place}, agent '{name}': a key is written out in it. {_KEY_REMEDY}")
        if secrets.hide(brief.text()) != brief.text():
            raise InputError(f"{eval.place}: a key is written out in it. {_KEY_REMEDY}")
        return brief

    def text(self) -> str:
        # A key that is at its default may be the one that names a kind.
        return self.model_dump_json(exclude_unset=True)

    def eval(self, slots: int | None) -> Eval:
        """As this worker is to run it."""
        own = {"concurrency": slots} if slots else {}
        agents = {name: agent_settings(given | own, f"Agent '{name}'") for name, given in self.agents.items()}
        folder = Path(self.folder if os.path.isdir(self.folder) else "")
        return Eval(None, folder, self.file, agents, self.rubric, judge_settings(self.judge, "The judge"), "")


@cache
def release() -> str:
    """Two installs from a repository may have one version number and different code."""
    files = sorted(path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("*.py"))
    source = "".join((_PACKAGE / name).read_text(encoding="utf-8") for name in files)
    return f"{version('steelyard')}+{digest(source)[:8]}"


def _function_in(value: Any) -> Any:
    if isinstance(value, BaseModel | Mapping):
        return _function_in(list(dict(value).values()))
    if isinstance(value, list | tuple):
        return next(filter(None, map(_function_in, value)), None)
    return value if callable(value) else None
