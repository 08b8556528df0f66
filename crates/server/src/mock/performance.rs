//! Plays a script for one request. It gives frames and pauses, and leaves the waiting to its caller.

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::protocol::Binding;
use a2alab_wire::request::Call;
use a2alab_wire::state::State;
use a2alab_wire::write::{Artifact, Ids, Item, Message, Status, Writer, envelope};
use jiff::Timestamp;
use serde_json::Value;

use super::script::{Action, Chunk, Script, Text};
use crate::refusal::{Code, Refusal};

pub(super) struct Performance {
    script: Arc<Script>,
    call: Call,
    ids: Ids,
    /// Makes the ids of this reply's messages and artifacts unique.
    nonce: String,
    prompt: String,
    next: usize,
    /// When the agent made the current event, going by the script.
    clock: Timestamp,
}

impl Performance {
    pub fn new(script: Arc<Script>, mut call: Call, now: Timestamp) -> Self {
        let fresh = || uuid::Uuid::new_v4().to_string();
        let ids = Ids {
            task: call.ids.task.take().or_else(|| Some(fresh())),
            context: call.ids.context.take().or_else(|| Some(fresh())),
        };
        let mut prompt = call.prompt.take().unwrap_or_default();
        // Returning a mere greeting is no fault, so the mock acts as an agent that wraps it in a template.
        if script.echoes_the_prompt() && prompt.chars().count() < 20 {
            prompt = format!("Reply to this message: {prompt}");
        }
        Self { script, call, ids, nonce: fresh()[..8].to_owned(), prompt, next: 0, clock: now }
    }

    /// The reply to a blocking send: the task as the whole script leaves it, and how long that takes.
    pub fn collect_task(mut self) -> (Duration, Value) {
        let (mut total, mut status, mut artifacts) =
            (Duration::ZERO, self.status(State::Submitted, None), Vec::<Artifact>::new());
        let script = self.script.clone();
        while let Some(beat) = script.beat(self.next) {
            self.advance(beat.wait);
            total = total.saturating_add(beat.wait);
            match &beat.action {
                Action::Status(state, text) => status = self.status(*state, text.as_deref()),
                Action::Chunk(chunk) => {
                    let new = self.artifact(chunk);
                    match artifacts.last_mut().filter(|known| known.id == new.id) {
                        Some(known) if chunk.append => known.texts.extend(new.texts),
                        Some(known) => *known = new,
                        None => artifacts.push(new),
                    }
                }
                Action::Error(message) => return (total, self.error(message)),
                Action::Task | Action::Message(_) | Action::Raw(_) => {}
            }
        }
        (total, self.write(&Item::Task { status, artifacts, history: self.history() }))
    }

    fn advance(&mut self, wait: Duration) {
        self.next += 1;
        self.clock = self.clock.checked_add(wait).unwrap_or(self.clock);
    }

    fn frame(&self, action: &Action) -> String {
        let item = match action {
            Action::Task => Item::Task {
                status: self.status(State::Submitted, None),
                artifacts: Vec::new(),
                history: self.history(),
            },
            Action::Status(state, text) => Item::Status(self.status(*state, text.as_deref())),
            Action::Message(text) => Item::Message(self.message(text)),
            Action::Chunk(chunk) => Item::Artifact {
                artifact: self.artifact(chunk),
                append: chunk.append,
                last_chunk: chunk.last,
            },
            Action::Error(message) => return format!("event: error\ndata: {}\n\n", self.error(message)),
            Action::Raw(text) => return (*text).to_owned(),
        };
        format!("data: {}\n\n", self.write(&item))
    }

    fn write(&self, item: &Item) -> Value {
        let json = Writer { shape: self.call.protocol.shape(), ids: &self.ids }.item(item);
        match self.call.protocol.binding {
            Binding::JsonRpc => envelope(self.call.rpc_id.as_ref().unwrap_or(&Value::Null), "result", json),
            Binding::Rest => json,
        }
    }

    fn error(&self, message: &str) -> Value {
        let rpc_id = self.call.rpc_id.clone().unwrap_or_default();
        Refusal { code: Code::Internal, message: message.to_owned(), protocol: self.call.protocol, rpc_id }
            .to_json()
    }

    fn history(&self) -> Vec<Message> {
        let id = self.call.message_id.clone().unwrap_or_else(|| self.nonce.clone());
        vec![Message { id, from_user: true, text: self.prompt.clone() }]
    }

    fn message(&self, text: &str) -> Message {
        Message { id: format!("{}-{}", self.nonce, self.next), from_user: false, text: text.to_owned() }
    }

    fn status(&self, state: State, text: Option<&str>) -> Status {
        Status {
            state,
            message: text.map(|text| self.message(text)),
            timestamp: format!("{:.3}", self.clock),
        }
    }

    fn artifact(&self, chunk: &Chunk) -> Artifact {
        let text = match &chunk.text {
            Text::Fixed(text) => text.clone(),
            Text::Prompt => self.prompt.clone(),
        };
        let id = format!("{}-{}-{}", chunk.name, self.nonce, chunk.serial);
        Artifact { id, name: chunk.name.to_owned(), texts: vec![text], flags: chunk.flags }
    }
}

/// Each SSE frame, and the pause before it.
impl Iterator for Performance {
    type Item = (Duration, String);

    fn next(&mut self) -> Option<Self::Item> {
        let script = self.script.clone();
        let beat = script.beat(self.next)?;
        self.advance(beat.wait);
        let frame = self.frame(&beat.action);
        Some((beat.wait, if let Some(tamper) = beat.tamper { tamper(&frame) } else { frame }))
    }
}
