# One agent on each framework, with one model and one MCP tool. docs/chaos.md has the outcomes.
version: 1
matrix: {vars: {framework: [strands, adk, langchain]}}

services:
  model:
    mock_llm:
      replies:
        - when: {tool_result: true}
          text: "The ferry leaves {{tool_result}}, so come early and bring your ticket with you."
        - tool_calls: [{name: timetable, arguments: {port: Bergen}}]
  tools:
    command: [../.venvs/adk/bin/python, tools_adk.py]
  agent:
    command: ["../.venvs/${framework}/bin/python", "agent_${framework}.py"]
    env:
      MODEL_URL: ${model.url}/v1
      MCP_URL: ${tools.url}/mcp
      # Nothing may leave this machine.
      AWS_EC2_METADATA_DISABLED: "true"
      HF_HUB_OFFLINE: "1"
      LANGSMITH_TRACING: "false"
      LITELLM_LOCAL_MODEL_COST_MAP: "True"
      LITELLM_TELEMETRY: "False"
      NO_GCE_CHECK: "True"
      OTEL_SDK_DISABLED: "true"

cases:
  - name: ferry
    send: When does the ferry leave Bergen?
