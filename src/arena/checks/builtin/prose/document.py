"""Parses a document into passages, headings, links and examples, each with its line."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from arena.checks.builtin.fetch import visible_text
from arena.checks.builtin.markdown import HTML, MARKDOWN, plain, tokens_of

if TYPE_CHECKING:
    from markdown_it.token import Token

DOCUMENTS = (*MARKDOWN, *HTML, ".txt", ".rst", ".adoc")
URL = r"https?://[^\s<>\"'`，。；、（）“”]*[^\s<>\"'`，。；、（）“”.,;:!?)\]]"
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_CJK}]|[^\W_{_CJK}]+(?:['’.,-][^\W_{_CJK}]+)*"


@dataclass(frozen=True)
class Passage:
    line: int
    # Code spans stand as a backtick, since what they hold is neither a quotation nor a claim.
    text: str
    is_quoted: bool = False
    is_heading: bool = False


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    title: str


@dataclass(frozen=True)
class Example:
    # Of the first line of code.
    line: int
    info: str
    code: str


@dataclass
class Document:
    passages: list[Passage] = field(default_factory=list)
    headings: list[Heading] = field(default_factory=list)
    links: list[tuple[int, str]] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    examples: list[Example] = field(default_factory=list)
    # Words, with each Chinese character as one. Code blocks, comments and addresses do not count.
    length: int = 0

    def has_text_under(self, heading: Heading) -> bool:
        later = (
            h.line for h in self.headings if h.line > heading.line and h.level <= heading.level
        )
        end = next(later, 10**9)
        lines = [p.line for p in self.passages if p.text.strip() and not p.is_heading]
        lines += [example.line for example in self.examples] + [line for line, _ in self.links]
        return any(heading.line < line < end for line in lines)


def read(path: str, text: str) -> Document:
    document = Document()
    if path.lower().endswith(MARKDOWN):
        _read_markdown(tokens_of(text), document)
    elif path.lower().endswith(HTML):
        _read_html(text, 1, document)
    else:
        _read_plain(text, document)
    return document


def length_of(text: str) -> int:
    return len(re.findall(_WORD, unicodedata.normalize("NFC", re.sub(URL, " ", text))))


def _read_markdown(tokens: "list[Token]", document: Document) -> None:
    depth, line = 0, 1
    for before, token in zip([None, *tokens], tokens, strict=False):
        line = token.map[0] + 1 if token.map else line
        depth += token.nesting if token.tag == "blockquote" else 0
        if token.type in ("fence", "code_block"):
            document.examples.append(Example(line + 1, token.info.strip(), token.content))
        elif token.type == "html_block":
            _read_html(token.content, line, document)
        elif token.type == "inline":
            is_heading = before is not None and before.type == "heading_open"
            if before and is_heading:
                document.headings.append(Heading(line, int(before.tag[1]), plain(token)))
                document.anchors.add(str(before.attrGet("id")))
            _read_inline(token, line, document)
            document.passages.append(Passage(line, plain(token, code=False), depth > 0, is_heading))
            document.length += length_of(plain(token))


def _read_inline(inline: "Token", line: int, document: Document) -> None:
    inside_link = 0
    for child in inline.children or ():
        line += child.type in ("softbreak", "hardbreak")
        inside_link += child.nesting if child.tag == "a" else 0
        if child.type in ("link_open", "image"):
            document.links.append((line, str(child.attrGet("href") or child.attrGet("src") or "")))
        elif child.type == "html_inline":
            _read_tags(child.content, line, document)
        elif child.type == "text" and not inside_link:
            document.links += [(line, url) for url in re.findall(URL, child.content)]


def _read_html(text: str, first: int, document: Document) -> None:
    hidden = r"(?is)<!--.*?(?:-->|\Z)|<(script|style|pre)\b.*?(?:</\1>|\Z)"
    text = re.sub(hidden, lambda found: "\n" * found[0].count("\n"), text)
    _read_tags(text, first, document)
    line = first
    for piece in re.split(r"(?i)(?=</?(?:h[1-6]|p|li|div|td|th|blockquote)[\s>])", text):
        shown = visible_text(re.sub(r"(?is)<code\b.*?</code>", " ` ", piece))
        heading = "".join(re.findall(r"(?i)^<h([1-6])", piece))
        if heading:
            document.headings.append(Heading(line, int(heading), visible_text(piece)))
        if shown:
            is_quoted = piece.lower().startswith("<blockquote")
            document.passages.append(Passage(line, shown, is_quoted, bool(heading)))
            document.length += length_of(shown)
        line += piece.count("\n")


def _read_tags(text: str, first: int, document: Document) -> None:
    for line, row in enumerate(text.split("\n"), first):
        for name, _, value in re.findall(
            r"""(?i)(?<![\w-])(href|src|id|name)=(["'])(.*?)\2""", row
        ):
            if name.lower() in ("id", "name"):
                document.anchors.add(html.unescape(value))
            else:
                document.links.append((line, html.unescape(value)))


def _read_plain(text: str, document: Document) -> None:
    line = 1
    for block in text.split("\n\n"):
        document.passages.append(Passage(line, block))
        line += block.count("\n") + 2
    for at, row in enumerate(text.split("\n"), 1):
        document.links += [(at, url) for url in re.findall(URL, row)]
    document.length = length_of(text)
