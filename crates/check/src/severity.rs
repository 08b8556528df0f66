//! How bad a finding is.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::count_of;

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
