"""CSV, TSV and xlsx: finds the header, and gives each row below it."""

import csv
import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from steelyard.errors import InputError
from steelyard.files.cells import from_cells
from steelyard.files.columns import Columns, normal
from steelyard.files.text import open_text
from steelyard.nouns.answer import MAX_ANSWER_BYTES
from steelyard.text.jsontext import as_text

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_HEADER_WITHIN = 30
Rows = Iterator[tuple[str, Any]]


def read_delimited(path: Path, columns: Columns) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ANSWER_BYTES))
    with open_text(path) as file:
        usual = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        delimiter = max(usual, key=lambda delimiter: _fit(file, delimiter, columns))
        file.seek(0)
        yield from _below_header(_records(file, delimiter, path), columns, str(path))


def read_workbook(path: Path, columns: Columns) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: _grid(book.get_sheet_by_name(name, load_merged_cells=True), columns) for name in book.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"{path}: this cannot be read as a workbook ({error}). Save it again as .xlsx.") from None
    suites = [
        name for name, rows in sheets.items() if any("query" in _fields(row, columns) for row in rows[:_HEADER_WITHIN])
    ]
    if len(suites) > 1:
        raise InputError(f"{path}: several sheets hold cases ({', '.join(suites)}). Keep them on one sheet.")
    rows = sheets[suites[0]] if suites else next(iter(sheets.values()), [])
    yield from _below_header(([_plain(cell) for cell in row] for row in rows), columns, str(path))


def _grid(sheet: "CalamineSheet", columns: Columns) -> list[list[Any]]:
    """A cell that is merged down several rows, as a category often is, belongs to each of them."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and not _known([rows[top][left]], columns):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _records(file: TextIO, delimiter: str, path: Path) -> Iterator[list[str]]:
    done = 0
    try:
        for record in csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True):
            done += 1
            yield record
    except csv.Error as error:
        raise InputError(
            f"{path}, row {done + 1}: {error}. A cell that starts with a quote must end with one, "
            "and quotes inside it are doubled."
        ) from None


def _fit(file: TextIO, delimiter: str, columns: Columns) -> tuple[int, int]:
    """How well a delimiter suits the file: by the names that it reveals, then by the cells."""
    file.seek(0)
    try:
        head = list(islice(csv.reader(file, delimiter=delimiter, skipinitialspace=True), _HEADER_WITHIN))
    except csv.Error:
        return 0, 0
    header = max(head, key=lambda row: _known(row, columns), default=[])
    return _known(header, columns), len(header)


def _known(row: Sequence[Any], columns: Columns) -> int:
    return len({cell for cell in row if isinstance(cell, str) and len(cell) < 200 and columns.recognises(cell)})


def _fields(row: Sequence[Any], columns: Columns) -> set[str]:
    return set(columns.meanings(cell for cell in row if isinstance(cell, str)).values())


def _header_at(rows: Sequence[list[Any]], columns: Columns) -> int:
    """The row with the most known names. Under a row as wide as itself, one such name is only a word of a case."""
    best = most = widest = 0
    for at, row in enumerate(rows):
        known, width = _known(row, columns), sum(bool(as_text(cell).strip()) for cell in row)
        if known > most and (width > widest or (not most and (known > 1 or widest == 1))):
            best, most = at, known
        widest = max(widest, width)
    return best


def _below_header(records: Iterable[list[Any]], columns: Columns, path: str) -> Rows:
    filled = ((number, row) for number, row in enumerate(records, 1) if any(as_text(cell).strip() for cell in row))
    head = list(islice(filled, _HEADER_WITHIN))
    if not head:
        return
    start = _header_at([row for _, row in head], columns)
    header = [as_text(cell).strip() for cell in head[start][1]]
    names = Counter(normal(name) if columns.recognises(name) else name for name in header if name)
    if twice := next((name for name, times in names.items() if times > 1), None):
        raise InputError(f"{path}, row {head[start][0]}: two columns are named '{twice}'. Rename one.")
    exported = {"status", "overall", "passed"} <= set(header)
    if exported:
        header = [name.removeprefix("'") for name in header]
    fields = columns.mapping(filter(None, header))
    for number, row in chain(head[start + 1 :], filled):
        place = f"{path}, row {number}"
        if [as_text(cell).strip() for cell in row] == header:
            continue
        if any(as_text(cell).strip() for cell in row[len(header) :]):
            raise InputError(
                f"{place}: it has {len(row)} cells and the header has {len(header)}. "
                "Put quotes around text that holds the separator."
            )
        cells = {
            name or f"column {at + 1}": cell
            for at, (name, cell) in enumerate(zip(header, chain(row, [""] * len(header)), strict=False))
            if name or cell != ""
        }
        try:
            yield place, from_cells(cells, fields, exported=exported)
        except ValueError as error:
            raise InputError(f"{place}: {error}.") from None


def _plain(cell: Any) -> Any:
    """A workbook's cell as the value that its author sees."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return cell
