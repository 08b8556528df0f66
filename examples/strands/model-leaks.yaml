# The model says a marker that is meant for the agent, which passes it on.
version: 1
replies:
  - chunks: ["[FINAL ", "ANSWER] ", "Expect 4 °C and rain in Oslo."]
