//! A fault that makes one rule fire, and the protocols in which it can occur.

use a2alab_wire::a2a::{Binding, Version};
use a2alab_wire::protocols::Protocol;

use crate::dialect::Dialect;
use crate::script::TurnScript;

/// An edit to the built-in script that makes exactly one rule fire.
#[derive(Debug)]
pub struct RuleFault {
    /// The rule that reports it.
    pub rule: &'static str,
    /// What a user has to know in order to see it.
    pub note: Option<&'static str>,
    pub(crate) scope: FaultScope,
    pub(crate) plant: fn(&mut TurnScript),
}

impl RuleFault {
    pub(super) const fn with_note(self, note: &'static str) -> Self {
        Self {
            note: Some(note),
            ..self
        }
    }
}

/// The protocols in which a fault can occur.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FaultScope {
    Anywhere,
    /// Those that stream text, which leaves out Agent Shaker.
    Deltas,
    /// Those that have tasks, which leaves out Nova.
    Tasks,
    A2a,
    JsonRpc,
    Before10,
}

impl FaultScope {
    pub fn includes(self, protocol: Protocol) -> bool {
        match (self, protocol.a2a()) {
            (Self::Anywhere, _) => true,
            (Self::Deltas, _) => protocol != Dialect::Shaker.protocol(),
            (Self::Tasks, _) => protocol != Dialect::Nova.protocol(),
            (_, None) => false,
            (Self::A2a, _) => true,
            (Self::JsonRpc, Some(protocol)) => protocol.binding == Binding::JsonRpc,
            (Self::Before10, Some(protocol)) => protocol.version < Version::V10,
        }
    }

    /// Returns the protocols as an error message names them.
    pub fn described(self) -> &'static str {
        match self {
            Self::Anywhere | Self::A2a => "A2A",
            Self::Deltas => "A2A and Nova",
            Self::Tasks => "A2A and Agent Shaker",
            Self::JsonRpc => "JSON-RPC",
            Self::Before10 => "A2A 0.2 and 0.3",
        }
    }
}

/// Defines a fault that can occur in every version and binding of A2A.
pub(super) const fn fault(rule: &'static str, plant: fn(&mut TurnScript)) -> RuleFault {
    fault_in(FaultScope::A2a, rule, plant)
}

pub(super) const fn fault_in(
    scope: FaultScope,
    rule: &'static str,
    plant: fn(&mut TurnScript),
) -> RuleFault {
    RuleFault {
        rule,
        note: None,
        scope,
        plant,
    }
}
