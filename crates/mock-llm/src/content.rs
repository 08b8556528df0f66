//! Turns a scripted reply into what the model says to one request.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::completion::{BlockKind, ContentBlock};
use crate::prompt::ModelRequest;
use crate::script::{DEFAULT_TEXT, ModelFault, ModelReply, ToolCall};
use crate::structured::{NoExample, OutputFormat, OutputTarget};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{ *(user_text|tool_result) *\}\}").expect("the pattern is valid")
});

/// Returns the reasoning, the text and the tool calls of a reply, in that order.
pub(crate) fn blocks(
    reply: &ModelReply,
    prompt: &ModelRequest,
    format: Option<&OutputFormat>,
    completion_id: &str,
) -> Result<Vec<ContentBlock>, NoExample> {
    if reply.fault == Some(ModelFault::Empty) {
        return Ok(Vec::new());
    }
    let call_id = |index: usize| format!("call_{completion_id}_{index}");
    let mut blocks = Vec::new();
    if let Some(reasoning) = &reply.reasoning {
        let reasoning = filled(reasoning, prompt);
        blocks.push(ContentBlock::of_words(BlockKind::Reasoning, &reasoning));
    }
    // Beside a scripted call, the text is only a remark.
    let format = format.filter(|_| reply.tool_calls.is_empty());
    if let Some(answer) = answer(reply, prompt, format)? {
        let kind = match format.map(|format| &format.target) {
            Some(OutputTarget::Tool(name)) => BlockKind::ToolCall {
                id: call_id(0),
                name: name.clone(),
            },
            _ => BlockKind::Text,
        };
        blocks.push(ContentBlock::of_words(kind, &answer));
    }
    if !reply.chunks.is_empty() {
        let chunks = reply.chunks.iter().map(|chunk| filled(chunk, prompt));
        blocks.push(ContentBlock::of_tokens(BlockKind::Text, chunks));
    }
    for (index, call) in reply.tool_calls.iter().enumerate() {
        let kind = BlockKind::ToolCall {
            id: call.id.clone().unwrap_or_else(|| call_id(index)),
            name: call.name.clone(),
        };
        blocks.push(ContentBlock::of_words(kind, &arguments(call, prompt)));
    }
    Ok(blocks)
}

/// Returns the reply's `json` or `text`. Prose is fitted to the format that the request demands.
fn answer(
    reply: &ModelReply,
    prompt: &ModelRequest,
    format: Option<&OutputFormat>,
) -> Result<Option<String>, NoExample> {
    let is_bare = format.is_some_and(|format| format.target == OutputTarget::BareText);
    let template = match (&reply.json, &reply.text) {
        (Some(Value::String(text)), _) if is_bare => return Ok(Some(filled(text, prompt))),
        (Some(json), _) => return Ok(Some(filled_json(json, prompt))),
        (None, Some(text)) => text,
        (None, None) if reply.has_content() => return Ok(None),
        (None, None) => DEFAULT_TEXT,
    };
    let text = filled(template, prompt);
    let Some(format) = format.filter(|_| is_prose(template, &text)) else {
        return Ok(Some(text));
    };
    Ok(Some(match format.example(&text)? {
        Value::String(member) if is_bare => member,
        value => value.to_string(),
    }))
}

/// Returns whether a text is prose, and not JSON that the script wrote, well or badly.
fn is_prose(template: &str, text: &str) -> bool {
    let written = PLACEHOLDER.replace_all(template, "");
    let looks_like_json = written.contains('{') || written.trim_start().starts_with('[');
    !text.is_empty() && !looks_like_json && serde_json::from_str::<IgnoredAny>(text).is_err()
}

fn arguments(call: &ToolCall, prompt: &ModelRequest) -> String {
    match &call.arguments {
        Value::Null => "{}".to_owned(),
        Value::String(raw) => filled(raw, prompt),
        mapping => filled_json(mapping, prompt),
    }
}

fn filled_json(template: &Value, prompt: &ModelRequest) -> String {
    // A placeholder can only be inside a JSON string, so its value is escaped as one.
    fill(&template.to_string(), prompt, |text| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    })
}

fn filled(template: &str, prompt: &ModelRequest) -> String {
    fill(template, prompt, |text| text)
}

/// Replaces the placeholders in `template` with what the request holds, passed through `escape`.
fn fill(template: &str, prompt: &ModelRequest, escape: fn(String) -> String) -> String {
    let value = |found: &Captures<'_>| {
        escape(if &found[1] == "user_text" {
            prompt.user_text.clone()
        } else {
            prompt.tool_results.join("\n")
        })
    };
    PLACEHOLDER.replace_all(template, value).into_owned()
}
