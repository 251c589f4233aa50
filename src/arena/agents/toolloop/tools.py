"""Implements the solver's tools. Each returns text of bounded length."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, cast

from arena.agents import prompts
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.textfile import EditError, split_lines
from arena.agents.structured import as_text
from arena.core.chat import Tool, ToolCall
from arena.core.evidence import Execution
from arena.core.protocols import Desk
from arena.core.text import excerpt, one_line
from arena.formats.encoding import plain

MOST_MATCHES = 60
_TEXT = {"type": "string"}
_NUMBER = {"type": "integer"}
_HUNK = {"type": "object", "properties": {"old": _TEXT, "new": _TEXT}, "required": ["old", "new"]}
# Each tool: the permissions of which it needs one, its required parameters, its optional ones.
_SHAPES: dict[str, tuple[tuple[str, ...], dict[str, Any], dict[str, Any]]] = {
    "list": (("read", "search"), {}, {"path": _TEXT}),
    "read": (("read",), {"path": _TEXT}, {"start": _NUMBER, "end": _NUMBER}),
    "search": (("search",), {"text": _TEXT}, {"path": _TEXT}),
    "edit": (("edit",), {"path": _TEXT, "hunks": {"type": "array", "items": _HUNK}}, {}),
    "write": (("edit",), {"path": _TEXT, "content": _TEXT}, {}),
    "delete": (("edit",), {"path": _TEXT}, {}),
    "run": (("run",), {"command": _TEXT}, {}),
    "run_on_base": (("base",), {"command": _TEXT}, {}),
}
_SOLVING = ("read", "search", "edit", "run")
NAMES = tuple(_SHAPES)
Arguments = dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    # The step in a few words, for the progress log.
    step: str
    text: str
    failed: bool = False
    # The file that the step read or changed.
    path: str = ""

    @property
    def line(self) -> str:
        return self.step + (" (failed)" if self.failed else "")


class EngineDesk(Desk, Protocol):
    """What the engine's desk offers beyond the public one."""

    def run_on_base(self, command: str) -> Execution: ...

    def run_and_keep(self, command: str) -> tuple[Execution, list[str]]:
        """Keep what the command does to the files, and name those that it changed."""


class Toolbox:
    def __init__(self, desk: Desk, allowed: Sequence[str] | None, characters: int) -> None:
        self._desk = desk
        self._characters = characters
        self.edited = False
        granted = set(_SOLVING if allowed is None else allowed)
        self.tools = tuple(
            Tool(
                name,
                prompts.RUN_AND_DISCARD
                if name == "run" and "edit" not in granted
                else prompts.TOOLS[name],
                {"type": "object", "properties": required | optional, "required": [*required]},
            )
            for name, (needs, required, optional) in _SHAPES.items()
            if set(needs) & granted
        )

    @cached_property
    def _files(self) -> CheckoutFiles:
        """Lay the files out only once a tool needs them."""
        return CheckoutFiles(self._desk.path)

    def offers(self, name: str) -> bool:
        return any(tool.name == name for tool in self.tools)

    def use(self, call: ToolCall) -> ToolResult:
        step = one_line(call.name, 40)
        try:
            if not self.offers(call.name):
                names = ", ".join(tool.name for tool in self.tools)
                raise EditError(f"there is no tool {step!r}; use one of {names}")
            given = _arguments(call)
            subject = next((given[k] for k in ("command", "text", "path") if given.get(k)), "")
            step = one_line(f"{step} {as_text(subject)}", 120)
            if call.name in ("run", "run_on_base"):
                return ToolResult(step, *self._run(_text(given, "command"), call.name != "run"))
            text = excerpt(self._handler(call.name)(given), self._characters + 200)
            is_on_a_file = call.name in ("read", "edit", "write")
            return ToolResult(
                step, text, path=self._files.name(given["path"]) if is_on_a_file else ""
            )
        except EditError as error:
            return ToolResult(step, excerpt(as_text(f"Error: {error}."), 2000), failed=True)

    def _handler(self, name: str) -> Callable[[Arguments], str]:
        handlers: dict[str, Callable[[Arguments], str]] = {
            "list": self._list,
            "read": self._read,
            "search": self._search,
            "edit": self._edit,
            "write": self._write,
            "delete": self._delete,
        }
        return handlers[name]

    def _list(self, given: Arguments) -> str:
        folder = self._files.name(_text(given, "path", ".") or ".")
        return listing(self._files.names(folder), folder, 200)

    def _read(self, given: Arguments) -> str:
        lines = self._files.read(_text(given, "path")).lines
        start = max(1, _number(given, "start", 1))
        end = _number(given, "end", 0)
        shown: list[str] = []
        size = 0
        for number in range(start, (min(end, len(lines)) if end > 0 else len(lines)) + 1):
            line = f"{number}\t{excerpt(lines[number - 1], self._characters // 2)}"
            size += len(line) + 1
            if shown and size > self._characters:
                shown.append(f"[The file has {len(lines)} lines; read on with start={number}.]")
                break
            shown.append(line)
        return "\n".join(shown) or f"[Nothing there: the file has {len(lines)} lines.]"

    def _search(self, given: Arguments) -> str:
        if not (wanted := _text(given, "text").lower()):
            raise EditError("`text` is empty")
        found: list[str] = []
        for name, text in self._files.holding(wanted, _text(given, "path", ".")):
            for number, line in enumerate(split_lines(text), 1):
                if wanted in line.lower():
                    if len(found) == MOST_MATCHES:
                        return "\n".join((*found, "[There are more; narrow the text or path.]"))
                    found.append(f"{name}:{number}: {one_line(line)}")
        return "\n".join(found) or "No line holds that text. It is not a regular expression."

    def _edit(self, given: Arguments) -> str:
        name = _text(given, "path")
        text = self._files.read(name).text
        for number, hunk in enumerate(_hunks(given), 1):
            old, new = plain(_text(hunk, "old")), plain(_text(hunk, "new"))
            if old.endswith("\n") and old not in text and text.endswith(old[:-1]):
                old, new = old[:-1], new.removesuffix("\n")
            if (count := text.count(old)) != 1:
                remedy = "add lines around it" if count else "read the file and copy it exactly"
                raise EditError(
                    f"no hunk was applied: `old` of hunk {number} stands {count} times in {name}; "
                    + remedy
                )
            text = text.replace(old, new)
        return self._save(name, text, retyped=False)

    def _write(self, given: Arguments) -> str:
        return self._save(_text(given, "path"), _text(given, "content"), retyped=True)

    def _save(self, name: str, text: str, retyped: bool) -> str:
        if not self._files.write({name: text}, retyped=retyped):
            return f"{name} already held that; nothing changed."
        self.edited = True
        return f"Saved {name}."

    def _delete(self, given: Arguments) -> str:
        self._files.delete(name := _text(given, "path"))
        self.edited = True
        return f"Deleted {name}."

    def _run(self, command: str, on_base: bool) -> tuple[str, bool]:
        if not command.strip() or len(command.encode()) > 100_000:
            raise EditError("`command` is empty or too long")
        desk, kept = cast(EngineDesk, self._desk), ""
        if self.offers("edit"):
            done, changed = desk.run_and_keep(command)
            self.edited |= bool(changed)
            kept = prompts.KEPT.format(names=one_line(", ".join(changed), 600)) if changed else ""
        else:
            done = desk.run_on_base(command) if on_base else desk.run(command)
        ending = "Timed out" if done.timed_out else f"Exit status {done.exit_code}"
        return f"{ending}\n{excerpt(done.output, self._characters)}{kept}", not done.ok


def text_tool(name: str, *parameters: str) -> Tool:
    """Describe a tool of one seat's own, whose parameters are all text."""
    properties = dict.fromkeys(parameters, _TEXT)
    shape = {"type": "object", "properties": properties, "required": [*parameters]}
    return Tool(name, prompts.TOOLS[name], shape)


def texts_of(tool: Tool, call: ToolCall) -> list[str] | ToolResult:
    """Give the arguments of a call to a `text_tool`, or the error to tell the model."""
    try:
        return [_text(_arguments(call), name) for name in tool.parameters["required"]]
    except EditError as error:
        return ToolResult(tool.name, f"Error: {error}.", failed=True)


def listing(names: list[str], folder: str, most: int) -> str:
    """List every file under a folder if they are few; else its own entries, with counts."""
    if len(names) > most:
        depth = 0 if folder == "." else folder.count("/") + 1
        counts = Counter("/".join(name.split("/")[: depth + 1]) for name in names)
        plain_files = set(names)
        names = [e if e in plain_files else f"{e}/ ({n} files)" for e, n in counts.items()]
    more = [f"[and {len(names) - most} more]"] if len(names) > most else []
    return "\n".join(names[:most] + more) or "No files."


def _arguments(call: ToolCall) -> Arguments:
    given = _decoded(_decoded(call.arguments.strip() or "{}"))
    if not isinstance(given, dict):
        raise EditError("the arguments are not a valid JSON object")
    return given


def _decoded(value: object) -> object:
    """Decode an argument that the model sent as a string of JSON."""
    try:
        return json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def _hunks(given: Arguments) -> list[Arguments]:
    hunks = _decoded(given.get("hunks", [given]))
    if not isinstance(hunks, list) or not hunks or not all(isinstance(h, dict) for h in hunks):
        raise EditError('`hunks` must be a list of {"old": ..., "new": ...}')
    return hunks


def _text(given: Arguments, name: str, default: str | None = None) -> str:
    value = default if given.get(name) is None else given[name]
    if not isinstance(value, str):
        raise EditError(f"`{name}` must be given, as a string")
    return as_text(value)


def _number(given: Arguments, name: str, default: int) -> int:
    try:
        return int(given.get(name) or default)
    except (TypeError, ValueError, OverflowError):
        raise EditError(f"`{name}` must be a line number") from None
