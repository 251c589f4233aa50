"""Finds what a change gives people to look at: articles with new figures, pages and pictures."""

import re
from collections.abc import Iterator
from functools import cached_property

from arena.checks.builtin.files import NOT_OURS, TreeFiles
from arena.checks.builtin.markdown import HTML, MARKDOWN
from arena.checks.builtin.page.kinds import DECKS, IMAGES, MERMAID, STYLES, SVG
from arena.checks.builtin.page.references import References, file_of, references, url_path
from arena.checks.context import CheckContext
from arena.languages.paths import is_code, is_test, name_of, suffix_of

_TEMPLATE_FOLDERS = r"(?i)(^|/)_?(templates?|layouts?|partials?|includes?|views|components)/"
_TEMPLATE = r"\A---\s*\n|\{%.*%\}|\{\{.*\}\}|<%|<\?(php|=)|\s(th:\w+|\*ng\w+)=|%[A-Z_]{4,}%"
_VERBATIM = r"(?is)<(script|style|pre|code)\b[^>]*>.*?</\1>|<div[^>]*\bmermaid\b.*?</div>"
_MARP = r"---\s*\n(?:(?!---).*\n)*?marp: *true"
_COMPILED = (".ts", ".tsx", ".jsx", ".vue", ".svelte", ".scss", ".less")
_MANIFESTS = ("package.json", "manifest.json", "composer.json")
# A shared style or picture shows on every page of a site, so a few of them stand for the rest.
_MAX_USERS = 3
_MAX_ASSETS = 200
_LARGEST_ICON = 64


class Visuals:
    def __init__(self, context: CheckContext) -> None:
        self._store, self._tree = context.workspace.store, context.tree
        self.files, self.base = TreeFiles(context, context.tree), TreeFiles(context, context.base)
        changes = self._store.changes(context.base, context.tree)
        removed = {change.old.id for change in changes if change.old and not change.new}
        self._touched = [change.path for change in changes]
        self._edited = [c.path for c in changes if c.new and c.new.id not in removed]
        self._edited = [path for path in self._edited if _is_ours(path)]

    @cached_property
    def paths(self) -> list[str]:
        """List the files to draw. A picture that one of the pages shows is seen there."""
        pages = [path for path in self._edited if self._is_page_to_see(path)]
        shown = {file for page in pages for file in self._used_by(page)}
        assets = [p for p in self._edited if suffix_of(p) in (*IMAGES, *STYLES) and p not in shown]
        for page, used in self._users(assets):
            pages.append(page)
            shown |= used
        alone = [p for p in self._edited if p not in shown and self._is_picture_to_see(p)]
        return list(dict.fromkeys((*pages, *alone)))

    @cached_property
    def has_program(self) -> bool:
        """Tell whether something in the project could build or serve its pages."""
        return any(
            name_of(path) in _MANIFESTS
            or (is_code(path) and suffix_of(path) not in (".js", ".mjs", ".sh"))
            for path in self.files.listing
            if _is_ours(path)
        )

    def old_figures(self, page: str) -> list[str]:
        """List the figures of an article that it had before, by their address or source."""
        if suffix_of(page) not in MARKDOWN:
            return []
        figures = _figures(page, self.files).items()
        return [name.strip() for name, content in figures if content in self._figures_before(page)]

    def is_deck(self, path: str) -> bool:
        """Tell slides that only their own program can draw."""
        text = self.files.text(path) if suffix_of(path) in MARKDOWN else None
        return suffix_of(path) in DECKS or bool(re.match(_MARP, text or ""))

    def is_unchanged(self, path: str) -> bool:
        return path in self.files.listing and path not in self._edited

    def _is_page_to_see(self, path: str) -> bool:
        if suffix_of(path) in MARKDOWN:
            figures = set(_figures(path, self.files).values())
            is_template = re.search(_TEMPLATE_FOLDERS, path)
            return bool(figures and not is_template and figures - self._figures_before(path))
        return suffix_of(path) in HTML and self._stands_alone(path)

    def _figures_before(self, path: str) -> set[str]:
        """List the base's figures here and in each changed article, since a figure may move."""
        return self._moved_figures | set(_figures(path, self.base).values())

    @cached_property
    def _moved_figures(self) -> set[str]:
        articles = (path for path in self._touched if suffix_of(path) in MARKDOWN)
        return {content for path in articles for content in _figures(path, self.base).values()}

    def _stands_alone(self, page: str) -> bool:
        """Tell a page from a template, a part of a page, and one that must be built or served."""
        text = self.files.text(page) or ""
        if re.search(_TEMPLATE, re.sub(_VERBATIM, "", text)):
            return False
        is_whole = re.search(r"(?i)<(!doctype|html|head|body|title)\b", text)
        if re.search(_TEMPLATE_FOLDERS, page) and (self.has_program or not is_whole):
            return False
        if not is_whole and any(map(is_code, self._store.mentioning(self._tree, name_of(page)))):
            return False
        code = [address for address in references(page, text).code if url_path(page, address)]
        files = [file_of(page, address, self.files.listing) for address in code]
        if any(file and suffix_of(file) in _COMPILED for file in files):
            return False
        return all(files) or not self.has_program

    def _used_by(self, page: str) -> set[str]:
        found = _references(page, self.files)
        files = (file_of(page, one, self.files.listing) for one in (*found.images, *found.code))
        return set(filter(None, files))

    def _users(self, assets: list[str]) -> Iterator[tuple[str, set[str]]]:
        """Yield the pages that use these files, each with those that it uses."""
        left = dict.fromkeys(assets[:_MAX_ASSETS], _MAX_USERS)
        named = self._store.mentioning(self._tree, *map(name_of, left))
        for page in sorted(filter(_is_ours, named), key=lambda path: path.count("/")):
            if suffix_of(page) not in (*HTML, *MARKDOWN) or not any(left.values()):
                continue
            used = {file for file in self._used_by(page) if left.get(file)}
            if used and (suffix_of(page) in MARKDOWN or self._stands_alone(page)):
                left |= {file: left[file] - 1 for file in used}
                yield page, used

    def _is_picture_to_see(self, path: str) -> bool:
        if suffix_of(path) != SVG:
            return suffix_of(path) in MERMAID or self.is_deck(path)
        text = self.files.text(path) or ""
        if re.search(_TEMPLATE, re.sub(_VERBATIM, "", text)) or _holds_only_definitions(text):
            return False
        return not (_is_icon(text) and any(map(_is_source, self._touched)))


def _is_ours(path: str) -> bool:
    return not (re.search(NOT_OURS, path) or is_test(path))


def _is_source(path: str) -> bool:
    return is_code(path) or suffix_of(path) in (*_COMPILED, *STYLES, *HTML)


def _references(page: str, files: TreeFiles) -> References:
    text = files.text(page) if page in files.listing else None
    has_none = not text or not re.search(r"(?i)!\[|<(img|svg|link|script)|mermaid", text)
    return References() if has_none else references(page, text or "")


def _figures(article: str, files: TreeFiles) -> dict[str, str]:
    """Map each figure's address or source to its content. A badge from another host is none."""
    found = _references(article, files)
    figures = {source: source.strip() for source in (*found.mermaid, *found.inline_svg)}
    for address in found.images:
        if file := file_of(article, address, files.listing):
            figures[address] = files.listing[file].id
        elif address.startswith("data:") or url_path(article, address):
            figures[address] = address
    return figures


def _holds_only_definitions(svg: str) -> bool:
    """Recognise a sprite sheet or a font, which shows nothing by itself."""
    rest, count = re.subn(r"(?s)<(defs|symbol|font)\b.*?</\1>", "", svg)
    return bool(count) and not re.search(r"<(?!svg|title|desc|metadata|style)\w", rest)


def _is_icon(svg: str) -> bool:
    root = re.search(r"<svg\b[^>]*>", svg)
    sizes = re.findall(
        r"""\s(?:width=["']|viewBox=["']\S+ \S+ )(\d{1,6})""", root[0] if root else ""
    )
    return "<text" not in svg and any(int(size) <= _LARGEST_ICON for size in sizes)
