services:
  b:
    command: ["${a2alab}", serve, b.yaml, --port, "${b.port}"]
cases:
  - name: B does what its card says
    steps:
      - probe: streaming-declared
  - name: B answers with its model's text, and keeps the task through a kill
    steps:
      - send: Who keeps the lighthouse?
        expect: {state: completed, answer: {equals: The lighthouse keeper is called Ingrid.}}
      - restart: b
      - get_task: true
