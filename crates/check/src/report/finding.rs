//! One fault in a run, and where it shows.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::text::count_of;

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
    /// The fault first, then anything that explains it.
    #[serde(skip)]
    pub excerpts: Vec<Excerpt>,
}

impl Finding {
    /// The labelled lines under a finding.
    pub fn notes(&self) -> impl Iterator<Item = (&'static str, String)> {
        let hurts = self.hurts.as_ref().map(|clients| match clients.join(", ") {
            none if none.is_empty() => "none of the mirrored clients, in this stream".to_owned(),
            names => names,
        });
        let notes = [
            ("users see", Some(self.effect.clone())),
            ("hurts", hurts),
            ("fix", Some(self.fix.clone())),
            ("spec", self.spec.map(Into::into)),
        ];
        notes
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?)))
    }

    /// The line and column in the source file, where the file is the body itself.
    pub fn position(&self, run: &Run) -> Option<(u32, Option<u32>)> {
        let excerpt = self.excerpts.first()?;
        Some((excerpt.line_in(run)?, excerpt.column))
    }

    /// Such as `late.sse:7:8, event 4`.
    pub fn location(&self, run: &Run) -> Option<String> {
        let event = self.event?;
        Some(match self.position(run) {
            Some((line, Some(column))) => format!("{}:{line}:{column}, event {event}", run.source),
            Some((line, None)) => format!("{}:{line}, event {event}", run.source),
            None => format!("event {event}"),
        })
    }
}

/// An error means that a user or an official client gets something wrong, a warning that some
/// will. A note is advice.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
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

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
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
    /// The line in the run's source file.
    pub fn line_in(&self, run: &Run) -> Option<u32> {
        Some(self.line?.saturating_add(run.details.line_offset?))
    }

    /// Its label. A secondary excerpt also says which event it is from.
    pub fn described(&self, is_secondary: bool) -> String {
        match self.event.filter(|_| is_secondary) {
            Some(event) => format!("{} (event {event})", self.label),
            None => self.label.clone(),
        }
    }
}
