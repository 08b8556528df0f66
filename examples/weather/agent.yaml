# A scripted agent:  a2alab mock agent.yaml
version: 1
card: {name: Weather desk, description: Gives tomorrow's weather.}
delay: 5ms
replies:
  - when: {contains: weather}
    steps:
      - ask: Which city?
      - say: Tomorrow is sunny in {{message}}.
      - data: {degrees: 21}
        artifact: forecast
        metadata: {source: station}
  - steps:
      - fail: I only know the weather.
