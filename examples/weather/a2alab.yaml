version: 1
matrix:
  versions: ["0.3", "1.0"]
  bindings: [jsonrpc, rest]
vars: {city: Oslo}
deny: warnings

services:
  agent:
    mock: agent.yaml

cases:
  - name: asks for the city
    steps:
      - send: How is the weather?
        expect:
          state: input-required
          status_message: {contains: city}
      - send: ${city}
        expect:
          state: completed
          answer: {contains: "sunny in ${city}", absent: sorry}
          artifacts: [{name: forecast}]
          data: [{path: $.degrees, equals: 21}]
          metadata: [{path: $.source, equals: station}]
          timings: {total: 30s}
      - get_task: true

  - name: refuses bad requests
    steps:
      - probe: [invalid-json, unknown-method, unknown-task]

  - name: makes small talk
    known_failure: It fails the task, where it should say what it can do.
    send: Hello
