"""Parses Markdown as code hosts do: with tables, front matter and anchors on headings."""

import html
import re
from collections import Counter
from typing import TYPE_CHECKING

from arena.core.text import language_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

HTML = (".html", ".htm")
MARKDOWN = (".md", ".markdown")
_STYLE = """
body { margin: 0; font: 16px/1.6 system-ui, sans-serif; color: #1c1f23; background: #fff }
main { max-width: 46rem; margin: auto; padding: 1rem; overflow-wrap: break-word }
h1, h2, h3 { line-height: 1.25 }
a { color: #0550ae }
img, video, svg, iframe { max-width: 100% }
pre { padding: .75rem; background: #f3f4f6; white-space: pre-wrap }
pre.mermaid { padding: 0; background: none; white-space: normal }
pre.mermaid:not([data-mermaid]) { white-space: pre-wrap }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 4px solid #c9ced4 }
table { display: block; overflow-x: auto; border-collapse: collapse }
td, th { padding: .3rem .7rem; border: 1px solid #c9ced4 }
"""


def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tokens_of(text: str) -> "list[Token]":
    """Parse `text`, keeping its line numbers, and give every heading its anchor as `id`."""
    front = r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?=\n|\Z)"
    tokens = _parser().parse(re.sub(front, lambda m: "\n" * m[0].count("\n"), text, flags=re.S))
    seen: Counter[str] = Counter()
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            slug = re.sub(r"[^\w\- ]", "", plain(tokens[number + 1]).lower()).replace(" ", "-")
            token.attrSet("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return tokens


def plain(inline: "Token", *, code: bool = True) -> str:
    """Extract the visible text of one paragraph, heading or cell."""
    shown = ("text", "code_inline") if code else ("text",)
    gaps = {"softbreak": "\n", "hardbreak": "\n", "code_inline": " ` "}
    return "".join(
        child.content if child.type in shown else gaps.get(child.type, "")
        for child in inline.children or ()
    )


def as_page(text: str, title: str) -> str:
    """Render Markdown in a faultless frame, so that any fault found is the article's."""
    parser, tokens = _parser(), tokens_of(text)
    for token in tokens:
        if token.type == "table_open":
            token.attrSet("tabindex", "0")
        elif token.type == "fence" and token.info.lower().split()[:1] == ["mermaid"]:
            token.type = "html_block"
            token.content = f'<pre class="mermaid">{html.escape(token.content)}</pre>\n'
    return in_frame(parser.renderer.render(tokens, parser.options, {}), title, language_of(text))


def in_frame(body: str, title: str, language: str = "en") -> str:
    return (
        f'<!doctype html><html lang="{language}"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{html.escape(title)}</title><style>{_STYLE}</style><main>{body}</main></html>"
    )
