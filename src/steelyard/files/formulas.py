"""Formulas that a program wrote and no spreadsheet has worked out. The workbook's reader takes them for blanks."""

import re
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from steelyard.files.unpacking import column_number

_FORMULA = re.compile(
    rb"<c (?P<attributes>[^<>]{0,200})>\s*<f\b[^<>]{0,200}(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v>(?P<zero>0)?</v>)?\s*</c>"
)
_PLACE = re.compile(rb'\br="([A-Z]{1,3})(\d{1,9})"')


def unsaved_formulas(path: Path, sheet: str) -> list[tuple[int, int]]:
    """The row's number and the column's index of each."""
    with ZipFile(path) as archive:
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return []
        book, links = (fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels"))
        link_ids = [
            value
            for each in book.iterfind("{*}sheets/{*}sheet")
            for key, value in each.items()
            if each.get("name") == sheet and key.endswith("}id")
        ]
        ends = tuple(link.get("Target", "") for link in links if link.get("Id") in link_ids)
        xml = next((archive.read(name) for name in archive.namelist() if f"/{name}".endswith(ends)), b"")
    if b"</f>" not in xml:
        return []
    # XlsxWriter puts 0 for each value, and asks the spreadsheet to work them all out.
    zeros_stand_in = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    return [
        (int(place[2]), column_number(place[1]) - 1)
        for cell in _FORMULA.finditer(xml)
        # A formula that gave "" is marked as text.
        if (zeros_stand_in if cell["zero"] else b't="str"' not in cell["attributes"])
        and (place := _PLACE.search(cell["attributes"]))
    ]
