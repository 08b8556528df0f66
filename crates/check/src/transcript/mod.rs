//! What a stream has amounted to so far. It grows with the text, not with the events.

mod answer;
mod artifacts;
mod budget;
mod deltas;
mod restatement;
mod sourced_text;
mod timing;

use a2alab_wire::event::{Event, Kind};
use a2alab_wire::frames::Carrier;
use a2alab_wire::state::State;
pub use answer::{Answer, Source};
use artifacts::Artifacts;
pub use artifacts::{Artifact, Replacement};
pub use budget::{Budget, Overflow};
use deltas::Deltas;
use indexmap::IndexSet;
pub use sourced_text::{EventPosition, SourcedText};
use timing::Timing;

use crate::content::{Channel, Channels, ClassifiedEvent, Content, sort_parts};
use crate::conventions::ActiveConventions;
use crate::timeline::state_name;

#[derive(Debug)]
pub struct Status {
    pub state: State,
    /// The 0.3 spelling, or the name as written if no version has it.
    pub name: String,
    pub place: EventPosition,
}

#[derive(Debug, Default)]
pub struct Transcript {
    pub events: u32,
    /// Events that are a Task, a Message or an update.
    pub a2a_events: u32,
    /// Events that are none of those and no error, and so may have held part of the answer.
    pub lost_events: u32,
    pub has_task: bool,
    /// Some event came in an SSE `data` field.
    pub is_sse: bool,
    /// The first of each that was named.
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    pub status: Option<Status>,
    /// The user's latest message.
    pub prompt: Option<String>,

    pub artifacts: Artifacts,
    /// Bare Messages.
    pub messages: Deltas,
    /// The agent's text in statuses while the task was active.
    pub progress: Deltas,
    /// The message of the last status, if that status ended the turn.
    pub closing: SourcedText,
    /// The agent's last message in history, if it follows the user's.
    pub history: SourcedText,
    asides: [SourcedText; Channel::ALL.len()],
    message_has_attachment: bool,

    pub tools: IndexSet<String>,
    /// The numbers of the events that show tool activity.
    pub tool_events: Vec<u32>,
    pub timing: Timing,
}

impl Transcript {
    pub fn state(&self) -> Option<State> {
        self.status.as_ref().map(|status| status.state)
    }

    pub fn aside(&self, channel: Channel) -> &SourcedText {
        &self.asides[channel as usize]
    }

    /// Data or a file was delivered to the user.
    pub fn has_attachment(&self) -> bool {
        self.message_has_attachment
            || self
                .artifacts
                .iter()
                .any(|artifact| artifact.has_attachment)
    }

    /// The agent says that it has answered: the task completed, or there was only a Message.
    pub fn claims_success(&self) -> bool {
        self.state() == Some(State::Completed) || (!self.has_task && self.a2a_events > 0)
    }

    /// False for an event that names some other task, such as a sub-agent's.
    pub fn is_about_its_task(&self, event: &Event<'_>) -> bool {
        event
            .task_id
            .as_ref()
            .zip(self.task_id.as_ref())
            .is_none_or(|(named, own)| named.value == *own)
    }

    pub fn apply(
        &mut self,
        event: &Event<'_>,
        content: &ClassifiedEvent<'_>,
        conventions: &ActiveConventions,
        mut on_replace: impl FnMut(&Replacement<'_>),
    ) {
        self.count(event);
        self.timing.observe(event, content);
        self.read_history(event, conventions);
        self.read_message(event, &content.message);
        match (
            event.kind,
            event.artifacts.first().zip(content.artifacts.first()),
        ) {
            (_, None) => {}
            (Kind::Task, _) => {
                self.artifacts
                    .replace_all(event, &content.artifacts, &mut on_replace)
            }
            (_, Some((sent, content))) => {
                self.artifacts.update(event, sent, content, &mut on_replace)
            }
        }
        content
            .iter()
            .for_each(|content| self.keep_apart(event, content));
    }

    fn count(&mut self, event: &Event<'_>) {
        self.events = event.number;
        self.is_sse |= event.carrier == Carrier::Sse;
        self.a2a_events += u32::from(event.kind.is_a2a());
        self.lost_events += u32::from(
            !event.kind.is_a2a() && event.kind != Kind::Error && event.text.contains('{'),
        );
        self.has_task |= event.kind.is_a2a() && event.kind != Kind::Message;
        if self.task_id.is_none() {
            self.task_id = event.task_id.as_ref().map(|id| id.value.to_string());
        }
        if self.context_id.is_none() {
            self.context_id = event.context_id.as_ref().map(|id| id.value.to_string());
        }
    }

    fn read_history(&mut self, event: &Event<'_>, conventions: &ActiveConventions) {
        let turn_start = event.history.iter().rposition(|message| message.from_user);
        let from_user = event.message.as_ref().filter(|message| message.from_user);
        if let Some(message) = from_user.or(turn_start.map(|index| &event.history[index])) {
            self.prompt = Some(message.text());
        }
        if event.history.is_empty() {
            return;
        }
        let replies = event.history[turn_start.map_or(0, |index| index + 1)..]
            .iter()
            .rev();
        let mut contents = replies.map(|message| {
            let flags: Channels = conventions.flags(message.metadata);
            sort_parts(&message.parts, flags, false, conventions)
        });
        let text = contents
            .find(|content| !content.text.trim().is_empty())
            .map(|content| content.text);
        self.history
            .replace(&text.unwrap_or_default(), EventPosition::of(event));
    }

    fn read_message(&mut self, event: &Event<'_>, content: &Content<'_>) {
        let place = EventPosition::of(event);
        let Some(status) = &event.status else {
            if event.kind == Kind::Message {
                self.messages.push(&content.text, place);
                self.message_has_attachment |= content.has_attachment;
            }
            return;
        };
        let is_same_state = self.state() == Some(status.state) && status.state != State::Unknown;
        if status.state.ends_turn() {
            // A closing snapshot may leave out the message that the last update had.
            if !is_same_state || !content.text.is_empty() {
                self.closing.replace(&content.text, place);
            }
            self.message_has_attachment |= content.has_attachment && !status.state.is_failure();
        } else {
            self.closing = SourcedText::default();
            match event.kind {
                Kind::Task => self.progress.push_snapshot(&content.text, place),
                _ => self.progress.push(&content.text, place),
            }
        }
        if !is_same_state {
            self.status = Some(Status {
                state: status.state,
                name: state_name(status.state, &status.name.value),
                place,
            });
        }
    }

    fn keep_apart(&mut self, event: &Event<'_>, content: &Content<'_>) {
        for aside in &content.asides {
            let kept = &mut self.asides[aside.channel as usize];
            // Snapshots and final artifacts say again what was streamed.
            let is_repeat = (event.kind == Kind::Task && !kept.is_blank())
                || (aside.text.len() > 16 && kept.as_str().ends_with(aside.text));
            if !is_repeat {
                kept.push(aside.text, EventPosition::of(event));
            }
        }
        if !content.tools.is_empty() {
            self.tool_events.push(event.number);
            self.tools
                .extend(content.tools.iter().map(|tool| tool.name.clone()));
        }
    }
}

#[cfg(test)]
mod tests;
