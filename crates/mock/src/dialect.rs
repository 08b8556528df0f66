//! The protocols other than A2A that the mock can speak.

use std::str::FromStr;

use a2alab_wire::protocols::{Protocol, nova, shaker};

/// A server that the mock can imitate in place of an A2A agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Nova,
    Shaker,
}

/// The error for a name that is no dialect's.
#[derive(Debug, thiserror::Error)]
#[error("use nova or shaker")]
pub struct UnknownDialect;

impl Dialect {
    pub fn protocol(self) -> Protocol {
        Protocol::Other(match self {
            Self::Nova => nova::ID,
            Self::Shaker => shaker::ID,
        })
    }
}

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(text: &str) -> Result<Self, UnknownDialect> {
        match text.to_ascii_lowercase().as_str() {
            "nova" => Ok(Self::Nova),
            "shaker" | "agent-shaker" => Ok(Self::Shaker),
            _ => Err(UnknownDialect),
        }
    }
}
