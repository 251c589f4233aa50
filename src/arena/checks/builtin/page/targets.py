"""Which files of a tree are the pages to look at."""

import re

from arena.checks.builtin.files import Files
from arena.checks.builtin.markdown import MARKDOWN
from arena.checks.builtin.report import Report
from arena.checks.context import Context

HTML = (".html", ".htm")
_LOOKS = (".css", ".js", ".mjs", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".woff2")
_NOT_OURS = r"(^|/)(\.[^/]+|node_modules|vendor)/"
# A page that nobody named or touched is a sample, and a site may have thousands.
_MAX_UNTOUCHED = 20


def named(patterns: tuple[str, ...], files: Files, report: Report) -> list[str]:
    pages: list[str] = []
    for pattern in patterns:
        found = files.matching(pattern) or files.matching(f"{pattern}/index.html")
        found = [path for path in found if _is_page(path) or path == files.locate(pattern)]
        found = [path for path in found if files.read(path) is not None]
        if not found:
            report.missing(files.locate(pattern))
        pages += found
    return list(dict.fromkeys(pages))


def affected(context: Context, files: Files, report: Report) -> list[str]:
    """The pages that the change touches; and the others, if it may have changed their look."""
    changed = {c.path for c in context.workspace.store.changes(context.base, context.tree)}
    pages = [p for p in files.listing if _is_page(p) and not re.search(_NOT_OURS, p)]
    touched = [path for path in pages if path in changed and _stands_alone(path, files)]
    if touched and not any(path.lower().endswith(_LOOKS) for path in changed):
        return touched
    others = [path for path in pages if path not in changed]
    html = [p for p in others if p.lower().endswith(HTML) and _stands_alone(p, files)]
    articles = [] if touched else [p for p in others if p.lower().endswith(MARKDOWN)]
    others = sorted(html or articles, key=lambda path: path.count("/"))
    if len(others) > _MAX_UNTOUCHED:
        report.measurements["untouched pages not examined"] = str(len(others) - _MAX_UNTOUCHED)
    return [*touched, *others[:_MAX_UNTOUCHED]]


def _is_page(path: str) -> bool:
    return path.lower().endswith((*HTML, *MARKDOWN))


def _stands_alone(path: str, files: Files) -> bool:
    """A server's template means nothing to a browser."""
    text = files.text(path)
    if text is None:
        return False
    return path.lower().endswith(MARKDOWN) or not re.search(r"\{%.*%\}|<%.*%>", text)
