"""Keeps the environment's keys out of whatever is stored, shown or sent to a judge."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from steelyard.text.jsontext import dumps

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(_\d+)?$", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"auth|key|token$|secret|password|cookie|^sig|^code$", re.IGNORECASE)
_PARAMETER = re.compile(r"([^&=]+)=([^&]*)")
_SHORTEST = 8


class Secrets:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        for name, value in os.environ.items():
            if _SECRET_VARIABLE.search(name):
                self.add(name, value)

    def add(self, name: str, value: str) -> None:
        value = value.strip()
        # A stand-in such as "ollama" or "password" is also an ordinary word of an answer.
        ordinary = len(value) < _SHORTEST or (len(value) < 16 and (value.isalpha() or value.isdigit()))
        if not ordinary:
            for form in (value, dumps(value)[1:-1]):
                self._marks.setdefault(form, f"[redacted {name}]")
            # The longest first, since one key can begin with another.
            self._marks = dict(sorted(self._marks.items(), key=lambda item: -len(item[0])))

    def add_from_url(self, url: str) -> None:
        parts = urlsplit(url)
        for name, value in (("password", parts.password or ""), *parse_qsl(parts.query)):
            if is_secret_field(name):
                self.add(name, value)

    def hide(self, text: str) -> str:
        for value, mark in self._marks.items():
            text = text.replace(value, mark)
        return text

    def hide_parts(self, text: str) -> str:
        """Also hide pieces of keys, in a short text that may quote one in part."""
        text = self.hide(text)
        for value, mark in self._marks.items():
            starts = range(len(text) - _SHORTEST + 1)
            known = {at + n for at in starts if text[at : at + _SHORTEST] in value for n in range(_SHORTEST)}
            text = "".join(
                letter if at not in known else "" if at - 1 in known else mark for at, letter in enumerate(text)
            )
        return text

    def reveal(self, text: str) -> str:
        """Undo `hide`, for code on this machine that must see the text as it was."""
        for value, mark in reversed(self._marks.items()):
            text = text.replace(mark, value)
        return text


def is_secret_field(name: str) -> bool:
    """Whether a header, a URL parameter or a key of a request is named like a credential."""
    return bool(_SECRET_FIELD.search(name))


def public_url(url: str) -> str:
    """The URL without its login, and without the values of parameters such as `key`."""
    parts = urlsplit(url)
    query = _PARAMETER.sub(lambda pair: f"{pair[1]}=***" if is_secret_field(pair[1]) else pair[0], parts.query)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()
