# A passes each question to B:  a2alab serve a.yaml --port 8000
name: Agent A
peers:
  b: {url: "http://localhost:8001"}
model:
  script:
    replies:
      - when: {tool_result: true}
        text: "B says: {{tool_result}}"
      - when: {offers_tool: a2a__b__chat}
        tool_calls:
          - {name: a2a__b__chat, arguments: {prompt: "{{user_text}}"}}
