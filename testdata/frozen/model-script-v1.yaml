version: 1
models: [small, large]
seed: 7
pace:
  first_token: 1ms
  tokens_per_second: 1000
  jitter: 0.5
replies:
  - when: {tool_result: true}
    text: "The tools said: {{tool_result}}"
  - when: {contains: weather, offers_tool: forecast}
    reasoning: Two cities, so two calls.
    text: Let me look.
    tool_calls:
      - name: forecast
        arguments: {city: Tromsø, days: 2}
      - name: forecast
        arguments: '{"city": "Oslo"}'
        id: call_oslo
    usage: {input_tokens: 11, output_tokens: 22}
  - when: {regex: '(?i)^hello\b', model: large}
    times: 2
    chunks: ["Hel", "lo, ", "{{user_text}}"]
    pace: {first_token: 0.002}
  - when: {chance: 0}
    fault: stall
  - fault: rate-limit
    retry_after: 1500ms
  - text: Blåbær
    times: always
