//! Reads tool calls from data parts and metadata. A2A has no shape for them, so each framework has its own.

use std::cell::LazyCell;

use a2alab_wire::event::{Approval, Block, ToolUse};
use a2alab_wire::json::Json;

const NAME_KEYS: [&str; 3] = ["name", "tool_name", "toolName"];
const ID_KEYS: [&str; 4] = ["id", "tool_call_id", "toolCallId", "call_id"];
const ARGUMENT_KEYS: [&str; 4] = ["args", "arguments", "input", "tool_input"];

/// Whether unflagged data is a call or a result. Most frameworks send `{name, args}` with no flag.
pub fn looks_like_one(data: Json<'_>) -> bool {
    has_any(
        data,
        &["tool_name", "toolName", "tool_calls", "tool_results"],
    ) || (has_any(data, &["name"]) && has_any(data, &["args", "arguments", "response"]))
}

/// Reads the calls or results that a data part and its metadata describe. It may list several.
///
/// Only the first takes what it lacks from around the list, or a long list would copy that many times.
pub fn read_data(data: Json<'_>, metadata: Option<Json<'_>>) -> Vec<ToolUse> {
    let list = data.get("tool_results").or(data.get("tool_calls"));
    let mut items = list.into_iter().flat_map(Json::items);
    let mut tools = vec![read(items.next(), Some(data), metadata)];
    let are_results = LazyCell::new(|| read(None, Some(data), metadata).is_result);
    let is_a_tool = |item: &Json<'_>| has_any(*item, &NAME_KEYS) || has_any(*item, &ID_KEYS);
    for item in items.filter(is_a_tool) {
        let mut tool = read(Some(item), None, None);
        tool.is_result |= *are_results;
        tools.push(tool);
    }
    tools
}

fn has_any(json: Json<'_>, keys: &[&str]) -> bool {
    keys.iter().any(|key| json.get(key).is_some())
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
