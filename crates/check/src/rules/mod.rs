//! The rules, in a folder for each group. A rule is one file, which also holds its page and its tests.

mod check;
mod credential_advice;
mod pages;
mod registry;

pub mod chunks;
pub mod content;
pub mod conventions;
pub mod delivery;
pub mod framing;
pub mod lifecycle;
pub mod protocol;
pub mod requests;

pub(crate) use check::{Check, EventContext, FinishContext, RequestContext, TextContext};
pub use pages::Pages;
pub(crate) use registry::AllChecks;
pub use registry::{ALL, KnownRuleIds, UnknownRule};

pub use crate::rule::{Group, Needs, Rule, Scope, Spec};

/// What every rule file needs.
mod prelude {
    pub(super) use a2alab_wire::event::{DefectKind, Kind};
    pub(super) use a2alab_wire::state::State;

    pub(super) use super::check::{
        Check, EventContext, FinishContext, RequestContext, TextContext,
    };
    pub(super) use crate::findings::{Draft, Findings, Tally};
    pub(super) use crate::report::Excerpt;
    pub(super) use crate::rule::{Group, Harm, Needs, Refuses, Rule, Scope, Spec, declare_rule};
    pub(super) use crate::severity::Severity;
    pub(super) use crate::text::{count_of, quoted, quoted_at_length, seconds, shortened};
}
