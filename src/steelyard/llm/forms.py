"""The next best form of a request that a server has refused."""

import re
from dataclasses import replace

from steelyard.llm.endpoint import Endpoint
from steelyard.llm.providers import Structure
from steelyard.llm.wire import Caching, Form

_NEXT: dict[Structure, Structure] = {"json_schema": "json_object", "json_object": "text"}
_STRUCTURE = re.compile(r"response.format|json.(schema|object|mode)|output_config|schema|grammar|structured")
_ROOM = re.compile(r"max_(completion_|output_)?tokens|in the completion|output tokens")
# These have no mode that takes a temperature. Other models are sent one until they refuse it.
_NO_TEMPERATURE = re.compile(r"o\d|gpt-[\d.]+-(astra|sol)")
_GPT = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)|o\d")
_CACHING = re.compile(r"cache_(key|options|breakpoint|control)|(content|system).{0,80}\bstr(ing)?\b")


def first_form(endpoint: Endpoint, structure: Structure | None, temperature: float | None) -> Form:
    refuses = endpoint.provider.wire == "anthropic" or _NO_TEMPERATURE.match(endpoint.model)
    return Form(
        structure or endpoint.provider.structure,
        None if refuses else temperature,
        endpoint.provider.limit_field,
        _caching(endpoint),
    )


def _caching(endpoint: Endpoint) -> Caching | None:
    if endpoint.provider.wire == "anthropic":
        return "breakpoint"
    # Many other servers go by this prefix, but not with these names.
    if endpoint.prefix != "openai" or not (gpt := _GPT.match(endpoint.model)):
        return None
    return "breakpoint" if (int(gpt[1] or 0), int(gpt[2] or 0)) >= (5, 6) else "key"


def blames_room(complaint: str) -> bool:
    """Whether the complaint names the room that was asked for the reply."""
    return bool(_ROOM.search(complaint))


def without_named(form: Form, complaint: str, first: Form) -> Form | None:
    """The form without the part that the complaint names."""
    if form.caching and _CACHING.search(complaint):
        return replace(form, caching="key" if form.caching == "breakpoint" and "cache_key" not in complaint else None)
    if "temperature" in complaint and form.temperature is not None:
        return replace(form, temperature=None)
    if form.limit_field and form.limit_field in complaint:
        other = "max_tokens" if form.limit_field == "max_completion_tokens" else "max_completion_tokens"
        return replace(form, limit_field=other if form.limit_field == first.limit_field else None)
    if form.structure in _NEXT and _STRUCTURE.search(complaint):
        return replace(form, structure=_NEXT[form.structure])
    return None


def plainer(form: Form) -> Form | None:
    """The form to try when the complaint names nothing."""
    if form.caching:
        return replace(form, caching=None)
    if form.structure in _NEXT:
        return replace(form, structure=_NEXT[form.structure])
    bare = Form("text", None, None)
    return None if form == bare else bare
