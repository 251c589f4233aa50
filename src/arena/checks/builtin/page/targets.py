"""Chooses which files of a tree are the pages to check."""

import re

from arena.checks.builtin.files import NOT_OURS, TreeFiles
from arena.checks.builtin.markdown import HTML, MARKDOWN
from arena.checks.builtin.page.kinds import MERMAID, SVG
from arena.checks.builtin.page.visuals import Visuals
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext

_LOOKS = (".css", ".js", ".mjs", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".woff2")
# A page that nobody named or touched is a sample, and a site may have thousands.
_MAX_UNTOUCHED = 20


def named(patterns: tuple[str, ...], files: TreeFiles, report: Observations) -> list[str]:
    pages: list[str] = []
    for pattern in patterns:
        found = files.matching(pattern) or files.matching(f"{pattern}/index.html")
        found = [path for path in found if _can_show(path) or path == files.locate(pattern)]
        found = [path for path in found if files.read(path) is not None]
        if not found:
            report.missing(files.locate(pattern))
        pages += found
    return list(dict.fromkeys(pages))


def affected(context: CheckContext, files: TreeFiles, report: Observations) -> list[str]:
    """List the pages that the change touches, and the others unless they are known to pass."""
    base = TreeFiles(context, context.base)
    changed = {c.path for c in context.workspace.store.changes(context.base, context.tree)}
    pages = _own_pages(files)
    # A page does not escape by gaining a template's tag, nor the last one by being removed.
    touched = [p for p in pages if p in changed and any(_stands_alone(p, f) for f in (files, base))]
    # A changed picture is seen in the articles that show it, or else by itself.
    touched += [p for p in Visuals(context).paths if _can_show(p) and p not in touched]
    known_good = context.baseline is not None and context.baseline.passed
    if touched and known_good and not any(path.lower().endswith(_LOOKS) for path in changed):
        return touched
    # An untouched README is no page of the product.
    seen = {*changed, *touched}
    others = _html([path for path in pages if path not in seen], files)
    gone = _html([path for path in _own_pages(base) if path not in files.listing], base)
    if gone and not others and not _html(touched, files):
        report.missing(gone[0])
    failed = {finding.file for finding in context.baseline.findings} if context.baseline else set()
    others.sort(key=lambda path: (path not in failed, path.count("/")))
    if len(others) > _MAX_UNTOUCHED:
        report.measurements["untouched pages not examined"] = str(len(others) - _MAX_UNTOUCHED)
    return [*touched, *others[:_MAX_UNTOUCHED]]


def _own_pages(files: TreeFiles) -> list[str]:
    return [path for path in files.listing if _is_page(path) and not re.search(NOT_OURS, path)]


def _html(paths: list[str], files: TreeFiles) -> list[str]:
    return [path for path in paths if path.lower().endswith(HTML) and _stands_alone(path, files)]


def _is_page(path: str) -> bool:
    return path.lower().endswith((*HTML, *MARKDOWN, *MERMAID))


def _can_show(path: str) -> bool:
    return _is_page(path) or path.lower().endswith(SVG)


def _stands_alone(path: str, files: TreeFiles) -> bool:
    """Tell a page that a browser can show from a server's template."""
    text = files.text(path)
    if text is None:
        return False
    return not path.lower().endswith(HTML) or not re.search(r"\{%.*%\}|<%.*%>", text)
