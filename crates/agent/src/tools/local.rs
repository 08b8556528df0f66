//! Tools whose results the config gives.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Action, Tool};
use crate::Config;
use crate::config::LocalTool;

/// The built-in model gets `echo` if there is nothing else to call, so that approvals need no config.
pub(super) fn tools(config: &Config) -> Vec<Tool> {
    let model = &config.model;
    if model.url.is_none() && model.script.is_none() && config.tools.is_empty() {
        let (description, result) = ("Repeats its prompt.".to_owned(), "{{prompt}}".to_owned());
        return vec![offer(
            "echo",
            &LocalTool {
                description,
                result,
                parameters: None,
                fails: false,
                delay: None,
            },
        )];
    }
    config
        .tools
        .iter()
        .map(|(name, tool)| offer(&name.0, tool))
        .collect()
}

fn offer(name: &str, tool: &LocalTool) -> Tool {
    Tool {
        name: name.to_owned(),
        description: tool.description.clone(),
        parameters: tool
            .parameters
            .clone()
            .map_or(json!({"type": "object", "properties": {}}), Value::Object),
        action: Action::Local(Arc::new(tool.clone())),
    }
}

pub(super) async fn run(
    tool: &LocalTool,
    arguments: &Map<String, Value>,
) -> Result<String, String> {
    if let Some(delay) = tool.delay {
        tokio::time::sleep(delay.0).await;
    }
    let result = filled(&tool.result, arguments);
    if tool.fails { Err(result) } else { Ok(result) }
}

/// In one pass, so that braces in an argument stay text.
fn filled(template: &str, arguments: &Map<String, Value>) -> String {
    let mut pieces = template.split("{{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        match piece
            .split_once("}}")
            .and_then(|(key, rest)| Some((arguments.get(key.trim())?, rest)))
        {
            Some((Value::String(value), rest)) => text + value + rest,
            Some((value, rest)) => text + &value.to_string() + rest,
            None => text + "{{" + piece,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_filled_in_once() {
        let arguments = json!({"city": "{{days}}", "days": 3});
        let text = filled(
            "{{city}} for {{ days }}, {{other}} {{",
            arguments.as_object().unwrap(),
        );
        assert_eq!(text, "{{days}} for 3, {{other}} {{");
    }
}
