"""Reads one stream with the official Python client 0.3.x, and prints how many events it had."""

import asyncio
import sys

import httpx
from a2a.client import ClientConfig, ClientFactory, create_text_message_object, minimal_agent_card


async def count_events(url: str) -> int:
    card = minimal_agent_card(url, ["JSONRPC"])
    card.capabilities.streaming, card.supports_authenticated_extended_card = True, False
    async with httpx.AsyncClient(timeout=300) as http:
        client = ClientFactory(ClientConfig(httpx_client=http)).create(card)
        return sum([1 async for _ in client.send_message(create_text_message_object(content="Hello"))])


if __name__ == "__main__":
    print(asyncio.run(count_events(sys.argv[1])))
