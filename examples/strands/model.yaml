version: 1
replies:
  - when: {tool_result: true}
    text: Expect {{tool_result}}.
  - when: {contains: weather, offers_tool: forecast}
    tool_calls:
      - {name: forecast, arguments: {city: Oslo}}
