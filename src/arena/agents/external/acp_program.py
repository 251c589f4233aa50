"""Runs an agent over the Agent Client Protocol, with one process and session for each turn."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from arena.agents.external.command import (
    MAX_OUTPUT_BYTES,
    AgentDesk,
    last_words,
    remedy,
    require_started,
)
from arena.agents.external.turns import Question, Turn
from arena.agents.structured import as_text
from arena.core.errors import Cancelled
from arena.core.evidence import Execution
from arena.formats.encoding import decode
from arena.system import secrets
from arena.workspace.process import masked_log, started

_POLL = 0.05
_READING = ("read", "search", "think")
_CUT_OFF = ("max_tokens", "max_turn_requests")


@dataclass(frozen=True)
class AcpProgram:
    name: str
    command: str
    reviews: bool

    def prepare(self, desk: AgentDesk) -> None:
        """Do nothing: the handshake costs nothing, and is part of each turn."""

    def converse(self, question: Question, desk: AgentDesk, turn: Turn) -> None:
        env = {"ARENA_ROUND": str(question.round)}
        launch = desk.checkout.launch(self.command, env=env, as_agent=True)
        client, log = _Client(desk, turn, self.reviews), desk.new_log()
        pipe, prompt = subprocess.PIPE, secrets.known().distinctive.named(question.text)
        with masked_log(log) as errors, started(launch, pipe, pipe, errors) as process:
            try:
                asyncio.run(_run_turn(process, client, prompt, launch.env["PWD"]))
            except acp.RequestError as error:
                turn.failure = " ".join(filter(None, (str(error), as_text(error.data))))
            except ValidationError as error:
                turn.failure = f"its {error.title} does not follow the protocol"
            except ConnectionError:
                done = _ending(process, Path(errors.name))
                require_started(done, f"The agent {self.name}", self.reviews)
                turn.failure = f"it ended without an answer ({last_words(done)})"
        turn.remedy = remedy(self.command, desk, "\n".join((turn.failure, turn.said, _end_of(log))))


class _Client:
    """Receives the agent's messages. It offers no files or terminal: the agent has its own."""

    def __init__(self, desk: AgentDesk, turn: Turn, reviews: bool) -> None:
        self.desk, self.turn, self._reviews = desk, turn, reviews
        self._kinds: dict[str, str | None] = {}

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        turn = self.turn
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                turn.said = (turn.said + as_text(text))[-MAX_OUTPUT_BYTES:]
            case schema.ToolCallStart():
                self._kinds[update.tool_call_id] = update.kind
                self._note(turn.said, update.title)
                turn.said = ""
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")):
                turn.usage = replace(turn.usage, cost=amount if 0 <= amount < 1e9 else None)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        kind = tool_call.kind or self._kinds.get(tool_call.tool_call_id)
        # Unconfined, a solver may only edit and a reviewer only read.
        harmless = _READING if self._reviews else (*_READING, "edit")
        is_allowed = self.desk.checkout.is_confined or kind in harmless
        # Never "always", which an agent may write into the user's own settings.
        wanted = "allow_once" if is_allowed else "reject_once"
        option = next((option for option in options if option.kind == wanted), None)
        answer = "Allowed" if is_allowed and option else "Refused"
        action = as_text(tool_call.title or tool_call.tool_call_id)
        self._note(f"{answer}: {action}")
        if answer == "Refused":
            self.turn.denied.append(action)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            if option
            else schema.DeniedOutcome(outcome="cancelled")
        )

    def close(self, response: schema.PromptResponse) -> None:
        turn = self.turn
        self._note(turn.said)
        if used := response.usage:
            # Agents differ on whether input holds the cached tokens; the total always does.
            read = max(used.input_tokens, used.total_tokens - used.output_tokens)
            turn.usage = replace(turn.usage, input_tokens=read, output_tokens=used.output_tokens)
            turn.usage = replace(turn.usage, cached_tokens=used.cached_read_tokens or 0)
        turn.cut_off = response.stop_reason in _CUT_OFF
        if response.stop_reason != "end_turn" and not turn.cut_off:
            turn.failure = f"it stopped with `{response.stop_reason}`. {turn.said}"

    def _note(self, *texts: str) -> None:
        for text in filter(str.strip, texts):
            self.desk.note(as_text(text))


async def _run_turn(
    process: subprocess.Popen[bytes], client: _Client, text: str, folder: str
) -> None:
    """Run a turn until it ends, times out or is cancelled. The protocol has no budget."""
    assert process.stdin and process.stdout
    async with _streams(process.stdin, process.stdout) as (writer, reader):
        agent = acp.connect_to_agent(cast(acp.Client, client), writer, reader)
        talk = asyncio.create_task(_talk(agent, client, text, folder))
        try:
            while not (await asyncio.wait([talk], timeout=_POLL))[0]:
                if client.desk.checkout.is_cancelled:
                    raise Cancelled
            talk.result()
        finally:
            talk.cancel()
            # Closing waits to send what is left, and the agent may have stopped reading.
            with contextlib.suppress(ConnectionError, TimeoutError):
                await asyncio.wait_for(agent.close(), 1)


async def _talk(agent: acp.Agent, client: _Client, text: str, folder: str) -> None:
    hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    if hello.protocol_version != acp.PROTOCOL_VERSION:
        versions = f"{hello.protocol_version}, and Arena {acp.PROTOCOL_VERSION}"
        client.turn.failure = f"it speaks protocol version {versions}"
        return
    session = await agent.new_session(cwd=folder, mcp_servers=[])
    block = schema.TextContentBlock(type="text", text=text)
    client.close(await agent.prompt(session_id=session.session_id, prompt=[block]))


@contextlib.asynccontextmanager
async def _streams(
    to_agent: IO[bytes], from_agent: IO[bytes]
) -> AsyncIterator[tuple[asyncio.StreamWriter, asyncio.StreamReader]]:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), from_agent
    )
    writing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), to_agent
    )
    try:
        yield asyncio.StreamWriter(writing, protocol, None, loop), reader
    finally:
        reading.close()
        if not writing.is_closing():
            writing.abort()


def _ending(process: subprocess.Popen[bytes], log: Path) -> Execution:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    return Execution(process.returncode or 0, _end_of(log))


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4000))
        return decode(file.read())
