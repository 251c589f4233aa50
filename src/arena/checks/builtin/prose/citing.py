"""Fetches the pages that a document cites, where that is allowed, and keeps them as evidence."""

import re
from concurrent.futures import ThreadPoolExecutor

from arena.checks.builtin.fetch import MAX_SECONDS, FetchError, fetch_text
from arena.checks.builtin.prose.document import Document
from arena.checks.builtin.report import Observations
from arena.core.text import one_line
from arena.settings import Settings

MAX_PAGES = 30
# Any other failure may be the network's, or a site's dislike of programs.
_GONE = (404, 410)


class Cited:
    def __init__(self, settings: Settings, report: Observations) -> None:
        self._settings, self._report = settings, report
        self._pages: dict[str, str | FetchError] = {}

    def texts(self, path: str, document: Document) -> list[str]:
        """Fetch the text of each cited page. A page that is gone is a fault."""
        report = self._report
        web = [(line, url) for line, url in document.links if re.match(r"(?i)https?://", url)]
        lines = {url.partition("#")[0]: line for line, url in reversed(web)}
        self._fetch(sorted(lines, key=lines.__getitem__) if self._settings.allow_fetch else [])
        if unopened := len(lines.keys() - self._pages.keys()):
            report.measurements[f"{path} outside links, not opened"] = str(unopened)
        texts = []
        for url, line in lines.items():
            page = self._pages.get(url)
            if isinstance(page, str):
                texts.append(page)
                report.measurements[f"{url} says"] = _nearest(page, document, line)
            elif page and page.status in _GONE:
                title = report.say("builtin.link_dead", url=url)
                report.fault(f"{title} ({page.status})", url, file=path, line=line, quote=url)
            elif page:
                report.measurements[f"{url} could not be read"] = page.why
        return texts

    def _fetch(self, urls: list[str]) -> None:
        fresh = [url for url in urls if url not in self._pages][: MAX_PAGES - len(self._pages)]
        with ThreadPoolExecutor(6) as pool:
            for url, page in zip(fresh, pool.map(self._page, fresh), strict=True):
                self._pages[url] = page
                if isinstance(page, str):
                    self._report.attach(url, ".txt", page.encode(), "text/plain")

    def _page(self, url: str) -> str | FetchError:
        try:
            return fetch_text(url, self._settings, seconds=min(MAX_SECONDS, self._report.time_left))
        except FetchError as error:
            return error


def _nearest(page: str, document: Document, line: int) -> str:
    """Pick, for a reviewer, the page's sentences that best match the citing passage."""

    def terms(text: str) -> set[str]:
        return set(re.findall(r"[\u3400-\u9fff]|[a-z]{4,}|\d[\d.,]*\d", text.lower()))

    start = max((passage.line for passage in document.passages if passage.line <= line), default=0)
    wanted = terms(" ".join(p.text for p in document.passages if p.line == start))
    sentences = re.split(r"\n|(?<=[.!?]) |(?<=[。！？])", page)
    best = sorted(sentences, key=lambda sentence: -len(terms(sentence) & wanted))[:3]
    return one_line(" … ".join(filter(str.strip, best)), 600)
