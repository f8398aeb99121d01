"""What English and Chinese text are measured and told apart by."""

HAN = r"[\u3000-\u303f\u4e00-\u9fff\uff00-\uffef]"
"""A pattern for a Chinese character or punctuation mark."""


def size(text: str) -> int:
    """In UTF-8 bytes, since a Chinese character says about as much as three letters."""
    return len(text.encode(errors="replace"))
