//! What a client is told while a turn goes on, apart from the text of the answer.

use a2alab_capture::SecretPiece;
use a2alab_capture::mask::pieces;
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Approval, Error, Kind};
use a2alab_wire::json::Json;
use a2alab_wire::state::State;
use serde_json::Value;

use crate::content::ClassifiedEvent;
use crate::transcript::Transcript;

const MAX_ERROR_SIZE: usize = 64 * 1024;
const MAX_ERROR_MEMBERS: usize = 16;

/// Something that happened in a turn.
#[derive(Clone, Debug, PartialEq)]
pub enum TurnEvent {
    State(State),
    /// Text in the status of a working task: a note, or the answer a token at a time.
    Progress(String),
    ToolCall(String),
    Approval(Approval),
}

/// An error that the agent sent in place of an event.
#[derive(Clone, Debug)]
pub struct AgentError {
    pub message: String,
    pub json: Value,
}

impl From<&Error<'_>> for AgentError {
    fn from(error: &Error<'_>) -> Self {
        Self {
            message: error.message.to_string(),
            json: members_of(error.json),
        }
    }
}

/// Copies an error. Of a huge one it keeps the short members, which have its code.
fn members_of(error: Json<'_>) -> Value {
    let is_short = |json: Json<'_>| json.raw().len() <= MAX_ERROR_SIZE;
    if is_short(error) {
        return error.to_value();
    }
    let members = error.members().take(MAX_ERROR_MEMBERS);
    members
        .filter(|(_, value)| is_short(*value))
        .map(|(key, value)| (key, value.to_value()))
        .collect()
}

/// An event, and what it did to the transcript.
pub(super) struct TranscriptChange<'a> {
    pub event: &'a Event<'a>,
    pub classified: &'a ClassifiedEvent<'a>,
    pub earlier_state: Option<State>,
    /// How many bytes at the end of the event's message were new progress text.
    pub new_progress: usize,
    /// Pieces that look like the start of a credential.
    pub undecided: &'a [SecretPiece],
}

impl TranscriptChange<'_> {
    pub fn report(&self, transcript: &Transcript, events: &mut Vec<TurnEvent>) {
        if let Some(state) = transcript.state()
            && Some(state) != self.earlier_state
            && !transcript.turn.is_stale(self.event)
        {
            events.push(TurnEvent::State(state));
        }
        if self.new_progress > 0 {
            let message = &self.classified.message.text;
            let mut text = message[message.len() - self.new_progress..].to_owned();
            pieces::mask_in_text(&mut text, self.undecided);
            events.push(TurnEvent::Progress(text));
        }
        if let Some(approval) = self.event.approval() {
            events.push(TurnEvent::Approval(approval.clone()));
        } else if self.event.kind != Kind::Task {
            let tools = self.classified.iter().flat_map(|content| &content.tools);
            let calls = tools.filter(|tool| !tool.is_result && !tool.name.is_empty());
            events.extend(calls.map(|tool| TurnEvent::ToolCall(tool.name.clone())));
        }
    }
}
