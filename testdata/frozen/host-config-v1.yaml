version: 1
name: Trip planner
description: Plans short trips.
instructions: Answer in one sentence.
skills:
  - id: plan
    name: Plan a trip
    description: Looks up the weather and books a room.
    tags: [travel]
    examples: [Plan a trip to Oslo]
confirm_tools: true
db: trips.db
limits: {timeout: 2m, stall: 30s, depth: 2, rounds: 5, remembered_tasks: 20}
tools:
  forecast:
    description: Gives tomorrow's weather.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
    result: "4 °C in {{city}}"
    delay: 10ms
  book:
    result: no rooms are left
    fails: true
model:
  name: planner
  api_key_env: PLANNER_KEY
  script:
    replies:
      - when: {tool_result: true}
        text: "I learned this: {{tool_result}}"
      - when: {contains: trip}
        text: Let me check.
        tool_calls:
          - {name: forecast, arguments: {city: Oslo}}
          - {name: book, arguments: {nights: 2}}
      - text: Hello from the planner.
        times: always
