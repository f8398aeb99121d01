"""Files of labels: the gold set as it is exported, and people's own tables, wide or long."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steelyard.errors import InputError
from steelyard.files.cells import EXPORT_FIELDS, is_export
from steelyard.files.columns import Columns, normal
from steelyard.files.rows import read_rows
from steelyard.files.validation import validate
from steelyard.files.written import write_json_lines
from steelyard.nouns.label import Label, read_human
from steelyard.nouns.record import to_text
from steelyard.nouns.rubric import Rubric
from steelyard.text.jsontext import as_text
from steelyard.text.phrases import choices, shorten

_USUAL = {
    "rater": "rater annotator reviewer labeller labeler 标注人 标注者 标注员 评分人 评审人",
    "note": "note notes comment comments 备注",
    "dimension": "dimension criterion aspect metric 维度",
    "score": "score rating label 分数 得分 评分",
}
_MEANINGS = {name: field for field, names in _USUAL.items() for name in names.split()}
_BLANKS = ("", "-", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none", "不适用")


@dataclass(slots=True)
class LabelRow:
    """A row of someone's own file: what names the answer, and its scores on each dimension."""

    place: str
    id: str
    version: str
    query: str
    response: str
    rater: str
    note: str
    scores: dict[str, list[float]]


class _LabelColumns(Columns):
    """Knows a label file's names too, by which a table's header and separator are found."""

    def __init__(self, given: Mapping[str, str], dimensions: Iterable[str]) -> None:
        super().__init__(given, agents_answer=False)
        self.dimensions = {normal(name): name for name in dimensions}

    def recognises(self, name: str) -> bool:
        return super().recognises(name) or normal(name) in _MEANINGS or normal(name) in self.dimensions


def write_gold(labels: Iterable[Label], path: Path) -> None:
    """Sorted, so that the same labels always make the same file."""
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"{path}: the gold set is written as JSON Lines. End the name with .jsonl.")
    ordered = sorted(labels, key=lambda each: (each.version, each.case_id, each.dimension, each.rater, each.key()))
    write_json_lines((label.plain() for label in ordered), path)


def read_gold(path: Path) -> list[Label] | None:
    """None if this is not an exported gold set."""
    found: list[Label] = []
    for place, row in read_rows(path, _LabelColumns({}, ())) if path.suffix.lower() == ".jsonl" else ():
        if not found and not (isinstance(row, dict) and "answer_key" in row):
            return None
        found.append(validate(Label, row, place))
    return found or None


def read_label_rows(path: Path, rubric: Rubric, names: Mapping[str, str]) -> Iterator[LabelRow]:
    """The rows that hold a score. `names` are the eval file's `columns`."""
    columns = _LabelColumns(names, rubric.dimensions)
    seen: dict[str, None] = {}
    found = False
    for place, row in read_rows(path, columns):
        if not isinstance(row, dict):
            raise InputError(f"{place}: expected a case's id with its scores, not {shorten(repr(row), 60)}.")
        seen |= dict.fromkeys(map(str, row))
        fields, wide = _sort_fields(row, columns)
        try:
            scores = read_human(_long(place, fields, columns), rubric)
            for more in (fields.get("human"), wide):
                scores |= read_human(more, rubric)
        except ValueError as error:
            raise InputError(f"{place}: {error}. Mend it, or leave it blank.") from None
        if scores:
            found = True
            named = ("id", "version", "query", "response", "rater", "note")
            yield LabelRow(place, **{name: as_text(to_text(fields.get(name))).strip() for name in named}, scores=scores)
    if not found:
        raise InputError(
            f"{path}: there are no labels in it. Give each row an `id` and a score under a dimension's name "
            f"({', '.join(rubric.dimensions)}), or a `dimension` and a `score`. "
            f"Its columns are: {shorten(', '.join(seen), 200) or 'none'}."
        )


def _sort_fields(row: dict[Any, Any], columns: _LabelColumns) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our fields, and the scores that stand under dimensions' names; both without blanks."""
    # An export's `overall` is the judge's.
    exported = is_export(row)
    cells = {str(name): cell for name, cell in row.items() if not (exported and name in EXPORT_FIELDS)}
    meanings = columns.meanings(cells)
    fields, wide = {}, {}
    for name, cell in cells.items():
        blank = cell is None or (isinstance(cell, str) and cell.strip().casefold() in _BLANKS)
        if dimension := columns.dimensions.get(normal(name)):
            wide[dimension] = None if blank else cell
        elif field := meanings.get(name) or _MEANINGS.get(normal(name)):
            fields[field] = None if blank and field in ("score", "human") else cell
    return fields, wide


def _long(place: str, fields: dict[str, Any], columns: _LabelColumns) -> Any:
    """The score of a row in long form, as a `human` field would hold it."""
    score, name = fields.get("score"), as_text(to_text(fields.get("dimension"))).strip()
    if score is None or not name:
        return score if "dimension" in fields or len(columns.dimensions) == 1 else None
    if normal(name) not in columns.dimensions:
        raise InputError(f"{place}: the rubric has no dimension '{name}'. {choices(name, columns.dimensions.values())}")
    return {columns.dimensions[normal(name)]: score}
