# Two agents that bear every fault in the calls to their model, their tool and each other:
#   pip install -r requirements.txt && a2alab chaos
version: 1
vars: {python: python3}

services:
  model:
    mock_llm: model.yaml
  tools:
    command: ["${python}", tools.py]
  harbour:
    command: ["${python}", agent.py]
    env: {OPENAI_BASE_URL: "${model.url}/v1", OPENAI_API_KEY: none, MCP_URL: "${tools.url}/mcp"}
  desk:
    command: ["${python}", agent.py]
    env: {OPENAI_BASE_URL: "${model.url}/v1", OPENAI_API_KEY: none, PEER_URL: "${harbour.url}"}

cases:
  - name: tells the time
    send: When does the ferry leave Bergen?
    expect:
      answer: {contains: noon}

  - name: starts over when the answer breaks off
    send: When does the ferry leave Bergen?
    inject: {service: model, call: 4, fault: partial-eof, outcome: recovered}
    expect:
      answer: {contains: bring your ticket}
