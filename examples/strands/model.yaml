version: 1
replies:
  - when: {tool_result: true}
    text: Expect {{tool_result}}.
  # The tutorial's fault: the model says its reasoning as text, and the agent passes it on.
  - when: {contains: umbrella}
    text: <think>Bergen is a wet city, so I will say yes.</think>Yes, bring an umbrella.
  - when: {contains: weather, offers_tool: forecast}
    tool_calls:
      - {name: forecast, arguments: {city: Oslo}}
  - text: I can tell you the weather.
    times: always
