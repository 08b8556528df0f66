//! The imports that every rule file needs.

pub(super) use a2alab_wire::event::{DefectKind, Kind};
pub(super) use a2alab_wire::state::State;

pub(super) use super::call_check::{Call, CallCheck, CallDraft, Extent, RecordingEnd};
pub(super) use super::check::{Check, EventContext, FinishContext, RequestContext, TextContext};
pub(super) use super::hop_check::{HopCheck, HopDraft};
pub(super) use crate::closing_advice::then_the_whole_text;
pub(super) use crate::findings::{Draft, Findings, Occurrences};
pub(super) use crate::hops::{Hop, HopEnd, HopKind};
pub(super) use crate::report::{Excerpt, Party};
pub(super) use crate::rule::{
    Group, Harm, Inherited, Needs, Refuses, Rule, Scope, Spec, declare_rule,
};
pub(super) use crate::severity::Severity;
pub(super) use crate::text::{count_of, quoted, quoted_at_length, seconds, shortened};
