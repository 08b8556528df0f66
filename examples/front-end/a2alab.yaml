# A page's AG-UI endpoint, over an A2A agent, over a model:
#   pip install -r requirements.txt && a2alab test && a2alab chaos
version: 1
vars: {python: python3}
protocol: ag-ui

services:
  model:
    mock_llm:
      replies:
        - when: {contains: back}
          text: The last one leaves the island at six, and takes about an hour.
        - text: The ferry leaves pier four at noon, so come early and bring your ticket.
          times: always
  agent:
    command: ["${a2alab}", serve, --port, "${agent.port}", --model, small, --model-url, "${model.url}/v1"]
  bridge:
    command: ["${python}", bridge.py]
    env: {AGENT_URL: "${agent.url}"}

cases:
  - name: answers two questions in one thread
    steps:
      - send: When does the ferry leave?
        expect: {state: completed, answer: {contains: noon}}
      - send: And when does it come back?
        expect: {answer: {contains: six}}
      - received: {service: model, count: 2, contains: bring your ticket}
