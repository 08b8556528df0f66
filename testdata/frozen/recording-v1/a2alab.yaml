# The recordings beside this suite were made with version 1 of their format. Nothing listens on port 1.
version: 1
vars: {model: "http://127.0.0.1:1", sub: "http://127.0.0.1:1"}
services:
  model:
    url: ${model}/v1
    recording: model
    ignore: [seed, "$.metadata", {regex: "run [0-9]+"}]
    speed: 100
  sub: {url: "${sub}", recording: sub}
  front:
    command: ["${a2alab}", serve, --port, "${front.port}", --db, ":memory:", --model, m, --model-url, "${model.url}", --peer, "sub=${sub.url}"]
    replay_env: {OPENAI_API_KEY: none}
chaos:
  accept:
    - {outcome: hung, fault: stall, service: model, call: 1, case: ferry, reason: it waits for a minute}
cases:
  - name: ferry
    send: When is the ferry?
    expect: {answer: {contains: Oslo}}
  - name: a failed peer
    chaos: false
    send: When is the ferry?
    inject: {service: sub, call: 1, fault: task-failed, outcome: reported}
