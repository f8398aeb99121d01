"""From HTML to text.

All is kept but what is plainly not content. Extractors that pick out "the article" drop captions, side boxes
and later sections, and a dropped paragraph turns a true claim into an unsupported one.
"""

import re

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, document_fromstring

from steelyard.pages import walls
from steelyard.pages.page import Unreadable
from steelyard.text.jsontext import loads_or_none

_NOT_TEXT = ("script", "style", "title", "iframe", "select", "annotation", "rt", "rp")
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "nav", "noscript", "ol"),
    *("p", "pre", "section", "summary", "table", "tr", "ul", "h1", "h2", "h3", "h4", "h5", "h6"),
)
_MENU = re.compile(r"(?<![a-z])(nav|navbar|navigation|menu|breadcrumbs?|footer|header|banner|sidebar|share)(?![a-z])")
_CONSENT = re.compile(r"cookie[-_]?(banner|bar|consent|notice)|onetrust|consent[-_]?(banner|dialog)")
_HIDDEN = re.compile(r"display:\s*none|visibility:\s*hidden")
_PAID = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.I)
_REFRESH = re.compile(r"\s*\d(?:\.\d*)?\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.I)
_BREAK = "\u2029"


class Forwarded(Unreadable):
    """The page only sends the browser on to another."""

    def __init__(self, target: str) -> None:
        super().__init__("The page only forwards to another.")
        self.target = target


def html_text(source: str) -> str:
    """Raises Unreadable for a page that stands in the place of the one that was cited."""
    root = _parse(source)
    title = " ".join((root.findtext("head/title") or "").split())
    described = _described_article(root)
    # Before the clues to it are stripped.
    suspicion = _suspicion(root)
    etree.strip_elements(root, *_NOT_TEXT, with_tail=False)
    for element in root.findall("body//*"):
        if _is_furniture(element):
            element.drop_tree()
    _mark_structure(root)

    # As a rule this is a plea for JavaScript, but some forums keep the whole thread in it.
    fallback = "\n".join(map(_lines, root.iter("noscript")))
    etree.strip_elements(root, "noscript", with_tail=False)
    text = _lines(root)
    for other in (fallback, described):
        if walls.prose_size(other) > max(walls.prose_size(text), walls.NOTICE):
            text = f"{text}\n{other}".strip()

    if suspicion and not walls.prose_size(text):
        if isinstance(suspicion, Forwarded):
            raise suspicion
        if len(text) < walls.NOTICE:
            walls.check(text or fallback or "-", title)
            raise suspicion
    walls.check(text, title, paid=bool(_PAID.search(source)))
    return text if title in text else f"# {title}\n{text}"


def _parse(source: str) -> HtmlElement:
    # Browsers show what follows these closing tags, and lxml does not.
    source = re.sub(r"</(?:body|html)\s*>|[\x00-\x08\x0b\x0c\x0e-\x1f]", "", source, flags=re.I)
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        root = document_fromstring(source.encode(errors="replace"), parser)
    except etree.LxmlError:
        raise Unreadable(walls.EMPTY) from None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable("The page is nested too deeply to be read in full.")
    # lxml reads control characters, written as &#12;, but refuses to write them back.
    for node in root.xpath("//text()") if "&#" in source else ():
        if (plain := re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", node)) != node:
            setattr(node.getparent(), "tail" if node.is_tail else "text", plain)
    return root


def _suspicion(root: HtmlElement) -> Unreadable | None:
    """What the page is, should it turn out to say nothing."""
    for meta in root.iter("meta"):
        if meta.get("http-equiv", "").lower() == "refresh" and (found := _REFRESH.match(meta.get("content", ""))):
            return Forwarded(found[1])
    if root.xpath("//*[contains(@class, 'captcha') or contains(@class, 'cf-turnstile') or contains(@src, 'captcha')]"):
        return Unreadable(walls.CAPTCHA)
    if root.xpath("//input[@type='password']"):
        return Unreadable(walls.LOG_IN)
    mounts = root.xpath("//app-root | //div[@id='root' or @id='app' or @id='__next' or @id='__nuxt']")
    if any(not mount.text_content().strip() for mount in mounts):
        return Unreadable(walls.SCRIPT)
    if root.xpath("//script") and not root.xpath("//body//text()[normalize-space()][not(parent::script)]"):
        return Unreadable(walls.SCRIPT)
    return None


def _described_article(root: HtmlElement) -> str:
    """Pages that draw themselves with JavaScript often give search engines the text as JSON-LD."""
    data = "".join(root.xpath("//script[@type='application/ld+json']/text()"))
    found = re.search(r'"articleBody"\s*:\s*("(?:[^"\\]|\\.)*+")', data)
    return (loads_or_none(found[1]) or "") if found else ""


def _is_furniture(element: HtmlElement) -> bool:
    # A name alone is not enough: "header" may hold the lead paragraph, and "share" a market share.
    name = f"{element.tag!s} {element.get('role', '')} {element.get('id', '')} {element.get('class', '')}".lower()
    if _MENU.search(name) and element.tag in _BLOCKS and _is_only_links(element):
        return not _holds_article(element)
    if _CONSENT.search(name) and not _holds_article(element):
        return len(text := element.text_content()) < 1000 and "cookie" in text.lower()
    # Tabs and folded sections are hidden too, and they are content.
    if "hidden" in element.attrib or _HIDDEN.search(element.get("style", "")):
        return len(text := element.text_content()) < walls.NOTICE and walls.has_notice(text)
    return False


def _holds_article(element: HtmlElement) -> bool:
    return next(element.iter("h1", "article", "main"), None) is not None


def _is_only_links(element: HtmlElement) -> bool:
    linked = sum(len("".join(link.text_content().split())) for link in element.iter("a"))
    unlinked = len("".join(element.text_content().split())) - linked
    return linked > 3 * unlinked and unlinked < 80


def _mark_structure(root: HtmlElement) -> None:
    for pre in root.iter("pre"):
        for element in pre.iter():
            element.text = (element.text or "").replace("\n", _BREAK)
            element.tail = (element.tail or "").replace("\n", _BREAK)
    # A row stays on one line, with its label. A table that only lays out the page has no such rows.
    inline: set[HtmlElement] = set()
    for row in root.iter("tr"):
        cells = [cell for cell in row if cell.tag in ("td", "th")]
        if len(cells) > 1 and row.find(".//table") is None and all(len(cell.text_content()) < 500 for cell in cells):
            inline.update(row.iterdescendants())
            for cell in cells:
                _wrap(cell, "| ", " |" if cell is cells[-1] else " ")
    for element in root.iter(*_BLOCKS, "td", "th", "button", "label", "text"):
        if element in inline or element.tag in ("button", "label", "text"):
            _wrap(element, " ", " ")
        elif heading := re.fullmatch(r"h(\d)", str(element.tag)):
            _wrap(element, f"{_BREAK}{'#' * int(heading[1])} ", _BREAK)
        else:
            _wrap(element, _BREAK, _BREAK)
    # Or 10<sup>6</sup> would read as 106.
    for element in root.iter("sup"):
        if re.match(r"[-−+]?\d", element.text_content()):
            _wrap(element, "^", "")


def _wrap(element: HtmlElement, before: str, after: str) -> None:
    element.text = before + (element.text or "")
    element.tail = after + (element.tail or "")


def _lines(element: HtmlElement) -> str:
    lines = (" ".join(line.split()) for line in element.text_content().split(_BREAK))
    return "\n".join(line for line in lines if line.strip("#| "))
