"""Each kind of judge, by the key that names it in an eval file."""

from typing import Any

from steelyard.files.validation import validate_kind
from steelyard.judges.embedded import EmbeddedSettings
from steelyard.judges.judge import JudgeSettings
from steelyard.judges.llm import LlmSettings
from steelyard.judges.panel import PanelSettings
from steelyard.judges.recorded import RecordedSettings

KINDS: dict[str, type[JudgeSettings]] = {
    "model": LlmSettings,
    "embedded": EmbeddedSettings,
    "recorded": RecordedSettings,
    "panel": PanelSettings,
}


def judge_settings(given: Any, place: str) -> JudgeSettings:
    """A name alone is a model's, or `embedded`."""
    if isinstance(given, dict) and list(given) == ["model"]:
        given = given["model"]
    if isinstance(given, str):
        given = {"embedded": None} if given.strip().casefold() == "embedded" else {"model": given}
    settings = validate_kind(KINDS, given, place)
    if isinstance(settings, PanelSettings):
        members = [judge_settings(each, f"{place}, member {number}") for number, each in enumerate(settings.panel, 1)]
        return PanelSettings(panel=members)
    return settings
