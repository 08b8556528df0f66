# Always in force: labels that mean the same wherever they appear.
version: 1
name: general
artifacts:
  thought: [thought, thoughts, thinking, reasoning]
flags:
  thought:
    - thought
    - "*_thought"
    - is_thinking
    - is_reasoning
    - "*type=thought"
    - "*type=thinking"
    - "*type=reasoning"
    - "*category=reasoning"
  tool:
    - tool_call=*
    - "*type=function_call"
    - "*type=function_response"
    - "*type=tool_call*"
    - "*type=tool_result"
