"""Describes the agent programs that Arena knows by name: how each starts, and how it reports."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from arena.agents.external import transcripts
from arena.agents.external.command import AgentDesk, last_words, remedy, require_started, run_agent
from arena.agents.external.turns import Question, Turn
from arena.core.errors import ReviewerError, SetupError
from arena.system.files import write_whole
from arena.workspace.checkout import Checkout


@dataclass(frozen=True)
class Permissions:
    """Holds the words that tell a program what it may do, in each kind of seat."""

    solving: tuple[str, ...]
    reviewing: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Preset:
    # What follows the program's name. The prompt comes on stdin, which then ends.
    words: tuple[str, ...]
    transcript: type[transcripts.Transcript]
    # Inside Arena's confinement it may run anything. Without that, its own guards stay on.
    confined: Permissions
    unconfined: Permissions
    # The flags that choose its permissions. A user who gives one replaces Arena's choice.
    permission_flags: tuple[str, ...]
    # What keeps a reviewer from the user's own instructions and hooks.
    fresh: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    confined_env: Mapping[str, str] = field(default_factory=dict)
    # The flag that caps one turn's spending, in dollars.
    cost_flag: str = ""
    # The rules that an unconfined program needs, and the flag that names their file.
    policy: tuple[str, str] | None = None
    # For a program whose memory goes by folder and cannot be turned off. Where no mount hides
    # that, it reviews from another folder, and this flag shows it the project.
    folder_flag: str = ""
    # For a program with a sandbox of its own: the words that try it.
    sandbox_trial: tuple[str, ...] = ()


_CLAUDE_MODE, _CLAUDE_READS = "--permission-mode", "Read,Grep,Glob"
_CLAUDE_BYPASS = (_CLAUDE_MODE, "bypassPermissions")
_CODEX_UNCONFINED = ("--sandbox", "danger-full-access")
_GEMINI_MODE = "--approval-mode"
# With nobody to ask, Gemini leaves plan mode for one that allows every command.
_NO_PLAN_MODE = """\
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999
"""
PRESETS = {
    "claude": Preset(
        words=("-p", "--verbose", "--output-format", "stream-json", "--no-session-persistence"),
        transcript=transcripts.Claude,
        # Allowing `Bash` is not enough: it would still refuse commands that it finds risky.
        confined=Permissions(_CLAUDE_BYPASS, (*_CLAUDE_BYPASS, f"--tools={_CLAUDE_READS},Bash")),
        # It asks for this assurance as root.
        confined_env={"IS_SANDBOX": "1"},
        unconfined=Permissions(
            (_CLAUDE_MODE, "acceptEdits"), (_CLAUDE_MODE, "dontAsk", f"--tools={_CLAUDE_READS}")
        ),
        permission_flags=(_CLAUDE_MODE, "--dangerously-skip-permissions"),
        fresh=("--safe-mode",),
        env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"},
        cost_flag="--max-budget-usd",
    ),
    "codex": Preset(
        words=("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--disable", "memories"),
        transcript=transcripts.Codex,
        confined=Permissions(_CODEX_UNCONFINED, _CODEX_UNCONFINED),
        unconfined=Permissions(("--sandbox", "workspace-write"), ("--sandbox", "read-only")),
        permission_flags=(
            *("--sandbox", "-s", "--approve-for-me"),
            "--dangerously-bypass-approvals-and-sandbox",
        ),
        sandbox_trial=("sandbox", "--", "true"),
    ),
    "gemini": Preset(
        words=("--skip-trust", "--output-format", "stream-json"),
        transcript=transcripts.Gemini,
        confined=Permissions((_GEMINI_MODE, "yolo"), (_GEMINI_MODE, "yolo")),
        unconfined=Permissions((_GEMINI_MODE, "auto_edit"), (_GEMINI_MODE, "default")),
        permission_flags=(_GEMINI_MODE, "--yolo", "-y"),
        policy=(_NO_PLAN_MODE, "--policy"),
        folder_flag="--include-directories",
    ),
}


@dataclass(frozen=True)
class PresetProgram:
    name: str
    # The user's own flags for the program.
    extra: tuple[str, ...]
    reviews: bool
    max_cost: float

    def converse(self, question: Question, desk: AgentDesk, turn: Turn) -> None:
        preset, command = PRESETS[self.name], self._command(desk.checkout)
        transcript = preset.transcript(turn, desk.note)
        env = {**preset.env, **(preset.confined_env if desk.checkout.is_confined else {})}
        done = run_agent(command, desk, question.round, question.text, transcript.feed, env)
        transcript.flush()
        if not transcript.is_closed:
            require_started(done, f"The program {self.name}", self.reviews)
            why = transcript.complaint or last_words(done)
            turn.failure = f"it exited with status {done.exit_code} before its result ({why})"
        elif not (done.ok or turn.cut_off or turn.failure):
            turn.failure = f"it exited with status {done.exit_code} ({last_words(done)})"
        turn.remedy = remedy(command, desk, done.output)

    def prepare(self, desk: AgentDesk) -> None:
        """Try the program's own sandbox. Without it, all tools fail yet the turn ends well."""
        preset = PRESETS[self.name]
        if not preset.sandbox_trial or desk.checkout.is_confined or self._has_own_permissions:
            return
        trial = shlex.join((self.name, *preset.sandbox_trial))
        done = desk.checkout.run(trial, timeout=desk.seconds_left + 5, as_agent=True)
        if not done.ok and "bwrap" in done.output:
            raise (ReviewerError if self.reviews else SetupError)(
                f"{self.name}'s own sandbox cannot start ({last_words(done)})",
                "Drop --no-sandbox, and Arena's takes its place",
            )

    def words(self, is_confined: bool) -> list[str]:
        preset = PRESETS[self.name]
        words = [self.name, *preset.words, *(preset.fresh if self.reviews else ())]
        if not self._has_own_permissions:
            permissions = preset.confined if is_confined else preset.unconfined
            words += permissions.reviewing if self.reviews else permissions.solving
        if preset.cost_flag and self.max_cost > 0 and not self._gives([preset.cost_flag]):
            words += [preset.cost_flag, f"{self.max_cost:g}"]
        return [*words, *self.extra]

    def _command(self, checkout: Checkout) -> str:
        preset, words = PRESETS[self.name], self.words(checkout.is_confined)
        if preset.policy and not checkout.is_confined:
            (rules, flag), file = preset.policy, checkout.scratch / "policy.toml"
            write_whole(file, rules.encode())
            words += [flag, str(file)]
        if self.reviews and preset.folder_flag and checkout.inside == checkout.path:
            words += [preset.folder_flag, str(checkout.inside)]
            return f"cd {shlex.quote(str(checkout.scratch))} && {shlex.join(words)}"
        return shlex.join(words)

    @property
    def _has_own_permissions(self) -> bool:
        return self._gives(PRESETS[self.name].permission_flags)

    def _gives(self, flags: Sequence[str]) -> bool:
        return any(word.partition("=")[0] in flags for word in self.extra)
