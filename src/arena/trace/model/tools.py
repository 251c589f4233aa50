"""Gives a model read-only git tools, which reach the fix and its past and nothing later."""

import json
import re
from collections.abc import Callable
from typing import Any

from arena.agents.structured import as_text
from arena.core.chat import Tool, ToolCall
from arena.core.errors import ArenaError, UsageError
from arena.core.text import excerpt, one_line
from arena.formats.diff import PATCH_FLAGS, parse_patch, sections
from arena.formats.encoding import decode
from arena.trace.records import Trace
from arena.trace.repository import Repository, readable

_LINES_READ = 120
_LINES_TRACED = 20
_COMMITS_LISTED = 40
_FILES_SEARCHED = 8
_HEADING = ("--format=%h %cs %s", "--abbrev=12")
_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
_COMMIT = {"type": "string", "description": "A hash, or HASH^. The default is the fix's parent."}


def _tool(name: str, description: str, required: list[str], **own: object) -> Tool:
    properties = {**own, "commit": _COMMIT, "page": _NUMBER}
    return Tool(
        name, description, {"type": "object", "properties": properties, "required": required}
    )


TOOLS = (
    _tool(
        "show",
        "The message and diff of the fix or an earlier commit: all, under `path`, or only the "
        "hunks that hold `text`.",
        ["commit"],
        path=_TEXT,
        text=_TEXT,
    ),
    _tool(
        "read",
        f"{_LINES_READ} lines of a file at a commit, from `line` to `end`.",
        ["path"],
        path=_TEXT,
        line=_NUMBER,
        end=_NUMBER,
    ),
    _tool(
        "grep",
        "The lines that hold `text` at a commit, in all files or under `path`.",
        ["text"],
        text=_TEXT,
        regex=_FLAG,
        path=_TEXT,
    ),
    _tool(
        "search",
        "Commits that add or remove `text` (git log -S; -G if `regex`), or whose message matches "
        "`message`, oldest first. It searches the fixed files under all their names, or `path`: "
        "a file, a folder, or `.` for everything, which is slow.",
        [],
        text=_TEXT,
        regex=_FLAG,
        message=_TEXT,
        path=_TEXT,
    ),
    _tool(
        "history",
        "Every change to the lines from `line` to `end`, with diffs, oldest first (git log -L).",
        ["path", "line", "end"],
        path=_TEXT,
        line=_NUMBER,
        end=_NUMBER,
    ),
    _tool(
        "blame",
        "Who last changed the lines from `line` to `end`.",
        ["path", "line"],
        path=_TEXT,
        line=_NUMBER,
        end=_NUMBER,
    ),
)


class GitTools:
    def __init__(self, repo: Repository, found: Trace, message: str, characters: int) -> None:
        """`message` is what may be shown of the fix's own. `characters` is a page's length."""
        self._repo, self._found = repo, found
        self._message, self._characters = message, characters
        self._names: dict[tuple[str, str], list[str]] = {}

    def run(self, call: ToolCall) -> str:
        """Run a tool call. A mistake of the model's comes back as text that it can act on."""
        actions: dict[str, Callable[[dict[str, Any]], str]] = {
            "show": self._show,
            "read": self._read,
            "grep": self._grep,
            "search": self._search,
            "history": self._history,
            "blame": self._blame,
        }
        if call.name not in actions:
            return f"Error: there is no such tool. Use {', '.join(actions)} or answer."
        try:
            given = arguments(call)
            text = actions[call.name](given) or "Nothing found."
            return _page(text, whole_number(given.get("page")), self._characters)
        except ArenaError as error:
            return f"Error: {error}"

    def _show(self, given: dict[str, Any]) -> str:
        commit, text = self._commit(given), as_text(given.get("text"))
        (header,) = self._repo.headers([commit])
        message = self._message if commit == self._found.fix else header.message
        patch = self._repo.patch(commit, _paths(given))
        patch = _hunks_with(patch, text) if text else patch
        files = re.findall(r"(?m)^diff --git .* b/(.*)", patch)
        listed = f"Files: {excerpt(' '.join(files), 1000)}" if len(patch) > self._characters else ""
        return f"{excerpt(message.strip(), 2000)}\n{listed}\n{patch or 'No change matches.'}"

    def _read(self, given: dict[str, Any]) -> str:
        text = self._repo.file(self._commit(given), as_text(given.get("path")))
        if text is None:
            raise UsageError("That commit has no such file", "Find its name then with `grep`")
        first, last = _span(given, _LINES_READ)
        lines = text.split("\n")[:-1][first - 1 : last]
        return "\n".join(f"{number} {line}" for number, line in enumerate(lines, first))

    def _grep(self, given: dict[str, Any]) -> str:
        commit, kind = self._commit(given), "-E" if given.get("regex") is True else "-F"
        words = ("-I", "-n", "--no-textconv", kind, "-e", as_text(given.get("text")), commit)
        found = self._git("grep", *words, "--", *_paths(given))
        return "\n".join(line.removeprefix(f"{commit}:")[:300] for line in found.split("\n")[:-1])

    def _search(self, given: dict[str, Any]) -> str:
        commit = self._commit(given)
        text, message = as_text(given.get("text")), as_text(given.get("message"))
        is_regex = given.get("regex") is True
        pickaxe = [_pickaxe(text, is_regex)] if text else []
        words = [*pickaxe, *(["-i", "-E", f"--grep={message}"] if message else [])]
        paths = self._searched(commit, given) if text or given.get("path") or not message else []
        # The fix's own message may name the origin, so it is never searched.
        tip = self._found.parent if commit == self._found.fix else commit
        flags = (*_HEADING, "--no-merges", "--reverse", "--no-textconv")
        lines = self._git("log", *flags, *words, tip, "--", *paths).splitlines()
        half, extra = _COMMITS_LISTED // 2, len(lines) - _COMMITS_LISTED
        lines = lines[:half] + lines[half + max(extra, 0) :]
        if text:
            lines = [line + self._matches(line[:12], text, is_regex, paths) for line in lines]
        lines[half:half] = [f"[{extra} commits left out]"] * (extra > 0)
        return "\n".join(lines)

    def _searched(self, commit: str, given: dict[str, Any]) -> list[str]:
        """List the paths to search, each file with its earlier names."""
        fixed = list(dict.fromkeys(place.before_fix.file for place in self._found.locations))
        paths = _paths(given) if given.get("path") else fixed
        for path in paths[:_FILES_SEARCHED]:
            if (commit, path) not in self._names:
                self._names[commit, path] = self._repo.former_names(commit, path)
        earlier = (name for path in paths for name in self._names.get((commit, path), ()))
        return list(dict.fromkeys((*paths, *earlier)))

    def _matches(self, commit: str, text: str, is_regex: bool, paths: list[str]) -> str:
        """Show where a commit matched, which saves the model a step for most of them."""
        ask, found = self._repo.git.objects, []
        flags = ("--root", "--no-commit-id", "-M", *PATCH_FLAGS, _pickaxe(text, is_regex))
        for diff in parse_patch(ask("diff-tree", *flags, commit, "--", *paths).text)[:3]:
            for sign, blob, lines in (
                ("-", diff.old_blob, diff.removed),
                ("+", diff.new_blob, diff.added),
            ):
                # Git does the matching, since Python reads patterns differently.
                words = ("grep", "-h", "-E" if is_regex else "-F", "-e", text, blob)
                holding = set(ask(*words).text.split("\n")) - {""} if lines else set()
                for line in [line for line in lines if line in holding][:1]:
                    found.append(
                        f"\n    {readable(diff.path)} {sign} {one_line(readable(line), 110)}"
                    )
        return "".join(found[:3])

    def _history(self, given: dict[str, Any]) -> str:
        first, last = _span(given, _LINES_TRACED)
        span = f"-L{first},{last}:{as_text(given.get('path'))}"
        flags = ("--format=commit %h %cs %s", "--abbrev=12", "--no-textconv", "--no-ext-diff")
        log = self._git("log", *flags, span, self._past(given))
        log = re.sub(r"(?m)^(diff --git |--- ).*\n", "", log)
        return "".join(reversed(re.split(r"(?m)^(?=commit [0-9a-f]{12})", log)))

    def _blame(self, given: dict[str, Any]) -> str:
        span = "-L{},{}".format(*_span(given, _LINES_TRACED))
        flags = ("-w", "-M", "-s", "--abbrev=12", "--no-textconv", span)
        return self._git("blame", *flags, self._commit(given), "--", as_text(given.get("path")))

    def _git(self, *words: str) -> str:
        output = self._repo.git.objects(*words)
        # With no match, `grep` fails and says nothing.
        if not output.ok and output.error:
            raise UsageError(output.error)
        return decode(output.data)

    def _past(self, given: dict[str, Any]) -> str:
        commit = self._commit(given)
        if commit == self._found.fix:
            raise UsageError("The history of lines ends at the fix's parent", "Leave `commit` out")
        return commit

    def _commit(self, given: dict[str, Any]) -> str:
        name, found = as_text(given.get("commit")).strip(), self._found
        if not name:
            return found.parent
        commit = self._repo.find(name)
        is_named = commit in (found.fix, *visible_tips(self._repo, found))
        if commit and (is_named or self._repo.is_ancestor(commit, found.parent)):
            return commit
        raise UsageError("That is no ancestor of the fix", "Give a hash from the fix's past")


def visible_tips(repo: Repository, found: Trace) -> list[str]:
    """List the fix's parent, and the baseline unless it would lead to the fix and beyond."""
    base = found.baseline
    return [found.parent, *([base] if base and not repo.is_ancestor(found.fix, base) else [])]


def earlier_commit(repo: Repository, found: Trace, name: str) -> str | None:
    """Resolve an ancestor of the fix. Later and unknown commits both give None, to leak nothing."""
    commit = repo.find(name)
    return commit if commit and repo.is_ancestor(commit, found.parent) else None


def arguments(call: ToolCall) -> dict[str, Any]:
    try:
        given = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise UsageError("The arguments are not a JSON object")
    return given


def whole_number(value: object) -> int:
    """Read a number of a line or a page. Anything else counts as 1."""
    text = as_text(value)
    return max(1, int(text)) if text.isdecimal() and len(text) < 10 else 1


def _pickaxe(text: str, is_regex: bool) -> str:
    return f"{'-G' if is_regex else '-S'}{text}"


def _span(given: dict[str, Any], usual: int) -> tuple[int, int]:
    first, last = whole_number(given.get("line")), whole_number(given.get("end"))
    return first, last if given.get("end") and last >= first else first + usual - 1


def _paths(given: dict[str, Any]) -> list[str]:
    path = as_text(given.get("path")).strip().removeprefix("./")
    return [] if path in ("", ".", "/") else [path]


def _hunks_with(patch: str, text: str) -> str:
    kept = []
    for file in sections(patch):
        head, *hunks = re.split(r"(?m)^(?=@@ )", file)
        holding = [hunk for hunk in hunks if text in hunk]
        kept += [head, *holding] if holding else []
    return "".join(kept)


def _page(text: str, number: int, size: int) -> str:
    pages = -(-len(text) // size)
    if pages == 1 == number:
        return text
    part = text[(number - 1) * size : number * size]
    return f"{part}\n[Page {number} of {pages}. Repeat the call with `page` for another.]"
