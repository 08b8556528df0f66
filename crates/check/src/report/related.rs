//! What a finding about several calls says beyond any other finding.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// One of the two sides of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Caller,
    Agent,
}

impl fmt::Display for Party {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Caller => "the caller",
            Self::Agent => "the agent",
        })
    }
}

/// Another call that is evidence for a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RelatedCall {
    /// The file that holds it. Null for a live call.
    pub source: Option<String>,
    /// Its place among the calls of that file or of the live command, from 1.
    pub number: u64,
    /// Its method, and the start of its message.
    pub request: String,
}

impl RelatedCall {
    /// Lists `calls` for people. A request that several of them share is named once.
    pub fn listed(calls: &[Self]) -> Option<String> {
        let groups = calls.chunk_by(|a, b| a.request == b.request).map(|group| {
            let places: Vec<_> = group.iter().map(ToString::to_string).collect();
            format!("{} ({})", places.join(", "), group[0].request)
        });
        groups.reduce(|all, next| format!("{all}, {next}"))
    }
}

impl fmt::Display for RelatedCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "call #{}", self.number)?;
        if let Some(source) = &self.source {
            write!(formatter, " of {source}")?;
        }
        Ok(())
    }
}
