//! What can be asked of a reader: the answer, the task, and whether to go on reading.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending};
use a2alab_wire::a2a::request::EarlierTurn;
use a2alab_wire::a2a::types::{Ids, Message, Part, Status};
use a2alab_wire::event::{Approval, StopReason};
use a2alab_wire::state::State;

use super::{AgentError, Reader, TurnEvent};
use crate::channel::Channel;
use crate::dropped;
use crate::options::Limits;
use crate::transcript::{Answer, EarlierArtifact, TaskContent, ToolCall, TurnEnd};

/// When and why to close a response that is still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HangUp {
    /// The wait, counted from the latest record.
    pub after: Duration,
    pub ending: Ending,
}

/// Whether to go on.
impl Reader {
    /// When to stop reading the open response, unless a further record changes that.
    pub fn hang_up(&self) -> Option<HangUp> {
        if self.is_past_limit() {
            return Some(HangUp {
                after: Duration::ZERO,
                ending: Ending::TooLarge,
            });
        }
        let deadline = self.state.transcript.turn.should_close_since? + Limits::CLOSE_GRACE;
        Some(HangUp {
            after: deadline.saturating_sub(self.state.now),
            ending: Ending::LeftOpen,
        })
    }

    /// Returns the task that is worth asking for, if `end` says that its stream was dropped.
    pub fn dropped_task(&self, end: &End) -> Option<&str> {
        let state = &self.state;
        let is_a2a = self.decoder.detected().other().is_none();
        let was_dropped = is_a2a && dropped::was_dropped(&state.exchange, &state.transcript, end);
        self.task_id().filter(|_| was_dropped)
    }

    /// What ended the turn, if it is over.
    pub fn turn_end(&self) -> Option<TurnEnd> {
        self.state.transcript.turn.end
    }

    /// Whether the agent has said all that it will say in this turn.
    pub fn is_answered(&self) -> bool {
        self.state.transcript.turn.is_answered() && !self.state.exchange.is_error_page()
    }

    /// Whether an event or the stream was past a limit. Nothing more is read after that.
    pub fn is_past_limit(&self) -> bool {
        self.decoder.is_past_limit()
    }
}

/// The answer. `earlier` holds the artifacts of the same task's last turn, which are left out.
impl Reader {
    /// The text that the user ends up with. It falls back on status messages and history.
    pub fn answer(&self, earlier: &[EarlierArtifact]) -> String {
        Answer::apart_from(&self.state.transcript, earlier)
            .text
            .as_str()
            .to_owned()
    }

    /// The answer of a task that failed or was canceled, even if its stream does not say so.
    pub fn answer_of_stopped_task(&self, earlier: &[EarlierArtifact]) -> String {
        Answer::of_stopped_task(&self.state.transcript, earlier)
            .text
            .as_str()
            .to_owned()
    }

    /// The text that is known by now to be the answer. Its cost grows with that text.
    ///
    /// An end that looks like the start of a credential is left out until more has come.
    pub fn answer_so_far(&self, earlier: &[EarlierArtifact]) -> String {
        let mut answer = Answer::so_far(&self.state.transcript, earlier);
        if self.withholds_text() {
            for piece in self.state.echoed.undecided.iter().rev() {
                // A blank line follows the end of each artifact but the last.
                let end = answer.strip_suffix(&piece.text).map(str::len);
                if let Some(start) = end.or_else(|| answer.rfind(&format!("{}\n\n", piece.text))) {
                    answer.truncate(start);
                }
            }
        }
        answer
    }

    /// Whether [`Self::answer_so_far`] may leave out the end of the answer.
    pub fn withholds_text(&self) -> bool {
        !self.state.echoed.undecided.is_empty() && self.turn_end().is_none()
    }

    /// What the next turn of this task passes as `earlier`.
    pub fn artifacts_left(&self) -> Vec<EarlierArtifact> {
        EarlierArtifact::all_of(&self.state.transcript)
    }

    /// What the next request is built on, if the client has to send the whole conversation.
    pub fn earlier_turn(&self) -> Option<Arc<EarlierTurn>> {
        let exchange = &self.state.exchange;
        exchange.protocol?.chat_endpoint()?;
        Some(Arc::new(EarlierTurn {
            request: serde_json::from_str(&exchange.request.as_ref()?.body).ok()?,
            answer: self.answer(&[]),
            kept: self.decoder.kept(),
        }))
    }

    /// The message of the status that ended the turn: a question, or why the task failed.
    pub fn status_message(&self) -> Option<&str> {
        let closing = &self.state.transcript.closing;
        (!closing.is_blank()).then_some(closing.as_str())
    }

    /// What was on screen before the task went wrong, if none of it is left in `answer`.
    pub fn text_before_failure(&self, answer: &str) -> Option<&str> {
        self.state.transcript.text_before_failure(answer)
    }

    pub fn reasoning(&self) -> &str {
        self.state.transcript.non_answer(Channel::Thought).as_str()
    }

    pub fn tool_calls(&self) -> &[ToolCall] {
        &self.state.transcript.tools.calls
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        self.state.transcript.stop_reason
    }
}

/// The progress of the turn.
impl Reader {
    /// The number of events in the latest response.
    pub fn events(&self) -> u32 {
        self.state.transcript.events
    }

    /// Whether any event was understood as a part of a reply.
    pub fn has_reply(&self) -> bool {
        self.state.transcript.reply_events > 0 && !self.state.exchange.is_error_page()
    }

    pub fn first_content(&self) -> Option<Duration> {
        self.state.transcript.timing.first_content?.at()
    }

    pub fn task_id(&self) -> Option<&str> {
        self.state.transcript.task_id.as_deref()
    }

    pub fn ids(&self) -> Ids {
        let transcript = &self.state.transcript;
        Ids {
            task: transcript.task_id.clone(),
            context: transcript.context_id.clone(),
        }
    }

    /// `None` if there has been no task.
    pub fn task_state(&self) -> Option<State> {
        self.state.transcript.state()
    }
}

/// The task, whole. All of this is empty unless the options have `keep_task`.
impl Reader {
    pub fn status(&self) -> Option<&Status> {
        Some(&self.task()?.status)
    }

    /// The tool calls that the task's status says are waiting for a decision.
    pub fn waiting_calls(&self) -> Vec<Approval> {
        self.status().map(Status::approvals).unwrap_or_default()
    }

    pub fn history(&self) -> &[Message] {
        self.task().map_or(&[], |task| &task.history)
    }

    /// The id, name and parts of each artifact.
    pub fn artifacts(&self) -> impl Iterator<Item = (&str, Option<&str>, &[Part])> {
        let artifacts = self.state.transcript.artifacts.with_ids();
        artifacts.map(|(id, artifact)| (id, artifact.name.as_deref(), &artifact.parts[..]))
    }

    /// The data and files that came with the answer.
    pub fn attachments(&self) -> Vec<Part> {
        let Some(task) = self.task() else {
            return Vec::new();
        };
        let artifacts = self.state.transcript.artifacts.iter();
        let in_artifacts = artifacts
            .filter(|artifact| artifact.has_attachment)
            .flat_map(|artifact| &artifact.parts);
        let in_status = match &task.status.message {
            Some(message) if task.status.state.ends_turn() => &message.parts[..],
            _ => &[],
        };
        let parts = in_artifacts.chain(in_status).chain(&task.message_parts);
        parts
            .filter(|part| !matches!(part, Part::Text(_)))
            .cloned()
            .collect()
    }

    /// The error in the latest response.
    pub fn error(&self) -> Option<&AgentError> {
        self.state.client.as_ref()?.error.as_ref()
    }

    /// What has happened since the last call. It needs `keep_turn_events` too.
    pub fn take_events(&mut self) -> Vec<TurnEvent> {
        match &mut self.state.client {
            Some(client) => std::mem::take(&mut client.events),
            None => Vec::new(),
        }
    }

    fn task(&self) -> Option<&TaskContent> {
        Some(&self.state.client.as_ref()?.task)
    }
}
