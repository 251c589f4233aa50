"""Chooses the files that `@prose` reads, and judges each document."""

import re
from functools import cached_property
from urllib.parse import unquote

from arena.checks.builtin.expectations import Expectations
from arena.checks.builtin.fetch import visible_text
from arena.checks.builtin.files import NOT_OURS, TreeFiles, line_of
from arena.checks.builtin.markdown import HTML, MARKDOWN
from arena.checks.builtin.prose import claims, document
from arena.checks.builtin.prose.citing import Cited
from arena.checks.builtin.prose.data import DATA, TABLES, judge_data
from arena.checks.builtin.prose.document import DOCUMENTS, Document, Passage
from arena.checks.builtin.prose.examples import run_examples
from arena.checks.builtin.prose.links import Links
from arena.checks.builtin.prose.options import ProseOptions
from arena.checks.builtin.report import Observations
from arena.checks.builtin.structured import Schema, load
from arena.checks.context import CheckContext
from arena.core.errors import UsageError
from arena.core.evidence import CheckRun
from arena.core.text import printable
from arena.languages.paths import name_of
from arena.messages import message

_NUMBERING = r"^\s*(\d+(\.\d+)*[.、)]?\s|\d+[.、)]|[IVX]+\.\s|[（(]?[一二三四五六七八九十]+[、)）])"
_NOT_PROSE = r"(^|/)(requirements|constraints|CMakeLists|robots)[^/]*\.txt$"


class Judge:
    def __init__(self, check: ProseOptions, context: CheckContext) -> None:
        self._check, self._context = check, context
        self._report = Observations(check.command, "prose", context)
        self._files, self._base = TreeFiles(context, context.tree), TreeFiles(context, context.base)
        self._expectations = Expectations(context, self._report)
        self._links = Links(self._files)
        self._cited = Cited(context.workspace.settings, self._report)
        self._documents = self._data = self._examples = 0

    def run(self) -> CheckRun:
        check, report = self._check, self._report
        if check.cited and not self._context.workspace.settings.allow_fetch:
            raise UsageError(
                "@prose --cited reads the cited pages, and fetching is off",
                "Set `allow_fetch = true` in your own settings, or give --source",
            )
        for path in self._named() if check.targets else self._changed():
            self._judge(path)
        if report.failed:
            return report.finish()
        unmet = (
            (check.asks_of_documents and not self._documents, "builtin.no_document"),
            (check.asks_of_data and not self._data, "builtin.no_data_file"),
            (check.runs_code and not self._examples, "builtin.no_code_block"),
        )
        for key in (key for is_unmet, key in unmet if is_unmet):
            report.fault(f"{check.command}: {report.say(key)}", message("en", key))
        if not report.examined and not check.targets:
            report.nothing_applies(report.say("builtin.no_document_changed"))
        return report.finish()

    def _named(self) -> list[str]:
        paths: list[str] = []
        for pattern in self._check.targets:
            inside = self._files.matching(f"{pattern}/**")
            found = self._files.matching(pattern) or [p for p in inside if p.endswith(MARKDOWN)]
            if not found:
                self._report.missing(self._files.locate(pattern))
            paths += found
        return list(dict.fromkeys(paths))

    def _changed(self) -> list[str]:
        context, check = self._context, self._check
        kinds = (*MARKDOWN, ".txt", ".rst", ".adoc", *(DATA if check.asks_of_data else ()))
        own = {path for name in check.protected for path in self._files.matching(name)}
        changes = context.workspace.store.changes(context.base, context.tree)
        paths = [c.path for c in changes if c.new and c.path.lower().endswith(kinds)]
        return [p for p in paths if p not in own and not re.search(f"{NOT_OURS}|{_NOT_PROSE}", p)]

    def _judge(self, path: str) -> None:
        report, data = self._report, self._files.read(path)
        report.examined += 1
        if data is None:
            report.missing(path)
        elif not (text := printable(self._files.text(path) or "")).strip():
            report.fault(report.say("builtin.empty", path=path), "empty", file=path)
        elif path.lower().endswith(DATA):
            self._data += 1
            judge_data(path, text, self._check, self._schema, report)
        elif path.lower().endswith(DOCUMENTS) or "." not in name_of(path):
            self._documents += 1
            self._judge_document(path, text)
        else:
            report.measurements[path] = f"{len(data):,} bytes; its content was not read"

    def _judge_document(self, path: str, text: str) -> None:
        read = document.read(path, text)
        # A file that the user did not name answers only for what the change brought.
        old = document.read(path, "" if self._check.targets else self._base.text(path) or "")
        self._judge_length(path, read.length)
        for title in self._check.sections:
            self._judge_section(path, text, read, title)
        self._judge_links(path, read, old)
        known = {link for _, link in old.links}
        fresh = Document(read.passages, links=[each for each in read.links if each[1] not in known])
        pages = self._cited.texts(path, read if self._is_grounded else fresh)
        if self._is_grounded:
            said = {passage.text for passage in old.passages}
            passages = [passage for passage in read.passages if passage.text not in said]
            self._judge_claims(path, text, passages, pages)
        if self._check.runs_code:
            count = run_examples(path, read.examples, self._context, self._report)
            self._report.measurements[f"{path} code blocks run"] = (
                f"{count} of {len(read.examples)}"
            )
            self._examples += count

    def _judge_length(self, path: str, length: int) -> None:
        report, least, most = self._report, self._check.min_length, self._check.max_length
        report.measurements[f"{path} length"] = f"{length} words or Chinese characters"
        if length < (least or 0) or (most is not None and length > most):
            wanted = f"≥ {least}" if length < (least or 0) else f"≤ {most}"
            title = report.say("builtin.words_must", path=path, length=length, wanted=wanted)
            report.fault(title, "length", file=path, expected=wanted)

    def _judge_section(self, path: str, text: str, read: Document, title: str) -> None:
        def is_it(heading: str) -> bool:
            return claims.bare(title) in map(
                claims.bare, (heading, re.sub(_NUMBERING, "", heading))
            )

        report, found = self._report, [h for h in read.headings if is_it(h.title)]
        if not path.lower().endswith((*MARKDOWN, *HTML)) and any(map(is_it, text.split("\n"))):
            return
        if not found:
            said = report.say("builtin.no_section", path=path, title=title)
            report.fault(said, f"section {title}", file=path)
        elif not any(map(read.has_text_under, found)):
            said = report.say("builtin.section_empty", title=title)
            report.fault(said, f"section {title}", file=path, line=found[0].line)

    def _judge_links(self, path: str, read: Document, old: Document) -> None:
        before = Links(self._base)
        excused = {link for _, link in old.links if before.is_broken(path, link)}
        for line, link in read.links:
            if link not in excused and self._links.is_broken(path, link):
                shown = unquote(link)
                title = self._report.say("builtin.link_broken", shown=shown)
                self._report.fault(title, f"link {link}", file=path, line=line, quote=shown)

    def _judge_claims(
        self, path: str, text: str, passages: list[Passage], pages: list[str]
    ) -> None:
        report, rows = self._report, text.split("\n")
        sums = [f"{value:f}" for passage in passages for value in claims.worked_out(passage.text)]
        sources = claims.Sources([*self._supplied, *pages, " ; ".join(sums)], self._tables)
        count = 0
        for passage in passages:
            quotes = claims.quotations(passage)
            figures = claims.figures(passage.text) if self._check.figures else []
            figures = [] if passage.is_heading else figures
            count += len(quotes) + len(figures)
            unfound = [quote for quote in quotes if not sources.hold_quote(quote)]
            unfound += [figure.text for figure in figures if not sources.hold_figure(figure)]
            for claim in unfound:
                below = line_of("\n".join(rows[passage.line - 1 :]), claim) or 1
                report.fault(
                    report.say("builtin.no_source_holds", claim=claim),
                    f"claim {claim}",
                    file=path,
                    line=passage.line + below - 1,
                    quote=claim,
                    expected=report.say("builtin.source_own_words"),
                )
        report.measurements[f"{path} quotations and figures checked"] = str(count)

    @property
    def _is_grounded(self) -> bool:
        return bool(self._check.sources or self._check.cited or self._context.task.materials)

    @cached_property
    def _supplied(self) -> list[str]:
        task, files = self._context.task, self._expectations
        texts = [task.text, *(material.text for material in task.materials)]
        for path in (path for name in self._check.sources for path in files.matching(name)):
            if path.lower().endswith((".pdf", ".doc", ".docx", ".xls", ".xlsx", ".pptx")):
                raise UsageError(
                    f"@prose cannot read {path}", "Save it as text or CSV, and name that"
                )
            text = files.text(path) or ""
            texts.append(visible_text(text) if path.lower().endswith(HTML) else text)
            if path.lower().endswith(MARKDOWN):
                texts.append("\n".join(p.text for p in document.read(path, text).passages))
        return texts

    @cached_property
    def _tables(self) -> set[str]:
        files = self._expectations
        paths = (path for name in self._check.sources for path in files.matching(name))
        return {files.text(path) or "" for path in paths if path.lower().endswith(TABLES)}

    @cached_property
    def _schema(self) -> Schema | None:
        path = self._base.locate(self._check.schema or "")
        if self._check.schema and (text := self._expectations.text(path)) is not None:
            with self._expectations.reading(path):
                return Schema(load(path, text))
        return None
