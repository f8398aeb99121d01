"""markdown-it, set up to find a report's blocks and no more."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table

# Lists and quotes below this level are read as prose. At its own limit, the parser would skip the rest of the text.
_DEEPEST = 40


def block_parser() -> MarkdownIt:
    """A table comes as a `header` token and a `row` token for each row."""
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST}).enable("table")
    parser.block.ruler.at("table", _rows, {"alt": ["paragraph"]})
    parser.block.ruler.before("blockquote", "too_deep", _too_deep)
    # In a report, an indented line is prose far more often than code.
    return parser.disable(["code", "html_block", "reference", "inline", "text_join"])


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _rows(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser's own rule pads each row to the header's width, which can turn a kilobyte into 100,000 tokens."""
    is_table = table(state, start, end, silent=True)
    if silent or not is_table:
        return is_table
    state.push("header", "tr", 0).map = [start, start + 1]
    parent, state.parentType = state.parentType, "table"
    line, enders = start + 2, state.md.block.ruler.getRules("blockquote")
    while line < end and state.sCount[line] >= state.blkIndent and state.getLines(line, line + 1, 0, False).strip():
        if any(ends(state, line, end, True) for ends in enders):
            break
        state.push("row", "tr", 0).map = [line, line + 1]
        line += 1
    state.line, state.parentType = line, parent
    return True
