version: 1
name: atlas
detect:
  artifacts: [reply]
  metadata: [atlas_*]
artifacts:
  answer: [reply]
  restatement: [final]
  narration: [notes]
  thought: [scratch]
  tool: [tool_*]
  plan: [plan]
flags:
  answer: [atlas_answer]
  narration: [atlas_kind=note]
  thought: [atlas_kind=thought]
  tool: [atlas_tool=*]
  plan: [atlas_plan]
  error: [atlas_error=*]
never_leak: [Tromsø]
required_artifacts: [sources]
rules:
  stall: error
  slow-total: off
  stream-not-closed: note
  final-flag: warning
