version: 1
card:
  name: Weather desk
  description: Gives forecasts.
delay: 1ms
jitter: 0.2
seed: 7
replies:
  - when: {contains: trip}
    steps:
      - ask: Which city?
      - status: working
        text: Looking it up
      - say: It is sunny in {{message}}.
  - when: {equals: report}
    steps:
      - chunks: ["Rain ", "at noon."]
        metadata: {source: station}
      - data: {city: Oslo, degrees: 4}
        artifact: forecast
      - file: {name: map.txt, media_type: text/plain, text: a map}
        artifact: map
  - when: {regex: "(?i)^hi$"}
    steps:
      - message: Hello!
  - when: {equals: fail}
    steps:
      - wait: 5ms
      - fail: The station is down.
  - when: {equals: twice}
    steps:
      - say: The forecast for tomorrow is rain until the evening.
      - chunks: [The forecast for tomorrow is rain until the evening.]
        append: true
  - when: {equals: error}
    steps:
      - error: The disk is full.
  - when: {equals: raw}
    steps:
      - raw: "data: {broken\n\n"
      - say: Still here.
  - when: {equals: close}
    steps:
      - say: Half an
      - end: close
  - when: {equals: cut}
    steps:
      - say: Half an
      - end: cut
  - when: {equals: busy}
    steps:
      - http_status: 429
