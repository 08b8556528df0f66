"""Serves one Pydantic AI agent over AG-UI, at /agent, and over the AI SDK's stream, at /api/chat."""

import os

import uvicorn
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

provider = OpenAIProvider(base_url=os.environ["MODEL_URL"], api_key="none")
agent = Agent(OpenAIChatModel("small", provider=provider), output_type=[str, DeferredToolRequests])


@agent.tool_plain
def timetable(port: str) -> str:
    """Says when the ferry leaves."""
    return f"at noon from pier four of {port}"


@agent.tool_plain(requires_approval=True)
def book(port: str) -> str:
    """Books a ticket."""
    return f"a ticket from {port}"


async def ag_ui(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent)


async def ai_sdk(request: Request) -> Response:
    return await VercelAIAdapter.dispatch_request(request, agent=agent, sdk_version=6)


routes = [Route("/agent", ag_ui, methods=["POST"]), Route("/api/chat", ai_sdk, methods=["POST"])]
uvicorn.run(Starlette(routes=routes), port=int(os.environ["PORT"]), log_level="warning")
