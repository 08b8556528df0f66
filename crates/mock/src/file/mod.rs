//! The script file. These types are the format, and their comments are its schema's.

mod compile;
mod step;

use a2alab_wire::values::{FormatVersion, Fraction, Pattern, Pause};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use step::Step;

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
    #[schemars(with = "Vec<Reply>", length(min = 1))]
    replies: Replies,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Reply>")]
struct Replies(Vec<Reply>);

impl TryFrom<Vec<Reply>> for Replies {
    type Error = &'static str;

    fn try_from(replies: Vec<Reply>) -> Result<Self, Self::Error> {
        if replies.is_empty() {
            Err("a script needs at least one reply")
        } else {
            Ok(Self(replies))
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reply {
    /// The messages that this reply is for. Every condition must hold.
    #[serde(default)]
    when: When,
    /// What happens, in order. The task opens before them, and completes after them unless one ends it.
    #[schemars(with = "Vec<step::Fields>")]
    steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct When {
    /// The message's text is this, white space at its ends aside.
    equals: Option<String>,
    /// The message's text contains this. Case matters.
    contains: Option<String>,
    /// This regular expression is found in the message's text.
    #[schemars(with = "Option<String>")]
    regex: Option<Pattern>,
}

impl MockScript {
    /// Messages that the script has a reply for.
    pub(super) fn examples(&self) -> Vec<String> {
        self.replies
            .0
            .iter()
            .filter_map(|reply| reply.when.equals.clone().or(reply.when.contains.clone()))
            .collect()
    }
}

impl When {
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
