//! Matches the tool calls in a model's reply with the calls that carry them out.

use serde_json::Value;

use super::node::{HopKind, Node};
use crate::report::ToolCallReport;
use crate::text::phrase::Phrase;

/// How well a call fits a tool call that a model asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It is the same tool with other arguments, or a message that has an argument in it.
    Partly,
    Exactly,
}

/// A tool call in a model's reply, prepared for comparing.
pub struct WantedCall<'a> {
    pub call: &'a ToolCallReport,
    texts: Vec<Phrase>,
}

impl<'a> WantedCall<'a> {
    pub fn new(call: &'a ToolCallReport) -> Self {
        let texts = strings_in(&call.arguments).into_iter();
        Self {
            call,
            texts: texts.map(Phrase::of).collect(),
        }
    }

    /// Returns how well `node` fits, or `None` if it is another call.
    pub fn fit(&self, node: &Node<'_>) -> Option<Fit> {
        match node.kind {
            HopKind::Tool => {
                let made = node.asked()?.tool_call.as_ref()?;
                // Frameworks put the name of the server before or after that of its tool.
                let is_named = !made.name.is_empty() && self.call.name.contains(&made.name);
                let is_equal = made.arguments == self.call.arguments;
                is_named.then_some(if is_equal { Fit::Exactly } else { Fit::Partly })
            }
            HopKind::Message => {
                let fit = |text: &Phrase| match text {
                    _ if text.is_same(&node.prompt) => Some(Fit::Exactly),
                    _ if text.is_distinctive() && node.prompt.contains(text) => Some(Fit::Partly),
                    _ => None,
                };
                self.texts.iter().filter_map(fit).max()
            }
            HopKind::Model | HopKind::Other => None,
        }
    }
}

/// Keeps those of `fitting` that fit best.
pub fn best_fitting<T>(fitting: impl Iterator<Item = (T, Fit)>) -> Vec<T> {
    let fitting: Vec<_> = fitting.collect();
    let best = fitting.iter().map(|(_, fit)| *fit).max();
    let is_best = |(item, fit)| (Some(fit) == best).then_some(item);
    fitting.into_iter().filter_map(is_best).collect()
}

/// Returns the strings in `json`, at any depth.
pub fn strings_in(json: &Value) -> Vec<&str> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// Returns whether the arguments stop in the middle of a value. Those that lack only their closing
/// brackets can be repaired without a guess.
pub fn has_broken_arguments(call: &ToolCallReport) -> bool {
    let Some(text) = call.arguments.as_str().map(str::trim) else {
        return false;
    };
    let parse = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text);
    let lacks_only_brackets = ["}", "]}", "}}", "}]}"].iter().any(|closing| {
        text.ends_with(['"', ']', '}']) && parse(&format!("{text}{closing}")).is_ok()
    });
    text.starts_with('{') && parse(text).is_err_and(|error| error.is_eof()) && !lacks_only_brackets
}
