//! The model that needs no set-up. It calls each tool that the user names, or says one sentence.

use a2alab_mock_llm::{DEFAULT_TEXT, ModelScript};
use serde_json::json;

use crate::dialogue::Dialogue;
use crate::tool_names::is_name_character;
use crate::tools::OfferedTool;

/// Writes the script for one request, since the tools on offer change as peers come up.
pub(super) fn script(
    dialogue: &Dialogue,
    tools: &[OfferedTool],
) -> serde_json::Result<ModelScript> {
    let calls: Vec<_> = tools
        .iter()
        .filter(|tool| mentions(&dialogue.prompt, &tool.name))
        .map(|tool| json!({"name": tool.name, "arguments": {"prompt": "{{user_text}}"}}))
        .collect();
    let reply = if !dialogue.rounds.is_empty() {
        json!({"text": "The tools gave this: {{tool_result}}"})
    } else if calls.is_empty() {
        json!({"text": DEFAULT_TEXT})
    } else {
        json!({"tool_calls": calls})
    };
    serde_json::from_value(json!({"replies": [reply]}))
}

/// Returns whether the prompt has the tool's name as a whole word.
fn mentions(prompt: &str, tool_name: &str) -> bool {
    prompt
        .split(|character| !is_name_character(character))
        .any(|word| word == tool_name)
}
