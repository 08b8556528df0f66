# The model of both agents. Its answer to the sub-agent stops at the token limit, just before the
# sentence that matters.
pace: {first_token: 100ms, tokens_per_second: 80}
replies:
  - when: {offers_tool: timetable, tool_result: true}
    fault: max-tokens
    text: The ferry leaves pier 4 at 09:40 and at 14:10.
  - when: {offers_tool: timetable}
    tool_calls: [{name: timetable, arguments: {route: ferry}}]
  - when: {tool_result: true}
    text: "{{tool_result}} Have a good trip!"
  - tool_calls: [{name: a2a__sub__chat, arguments: {prompt: "{{user_text}}"}}]
