//! The value that stands for a protocol other than A2A.

use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::adapter::{Adapter, EventReader, Role};
use super::model_as_agent::WithStates;

/// A protocol other than A2A. It dereferences to that protocol's [`Adapter`].
#[derive(Clone, Copy)]
pub struct ProtocolId {
    adapter: &'static dyn Adapter,
    /// It is a model's API, but an agent answers in it.
    is_served_by_an_agent: bool,
}

impl ProtocolId {
    pub(super) const fn of(adapter: &'static dyn Adapter) -> Self {
        Self {
            adapter,
            is_served_by_an_agent: false,
        }
    }

    /// Returns the protocol as an agent serves it. The reply is then for a person, even in a
    /// model's API.
    pub fn served_by_an_agent(self) -> Self {
        Self {
            is_served_by_an_agent: self.is_a_model_api(),
            ..self
        }
    }

    pub fn is_a_model_api(self) -> bool {
        self.adapter.role() == Role::Model
    }

    /// Whether it is made for pages, which draw tool calls and reasoning too.
    pub fn is_for_a_front_end(self) -> bool {
        !self.adapter.official_clients().is_empty()
    }

    pub fn role(self) -> Role {
        if self.is_served_by_an_agent {
            Role::Agent
        } else {
            self.adapter.role()
        }
    }

    /// Makes the reader for one response.
    pub fn reader(self) -> Box<dyn EventReader> {
        let reader = self.adapter.reader();
        if self.is_served_by_an_agent {
            Box::new(WithStates::new(reader))
        } else {
            reader
        }
    }
}

impl Deref for ProtocolId {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        self.adapter
    }
}

impl PartialEq for ProtocolId {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for ProtocolId {}

impl fmt::Debug for ProtocolId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.id())
    }
}

impl fmt::Display for ProtocolId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.title())
    }
}

impl Serialize for ProtocolId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
