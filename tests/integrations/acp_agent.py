"""An agent on the protocol's own SDK. Its argument says how it behaves."""

import asyncio
import json
import os
import sys
from pathlib import Path

import acp
from acp import schema


def saying(text):
    content = schema.TextContentBlock(type="text", text=text)
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)


class Agent:
    def __init__(self, manner):
        self.manner = manner

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        if self.manner == "signed-out":
            raise acp.RequestError.auth_required({"hint": "sign in first"})
        self.sign = Path(cwd, "sign.txt")
        return acp.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        if self.manner == "dying":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(9)
        if self.manner == "refusing":
            return acp.PromptResponse(stop_reason="refusal")
        await self.tell(saying("First a look."))
        call = {"tool_call_id": "edit", "title": "Painting the sign", "kind": "edit"}
        await self.tell(schema.ToolCallStart(session_update="tool_call", **call))
        if self.manner == "endless":
            await asyncio.Event().wait()
        if may_edit := await self.may_edit():
            self.sign.write_text("open\n")
        remark = {"severity": "P4", "title": f"may edit: {may_edit}", "file": "sign.txt"}
        review = json.dumps({"findings": [{**remark, "quote": "open"}]})
        said = review if "Review a change" in prompt[0].text else "Painted."
        for part in (said[:4], said[4:]):
            await self.tell(saying(part))
        cost = schema.Cost(amount=0.25, currency="USD")
        await self.tell(
            schema.UsageUpdate(session_update="usage_update", used=1, size=9, cost=cost)
        )
        usage = schema.Usage(total_tokens=1050, input_tokens=100, output_tokens=50)
        return acp.PromptResponse(stop_reason="end_turn", usage=usage)

    async def tell(self, update):
        await self.client.session_update(session_id="one", update=update)

    async def may_edit(self):
        kinds = ("allow_always", "allow_once", "reject_once")
        answer = await self.client.request_permission(
            session_id="one",
            tool_call=schema.ToolCallUpdate(tool_call_id="edit"),
            options=[schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds],
        )
        return answer.outcome.option_id == "allow_once"


if __name__ == "__main__":
    print("A banner that is no JSON", flush=True)
    asyncio.run(acp.run_agent(Agent(sys.argv[1])))
