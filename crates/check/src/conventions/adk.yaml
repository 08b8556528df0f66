# Google's Agent Development Kit.
version: 1
name: adk
detect:
  metadata: [adk_*]
flags:
  thought: [adk_thought]
  tool: [adk_type=*]
  error: [adk_error_code=*]
