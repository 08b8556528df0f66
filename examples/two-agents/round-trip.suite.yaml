services:
  b:
    command: ["${a2alab}", serve, b.yaml, --port, "${b.port}"]
  a:
    command: ["${a2alab}", serve, a.yaml, --port, "${a.port}", --peer, "b=${b.url}"]
cases:
  # A's model calls the tool only if A offers it, which shows that B is connected.
  - name: A answers with what only B knows, before and after B is killed
    steps:
      - send: Who keeps the lighthouse?
        expect: &from_b
          tools: [a2a__b__chat]
          answer: {equals: "B says: The lighthouse keeper is called Ingrid."}
      - restart: b
      - send: And who is that again?
        expect: *from_b
