//! Scripted tools, whose results are given in the config.

use serde_json::{Map, Value};

use crate::config::{AgentConfig, LocalTool};

/// A scripted tool that is set to fail was called. The message is the tool's result.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ScriptedFailure(String);

/// Lists the config's tools with their names.
///
/// If there are none, the built-in model gets `echo`, so that approvals work with no config.
pub(super) fn configured(config: &AgentConfig) -> Vec<(String, LocalTool)> {
    let is_built_in_model = config.model.url.is_none() && config.model.script.is_none();
    if is_built_in_model && config.tools.is_empty() {
        let echo = LocalTool {
            description: "Repeats its prompt.".to_owned(),
            result: "{{prompt}}".to_owned(),
            parameters: None,
            fails: false,
            delay: None,
        };
        return vec![("echo".to_owned(), echo)];
    }
    config
        .tools
        .iter()
        .map(|(name, tool)| (name.0.clone(), tool.clone()))
        .collect()
}

pub(super) async fn run(
    tool: &LocalTool,
    arguments: &Map<String, Value>,
) -> Result<String, ScriptedFailure> {
    if let Some(delay) = tool.delay {
        tokio::time::sleep(delay.0).await;
    }
    let result = fill_template(&tool.result, arguments);
    if tool.fails {
        return Err(ScriptedFailure(result));
    }
    Ok(result)
}

/// Replaces each `{{name}}` with that argument. Braces within an argument stay as they are.
fn fill_template(template: &str, arguments: &Map<String, Value>) -> String {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((name, rest)) = piece.split_once("}}")
            && let Some(argument) = arguments.get(name.trim())
        {
            match argument {
                Value::String(string) => text += string,
                other => text += &other.to_string(),
            }
            text += rest;
        } else {
            text += "{{";
            text += piece;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_are_filled_in_once() {
        let arguments = json!({"city": "{{days}}", "days": 3});
        let text = fill_template(
            "{{city}} for {{ days }}, {{other}} {{",
            arguments.as_object().unwrap(),
        );
        assert_eq!(text, "{{days}} for 3, {{other}} {{");
    }
}
