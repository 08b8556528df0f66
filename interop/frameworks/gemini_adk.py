"""Serves an ADK agent on its native Gemini model. GOOGLE_GEMINI_BASE_URL says where that is.

One step calls a tool, and a second one turns its answer into a report with a schema.
"""

import os

import uvicorn
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent, SequentialAgent
from pydantic import BaseModel

MODEL = "gemini-2.5-flash"


class Report(BaseModel):
    summary: str
    days: int


def forecast(city: str) -> str:
    """Returns the weather in a city."""
    return f"rain in {city}"


if __name__ == "__main__":
    port = int(os.environ["PORT"])
    finder = LlmAgent(name="finder", model=MODEL, tools=[forecast])
    reporter = LlmAgent(name="reporter", model=MODEL, output_schema=Report, output_key="report")
    agent = SequentialAgent(name="weather", sub_agents=[finder, reporter])
    uvicorn.run(to_a2a(agent, host="127.0.0.1", port=port), host="127.0.0.1", port=port)
