"""The MCP server, on standard input and output. It ends when its client closes them."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memsyncd.agent.tools import MAX_REPLY_CHARACTERS, Tools
from memsyncd.errors import MemsyncdError, explain
from memsyncd.vault import credentials


def serve(read_only: bool) -> None:
    tools = Tools(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
    server: MCPServer[Any] = MCPServer("vault", log_level="WARNING")
    reading: list[Callable[..., str]] = [tools.search, tools.read, tools.list, tools.graph]
    writing: list[Callable[..., str]] = (
        [] if read_only else [tools.create, tools.patch, tools.manifest]
    )
    for tool in reading + writing:
        server.add_tool(
            _bounded(tool),
            description=" ".join((inspect.getdoc(tool) or "").split()),
            annotations=ToolAnnotations(read_only_hint=tool in reading),
            structured_output=False,
        )
    server.run()


def _bounded(tool: Callable[..., str]) -> Callable[..., Any]:
    # Async, so that it runs on the server's own thread: there is one client and no gain in more.
    @functools.wraps(tool)
    async def call(**arguments: Any) -> str:
        try:
            return credentials.mask_text(tool(**arguments))[:MAX_REPLY_CHARACTERS]
        except (MemsyncdError, OSError, ValueError) as error:
            raise ToolError(credentials.mask_text(explain(error))[:2000]) from None

    return call
