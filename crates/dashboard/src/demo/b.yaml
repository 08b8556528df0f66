# Only B knows the answer:  a2alab serve b.yaml --port 8001
name: Agent B
model:
  script:
    replies:
      - text: The lighthouse keeper is called Ingrid.
        times: always
