//! The model that needs no set-up. It calls each tool that the user names, and else says one sentence.

use a2alab_mock_llm::{DEFAULT_TEXT, ModelScript};
use serde_json::json;

use crate::tools::{Tool, is_name_character};
use crate::work::Work;

/// A script for this one request, since the tools on offer change as peers come up.
pub(super) fn script(work: &Work, tools: &[Tool]) -> Result<ModelScript, String> {
    let is_named = |tool: &&Tool| {
        work.prompt
            .split(|it| !is_name_character(it))
            .any(|word| word == tool.name)
    };
    let call = |tool: &Tool| json!({"name": tool.name, "arguments": {"prompt": "{{user_text}}"}});
    let calls: Vec<_> = tools.iter().filter(is_named).map(call).collect();
    let reply = match (work.rounds.is_empty(), calls.is_empty()) {
        (true, true) => json!({"text": DEFAULT_TEXT}),
        (true, false) => json!({"tool_calls": calls}),
        (false, _) => json!({"text": "The tools gave this: {{tool_result}}"}),
    };
    serde_json::from_value(json!({"replies": [reply]})).map_err(|error| error.to_string())
}
