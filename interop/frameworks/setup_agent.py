"""What the agents of test_traces.py read from their environment."""

import os

HOST = "127.0.0.1"
PORT = int(os.environ["PORT"])
MODEL_URL = os.environ.get("MODEL_URL", "")
# Both are optional. The peer is offered to the model as the tool `harbour_agent`.
MCP_URL = os.environ.get("MCP_URL")
PEER_URL = os.environ.get("PEER_URL")
# Without it, each framework has its default, which streams no tokens.
STREAMS_TOKENS = os.environ.get("STREAM", "1") == "1"

MODEL = "small"
INSTRUCTIONS = os.environ.get("INSTRUCTIONS", "Help travellers with the ferry.")
