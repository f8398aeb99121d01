"""From a page's bytes to characters. Servers often declare the wrong encoding, or none."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

from charset_normalizer import from_bytes

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARED = re.compile(rb"""<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,200}?encoding)\s*=\s*["']?([\w-]+)""", re.I)
# As browsers do, since pages use more characters than the encoding that they name has.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}
_WESTERN = ("ascii", "iso8859-1", "cp1252")
_LEGACY = ["gb18030", "cp950", "cp932", "euc_jp", "cp949", "cp1251", "cp1252"]


def decode(data: bytes, charset: str | None = None) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # Other encodings are hardly ever valid UTF-8 by chance.
    if b"\0" not in data and b"\x1b" not in data:
        with suppress(UnicodeError):
            return data.decode()
    beyond_ascii = len(data.translate(None, bytes(range(128))))
    for encoding in (*_declared(data, charset), "utf-8"):
        with suppress(UnicodeError, LookupError):
            text = data.decode(encoding, "replace")
            # A teaser cut in the middle of a character does not make the encoding wrong.
            if text.count("\ufffd") <= beyond_ascii // 20:
                return text
    return data.decode(_guess(data, beyond_ascii), "replace")


def _declared(data: bytes, charset: str | None) -> Iterator[str]:
    inside = _DECLARED.search(data[:20_000])
    for label in (charset, inside[1].decode() if inside else None):
        with suppress(LookupError, ValueError):
            name = codecs.lookup((label or "").casefold().removeprefix("x-")).name
            # Servers say Latin-1 by default, and any bytes at all are valid in it.
            if name not in _WESTERN:
                yield _WIDER.get(name, name)


def _guess(data: bytes, beyond_ascii: int) -> str:
    # Western accents stand alone among ASCII letters.
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data))) * 4 <= beyond_ascii:
        return "cp1252"
    # Statistics are unsure of a short text, and this narrow encoding seldom fits by chance.
    with suppress(UnicodeError):
        data.decode("gb2312")
        return "gb18030"
    match = from_bytes(re.sub(rb"<[^<>]*>", b" ", data), cp_isolation=_LEGACY, preemptive_behaviour=False).best()
    return match.encoding if match else "gb18030"
