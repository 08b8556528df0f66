# CAIPE (cnoe-io/ai-platform-engineering).
version: 1
name: caipe
detect:
  artifacts: [streaming_result, tool_notification_*, execution_plan_update]
  metadata: [is_final_answer, is_narration]
artifacts:
  answer: [streaming_result]
  restatement: [final_result, partial_result]
  # complete_result is a sub-agent's reply, forwarded.
  tool: [tool_notification_*, complete_result]
  plan: [execution_plan_*]
flags:
  answer: [is_final_answer]
  narration: [is_narration]
rules:
  last-chunk-missing: "off"
  final-answer-flag-missing: warning
  flags-conflict: error
  final-artifact-missing: warning
  nothing-streamed: warning
  narration-leak: warning
