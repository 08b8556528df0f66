//! What the readers of protocols for pages share: the clients that throw, and a reply's states.

use super::adapter::Reading;
use crate::event::{Block, Defect, Delta, Kind, Part, Target};
use crate::json::Json;
use crate::state::State;

/// The most bytes of an id that a message shows.
const MAX_ID_LENGTH: usize = 80;

/// One version of a protocol's official client.
#[derive(Debug, PartialEq, Eq)]
pub struct OfficialClient {
    /// Its name in `--clients`.
    pub name: &'static str,
    /// What it throws at an event that is not JSON.
    pub parse_error: &'static str,
}

/// An error that some clients throw.
#[derive(Debug)]
pub struct Thrown {
    pub clients: &'static [OfficialClient],
    /// A part of its name or text, as a console shows it.
    pub error: String,
}

/// Clients that fail alike.
pub(super) struct Throwers {
    /// Their name in a sentence.
    pub title: &'static str,
    pub clients: &'static [OfficialClient],
}

impl<'a> Reading<'a> {
    /// Notes a defect at which `throwers` throw `error`, and quotes that in its message.
    pub(super) fn refuse(&mut self, throwers: &Throwers, mut defect: Defect, error: &str) {
        defect.message += &format!(", so {} throws \"{error}\"", throwers.title);
        self.defects.push(defect);
        self.thrown.push(Thrown {
            clients: throwers.clients,
            error: error.to_owned(),
        });
    }

    /// Makes the event one that changes the state. `reason` is a string that says why.
    pub(super) fn set_state(&mut self, state: State, event: Json<'a>, reason: Option<Json<'a>>) {
        self.kind = Kind::Status;
        self.deltas.push(Delta::state(state, event.span(), None));
        let target = Target::Message {
            id: None,
            from_user: false,
        };
        let parts = reason.map(|reason| vec![Part::of_text(reason.to_text(), reason)]);
        self.deltas
            .extend(parts.map(|parts| Delta::content(target, parts)));
    }

    /// Adds parts to a block, which keeps its place among the others even while it is empty.
    pub(super) fn append(&mut self, id: &str, parts: Vec<Part<'a>>) {
        let block = Block {
            id: id.to_owned().into(),
            appends: true,
            ..Block::default()
        };
        self.deltas
            .push(Delta::content(Target::Block(block), parts));
    }

    /// Makes `parts` all that a block holds.
    pub(super) fn replace(&mut self, id: &str, parts: Vec<Part<'a>>) {
        let block = Block {
            id: id.to_owned().into(),
            is_last: true,
            ..Block::default()
        };
        self.deltas
            .push(Delta::content(Target::Block(block), parts));
    }
}

/// Returns as much of an id as a message shows.
pub(super) fn shortened_id(id: &str) -> &str {
    &id[..id.floor_char_boundary(MAX_ID_LENGTH)]
}
