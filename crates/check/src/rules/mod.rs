//! The rules, in a folder for each group. A rule is one file, which also holds its page and its
//! tests.

mod check;
mod credential_advice;
mod extension_advice;
mod pages;
mod prelude;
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
pub use pages::RulePages;
pub(crate) use registry::AllChecks;
pub use registry::{ALL, KnownRuleIds, UnknownRule};

pub use crate::rule::{Group, Needs, Rule, Scope, Spec};
