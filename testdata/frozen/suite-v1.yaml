version: 1
vars: {city: Oslo}
matrix:
  versions: ["0.3", "1.0"]
  bindings: [jsonrpc, rest, grpc]
services:
  model:
    mock_llm:
      replies: [{text: Unused.}]
  desk:
    mock: mock-script-v1.yaml
agent: desk
allow: [slow-total]
deny: warnings
cases:
  - name: asks for the city
    steps:
      - send: A trip
        expect:
          state: input-required
          status_message: {equals: "Which city?"}
      - send: ${city}
        metadata: {user: tester}
        expect:
          state: completed
          answer: {contains: "${city}", regex: "^It is", absent: [rain, snow]}
          tools: []
          timings: {first_event: 1m, first_content: 1m, first_answer: 1m, longest_gap: 1m, total: 1m}
      - get_task: true
      - received: {service: desk, count: 2, contains: tester, absent: Bergen}
      - received: {service: model, count: 0}
  - name: reports
    repeat: 2
    pass_rate: 0.5
    steps:
      - restart: desk
      - send: report
        stream: false
        expect:
          artifacts:
            - {name: answer, text: {equals: Rain at noon.}}
            - {name: map, file: map.txt}
          data:
            - {path: $.degrees, equals: 4}
            - {path: $.wind, absent: true}
          metadata: [{path: $.source, equals: station}]
  - name: knows no other task
    steps:
      - probe: [unknown-task, stored-task]
        prompt: report
  - name: fails with a reason
    send: fail
    expect: {state: failed, status_message: {contains: station}}
  - name: doubles its answer
    send: twice
    expect: {findings: duplicate-answer}
  - name: says hello
    known_failure: It says no more than that.
    send: hi
    expect: {answer: {contains: How can I help}}
