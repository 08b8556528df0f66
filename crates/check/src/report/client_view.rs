//! What each client ends up with, and how reports put it.

use schemars::JsonSchema;
use serde::Serialize;

use super::Run;
use crate::rule::Rule;
use crate::text::spacing::{is_twice, only_spacing_differs};

/// What one kind of client would show of a run.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ClientView {
    /// `python-0.3`, `python-1`, `javascript`, `join-everything`, `final-task`, `only-artifacts`,
    /// `last-artifact`, `adk` or `strands`. For a page, `ag-ui`, `ai-sdk-6` or `ai-sdk-7`.
    pub client: &'static str,
    /// What it shows in the end, or had shown when it raised an error.
    pub text: String,
    /// Why it fails, if it does.
    pub error: Option<String>,
    /// Present when the task waits for the user, and this client never shows what it asks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_question: bool,
    /// The rules whose faults can cause that error.
    #[serde(skip)]
    pub(crate) causes: Vec<&'static Rule>,
    /// A client that accepts the same events, and loses no text from a sound stream.
    #[serde(skip)]
    pub(crate) baseline: Option<&'static str>,
}

impl Run {
    /// What a client shows, in a few words. `None` if its text has to be quoted.
    pub fn shown_by(&self, view: &ClientView) -> Option<String> {
        let text = view.text.trim();
        let answer = self.answer.trim();
        let mut hurt = self.findings.iter().flat_map(|finding| &finding.hurts);
        let is_hurt = view.error.is_none() && hurt.any(|clients| clients.contains(&view.client));
        let summary = match text {
            "" => "nothing",
            _ if text == answer && is_hurt => "the answer, faults included",
            _ if text == answer => "the answer",
            _ if is_twice(text, answer) => "the answer twice",
            _ if only_spacing_differs(text, answer) => "the answer, with other line breaks",
            _ => return Some(format!("the same as {}", self.earlier_client_like(view)?)),
        };
        Some(summary.to_owned())
    }

    /// The first client that shows the same text as `view`, if it is listed before it.
    pub fn earlier_client_like(&self, view: &ClientView) -> Option<&'static str> {
        let mut views = self.clients.iter().flatten();
        let first = views.find(|other| other.text.trim() == view.text.trim())?;
        (first.client != view.client).then_some(first.client)
    }
}
