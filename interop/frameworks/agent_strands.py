"""Serves a Strands agent on its own A2A server, with its own clients for MCP and for a peer."""

from typing import Any

import setup_agent as setup
import uvicorn
from strands import Agent, tool
from strands.agent.a2a_agent import A2AAgent
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer
from strands.tools.mcp import MCPClient


@tool
async def harbour_agent(request: str) -> str:
    """Knows the harbour."""
    assert setup.PEER_URL
    result = await A2AAgent(setup.PEER_URL).invoke_async(request)
    return str(result)


def main() -> None:
    tools: list[Any] = [harbour_agent]
    if setup.MCP_URL:
        tools = list(MCPClient(url=setup.MCP_URL).start().list_tools_sync())

    def agent_for(_context_id: str) -> Agent:
        client = {"base_url": setup.MODEL_URL, "api_key": "none"}
        return Agent(
            name="strands",
            description=setup.INSTRUCTIONS,
            system_prompt=setup.INSTRUCTIONS,
            model=OpenAIModel(model_id=setup.MODEL, client_args=client),
            tools=tools,
            callback_handler=None,
        )

    server = A2AServer(
        agent_factory=agent_for,
        host=setup.HOST,
        port=setup.PORT,
        enable_a2a_compliant_streaming=setup.STREAMS_TOKENS,
    )
    uvicorn.run(server.to_starlette_app(), host=setup.HOST, port=setup.PORT, log_level="warning")


if __name__ == "__main__":
    main()
