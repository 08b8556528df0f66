"""The agent's calls to its model, its tool and its peer. Each one checks how it ended."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from uuid import uuid4

import httpx
import openai
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState
from mcp import Client
from mcp.types import TextContent
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionMessage, ChatCompletionMessageParam, ChatCompletionToolParam

# Short, so that the example runs quickly. No SDK's default is under ten minutes.
TIMEOUT = float(os.environ.get("CALL_TIMEOUT", "2"))
MCP_URL = os.environ.get("MCP_URL")
PEER_URL = os.environ.get("PEER_URL")

# The SDK retries an HTTP error once, after the time that Retry-After asks for.
model = openai.AsyncOpenAI(timeout=TIMEOUT, max_retries=1)


class BrokenReply(Exception):
    """A reply began, but did not come whole."""


def tool(name: str, description: str, argument: str) -> ChatCompletionToolParam:
    properties = {argument: {"type": "string"}}
    schema: dict[str, object] = {"type": "object", "properties": properties, "required": [argument]}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": schema},
    }


TOOLS = [tool("timetable", "Returns the next departure from a port.", "port")] if MCP_URL else []
TOOLS += [tool("ask_harbour", "Asks the harbour's own agent.", "question")] if PEER_URL else []


async def ask_model(
    messages: list[ChatCompletionMessageParam], on_text: Callable[[str], Awaitable[None]]
) -> ChatCompletionMessage:
    stream = await model.chat.completions.create(
        model=os.environ.get("MODEL", "gpt-4o-mini"),
        messages=messages,
        tools=TOOLS or openai.omit,
        stream=True,
    )
    state = ChatCompletionStreamState()
    finish_reason = None
    try:
        async for chunk in stream:
            state.handle_chunk(chunk)
            for choice in chunk.choices:
                finish_reason = choice.finish_reason or finish_reason
                if choice.delta.content:
                    await on_text(choice.delta.content)
    except Exception as error:
        raise BrokenReply from error
    finally:
        await stream.close()
    # A stream that simply ends raises nothing, so only the finish reason shows that it is whole.
    if finish_reason not in ("stop", "tool_calls"):
        raise BrokenReply
    reply = state.current_completion_snapshot.choices[0].message
    if not reply.content and not reply.tool_calls:
        raise BrokenReply
    return reply


async def run_tool(name: str, arguments: str) -> str:
    """Returns the result, or else tells the model what went wrong."""
    try:
        # A lenient parser would make a value of arguments that break off.
        parsed = json.loads(arguments)
    except ValueError:
        return "Error: the arguments are not valid JSON."
    try:
        if name == "ask_harbour":
            return await ask_peer(parsed["question"])
        async with asyncio.timeout(TIMEOUT), Client(MCP_URL or "") as client:
            result = await client.call_tool(name, parsed)
    except Exception:
        return f"Error: {name} gave no whole result."
    text = "".join(block.text for block in result.content if isinstance(block, TextContent))
    return f"Error: {text}" if result.is_error else text


async def ask_peer(question: str) -> str:
    answer = ""
    state = None
    # The peer has calls of its own to wait for and to retry.
    async with httpx.AsyncClient(timeout=3 * TIMEOUT) as http:
        client = await create_client(PEER_URL or "", ClientConfig(httpx_client=http))
        message = Message(message_id=str(uuid4()), role=Role.ROLE_USER, parts=[Part(text=question)])
        async for event in client.send_message(SendMessageRequest(message=message)):
            if event.HasField("artifact_update"):
                update = event.artifact_update
                text = "".join(part.text for part in update.artifact.parts)
                answer = answer + text if update.append else text
            elif event.HasField("status_update"):
                state = event.status_update.status.state
    if state != TaskState.TASK_STATE_COMPLETED or not answer:
        raise BrokenReply
    return answer
