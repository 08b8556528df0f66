"""Serves a LangChain agent with MCP tools. The framework has no A2A server, so a2a-sdk is used."""

import asyncio
from typing import Any

import setup_agent as setup
import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import SecretStr
from starlette.applications import Starlette


class GraphExecutor(AgentExecutor):
    def __init__(self, graph: Any) -> None:
        self.graph = graph

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message is not None
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        try:
            await self.stream(context.get_user_input(), task.context_id, updater)
        except Exception as error:
            await updater.failed(updater.new_agent_message([Part(text=f"{error}")]))
        else:
            await updater.complete()

    async def stream(self, question: str, thread: str, updater: TaskUpdater) -> None:
        steps = self.graph.astream(
            {"messages": [("user", question)]},
            {"configurable": {"thread_id": thread}},
            stream_mode="messages",
        )
        has_begun = False
        async for chunk, _ in steps:
            if isinstance(chunk, AIMessageChunk) and chunk.text:
                await updater.add_artifact([Part(text=chunk.text)], "answer", append=has_begun)
                has_begun = True
        await updater.add_artifact([Part(text="")], "answer", append=has_begun, last_chunk=True)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id is not None
        assert context.context_id is not None
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def card() -> AgentCard:
    url = f"http://{setup.HOST}:{setup.PORT}/"
    interfaces = [
        AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
        for version in ["1.0", "0.3"]
    ]
    return AgentCard(
        name="langchain",
        description=setup.INSTRUCTIONS,
        version="1.0.0",
        supported_interfaces=interfaces,
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="ferry", name="Ferry", description=setup.INSTRUCTIONS, tags=["ferry"])],
    )


def main() -> None:
    assert setup.MCP_URL
    mcp = MultiServerMCPClient({"harbour": {"transport": "streamable_http", "url": setup.MCP_URL}})
    model = ChatOpenAI(model=setup.MODEL, base_url=setup.MODEL_URL, api_key=SecretStr("none"))
    tools = asyncio.run(mcp.get_tools())
    graph = create_agent(model, tools, system_prompt=setup.INSTRUCTIONS, checkpointer=InMemorySaver())
    handler = DefaultRequestHandler(GraphExecutor(graph), InMemoryTaskStore(), card())
    calls = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
    app = Starlette(routes=[*create_agent_card_routes(card()), *calls])
    uvicorn.run(app, host=setup.HOST, port=setup.PORT, log_level="warning")


if __name__ == "__main__":
    main()
