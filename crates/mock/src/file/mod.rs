//! The format of a mock script. The doc comments here become the descriptions in its schema.

mod compile;
mod step;

use a2alab_wire::values::{FormatVersion, Fraction, Pattern, Pause};
pub(crate) use compile::ScriptedReply;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use step::ScriptStep;

/// What a mock agent replies. A message gets the first reply that matches it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "a2alab mock script")]
#[schemars(rename = "ScriptFile")]
pub struct MockScript {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>")]
    _version: Option<FormatVersion<1>>,
    /// Fields that replace those of the built-in card, such as `name` and `skills`.
    #[serde(default)]
    pub(super) card: Map<String, Value>,
    /// The bearer token that callers need.
    pub(super) token: Option<String>,
    /// The pause before each chunk.
    delay: Option<Pause>,
    /// With 0.2, each pause varies by up to 20%.
    #[schemars(with = "Option<f64>")]
    jitter: Option<Fraction>,
    /// Seeds `jitter`.
    #[serde(default)]
    seed: u64,
    /// In the order in which they are tried.
    #[schemars(with = "Vec<ReplyEntry>", length(min = 1))]
    replies: ReplyEntries,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<ReplyEntry>")]
struct ReplyEntries(Vec<ReplyEntry>);

impl TryFrom<Vec<ReplyEntry>> for ReplyEntries {
    type Error = &'static str;

    fn try_from(replies: Vec<ReplyEntry>) -> Result<Self, Self::Error> {
        if replies.is_empty() {
            Err("a script needs at least one reply")
        } else {
            Ok(Self(replies))
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reply")]
struct ReplyEntry {
    /// The messages that this reply is for. Every condition must hold.
    #[serde(default)]
    when: MessageCondition,
    /// What happens, in order. The task opens before them, and completes after them unless one ends it.
    #[schemars(with = "Vec<step::StepFields>")]
    steps: Vec<ScriptStep>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "When")]
pub(super) struct MessageCondition {
    /// The message's text is this, white space at its ends aside.
    equals: Option<String>,
    /// The message's text contains this. Case matters.
    contains: Option<String>,
    /// This regular expression is found in the message's text.
    #[schemars(with = "Option<String>")]
    regex: Option<Pattern>,
}

impl MockScript {
    /// Returns messages that the script has a reply for.
    pub(super) fn examples(&self) -> Vec<String> {
        self.replies
            .0
            .iter()
            .filter_map(|reply| reply.when.equals.clone().or(reply.when.contains.clone()))
            .collect()
    }
}

impl MessageCondition {
    pub fn holds_for(&self, text: &str) -> bool {
        self.equals
            .as_ref()
            .is_none_or(|wanted| text.trim() == wanted.trim())
            && self
                .contains
                .as_ref()
                .is_none_or(|wanted| text.contains(wanted))
            && self
                .regex
                .as_ref()
                .is_none_or(|pattern| pattern.0.is_match(text))
    }
}
