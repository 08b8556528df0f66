//! Follows a task for someone who wants its answer rather than a verdict: no rule runs.
//!
//! One listener may hear several responses in turn, such as a stream and the subscription that resumes it.

use a2alab_capture::Record;
use a2alab_wire::a2a::read::Decoder;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::a2a::types::{Ids, Item, Part, Task};
use a2alab_wire::event::{Approval, Event, Kind};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use serde_json::Value;

use crate::content::ClassifiedEvent;
use crate::conventions::ActiveConventions;
use crate::exchange::Exchange;
use crate::transcript::{Answer, Transcript};

/// Something that happened, other than text of the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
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

#[derive(Debug)]
pub struct Listener {
    decoder: Decoder,
    is_error_page: bool,
    notes: Notes,
}

#[derive(Debug, Default)]
struct Notes {
    conventions: ActiveConventions,
    transcript: Transcript,
    task: Task,
    /// The parts of bare Messages.
    message_parts: Vec<Part>,
    /// The texts of the artifacts that the task had before this turn.
    earlier: Vec<String>,
    resumes_a_task: bool,
    is_settled: bool,
    news: Vec<Heard>,
    error: Option<AgentError>,
}

impl Default for Listener {
    fn default() -> Self {
        let decoder = Decoder::new(DEFAULT_MAX_EVENT_SIZE, None, None);
        Self {
            decoder,
            is_error_page: false,
            notes: Notes::default(),
        }
    }
}

impl Listener {
    /// Has heard one stored task, such as an entry of a list.
    pub fn of_task(task: &Value, speech: Protocol) -> Self {
        let mut notes = Notes::default();
        let mut decoder = Decoder::new(DEFAULT_MAX_EVENT_SIZE, Some(speech), None);
        decoder.polled(task.to_string().as_bytes(), None, &mut |event, _| {
            notes.take(event)
        });
        Self {
            decoder,
            is_error_page: false,
            notes,
        }
    }

    pub fn feed(&mut self, record: &Record) {
        self.feed_and(record, |_| {});
    }

    pub fn feed_and(&mut self, record: &Record, mut visit: impl FnMut(&Event<'_>)) {
        let Self { decoder, notes, .. } = self;
        match record {
            Record::Request(request) => {
                let exchange = Exchange::of(request.clone(), None);
                *decoder = exchange.decoder(DEFAULT_MAX_EVENT_SIZE);
                notes.error = None;
                notes.resumes_a_task = exchange.call.is_some_and(|call| {
                    call.operation == Operation::Stream && call.ids.task.is_some()
                });
            }
            Record::Response(response) => self.is_error_page = !response.is_success(),
            _ => {}
        }
        let take = if self.is_error_page {
            Notes::take_error
        } else {
            Notes::take
        };
        decoder.record(record, &mut |event, _| {
            take(notes, event);
            visit(event);
        });
    }

    /// Leaves out of the answer what an earlier turn of the same task already said.
    pub fn after(mut self, earlier: Vec<String>) -> Self {
        self.notes.earlier = earlier;
        self
    }

    /// For [`Self::after`] in the next turn.
    pub fn artifact_texts(&self) -> Vec<String> {
        self.notes
            .transcript
            .artifacts
            .iter()
            .map(|artifact| artifact.text.as_str().to_owned())
            .collect()
    }

    /// What has happened since the last call.
    pub fn news(&mut self) -> Vec<Heard> {
        std::mem::take(&mut self.notes.news)
    }

    /// The text that is known by now to be the answer. Its cost grows with that text.
    pub fn answer_so_far(&self) -> String {
        Answer::so_far(&self.notes.transcript, &self.notes.earlier)
    }

    /// Falls back on status messages and history, as a report does.
    pub fn answer(&self) -> String {
        let Notes {
            transcript,
            earlier,
            ..
        } = &self.notes;
        Answer::apart_from(transcript, earlier)
            .text
            .as_str()
            .to_owned()
    }

    /// The message of the status that ended the turn: a question, or why the task failed.
    pub fn status_message(&self) -> Option<&str> {
        Some(self.notes.transcript.closing.as_str()).filter(|text| !text.trim().is_empty())
    }

    /// The data and files that came with the answer.
    pub fn attachments(&self) -> Vec<Part> {
        let Notes {
            transcript,
            task,
            message_parts,
            ..
        } = &self.notes;
        let artifacts = task.artifacts.iter().filter(|artifact| {
            transcript
                .artifacts
                .get(&artifact.id)
                .is_some_and(|known| known.has_attachment)
        });
        let closing = task
            .status
            .message
            .iter()
            .filter(|_| task.status.state.ends_turn());
        let parts = artifacts
            .flat_map(|it| &it.parts)
            .chain(closing.flat_map(|it| &it.parts))
            .chain(message_parts);
        parts
            .filter(|part| !matches!(part, Part::Text(_)))
            .cloned()
            .collect()
    }

    pub fn ids(&self) -> &Ids {
        &self.notes.task.ids
    }

    /// `None` if there has been no task.
    pub fn state(&self) -> Option<State> {
        self.notes.transcript.state()
    }

    pub fn task(&self) -> &Task {
        &self.notes.task
    }

    /// The agent has said all that it will say in this turn.
    pub fn is_settled(&self) -> bool {
        self.notes.is_settled
    }

    pub fn has_heard_an_event(&self) -> bool {
        self.notes.transcript.a2a_events > 0
    }

    /// The error in the latest response.
    pub fn error(&self) -> Option<&AgentError> {
        self.notes.error.as_ref()
    }
}

impl Notes {
    fn take(&mut self, event: &Event<'_>) {
        self.take_error(event);
        self.conventions.detect(event);
        let sorted = ClassifiedEvent::new(event, &self.conventions);
        let (state, progress) = (
            self.transcript.state(),
            self.transcript.progress.text.as_str().len(),
        );
        self.transcript
            .apply(event, &sorted, &self.conventions, |_| {});
        self.task.ids = Ids {
            task: self.transcript.task_id.clone(),
            context: self.transcript.context_id.clone(),
        };

        let is_stale = self.resumes_a_task && event.is_opening_task();
        if let Some(now) = event
            .state()
            .filter(|_| self.transcript.is_about_its_task(event) && !is_stale)
        {
            self.is_settled = now.ends_turn() && event.approval.is_none();
            self.news
                .extend((state != Some(now)).then_some(Heard::State(now)));
        }
        if !self.transcript.has_task {
            self.is_settled = self.transcript.a2a_events > 0;
        } else if self.transcript.state().is_none() {
            self.is_settled = false;
        }
        let added = &self.transcript.progress.text.as_str()[progress..];
        self.news
            .extend((!added.is_empty()).then(|| Heard::Progress(added.to_owned())));
        let calls = sorted
            .iter()
            .flat_map(|content| &content.tools)
            .filter(|tool| !tool.is_result);
        match &event.approval {
            Some(approval) => self.news.push(Heard::Approval((**approval).clone())),
            None if event.kind == Kind::Task => {}
            None => self
                .news
                .extend(calls.map(|tool| Heard::ToolCall(tool.name.clone()))),
        }
        match event.to_item() {
            Some(Item::Message(message)) if !message.from_user => {
                self.message_parts.extend(message.parts)
            }
            Some(item) => self.task.apply(item),
            None => {}
        }
    }

    fn take_error(&mut self, event: &Event<'_>) {
        if let Some(error) = &event.error {
            self.error = Some(AgentError {
                message: error.message.to_string(),
                json: error.json.to_value(),
            });
        }
    }
}
