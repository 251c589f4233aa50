"""Describes the agent programs that Arena knows by name: how each starts, and how it reports."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from arena.agents.external import transcripts
from arena.agents.external.command import AgentDesk, last_words, require_started, run_agent
from arena.agents.external.turns import Question, Turn
from arena.core.errors import ReviewerError, SetupError

# Each flag with its value, under all its spellings. A user who gives one of them replaces it.
Defaults = Mapping[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True, kw_only=True)
class Preset:
    # What follows the program's name. The prompt comes on stdin, which then ends.
    words: tuple[str, ...]
    transcript: type[transcripts.Transcript]
    solving: Defaults
    reviewing: Defaults
    env: Mapping[str, str] = field(default_factory=dict)
    # The flag that caps one turn's spending, in dollars.
    cost_flag: str = ""
    # The flag, and the rules after it, that let a solver run a check.
    check_rules: tuple[str, ...] = ()
    # For a program whose memory goes by folder and cannot be turned off. As reviewer it starts in
    # another folder, and this flag shows it the project.
    folder_flag: str = ""
    # For a program with a sandbox of its own: the words that try it, and those that turn it off.
    sandbox_trial: tuple[str, ...] = ()
    sandbox_off: tuple[str, ...] = ()


_CODEX_SANDBOX = (
    "--sandbox",
    "-s",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
)
PRESETS = {
    "claude": Preset(
        words=("-p", "--verbose", "--output-format", "stream-json", "--no-session-persistence"),
        transcript=transcripts.Claude,
        solving={("--permission-mode", "--dangerously-skip-permissions"): ("acceptEdits",)},
        reviewing={
            ("--safe-mode",): (),
            ("--permission-mode", "--dangerously-skip-permissions"): ("dontAsk",),
            ("--tools",): ("Read,Grep,Glob",),
        },
        env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"},
        cost_flag="--max-budget-usd",
        check_rules=("--allowedTools", "Bash({})", "Bash({} *)"),
    ),
    "codex": Preset(
        words=("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--disable", "memories"),
        transcript=transcripts.Codex,
        solving={_CODEX_SANDBOX: ("workspace-write",)},
        reviewing={_CODEX_SANDBOX: ("read-only",)},
        sandbox_trial=("sandbox", "--", "true"),
        sandbox_off=("--sandbox", "danger-full-access"),
    ),
    "gemini": Preset(
        words=("--skip-trust", "--output-format", "stream-json"),
        transcript=transcripts.Gemini,
        solving={("--approval-mode", "--yolo", "-y"): ("auto_edit",)},
        reviewing={("--approval-mode", "--yolo", "-y"): ("default",)},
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
        preset = PRESETS[self.name]
        command = shlex.join(self.words(question.checks))
        if self.reviews and preset.folder_flag:
            apart, project = desk.checkout.scratch, desk.checkout.inside
            shown = shlex.join((preset.folder_flag, str(project)))
            command = f"cd {shlex.quote(str(apart))} && {command} {shown}"
        transcript = preset.transcript(turn, desk.note)
        done = run_agent(command, desk, question.round, question.text, transcript.feed, preset.env)
        transcript.flush()
        if not transcript.is_closed:
            require_started(done, f"The program {self.name}", self.reviews)
            why = transcript.complaint or last_words(done)
            turn.failure = f"it exited with status {done.exit_code} before its result ({why})"
        elif not (done.ok or turn.cut_off or turn.failure):
            turn.failure = f"it exited with status {done.exit_code} ({last_words(done)})"

    def prepare(self, desk: AgentDesk) -> None:
        """Try the program's own sandbox. Without it, all tools fail yet the turn ends well."""
        preset = PRESETS[self.name]
        if not preset.sandbox_trial or any(map(self._gives, preset.solving)):
            return
        # The empty line keeps its complaint from being taken for that of Arena's own sandbox.
        trial = f"echo; {shlex.join((self.name, *preset.sandbox_trial))}"
        done = desk.checkout.run(trial, timeout=desk.seconds_left + 5, as_agent=True)
        if not done.ok and "bwrap" in done.output:
            spec = shlex.quote(shlex.join((self.name, *preset.sandbox_off)))
            raise (ReviewerError if self.reviews else SetupError)(
                f"{self.name}'s own sandbox cannot start inside Arena's ({last_words(done)})",
                f"Run as a user other than root or, to do without it, name the agent as {spec}",
            )

    def words(self, checks: Sequence[str] = ()) -> list[str]:
        preset = PRESETS[self.name]
        defaults = dict(preset.reviewing if self.reviews else preset.solving)
        if preset.cost_flag and self.max_cost > 0:
            defaults[(preset.cost_flag,)] = (f"{self.max_cost:g}",)
        words = [self.name, *preset.words]
        for spellings, value in defaults.items():
            if not self._gives(spellings):
                words += [spellings[0], *value]
        return [*words, *_rules(preset, checks), *self.extra]

    def _gives(self, spellings: Sequence[str]) -> bool:
        return any(word.partition("=")[0] in spellings for word in self.extra)


def _rules(preset: Preset, checks: Sequence[str]) -> list[str]:
    # Commas, brackets and stars would be read as part of the rule.
    plain = [check for check in checks if re.fullmatch(r"[\w./][\w./=: -]*", check)]
    if not (plain and preset.check_rules):
        return []
    flag, *rules = preset.check_rules
    return [flag, *(rule.format(check) for check in plain for rule in rules)]
