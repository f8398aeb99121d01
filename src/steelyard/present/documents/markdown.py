"""An outline as Markdown. Tables stand for its charts, so that it is one file that reads anywhere."""

from collections.abc import Iterator

from steelyard.present.documents import outline
from steelyard.present.documents.outline import Block, Document
from steelyard.present.markdown import escaped, table


def write(document: Document) -> bytes:
    blocks = [outline.Heading(document.title, 1, document.subtitle), *document.blocks]
    return ("\n\n".join(text for block in blocks if (text := "\n".join(_lines(block)))) + "\n").encode()


def _lines(block: Block) -> Iterator[str]:
    match block:
        case outline.Heading():
            yield f"{'#' * block.level} {escaped(block.text, inline=True)}"
            if block.note:
                yield f"\n{escaped(block.note)}"
        case outline.Lead():
            yield f"**{escaped(block.text, inline=True)}**"
        case outline.Paragraph():
            yield escaped(block.text)
        case outline.Table():
            yield from table(block.header, block.rows)
        case outline.Charts(table=outline.Table() as figures):
            yield from _lines(figures)
        case outline.Entries():
            for entry in block.entries:
                yield f"- {_labelled(entry.label, entry.after_label())}"
                yield from (f"  - {escaped(detail)}" for detail in entry.details)
        case outline.Quote():
            yield f"> {_labelled(block.label, block.text)}"


def _labelled(label: str, text: str) -> str:
    return f"**{escaped(label, inline=True)}:** {escaped(text, inline=True)}" if label else escaped(text)
