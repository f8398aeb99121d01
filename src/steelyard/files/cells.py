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
# A spreadsheet would run the first four as formulas; a reader would take the next two for JSON.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@＝＋－＠\[{']|[\t\r]")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")


def to_cells(row: Mapping[str, Any], longest: int | None = None) -> dict[str, Any]:
    """Flatten a row. Text over `longest` goes on in further columns."""
    cells: dict[str, Any] = {}
    for name, value in row.items():
        parts = {f"{name}.{key}": part for key, part in value.items()} if name in ("scores", "explanations") else {name: value}
        for column, part in parts.items():
            cell = guard(part) if isinstance(part, str) else dumps(part) if isinstance(part, list | dict) else part
            cells[column] = cell
            if longest and isinstance(cell, str) and len(cell) > longest // 2:
                # A spreadsheet counts an emoji as two characters.
                size = longest if max(cell) <= "\uffff" else longest // 2
                for number, start in enumerate(range(0, len(cell), size)):
                    cells[f"{column} (continued {number})" if number else column] = cell[start : start + size]
    return cells


def guard(text: str) -> str:
    """Mark text that would otherwise be taken for something else, as spreadsheets do."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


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
