# A real Strands agent on a scripted model:
#   pip install -r requirements.txt && a2alab test
# See it go red:
#   a2alab test --var model=model-leaks.yaml
#   a2alab test --var model=model-fails.yaml
version: 1
vars: {python: python3, model: model.yaml}

services:
  model:
    mock_llm: ${model}
  agent:
    command: ["${python}", agent.py]
    env: {OPENAI_BASE_URL: "${model.url}/v1", OPENAI_API_KEY: none}
    ready: {http: /.well-known/agent-card.json}

cases:
  - name: looks up the weather
    steps:
      - send: How is the weather in Oslo?
        expect:
          state: completed
          answer: {equals: Expect 4 °C and rain in Oslo.}
      - received: {service: model, count: 2, contains: 4 °C and rain}
      - get_task: true
