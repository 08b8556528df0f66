"""An AG-UI endpoint that passes each message to the A2A agent at AGENT_URL, and streams its answer."""

import logging
import os
from collections.abc import AsyncIterator
from uuid import uuid4

import httpx
import uvicorn
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState
from ag_ui.core import (
    BaseEvent,
    RunAgentInput,
    RunErrorEvent,
    RunFinishedEvent,
    RunStartedEvent,
    TextMessageChunkEvent,
)
from ag_ui.encoder import EventEncoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

# The longest silence of the agent, in seconds.
TIMEOUT = 20


class BrokenReply(Exception):
    """The agent's task did not complete with an answer that a page can show."""


async def new_text(question: str, thread: str) -> AsyncIterator[str]:
    """Yields each piece of the agent's answer once."""
    shown = ""
    state = None
    async with httpx.AsyncClient(timeout=TIMEOUT) as http:
        client = await create_client(os.environ["AGENT_URL"], ClientConfig(httpx_client=http))
        parts = [Part(text=question)]
        message = Message(message_id=str(uuid4()), context_id=thread, role=Role.ROLE_USER, parts=parts)
        async for event in client.send_message(SendMessageRequest(message=message)):
            if event.HasField("status_update"):
                state = event.status_update.status.state
            elif event.HasField("artifact_update"):
                text = "".join(part.text for part in event.artifact_update.artifact.parts)
                # AG-UI only appends, so of a replacement it gets just what is new.
                whole = shown + text if event.artifact_update.append else text
                if not whole.startswith(shown):
                    raise BrokenReply
                if whole != shown:
                    yield whole.removeprefix(shown)
                shown = whole
    if state != TaskState.TASK_STATE_COMPLETED or not shown:
        raise BrokenReply


async def events_of(run: RunAgentInput) -> AsyncIterator[BaseEvent]:
    yield RunStartedEvent(thread_id=run.thread_id, run_id=run.run_id)
    message_id = str(uuid4())
    try:
        async for text in new_text(str(run.messages[-1].content), run.thread_id):
            yield TextMessageChunkEvent(message_id=message_id, delta=text)
    except Exception:
        logging.exception("the call to the agent failed")
        yield RunErrorEvent(message="The assistant could not answer. Please try again.")
    else:
        yield RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id)


async def answer(request: Request) -> StreamingResponse:
    run = RunAgentInput.model_validate(await request.json())
    encoder = EventEncoder()
    body = (encoder.encode(event) async for event in events_of(run))
    return StreamingResponse(body, media_type=encoder.get_content_type())


if __name__ == "__main__":
    app = Starlette(routes=[Route("/", answer, methods=["POST"])])
    uvicorn.run(app, port=int(os.environ.get("PORT", "8000")), log_level="warning")
