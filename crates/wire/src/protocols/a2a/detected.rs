//! Works out a stream's version and binding from its events and, where known, its request.

use super::A2aEvent;
use crate::a2a::{A2aVariant, Binding, JsonEncoding, Version};

/// What the request and the events so far say of a stream's version and binding.
#[derive(Clone, Copy, Debug, Default)]
pub struct DetectedVersion {
    pub requested: Option<A2aVariant>,
    /// Whether the first event that showed a shape was tagged rather than proto-JSON.
    opened_tagged: Option<bool>,
    proto03: bool,
    proto10: bool,
    enveloped: bool,
}

impl DetectedVersion {
    pub(crate) fn new(requested: Option<A2aVariant>) -> Self {
        Self {
            requested,
            ..Self::default()
        }
    }

    pub(crate) fn observe(&mut self, event: &A2aEvent<'_>) {
        let evidence = event.evidence;
        if evidence.tagged.or(evidence.proto).is_some() {
            self.opened_tagged.get_or_insert(evidence.proto.is_none());
        }
        let asked_for_10 = self
            .requested
            .is_some_and(|protocol| protocol.version == Version::V10);
        self.proto03 |= evidence.proto03.is_some() || (evidence.hints_at_proto03 && !asked_for_10);
        self.proto10 |= evidence.proto10.is_some();
        self.enveloped |= event.envelope.is_some();
    }

    /// Whether the request or any event has shown the stream to be A2A.
    #[inline]
    pub(crate) fn is_a2a(&self) -> bool {
        self.opened_tagged.is_some() || self.requested.is_some() || self.enveloped
    }

    /// The shape that the events have, whatever was asked for.
    pub fn encoding(&self) -> Option<JsonEncoding> {
        Some(if self.opened_tagged? {
            JsonEncoding::Tagged
        } else {
            self.proto_encoding()
        })
    }

    /// Which of the two proto-JSON shapes this is, if it is one. Text chunks look alike in both.
    pub(crate) fn proto_encoding(&self) -> JsonEncoding {
        let asked_for_03 = self.requested.map(A2aVariant::encoding) == Some(JsonEncoding::Proto03);
        if !self.proto10 && (self.proto03 || asked_for_03) {
            JsonEncoding::Proto03
        } else {
            JsonEncoding::Proto10
        }
    }

    /// The version of the stream. Events cannot tell 0.2 from 0.3, so only a request makes it 0.2.
    pub fn version(&self) -> Option<Version> {
        let requested = self.requested.map(|protocol| protocol.version);
        match self.encoding() {
            None => requested,
            Some(JsonEncoding::Proto10) => Some(Version::V10),
            Some(_) => Some(requested.unwrap_or(Version::V03).min(Version::V03)),
        }
    }

    pub fn binding(&self) -> Option<Binding> {
        match (self.requested, self.encoding()) {
            (Some(protocol), _) => Some(protocol.binding),
            _ if self.enveloped => Some(Binding::JsonRpc),
            (None, Some(JsonEncoding::Tagged)) => Some(Binding::JsonRpc),
            (None, encoding) => encoding.map(|_| Binding::Rest),
        }
    }
}
