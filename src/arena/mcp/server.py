"""Serves the tools over MCP, and turns Arena's errors into tool errors."""

import inspect
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

from arena.core.errors import ArenaError
from arena.mcp.jobs import Jobs
from arena.mcp.terms import Terms
from arena.mcp.tools import Tools

_INSTRUCTIONS = (
    "Arena judges changes to this project by evidence. Call `verify` before you say that work is "
    "done. The checks and the base are the user's; editing tests or settings to pass is reported "
    "as tampering. If a test is wrong, tell the user. Only the user can answer `questions`."
)


class Server(MCPServer[None]):
    def __init__(self, terms: Terms) -> None:
        super().__init__(
            "arena",
            instructions=_INSTRUCTIONS,
            version=version("arena-harness"),
            log_level="ERROR",
        )
        self.jobs = Jobs()
        tools = Tools(terms, self.jobs)
        reading = (tools.show, tools.trace)
        for tool in (tools.verify, tools.run, tools.reject, tools.propose_candidate, *reading):
            # Without the last hint, `codex exec` wants an approval that nobody is there to give.
            hints = ToolAnnotations(
                read_only_hint=tool in reading, destructive_hint=False, open_world_hint=False
            )
            self.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        await self._refuse_unknown(name, arguments)
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if isinstance(error.__cause__, ArenaError):
                raise ToolError(str(error.__cause__)) from None
            raise

    async def _refuse_unknown(self, name: str, arguments: dict[str, Any]) -> None:
        """Refuse unknown arguments. The library would drop them, and a `check` would seem run."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(set(arguments) - set(known))):
                raise ToolError(
                    f"`{name}` takes {', '.join(known)}, and not {', '.join(unknown)}. "
                    "The checks, the base and the settings are the user's to choose."
                )
