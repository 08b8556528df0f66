"""Reads streams with Strands' `A2AAgent`. `mirror/replay.py` describes the input and output.

The outcome is the result as text, which is what a supervisor's tool returns to its model.
"""

import httpx
from a2a.client import ClientConfig, minimal_agent_card
from a2a.types import AgentCard
from strands.agent.a2a_agent import A2AAgent

from replay import Outcome, Screen, Stream, read_all


class AgentWithoutCard(A2AAgent):
    """Calls an address that serves no card."""

    def __init__(self, url: str, binding: str, http: httpx.AsyncClient) -> None:
        config = ClientConfig(httpx_client=http, supported_transports=[binding])
        super().__init__(url, client_config=config)
        self.binding = binding

    async def get_agent_card(self) -> AgentCard:
        card = minimal_agent_card(self.endpoint, [self.binding])
        card.capabilities.streaming, card.supports_authenticated_extended_card = True, False
        return card


async def read(stream: Stream, http: httpx.AsyncClient) -> Outcome:
    url, binding = stream["url"], stream["binding"]
    if binding:
        peer: A2AAgent = AgentWithoutCard(url, binding, http)
    else:
        peer = A2AAgent(url, client_config=ClientConfig(httpx_client=http))
    screen = Screen()
    with screen.catching():
        screen.messages = str(await peer.invoke_async("hi"))
    return screen.outcome()


if __name__ == "__main__":
    read_all(read)
