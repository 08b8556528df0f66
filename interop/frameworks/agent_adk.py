"""Serves a Google ADK agent on LiteLLM, with the framework's own clients for MCP and for a peer."""

from typing import Any

import setup_agent as setup
import uvicorn
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import Runner
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.mcp_tool import McpToolset, StreamableHTTPConnectionParams


def tools() -> list[Any]:
    if setup.PEER_URL:
        card_url = f"{setup.PEER_URL}/.well-known/agent-card.json"
        return [AgentTool(RemoteA2aAgent("harbour_agent", card_url, description="Knows the harbour."))]
    assert setup.MCP_URL
    return [McpToolset(connection_params=StreamableHTTPConnectionParams(url=setup.MCP_URL, timeout=60))]


def with_token_streaming(*arguments: Any) -> Any:
    request = convert_a2a_request_to_agent_run_request(*arguments)
    assert request.run_config
    request.run_config.streaming_mode = StreamingMode.SSE
    return request


def streaming_executor(runner: Runner) -> A2aAgentExecutor:
    config = A2aAgentExecutorConfig(request_converter=with_token_streaming)
    return A2aAgentExecutor(runner=runner, config=config, force_new_version=True)


if __name__ == "__main__":
    model = LiteLlm(model=f"openai/{setup.MODEL}", api_base=setup.MODEL_URL, api_key="none")
    agent = LlmAgent(name="adk", instruction=setup.INSTRUCTIONS, model=model, tools=tools())
    executor = streaming_executor if setup.STREAMS_TOKENS else None
    app = to_a2a(agent, host=setup.HOST, port=setup.PORT, agent_executor_factory=executor)
    uvicorn.run(app, host=setup.HOST, port=setup.PORT, log_level="warning")
