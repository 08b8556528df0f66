"""A Strands agent with one tool, served over A2A. OPENAI_BASE_URL says where its model is."""

import os

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer


@tool
def forecast(city: str) -> str:
    """Gives tomorrow's weather in a city."""
    return f"4 °C and rain in {city}"


agent = Agent(
    name="Weather agent",
    description="Answers questions about the weather.",
    model=OpenAIModel(model_id="gpt-4o-mini"),
    tools=[forecast],
    callback_handler=None,
)
server = A2AServer(agent, port=int(os.environ["PORT"]), enable_a2a_compliant_streaming=True)
server.serve()
