"""Knows where agent programs keep their state, and which variables they sign in with."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arena.languages.paths import is_in_test_folder


@dataclass(frozen=True, kw_only=True)
class AgentProgram:
    # In the home. A name that ends in a slash is a folder, and the first is the main one.
    state: tuple[str, ...]
    # The variable that moves the main folder, and the folder's name beneath its value.
    moved_by: tuple[str, str] = ("", "")
    # In the main folder: what the program obeys or runs, also in the user's next session.
    settings: tuple[str, ...] = ()
    # In the main folder: conversations and memories, which one seat could leave for another.
    sessions: tuple[str, ...] = ()
    # Its own service's variables. A program that serves any provider has them all.
    variables: tuple[str, ...] = ()
    # A cloud's variables and folders, which are its own once the variable in the key is set.
    clouds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        variable, name = self.moved_by
        moved = os.environ.get(variable)
        return (Path(moved, name) if moved else Path.home() / self.state[0]).resolve()

    @property
    def places(self) -> list[Path]:
        return [self.folder, *((Path.home() / name).resolve() for name in self.state[1:])]

    def signs_in_with(self) -> list[str]:
        """List patterns of variables, and paths that start with `~`."""
        chosen = [
            each for name in self.clouds if os.environ.get(name) for each in self.clouds[name]
        ]
        return [*self.variables, *chosen, *_configured_variables(self.folder / "config.toml")]

    def prepare(self) -> None:
        """Create what is missing of the main folder, since only what exists can be protected."""
        # In a home that cannot be written, the agent can create none of them either.
        with contextlib.suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in (*self.settings, *self.sessions):
                if os.path.lexists(path := self.folder / name):
                    continue
                if name.endswith("/"):
                    path.mkdir(exist_ok=True)
                else:
                    path.write_text("{}\n" if name.endswith(".json") else "")


_LONGEST_SCRIPT = 100_000
_AWS = ("AWS_*", "~/.aws")
_GOOGLE = ("GOOGLE_*", "CLOUDSDK_*", "~/.config/gcloud")
_AZURE = ("AZURE_*", "~/.azure")
_PROVIDERS = tuple(
    f"{name}_*"
    for name in "ANTHROPIC OPENAI AZURE_OPENAI GEMINI OPENROUTER DEEPSEEK DASHSCOPE GROQ MISTRAL "
    "MOONSHOT XAI OLLAMA GOOGLE_API GOOGLE_GENERATIVE_AI".split()
)


def _in_xdg_folders(name: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}/" for folder in (".local/share", ".local/state", ".config"))


PROGRAMS = {
    "claude": AgentProgram(
        state=(".claude/", ".claude.json"),
        moved_by=("CLAUDE_CONFIG_DIR", ""),
        settings=(
            *("settings.json", "CLAUDE.md", "rules/", "hooks/"),
            *("commands/", "agents/", "skills/", "plugins/"),
        ),
        sessions=("projects/", "file-history/", "shell-snapshots/", "session-env/", "plans/"),
        variables=("ANTHROPIC_*", "CLAUDE_*", "~/Library/Keychains"),
        clouds={
            "CLAUDE_CODE_USE_BEDROCK": _AWS,
            "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
            "CLAUDE_CODE_USE_FOUNDRY": _AZURE,
        },
    ),
    "codex": AgentProgram(
        state=(".codex/",),
        moved_by=("CODEX_HOME", ""),
        settings=("config.toml", "hooks.json", "AGENTS.md", "rules/", "prompts/", "skills/"),
        sessions=("sessions/", "memories/", "shell_snapshots/", "log/"),
        variables=("OPENAI_*", "CODEX_*"),
    ),
    "gemini": AgentProgram(
        state=(".gemini/",),
        moved_by=("GEMINI_CLI_HOME", ".gemini"),
        settings=("settings.json", "GEMINI.md", "commands/", "extensions/", "policies/", "skills/"),
        sessions=("tmp/", "history/"),
        variables=("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*"),
        clouds={"GOOGLE_GENAI_USE_VERTEXAI": _GOOGLE, "GOOGLE_CLOUD_PROJECT": _GOOGLE},
    ),
    "aider": AgentProgram(state=(".aider/",), variables=("AIDER_*", *_PROVIDERS)),
    "amp": AgentProgram(state=_in_xdg_folders("amp"), variables=("AMP_*",)),
    "copilot": AgentProgram(
        state=(".copilot/",), variables=("COPILOT_*", "GH_TOKEN", "GITHUB_TOKEN")
    ),
    "cursor": AgentProgram(state=(".cursor/", ".config/cursor/"), variables=("CURSOR_*",)),
    "goose": AgentProgram(state=_in_xdg_folders("goose"), variables=("GOOSE_*", *_PROVIDERS)),
    "opencode": AgentProgram(
        state=_in_xdg_folders("opencode"), variables=("OPENCODE_*", *_PROVIDERS)
    ),
    "qwen": AgentProgram(state=(".qwen/",), variables=("QWEN_*", "DASHSCOPE_*", "OPENAI_*")),
}
# A program's name where a command starts: after assignments, launchers and their options.
_STARTED = re.compile(
    r"(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|exec|env|nice|timeout|npx|bunx|uvx|-\S+|\d\w*)\s+)*"
    rf"[\"']?(?:[^\s;&|]*/)?({'|'.join(PROGRAMS)})(?:-(?:cli|code|acp|agent|ai|chat))*"
    r"(?:@\S+)?[\"']?(?![^\s;&|)])"
)

_STATE_FOLDER = re.compile(rf"(?:^|/)\.(?:{'|'.join(PROGRAMS)}|serena|crush)/(.+)", re.DOTALL)
_STATE_FILE = re.compile(r"(?:^|/)\.(?:aider\.(?:\w+\.history|tags\.cache)|claude\.json)")
_SHARED = re.compile(
    r"(?:settings|hooks|mcp|environment|cli|worktrees)\.json|(?:config|project)\.(?:toml|ya?ml)"
    r"|[^/]+\.(?:md|sh|py|[cm]?[jt]s)|(?:agents?|commands?|extensions|hooks|output-styles|plugins?"
    r"|policies|prompts|rules|scripts|skills|tools?)/.+"
)


def is_agent_state(path: str) -> bool:
    """Tell what an agent keeps in a project for itself. Shared files and fixtures are work."""
    if is_in_test_folder(re.split(r"(?:^|/)\.", path)[0] + "/"):
        return False
    inside = _STATE_FOLDER.search(path)
    return not _SHARED.fullmatch(inside[1]) if inside else bool(_STATE_FILE.search(path))


def programs_in(command: str, folder: Path) -> list[AgentProgram]:
    """List the known programs that a command starts, itself or through a shell script."""
    return started_by(command) or started_by("\n".join(_scripts_of(command, folder)))


def started_by(command: str) -> list[AgentProgram]:
    return [PROGRAMS[name] for name in dict.fromkeys(_STARTED.findall(command))]


def _scripts_of(command: str, folder: Path) -> Iterator[str]:
    """Read the user's shell scripts that a command names, since one may wrap a known program."""
    for word in re.findall(r"[^\s;&|()\"'<>]+", command)[:8]:
        with contextlib.suppress(OSError, ValueError):
            file = folder / os.path.expanduser(word)
            if file.is_file() and file.stat().st_size < _LONGEST_SCRIPT:
                text = file.read_text(errors="replace")
                if file.suffix == ".sh" or re.match(r"#!.*sh\b", text):
                    yield text


def _configured_variables(file: Path) -> Iterator[str]:
    """List the variables that Codex's settings name for the keys of other providers."""
    # The program itself says best what is wrong with its file.
    with contextlib.suppress(OSError, ValueError, AttributeError):
        settings = tomllib.loads(file.read_text(encoding="utf-8"))
        for provider in settings.get("model_providers", {}).values():
            names = (provider.get("env_key"), *provider.get("env_http_headers", {}).values())
            yield from (name for name in names if isinstance(name, str))
