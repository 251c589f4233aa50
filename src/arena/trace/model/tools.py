"""Gives the tracer read-only git tools, which reach the fix's ancestors and nothing later."""

import json
from collections.abc import Callable
from typing import Any

from arena.agents.structured import as_text
from arena.core.chat import Tool, ToolCall
from arena.core.errors import ArenaError, UsageError
from arena.core.text import excerpt
from arena.formats.encoding import decode
from arena.trace.records import Trace
from arena.trace.repository import Repository

_LINES_READ = 120
_COMMITS_LISTED = 40
_LISTING = ("--no-merges", "--format=%h %cs %s", "--abbrev=12")
_TEXT = {"type": "string"}
_COMMIT = {"type": "string", "description": "A hash. The default is the fix's parent."}
_LINE = {"type": "integer"}


def tool(name: str, description: str, required: list[str], **properties: object) -> Tool:
    return Tool(
        name, description, {"type": "object", "properties": properties, "required": required}
    )


class GitTools:
    def __init__(self, repo: Repository, found: Trace, characters: int) -> None:
        self._repo, self._found, self._characters = repo, found, characters
        self.tools = (
            tool("show", "A commit's message and diff.", ["commit"], commit=_TEXT, path=_TEXT),
            tool(
                "read",
                f"{_LINES_READ} lines of a file at a commit, from `line` on.",
                ["path"],
                path=_TEXT,
                commit=_COMMIT,
                line=_LINE,
            ),
            tool(
                "search",
                "Commits that add or remove `text` (git log -S), or a line that matches it if "
                "`regex` (-G), in the fixed files or under `path`. With no text, every commit.",
                [],
                text=_TEXT,
                regex={"type": "boolean"},
                path=_TEXT,
                commit=_COMMIT,
            ),
            tool(
                "blame",
                "Who last changed 20 lines of a file at a commit, from `line` on.",
                ["path", "line"],
                path=_TEXT,
                line=_LINE,
                commit=_COMMIT,
            ),
        )

    def run(self, call: ToolCall) -> str:
        """Run a tool call. A mistake of the model's comes back as text that it can act on."""
        actions: dict[str, Callable[[dict[str, Any]], str]] = {
            "show": self._show,
            "read": self._read,
            "search": self._search,
            "blame": self._blame,
        }
        if call.name not in actions:
            return f"Error: there is no such tool. Use {', '.join(actions)} or answer."
        try:
            return (
                excerpt(actions[call.name](arguments(call)), self._characters) or "Nothing found."
            )
        except ArenaError as error:
            return f"Error: {error}"

    def _show(self, given: dict[str, Any]) -> str:
        commit, path = self._commit(given), as_text(given.get("path"))
        (header,) = self._repo.headers([commit])
        return (
            f"{excerpt(header.message, 1500)}\n{self._repo.patch(commit, [path] if path else [])}"
        )

    def _read(self, given: dict[str, Any]) -> str:
        text = self._repo.file(self._commit(given), as_text(given.get("path")))
        if text is None:
            raise UsageError("That commit has no such file")
        first = _line(given)
        lines = text.split("\n")[first - 1 : first - 1 + _LINES_READ]
        return "\n".join(f"{number} {line}" for number, line in enumerate(lines, first))

    def _search(self, given: dict[str, Any]) -> str:
        text, path = as_text(given.get("text")), as_text(given.get("path"))
        fixed = dict.fromkeys(location.before_fix.file for location in self._found.locations)
        pickaxe = [f"{'-G' if given.get('regex') is True else '-S'}{text}"] if text else []
        words = (*_LISTING, "--no-textconv", *pickaxe, self._commit(given))
        lines = self._git("log", *words, "--", *([path] if path else fixed)).splitlines()
        if len(lines) > _COMMITS_LISTED:
            half = _COMMITS_LISTED // 2
            lines[half:-half] = [f"[{len(lines) - _COMMITS_LISTED} commits left out]"]
        return "\n".join(lines)

    def _blame(self, given: dict[str, Any]) -> str:
        flags = ("-w", "-M", "-s", "--abbrev=12", "--no-textconv", f"-L{_line(given)},+20")
        return self._git("blame", *flags, self._commit(given), "--", as_text(given.get("path")))

    def _git(self, *words: str) -> str:
        output = self._repo.git.objects(*words)
        if not output.ok:
            raise UsageError(output.error or "git failed")
        return decode(output.data)

    def _commit(self, given: dict[str, Any]) -> str:
        name = as_text(given.get("commit")).strip()
        if not name:
            return self._found.parent
        if commit := earlier_commit(self._repo, self._found, name):
            return commit
        raise UsageError("That is no ancestor of the fix", "Give a hash from the fix's past")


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


def _line(given: dict[str, Any]) -> int:
    text = as_text(given.get("line"))
    return max(1, int(text)) if text.isdecimal() and len(text) < 10 else 1
