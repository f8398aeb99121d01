"""From a page's bytes to characters."""

import chardet

from steelyard.files.text import without_long_ascii

_HEAD = 1024  # where a page declares its encoding


def decode(data: bytes) -> str:
    """By the bytes and what the page says of itself, since servers often declare the wrong encoding."""
    found = chardet.detect(data[:_HEAD] + without_long_ascii(data[_HEAD:]), prefer_superset=True)
    return data.decode(found["encoding"] or "utf-8", "replace")
