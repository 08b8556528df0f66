"""An A2A agent that never passes off a broken reply as a whole one.

It reads its model's address from OPENAI_BASE_URL. MCP_URL and PEER_URL each give it a tool.
"""

import logging
import os

import openai
import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from calls import BrokenReply, ask_model, run_tool
from openai.types.chat import ChatCompletionMessage, ChatCompletionMessageParam
from starlette.applications import Starlette

PORT = int(os.environ["PORT"])
INSTRUCTIONS = "Help travellers with the ferry."
MAX_STEPS = 5


class Turn:
    """Answers one message."""

    def __init__(self, updater: TaskUpdater, question: str) -> None:
        self.updater = updater
        self.has_text = False
        self.messages: list[ChatCompletionMessageParam] = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": question},
        ]

    async def send(self, text: str, is_last: bool = False) -> None:
        await self.updater.add_artifact(
            [Part(text=text)], "answer", append=self.has_text, last_chunk=is_last
        )
        self.has_text = True

    async def next_reply(self) -> ChatCompletionMessage:
        # The first chunk of each try replaces what an earlier one has sent.
        self.has_text = False
        try:
            return await ask_model(self.messages, self.send)
        except BrokenReply:
            self.has_text = False
            return await ask_model(self.messages, self.send)

    async def answer(self) -> None:
        for _ in range(MAX_STEPS):
            calls = [
                call for call in (await self.next_reply()).tool_calls or [] if call.type == "function"
            ]
            if not calls:
                return await self.send("", is_last=True)
            for call in calls:
                name, arguments = call.function.name, call.function.arguments
                asked: ChatCompletionMessageParam = {
                    "role": "assistant",
                    "tool_calls": [
                        {
                            "id": call.id,
                            "type": "function",
                            "function": {"name": name, "arguments": arguments},
                        }
                    ],
                }
                result = await run_tool(name, arguments)
                self.messages += [asked, {"role": "tool", "tool_call_id": call.id, "content": result}]
        raise BrokenReply


class Executor(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message is not None
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        try:
            await Turn(updater, context.get_user_input()).answer()
        except (BrokenReply, openai.OpenAIError):
            # The provider's own words are for the log, and not for the user.
            logging.exception("the model gave no usable reply")
            apology = Part(text="Sorry, I cannot answer just now. Please try again.")
            await updater.failed(updater.new_agent_message([apology]))
        else:
            await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


skill = AgentSkill(
    id="ferry",
    name="Ferry",
    description=INSTRUCTIONS,
    tags=["ferry"],
    examples=["When does the ferry leave Bergen?"],
)
card = AgentCard(
    name="Ferry desk",
    description=INSTRUCTIONS,
    version="1.0.0",
    supported_interfaces=[
        AgentInterface(
            url=f"http://127.0.0.1:{PORT}/", protocol_binding="JSONRPC", protocol_version="1.0"
        )
    ],
    capabilities=AgentCapabilities(streaming=True),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[skill],
)
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
