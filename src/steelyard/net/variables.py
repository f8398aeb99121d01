"""A service's key and address, from the environment."""

import os

from steelyard.errors import InputError
from steelyard.net.http import checked_url


def key_in(variable: str) -> str:
    """Empty where it is not set."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def url_in(variable: str) -> str | None:
    url = os.environ.get(variable, "").strip()
    try:
        return checked_url(url) if url else None
    except ValueError as error:
        raise InputError(f"{variable} is not a URL: {error}.") from None
