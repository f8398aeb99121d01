"""How a row with lists and mappings lies in the cells of a table, in both directions."""

import re
from collections.abc import Mapping
from typing import Any

from steelyard.files.columns import normal
from steelyard.text.jsontext import as_text, dumps, loads, loads_or_none

XLSX_CELL_LENGTH = 32_767

_MUST_BE_JSON = {"messages", "checks", "judges", "usage"}
_MAY_BE_JSON = {"context", "turns", "tags", "expected", "expected_actions", "human", "metadata"}
_SPREAD = {"human", "judges", "scores", "explanations"}
_CONTINUED = re.compile(r"(.+) \(continued \d+\)")
# Our reader would take the first two for JSON, and XlsxWriter the last for its own markup.
_LOOKS_SPECIAL = re.compile(r"[\[{']|<r>")
_LOOKS_LIKE_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")


def spread(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row with a column for each score and each explanation."""
    flat = {name: value for name, value in row.items() if name not in ("scores", "explanations")}
    return flat | {f"{name}.{key}": value for name in ("scores", "explanations") for key, value in row[name].items()}


def to_cells(row: Mapping[str, Any], *, workbook: bool) -> dict[str, Any]:
    """Text that is too long for a workbook's cell goes on in further columns."""
    cells: dict[str, Any] = {}
    for column, value in spread(row).items():
        if isinstance(value, str):
            value = guard(value, workbook=workbook)
        elif isinstance(value, list | dict):
            value = dumps(value)
        cells[column] = value
        if workbook and isinstance(value, str) and len(value) > XLSX_CELL_LENGTH // 2:
            # A spreadsheet counts an emoji as two characters.
            size = XLSX_CELL_LENGTH if max(value) <= "\uffff" else XLSX_CELL_LENGTH // 2
            for number, start in enumerate(range(0, len(value), size)):
                cells[f"{column} (continued {number})" if number else column] = value[start : start + size]
    return cells


def guard(text: str, *, workbook: bool) -> str:
    """Mark text that would be taken for something else, as spreadsheets do. A workbook types its cells itself."""
    special = _LOOKS_SPECIAL.match(text) or (not workbook and _LOOKS_LIKE_FORMULA.match(text))
    return f"'{text}" if special else text


def from_cells(cells: Mapping[str, Any], fields: Mapping[str, str], *, exported: bool) -> dict[str, Any]:
    """Undo `to_cells`, or read a table that a person made. Raises ValueError."""
    joined: dict[str, Any] = {}
    for column, cell in cells.items():
        if exported and (continued := _CONTINUED.fullmatch(column)):
            joined[continued[1]] = as_text(joined.get(continued[1])) + as_text(cell)
        else:
            joined[column] = cell
    row: dict[str, Any] = {}
    for column, cell in joined.items():
        head, dot, rest = column.partition(".")
        if dot and (head := normal(head)) in _SPREAD and column not in fields:
            target = row.get(head)
            if not isinstance(target, dict):
                target = row[head] = {}
            if head == "judges":
                judge, _, rest = rest.rpartition(".")
                target = target.setdefault(judge, {})
            if cell != "":
                target[rest.strip()] = _score(cell)
        else:
            row[column] = _value(column, cell, fields.get(column), exported)
    return row


def _score(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    parsed = loads_or_none(text.replace(",", ".") if _DECIMAL.fullmatch(text) else text)
    return text if parsed is None else parsed


def _value(column: str, cell: Any, field: str | None, exported: bool) -> Any:
    if not isinstance(cell, str):
        return cell
    if not exported:
        cell = cell.strip().replace("\r\n", "\n").replace("\r", "\n")
    elif cell.startswith("'"):
        return cell[1:]
    if field == "seconds" and cell:
        return _score(cell)
    if field in _MUST_BE_JSON and cell:
        try:
            return loads(cell)
        except ValueError as error:
            raise ValueError(f"the '{column}' cell must hold JSON: {error}") from None
    if (exported or field in _MAY_BE_JSON) and cell.startswith(("[", "{")):
        parsed = loads_or_none(cell)
        return cell if parsed is None else parsed
    return cell
