"""Each kind of judge, by the key that names it in an eval file."""

from typing import Any

from steelyard.files.validation import validate_kind
from steelyard.judges.embedded import EmbeddedSettings
from steelyard.judges.judge import JudgeSettings
from steelyard.judges.llm import LlmSettings
from steelyard.judges.recorded import RecordedSettings

KINDS: dict[str, type[JudgeSettings]] = {
    "model": LlmSettings,
    "embedded": EmbeddedSettings,
    "recorded": RecordedSettings,
}


def judge_settings(given: Any, place: str) -> JudgeSettings:
    """A name alone is a model's, or `embedded`."""
    if isinstance(given, dict) and list(given) == ["model"]:
        given = given["model"]
    if isinstance(given, str):
        given = {"embedded": None} if given.strip().casefold() == "embedded" else {"model": given}
    return validate_kind(KINDS, given, place)
