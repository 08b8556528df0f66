"""Serves one tool over MCP, at /mcp. It only shares ADK's environment."""

import asyncio

import uvicorn
from mcp.server.mcpserver import MCPServer
from setup_agent import HOST, PORT

server = MCPServer("harbour", log_level="WARNING")


@server.tool()
async def timetable(port: str) -> str:
    """Returns the next departure from a port."""
    if port == "Atlantis":
        raise ValueError("there is no such port")
    if port == "Slowhaven":
        await asyncio.sleep(6)
    return f"at noon from pier four of {port}"


if __name__ == "__main__":
    uvicorn.run(server.streamable_http_app(host=HOST), host=HOST, port=PORT, log_level="warning")
