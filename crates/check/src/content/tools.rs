//! Reads tool calls from data parts and metadata. A2A has no shape for them, so each framework has its own.

use a2alab_wire::event::{Approval, Block, ToolUse};
use a2alab_wire::json::Json;

const NAME_KEYS: [&str; 3] = ["name", "tool_name", "toolName"];
const ID_KEYS: [&str; 4] = ["id", "tool_call_id", "toolCallId", "call_id"];
const ARGUMENT_KEYS: [&str; 4] = ["args", "arguments", "input", "tool_input"];

/// Whether unflagged data is a call or a result. Most frameworks send `{name, args}` with no flag.
pub fn looks_like_one(data: Json<'_>) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| data.get(key).is_some());
    has_any(&["tool_name", "toolName", "tool_calls", "tool_results"])
        || (has_any(&["name"]) && has_any(&["args", "arguments", "response"]))
}

/// Reads the calls or results that a data part and its metadata describe. It may list several.
pub fn read_data(data: Json<'_>, metadata: Option<Json<'_>>) -> Vec<ToolUse> {
    let list = data.get("tool_results").or(data.get("tool_calls"));
    let items = list.into_iter().flat_map(Json::items);
    let mut tools: Vec<_> = items
        .map(|item| read(Some(item), Some(data), metadata))
        .collect();
    if tools.is_empty() {
        tools.push(read(None, Some(data), metadata));
    }
    tools
}

/// Reads the call or result that metadata alone describes.
pub fn read_metadata(metadata: Option<Json<'_>>) -> ToolUse {
    read(None, None, metadata)
}

fn read(listed: Option<Json<'_>>, data: Option<Json<'_>>, metadata: Option<Json<'_>>) -> ToolUse {
    let nested = metadata.and_then(|metadata| metadata.get("tool_call"));
    let sources = || [listed, data, nested, metadata].into_iter().flatten();
    let text_of = |keys: &[&str]| {
        let found = sources().find_map(|json| keys.iter().find_map(|key| json.get(key)))?;
        Some(found.to_text().into_owned())
    };
    let is_result = sources().flat_map(Json::members).any(|(key, value)| {
        let is_label = key.ends_with("type") || key == "status";
        matches!(&*key, "response" | "result" | "output" | "tool_results")
            || (is_label && names_a_result(&value.to_text()))
    });
    ToolUse {
        is_result,
        id: text_of(&ID_KEYS),
        name: text_of(&NAME_KEYS).unwrap_or_else(|| "tool".to_owned()),
        arguments: text_of(&ARGUMENT_KEYS).unwrap_or_default(),
        ..ToolUse::default()
    }
}

/// Reads a notice such as `tool_notification_end`, described as "Tool call completed: search".
pub fn announced_by(block: &Block<'_>, metadata: Option<Json<'_>>) -> ToolUse {
    let mut tool = read_metadata(metadata);
    if let Some((_, name)) = block.description.and_then(|text| text.rsplit_once(": ")) {
        name.clone_into(&mut tool.name);
    }
    tool.is_result |= block.name.is_some_and(names_a_result);
    tool
}

/// The call that an approval is asked for.
pub fn awaiting(approval: &Approval) -> ToolUse {
    ToolUse {
        id: Some(approval.id.clone()),
        name: approval.tool.clone(),
        arguments: approval
            .arguments
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default(),
        ..ToolUse::default()
    }
}

fn names_a_result(label: &str) -> bool {
    ["response", "result", "completed", "_end"]
        .iter()
        .any(|ending| label.ends_with(ending))
}
