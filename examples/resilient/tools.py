"""An MCP server with one tool, at /mcp."""

import os

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("harbour", log_level="WARNING")


@server.tool()
def timetable(port: str) -> str:
    """Returns the next departure from a port."""
    return f"noon, from pier four of {port}"


uvicorn.run(
    server.streamable_http_app(), host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning"
)
