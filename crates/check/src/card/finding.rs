//! The findings that report what is wrong in a card.

use schemars::JsonSchema;
use serde::Serialize;

use crate::report::Severity;
use crate::rule::Rule;

/// One fault in a card, with its field and its fix.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CardFinding {
    /// The rule's id, for `a2alab explain`.
    pub rule: &'static str,
    pub severity: Severity,
    /// The first place where it occurs, such as `skills[0].tags`.
    pub field: String,
    pub message: String,
    pub fix: String,
    pub count: u32,
}

impl CardFinding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Such as `skills[0].tags, and 2 more`.
    pub fn place(&self) -> String {
        match self.count {
            0 | 1 => self.field.clone(),
            count => format!("{}, and {} more", self.field, count - 1),
        }
    }
}

impl Rule {
    /// Builds a finding of this rule at a card's `field`.
    pub(super) fn at(
        &self,
        field: &str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> CardFinding {
        CardFinding {
            rule: self.id,
            severity: self.level,
            field: field.into(),
            message: message.into(),
            fix: fix.into(),
            count: 1,
        }
    }
}
