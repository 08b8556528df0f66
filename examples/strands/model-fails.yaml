version: 1
replies:
  - fault: context-overflow
    times: always
