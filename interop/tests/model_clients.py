"""The official clients of the model APIs, with those of OpenAI and Anthropic behind one interface.

Those validate strictly, so a reply that lacks a field of their types raises.
"""

import json
import ssl
import urllib.request
from dataclasses import dataclass, field

import anthropic
import openai
from google import genai

from conftest import DEADLINE, MODEL_KEY

OPTIONS = {"api_key": MODEL_KEY, "max_retries": 0, "timeout": 60, "_strict_response_validation": True}
SCHEMA = {"type": "object"}


def gemini(url, api_key=MODEL_KEY, **options):
    # Given a TLS context, the client does not spend most of a test on loading certificates.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    options |= {"client_args": {"verify": tls}, "async_client_args": {"verify": tls, "ssl": tls}}
    return genai.Client(vertexai=False, api_key=api_key, http_options={"base_url": url} | options)


def journal(url):
    request = urllib.request.Request(f"{url}/journal", headers={"x-api-key": MODEL_KEY})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=DEADLINE) as response:
        return json.load(response)


@dataclass
class Reply:
    text: str
    reasoning: str
    calls: list
    cut_short: bool
    usage: tuple
    turn: list = field(repr=False)


class Chat:
    sdk = openai

    def __init__(self, url, **options):
        self.client = openai.OpenAI(base_url=f"{url}/v1", **OPTIONS | options)
        self.api = self.client.chat.completions

    def request(self, messages):
        tool = {"type": "function", "function": {"name": "forecast", "parameters": SCHEMA}}
        return {"model": "small", "messages": messages, "tools": [tool]}

    def accumulate(self, request):
        with self.api.stream(**request, stream_options={"include_usage": True}) as stream:
            return stream.until_done().current_completion_snapshot

    def read(self, completion):
        message, usage = completion.choices[0].message, completion.usage
        calls = message.tool_calls or []
        reason = completion.choices[0].finish_reason
        assert reason in ("length", "tool_calls" if calls else "stop")
        return Reply(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(call.id, call.function.name, json.loads(call.function.arguments)) for call in calls],
            reason == "length",
            (usage.prompt_tokens, usage.completion_tokens),
            [message.to_dict()],
        )

    def results(self, outputs):
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in outputs]

    def delta(self, chunk):
        return chunk.choices[0].delta.content


class Responses:
    sdk = openai

    def __init__(self, url, **options):
        self.client = openai.OpenAI(base_url=f"{url}/v1", **OPTIONS | options)
        self.api = self.client.responses

    def request(self, messages):
        tool = {"type": "function", "name": "forecast", "parameters": SCHEMA}
        return {"model": "small", "input": messages, "tools": [tool]}

    def accumulate(self, request):
        with self.api.stream(**request) as stream:
            last = list(stream)[-1]
            return last.response if last.type == "response.incomplete" else stream.get_final_response()

    def read(self, response):
        def items(kind):
            return [item for item in response.output if item.type == kind]

        return Reply(
            response.output_text,
            "".join(part.text for item in items("reasoning") for part in item.summary),
            [(call.call_id, call.name, json.loads(call.arguments)) for call in items("function_call")],
            response.status == "incomplete",
            (response.usage.input_tokens, response.usage.output_tokens),
            response.output,
        )

    def results(self, outputs):
        return [{"type": "function_call_output", "call_id": id, "output": text} for id, text in outputs]

    def delta(self, event):
        return event.type == "response.output_text.delta" and event.delta


class Messages:
    sdk = anthropic

    def __init__(self, url, **options):
        self.client = anthropic.Anthropic(base_url=url, **OPTIONS | options)
        self.api = self.client.messages

    def request(self, messages):
        tool = {"name": "forecast", "input_schema": SCHEMA}
        return {"model": "small", "max_tokens": 100, "messages": messages, "tools": [tool]}

    def accumulate(self, request):
        with self.api.stream(**request) as stream:
            return stream.get_final_message()

    def read(self, message):
        def blocks(kind):
            return [block for block in message.content if block.type == kind]

        assert message.stop_reason in ("max_tokens", "tool_use" if blocks("tool_use") else "end_turn")
        return Reply(
            "".join(block.text for block in blocks("text")),
            "".join(block.thinking for block in blocks("thinking") if block.signature),
            [(call.id, call.name, call.input) for call in blocks("tool_use")],
            message.stop_reason == "max_tokens",
            (message.usage.input_tokens, message.usage.output_tokens),
            [{"role": "assistant", "content": message.content}],
        )

    def results(self, outputs):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in outputs]
        return [{"role": "user", "content": blocks}]

    def delta(self, event):
        return event.type == "content_block_delta" and event.delta.text
