//! What a probe is, and a module for each subject.

mod auth;
mod bad_requests;
mod bindings;
mod cancel;
mod capabilities;
mod close_stream;
mod compare;
mod concurrent;
mod error_details;
mod follow_up;
mod history;
mod list;
mod list_paging;
mod message_ids;
mod pages;
mod prelude;
mod push;
mod push_config;
mod recall;
mod registry;
mod replies;
mod return_immediately;
mod subscribe;

use futures_util::future::BoxFuture;
pub use registry::ALL;

use crate::conclusion::ProbeResult;
use crate::context::ProbeContext;

/// One test of an agent's behaviour.
#[derive(Debug)]
pub struct Probe {
    pub id: &'static str,
    /// A sentence that says what holds if the probe passes.
    pub summary: &'static str,
    /// The section of the specification that applies to an agent that speaks A2A 1.0.
    pub(crate) spec_v1: &'static str,
    /// The section that applies to an agent that speaks an earlier version.
    pub(crate) spec_before_v1: &'static str,

    /// Whether the probe needs the one reply to the prompt that all probes share.
    pub(crate) uses_baseline: bool,
    /// Returns the most messages that the probe sends, besides that shared one.
    pub(crate) messages: fn(&ProbeContext) -> u32,
    pub(crate) run: for<'a> fn(&'a ProbeContext) -> BoxFuture<'a, ProbeResult>,
}

impl Probe {
    /// Looks up a probe by its id. The error suggests the closest id, or lists them all.
    pub fn find(id: &str) -> Result<&'static Self, UnknownProbe> {
        ALL.iter()
            .find(|probe| probe.id == id)
            .ok_or_else(|| UnknownProbe { id: id.to_owned() })
    }
}

/// No probe has the id that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("there is no probe \"{id}\"; {}", self.hint())]
pub struct UnknownProbe {
    id: String,
}

impl UnknownProbe {
    /// Returns the id that was probably meant, if any is close.
    pub fn closest(&self) -> Option<&'static str> {
        a2alab_check::closest(&self.id, ALL.iter().map(|probe| probe.id))
    }

    fn hint(&self) -> String {
        match self.closest() {
            Some(meant) => format!("did you mean \"{meant}\"?"),
            None => format!("use {}", ALL.each_ref().map(|probe| probe.id).join(", ")),
        }
    }
}
