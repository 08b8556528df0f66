//! Any API that has no reader. Only the status and the times of its calls count.

use super::adapter::{
    Adapter, EventReader, Expectation, JsonEvent, Reading, Role, SentRequest, TurnEnding,
};
use super::id::ProtocolId;
use crate::event::Kind;

pub const ID: ProtocolId = ProtocolId::of(&Http);

struct Http;

impl Adapter for Http {
    fn id(&self) -> &'static str {
        "http"
    }

    fn title(&self) -> &'static str {
        "HTTP"
    }

    fn role(&self) -> Role {
        Role::Unknown
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Close
    }

    /// A request is in this protocol only once A2A has been ruled out too.
    fn recognises_request(&self, _: &SentRequest<'_>) -> bool {
        false
    }

    fn recognises_event(&self, _: &JsonEvent<'_, '_>) -> bool {
        false
    }

    fn expectation(&self, _: &SentRequest<'_>) -> Expectation {
        Expectation::Status
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(Self)
    }
}

/// It takes every event and finds nothing in it, so that none is read as A2A.
impl EventReader for Http {
    fn read<'a>(&mut self, _: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        Some(Reading::new(Kind::Chunk, Vec::new()))
    }
}
