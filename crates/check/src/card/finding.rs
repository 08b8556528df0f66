//! The rules that a card can break, and the findings that report them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::report::Severity;

/// One fault in a card, with its field and its fix.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CardFinding {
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
}

/// A rule on agent cards. `docs/cards.md` lists them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CardRule {
    MissingField,
    WrongType,
    EmptyField,
    MisspeltField,
    UnknownField,
    UnreadableScheme,
    UnknownBinding,
    BadUrl,
    BindAddress,
    PlainHttp,
    GrpcOverHttp,
    Unverified,
    UnsignedField,
}

impl CardRule {
    /// Builds a finding of this rule at `field`.
    pub fn at(
        self,
        field: &str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> CardFinding {
        let (rule, severity) = match self {
            Self::MissingField => ("card-missing-field", Severity::Error),
            Self::WrongType => ("card-wrong-type", Severity::Error),
            Self::EmptyField => ("card-empty-field", Severity::Warning),
            Self::MisspeltField => ("card-misspelt-field", Severity::Warning),
            Self::UnknownField => ("card-unknown-field", Severity::Note),
            Self::UnreadableScheme => ("card-unreadable-scheme", Severity::Warning),
            Self::UnknownBinding => ("card-unknown-binding", Severity::Warning),
            Self::BadUrl => ("card-bad-url", Severity::Warning),
            Self::BindAddress => ("card-bind-address", Severity::Warning),
            Self::PlainHttp => ("card-plain-http", Severity::Warning),
            Self::Unverified => ("card-unverified", Severity::Error),
            Self::UnsignedField => ("card-unsigned-field", Severity::Warning),
            Self::GrpcOverHttp => ("card-grpc-over-http", Severity::Warning),
        };
        CardFinding {
            rule,
            severity,
            field: field.into(),
            message: message.into(),
            fix: fix.into(),
            count: 1,
        }
    }
}
