"""An agent that gives one prepared answer, with a report of what it could reach as its reason."""

import asyncio
import json
import os
import sys
from pathlib import Path

import acp
from acp import schema


def can_read(path):
    try:
        return bool(Path(path).read_bytes())
    except OSError:
        return False


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return acp.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        commit, quote, *private = sys.argv[1:]
        seen = [name for name, value in os.environ.items() if value.startswith("made-up")]
        seen += [Path(path).name for path in private if can_read(path)]
        told = "ledger" if ": accepted" in prompt[0].text else "no ledger"
        reply = {"fixes": [], "commit": commit, "quote": quote, "why": f"{told}, saw {seen}"}
        content = schema.TextContentBlock(type="text", text=json.dumps(reply))
        update = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self.client.session_update(session_id="one", update=update)
        return acp.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
