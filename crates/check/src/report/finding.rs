//! One fault in a run, and where it shows.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::related::{Party, RelatedCall};
use crate::rule::Rule;
use crate::severity::Severity;
use crate::text::count_of;

/// One fault in a run: its rule, its place, what users see, and the fix.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// The rule's id, for `a2alab explain`.
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    /// The first event that shows it. Events count from 1.
    pub event: Option<u32>,
    /// How often the rule fired.
    pub count: u32,
    /// What the user sees.
    pub effect: String,
    pub fix: String,
    /// The part of a specification that applies.
    pub spec: Option<&'static str>,
    /// The clients in which the fault shows. Null where mirroring them cannot tell, and for a
    /// body of over 1 MiB without `--clients`.
    pub hurts: Option<Vec<&'static str>>,
    /// The service in which the fault began: the deepest one whose reply already had it. Null for a
    /// call that is in no trace and whose service has no name.
    pub origin: Option<String>,
    /// The index of the run in which it began.
    #[serde(skip)]
    pub origin_index: Option<usize>,
    /// Another call of the trace shows the same fault, and tells it.
    #[serde(skip)]
    pub is_told_elsewhere: bool,
    /// It comes of comparing the call with those that it made.
    #[serde(skip)]
    pub is_across_hops: bool,
    /// Who has to change. Only in a finding about several calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_fault: Option<Party>,
    /// The other calls that show the fault, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related_calls: Vec<RelatedCall>,
    /// The fault first, then anything that explains it.
    #[serde(skip)]
    pub excerpts: Vec<Excerpt>,
}

impl Finding {
    /// Whether `rule` made it.
    pub fn is(&self, rule: &Rule) -> bool {
        self.rule == rule.id
    }

    pub(crate) fn with_origin(self, service: &str, index: usize) -> Self {
        Self {
            origin: Some(service.to_owned()),
            origin_index: Some(index),
            ..self
        }
    }

    /// The message, with the other calls that show the fault, for a place that has no room for notes.
    pub fn message_with_evidence(&self) -> String {
        match RelatedCall::listed(&self.related_calls) {
            Some(calls) => format!("{}; see {calls}", self.message),
            None => self.message.clone(),
        }
    }

    /// The labelled lines under a finding.
    pub fn notes(&self) -> impl Iterator<Item = (&'static str, String)> {
        let hurts = self.hurts.as_ref().map(|clients| match clients.join(", ") {
            none if none.is_empty() => "none of the mirrored clients, in this stream".to_owned(),
            names => names,
        });
        let notes = [
            ("began in", self.origin.clone()),
            ("at fault", self.at_fault.map(|party| party.to_string())),
            ("see", RelatedCall::listed(&self.related_calls)),
            ("users see", Some(self.effect.clone())),
            ("hurts", hurts),
            ("fix", Some(self.fix.clone())),
            ("spec", self.spec.map(Into::into)),
        ];
        notes
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?)))
    }
}

impl Severity {
    /// Such as "2 errors, 1 warning". `None` if there are none.
    pub fn tally(found: impl Iterator<Item = Self> + Clone) -> Option<String> {
        let counts = [Self::Error, Self::Warning, Self::Note]
            .into_iter()
            .filter_map(|severity| {
                let count = found.clone().filter(|found| *found == severity).count();
                (count > 0).then(|| count_of(count, &severity.to_string()))
            });
        counts.reduce(|all, next| format!("{all}, {next}"))
    }
}

/// A stretch of what the agent sent, around the place that a finding is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub text: String,
    /// On character boundaries of `text`.
    pub highlight: Range<usize>,
    pub label: String,
    pub event: Option<u32>,
    /// The line in the body.
    pub line: Option<u32>,
    /// `None` for text that was assembled from chunks.
    pub column: Option<u32>,
}

impl Excerpt {
    /// Its label. A secondary excerpt also says which event it is from.
    pub fn described(&self, is_secondary: bool) -> String {
        match self.event {
            Some(event) if is_secondary => format!("{} (event {event})", self.label),
            _ => self.label.clone(),
        }
    }
}
