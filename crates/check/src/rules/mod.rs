//! The rules, in a folder for each group. A rule is one file, which also holds its page and its
//! tests.

mod call_check;
#[cfg(test)]
mod cases;
mod check;
mod credential_advice;
mod extension_advice;
mod hop_check;
mod pages;
mod prelude;
mod recent;
mod registry;

pub mod cards;
pub mod chunks;
pub mod content;
pub mod conventions;
pub mod conversations;
pub mod delivery;
pub mod framing;
pub mod hops;
pub mod lifecycle;
pub mod protocol;
pub mod requests;

pub use call_check::Extent;
pub(crate) use call_check::{Call, CallCheck, CallDraft, RecordingEnd};
pub(crate) use check::{Check, EventContext, FinishContext, RequestContext, TextContext};
pub(crate) use hop_check::HopDraft;
pub use pages::RulePages;
pub use registry::{ALL, KnownRuleIds, UnknownRule};
pub(crate) use registry::{AllCallChecks, AllChecks, AllHopChecks};

pub use crate::rule::{Group, Needs, Rule, Scope, Spec};
