"""An agent on a2a-sdk 1.x that streams a model's answer, and may ask a peer first.

It knows nothing of taps. The `openai` client reads OPENAI_BASE_URL, and the peer is at PEER_URL.
"""

import argparse
import os
from uuid import uuid4

import httpx
import openai
import uvicorn
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    Message,
    Part,
    Role,
    SendMessageRequest,
)
from starlette.applications import Starlette

HOST = "127.0.0.1"


async def ask_peer(url: str, question: str) -> str:
    async with httpx.AsyncClient(timeout=60) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        client = ClientFactory(ClientConfig(httpx_client=http)).create(card)
        message = Message(message_id=str(uuid4()), role=Role.ROLE_USER, parts=[Part(text=question)])
        answer = ""
        async for event in client.send_message(SendMessageRequest(message=message)):
            answer += "".join(part.text for part in event.artifact_update.artifact.parts)
        return answer


class ModelExecutor(AgentExecutor):
    def __init__(self, api_key: str) -> None:
        # Naming the variable keeps the client from ever falling back to the provider's address.
        self.model = openai.AsyncOpenAI(base_url=os.environ["OPENAI_BASE_URL"], api_key=api_key)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message is not None
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        prompt = context.get_user_input()
        if peer := os.environ.get("PEER_URL"):
            prompt += f"\n\nA colleague says: {await ask_peer(peer, prompt)}"
        try:
            await self.answer(prompt, updater)
        except openai.APIError as error:
            print(error)
            await updater.failed(updater.new_agent_message([Part(text=str(error))]))
        else:
            await updater.complete()

    async def answer(self, prompt: str, updater: TaskUpdater) -> None:
        stream = await self.model.chat.completions.create(
            model="small",
            messages=[{"role": "user", "content": prompt}],
            stream=True,
            stream_options={"include_usage": True},
        )
        has_begun = False
        async for chunk in stream:
            if chunk.choices and (text := chunk.choices[0].delta.content):
                await updater.add_artifact([Part(text=text)], artifact_id="answer", append=has_begun)
                has_begun = True
        await updater.add_artifact([Part(text="")], artifact_id="answer", append=True, last_chunk=True)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id is not None
        assert context.context_id is not None
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--key", default="none", help="the model's key, as a .env file would give it")
    port = int(os.environ["PORT"])
    interface = AgentInterface(
        url=f"http://{HOST}:{port}/", protocol_binding="JSONRPC", protocol_version="1.0"
    )
    card = AgentCard(
        name="Ferry Desk",
        description="Answers with a model's text.",
        version="1.0.0",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
    )
    handler = DefaultRequestHandler(ModelExecutor(parser.parse_args().key), InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]
    uvicorn.run(Starlette(routes=routes), host=HOST, port=port, log_level="warning")


if __name__ == "__main__":
    main()
