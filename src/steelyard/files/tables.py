"""A table from any format: finds the header, and gives each row below it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from steelyard.errors import InputError
from steelyard.files.cells import EXPORT_FIELDS, from_cells, is_export
from steelyard.files.columns import Columns, normal
from steelyard.text.jsontext import as_text

HEADER_WITHIN = 30
Rows = Iterator[tuple[str, Any]]


def below_header(records: Iterable[list[Any]], columns: Columns, path: Path) -> Rows:
    filled = ((number, row) for number, row in enumerate(records, 1) if any(map(_filled, row)))
    head = list(islice(filled, HEADER_WITHIN))
    if not head:
        return
    start = _header_at([row for _, row in head], columns)
    header = [as_text(cell).strip() for cell in head[start][1]]
    names = Counter(normal(name) if columns.recognises(name) else name for name in header if name)
    if twice := next((name for name, times in names.items() if times > 1), None):
        raise InputError(f"{path}, row {head[start][0]}: two columns are named '{twice}'. Rename one.")
    if exported := is_export(header):
        header = [name.removeprefix("'") for name in header]
    fields = columns.mapping(filter(None, header))
    # A short row is blank in the columns that mean something. To fill in all would cost what the file does not hold.
    needed = [name for name in header if columns.recognises(name) or name in EXPORT_FIELDS]
    for number, row in chain(head[start + 1 :], filled):
        place = f"{path}, row {number}"
        if len(row) == len(header) and all(
            as_text(cell).strip() == name for cell, name in zip(row, header, strict=True)
        ):
            continue
        if any(map(_filled, row[len(header) :])):
            raise InputError(
                f"{place}: it has {len(row)} cells and the header has {len(header)}. "
                "Put quotes around text that holds the separator."
            )
        cells = {
            name or f"column {at + 1}": cell
            for at, (name, cell) in enumerate(zip(header, row, strict=False))
            if name or cell != ""
        }
        cells |= {name: "" for name in needed if name not in cells}
        try:
            yield place, from_cells(cells, fields, exported=exported)
        except ValueError as error:
            raise InputError(f"{place}: {error}.") from None


def known_names(row: Sequence[Any], columns: Columns) -> int:
    return sum(isinstance(cell, str) and len(cell) < 200 and columns.recognises(cell) for cell in set(row))


def _header_at(rows: Sequence[list[Any]], columns: Columns) -> int:
    """The row with the most known names. Under a row as wide as itself, one such name is only a word of a case."""
    best = most = widest = 0
    for at, row in enumerate(rows):
        known, width = known_names(row, columns), sum(map(_filled, row))
        if known > most and (width > widest or (not most and (known > 1 or widest == 1))):
            best, most = at, known
        widest = max(widest, width)
    return best


def _filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())
