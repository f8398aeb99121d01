"""From a page's bytes to characters."""

import chardet


def decode(data: bytes) -> str:
    """By the bytes and what the page says of itself, since servers often declare the wrong encoding."""
    return data.decode(chardet.detect(data, prefer_superset=True)["encoding"] or "utf-8", "replace")
