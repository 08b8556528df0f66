//! The transcript, and how each event changes it.

use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Content, Delta, Kind, Signal, StopReason, Usage};
use a2alab_wire::frames::Carrier;
use a2alab_wire::state::State;

use super::artifacts::{Artifacts, Replacement};
use super::budget;
use super::messages::JoinedMessages;
use super::sourced_text::{EventPosition, SourcedText};
use super::timing::ArrivalTimes;
use super::tools::Tools;
use super::turn::{TurnEnd, TurnProgress, TurnStart};
use crate::channel::{Channel, Channels};
use crate::content::{ClassifiedContent, ClassifiedEvent};
use crate::conventions::{ActiveConventions, ArtifactRole};

/// Text of this length that ends what was already kept is taken for a repeat.
const REPEAT_LENGTH: usize = 16;

/// The state that the task is in, and the event that first said so.
#[derive(Debug)]
pub struct TaskStatus {
    pub state: State,
    /// The 0.3 spelling, or the name as written if no version has it.
    pub name: String,
    pub place: EventPosition,
}

/// Everything that is known of one turn.
#[derive(Default)]
pub struct Transcript {
    /// The events of the latest response.
    pub events: u32,
    /// The events that were understood as a part of the reply.
    pub reply_events: u32,
    /// The events that could not be understood, and may have held a part of the answer.
    pub lost_events: u32,
    /// The reply is more than bare Messages, so some event has to say that it is over.
    pub expects_an_end: bool,
    /// Some event of the latest response came in an SSE `data` field.
    pub is_sse: bool,
    /// The first task id that was named.
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    pub status: Option<TaskStatus>,
    pub stop_reason: Option<StopReason>,
    pub usage: Option<Usage>,
    /// The user's latest message.
    pub prompt: Option<String>,
    pub artifacts: Artifacts,
    /// The text of bare Messages.
    pub messages: JoinedMessages,
    /// The agent's text in statuses while the task was active.
    pub progress: JoinedMessages,
    /// The message of the last status, if that status ended the turn.
    pub closing: SourcedText,
    /// The agent's last message in history, if it follows the user's.
    pub history: SourcedText,
    pub(super) non_answer: [SourcedText; Channel::ALL.len()],
    message_has_attachment: bool,
    /// The application got state or events of its own.
    pub has_app_data: bool,
    /// The size of the data and files in bare Messages.
    pub(super) message_attachment_size: usize,
    pub tools: Tools,
    pub timing: ArrivalTimes,
    pub turn: TurnProgress,
}

impl Transcript {
    pub fn state(&self) -> Option<State> {
        self.status.as_ref().map(|status| status.state)
    }

    /// The text that was kept out of the answer as being of this kind.
    pub fn non_answer(&self, channel: Channel) -> &SourcedText {
        &self.non_answer[channel as usize]
    }

    /// Whether data or a file was delivered to the user.
    pub fn has_attachment(&self) -> bool {
        self.message_has_attachment
            || self
                .artifacts
                .iter()
                .any(|artifact| artifact.has_attachment)
    }

    /// Whether the reply is one or more bare Messages, with no task.
    pub fn is_only_messages(&self) -> bool {
        !self.expects_an_end && self.reply_events > 0
    }

    /// Whether the last state or stop reason is one at which a stream may end.
    pub fn has_final_state(&self) -> bool {
        self.state().is_some_and(State::ends_turn) || self.stop_reason.is_some()
    }

    /// Whether the task failed, was rejected or was canceled, or an error ended its stream.
    pub fn went_wrong(&self) -> bool {
        match self.state() {
            Some(state) if state.ends_turn() => state.is_unsuccessful(),
            Some(_) => self.turn.end == Some(TurnEnd::Error),
            None => false,
        }
    }

    /// What an artifact showed before the task went wrong, if none of it is left in `answer`.
    pub fn text_before_failure(&self, answer: &str) -> Option<&str> {
        let withdrawn = self.artifacts.withdrawn.as_str();
        let is_news = !withdrawn.trim().is_empty() && withdrawn != self.closing.as_str();
        (self.went_wrong() && answer.trim().is_empty() && is_news).then_some(withdrawn)
    }

    /// Whether the sender says that it has answered.
    pub fn claims_success(&self) -> bool {
        self.state() == Some(State::Completed)
            || self.stop_reason == Some(StopReason::Stop)
            || self.is_only_messages()
    }

    /// False for an event that names some other task, such as a sub-agent's.
    pub fn is_about_its_task(&self, event: &Event<'_>) -> bool {
        match (event.task_id, &self.task_id) {
            (Some(named), Some(own)) => named == own,
            _ => true,
        }
    }

    /// Prepares for a response. What earlier responses of the same turn said is kept.
    pub fn begin_response(&mut self, start: TurnStart) {
        self.events = 0;
        self.is_sse = false;
        self.turn.begin_response(start);
    }

    /// Takes in an event, and returns how many bytes at the end of its message were new progress text.
    /// `on_replace` is also given the user's latest message.
    pub fn apply(
        &mut self,
        event: &Event<'_>,
        classified: &ClassifiedEvent<'_>,
        conventions: &ActiveConventions,
        mut on_replace: impl FnMut(&Replacement<'_>, Option<&str>),
    ) -> usize {
        let is_own_task = self.is_about_its_task(event);
        let is_snapshot = event.kind == Kind::Task && is_own_task;
        self.count(event);
        self.timing.observe(event, classified);
        self.turn.observe(event, is_own_task, self.expects_an_end);
        if is_snapshot {
            self.read_history(event, conventions);
        }
        for delta in event.deltas {
            match delta {
                Delta::Usage(usage) => self.usage = Some(*usage),
                Delta::Finish(reason) => self.stop_reason = Some(*reason),
                Delta::Status(status) if !status.state.ends_turn() => self.stop_reason = None,
                Delta::Signal(Signal::AppData) => self.has_app_data = true,
                Delta::Content(message) if event.kind != Kind::Task && message.is_from_user() => {
                    self.prompt = Some(message.text())
                }
                _ => {}
            }
        }
        let new_progress = self.read_message(event, &classified.message, is_own_task);

        let prompt = self.prompt.as_deref();
        let mut on_replace = |replacement: &Replacement<'_>| on_replace(replacement, prompt);
        if is_snapshot {
            self.artifacts
                .replace_all(event, &classified.artifacts, &mut on_replace);
        } else {
            for update in &classified.artifacts {
                self.artifacts.update(event, update, &mut on_replace);
            }
        }
        self.keep_non_answer(event, classified);
        let known_calls = self.tools.calls.len();
        for content in classified.iter() {
            self.tools.observe(event, &content.tools, known_calls);
        }
        new_progress
    }

    fn count(&mut self, event: &Event<'_>) {
        self.events = event.number;
        self.is_sse |= event.carrier == Carrier::Sse;
        self.reply_events += u32::from(event.kind.is_reply());
        self.lost_events += u32::from(event.is_lost());
        self.expects_an_end |= event.kind.is_reply() && event.kind != Kind::Message;
        if self.task_id.is_none() {
            self.task_id = event.task_id.map(str::to_owned);
        }
        if self.context_id.is_none() {
            self.context_id = event.context_id.map(str::to_owned);
        }
    }

    /// Takes the user's latest message and the agent's reply to it from a snapshot.
    fn read_history(&mut self, event: &Event<'_>, conventions: &ActiveConventions) {
        let from_user = |message: &&Content<'_>| message.is_from_user();
        if let Some(message) = event
            .message()
            .filter(from_user)
            .or_else(|| event.history().rfind(from_user))
        {
            self.prompt = Some(message.text());
        }
        if event.history().next().is_none() {
            return;
        }
        let reply = event
            .history()
            .rev()
            .take_while(|message| !message.is_from_user())
            .map(|message| ClassifiedContent::of(message, conventions).text)
            .find(|text| !text.trim().is_empty());
        self.history
            .replace(&reply.unwrap_or_default(), EventPosition::of(event));
    }

    fn read_message(
        &mut self,
        event: &Event<'_>,
        content: &ClassifiedContent<'_>,
        is_own_task: bool,
    ) -> usize {
        let place = EventPosition::of(event);
        let Some(status) = event.status else {
            if event.kind == Kind::Message {
                self.messages.push(&content.text, place);
                self.message_has_attachment |= content.has_attachment;
                let parts = event.message().map_or(&[][..], |message| &message.parts);
                self.message_attachment_size += budget::attachment_size(parts);
            }
            return 0;
        };
        // Whatever state a sub-task is in, its message is only progress of the task that relays it.
        if !is_own_task {
            return self.progress.push(&content.text, place);
        }

        let is_same_state = self.state() == Some(status.state) && status.state != State::Unknown;
        if !is_same_state {
            let name = state_name(status.state, &status.name.value);
            self.status = Some(TaskStatus {
                state: status.state,
                name,
                place,
            });
        }
        if status.state.ends_turn() {
            let mut text = content.text.clone();
            if status.state.is_unsuccessful() && text.is_empty() {
                text = content.error_text().into();
            }
            // A closing snapshot may leave out the message that the last update had.
            if !is_same_state || !text.is_empty() {
                self.closing.replace(&text, place);
            }
            self.message_has_attachment |= content.has_attachment && !status.state.is_failure();
            return 0;
        }
        self.closing = SourcedText::default();
        match event.kind {
            Kind::Task => self.progress.push_snapshot(&content.text, place),
            _ => self.progress.push(&content.text, place),
        }
    }

    #[inline]
    fn keep_non_answer(&mut self, event: &Event<'_>, classified: &ClassifiedEvent<'_>) {
        // Later chunks often carry no name, so only their artifact tells what they are.
        let nameless = classified
            .artifacts
            .iter()
            .filter(|update| update.block.name.is_none());
        let continued =
            nameless.filter_map(|update| match self.artifacts.get(&update.block.id)?.role {
                ArtifactRole::NonAnswer(channel) => Some((channel, &*update.content.text)),
                _ => None,
            });
        let flagged = classified.iter().flat_map(|content| &content.non_answer);
        let mut begun_here = Channels::default();
        for (channel, text) in flagged
            .map(|other| (other.channel, other.text))
            .chain(continued)
        {
            let kept = &mut self.non_answer[channel as usize];
            if event.kind == Kind::Task && kept.is_blank() {
                begun_here = begun_here.with(channel);
            }
            // Snapshots and final artifacts say again what was streamed. A model's chunks never do.
            let is_repeat = match event.kind {
                Kind::Chunk => false,
                Kind::Task if !begun_here.has(channel) => true,
                _ => text.len() > REPEAT_LENGTH && kept.as_str().ends_with(text),
            };
            if !is_repeat {
                kept.push(text, EventPosition::of(event));
            }
        }
    }
}

/// The 0.3 spelling, or the name as written if no version has it.
pub fn state_name(state: State, written: &str) -> String {
    if state == State::Unknown && written != "TASK_STATE_UNSPECIFIED" {
        written.to_owned()
    } else {
        state.to_string()
    }
}
