"""Reads streams as an ADK supervisor does. `mirror/replay.py` describes the input and output.

The supervisor has the remote agent as a tool. The outcome is the result that its model is given.
"""

from collections.abc import AsyncGenerator

import httpx
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part

from replay import Outcome, Screen, Stream, read_all

# ADK raises nothing. It gives the model a result that starts with one of these.
FAILURES = (
    "A2A request failed",
    "A2A response stream ended",
    "Error: agent 'peer'",
    "Failed to initialize",
    "Failed to process",
    "Remote agent task failed",
)


class DelegatingModel(BaseLlm):
    """Calls the peer once, and keeps the result."""

    result: str | None = None

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        parts = llm_request.contents[-1].parts or []
        if response := parts[-1].function_response:
            self.result = (response.response or {})["result"]
            part = Part(text="Done.")
        else:
            part = Part.from_function_call(name="peer", args={"request": "hi"})
        yield LlmResponse(content=Content(role="model", parts=[part]))


def card_for(stream: Stream) -> AgentCard | str:
    url, binding, version = stream["url"], stream["binding"], stream["version"]
    if not binding:
        return f"{url}/.well-known/agent-card.json"
    interface = AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
    return AgentCard(supported_interfaces=[interface], capabilities=AgentCapabilities(streaming=True))


async def read(stream: Stream, http: httpx.AsyncClient) -> Outcome:
    model = DelegatingModel(model="delegating")
    peer = RemoteA2aAgent("peer", card_for(stream), description="Answers.", httpx_client=http)
    supervisor = LlmAgent(name="supervisor", model=model, tools=[AgentTool(peer)])
    await InMemoryRunner(supervisor).run_debug("hi", quiet=True)
    assert model.result is not None, f"the model got no result from {stream}"
    if model.result.startswith(FAILURES):
        return Screen(error=model.result).outcome()
    return Screen(messages=model.result).outcome()


if __name__ == "__main__":
    read_all(read)
