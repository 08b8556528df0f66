//! Turns what has been read of a turn into events and a reply.

use a2alab_capture::mask::pieces::added_since;
use a2alab_check::TurnEvent;
use a2alab_wire::a2a::types;
use tokio::time::Instant;

use super::follower::TurnFollower;
use crate::api::approval::Approval;
use crate::api::event::Event;
use crate::api::part::Part;
use crate::api::reply::Reply;
use crate::api::task::State;

/// The length from which an answer's text events are throttled.
const LONG_ANSWER: usize = 64 * 1024;
/// Throttling keeps the work of rebuilding the answer to one part in this many of the time.
const THROTTLE_FACTOR: u32 = 50;

impl TurnFollower {
    /// Emits the events for all that has been read since the last call.
    pub async fn emit_events(&mut self) {
        let read = self.exchange.analysis.reader.take_events();
        if let Some(last) = read.last() {
            self.is_awaiting_approval = matches!(last, TurnEvent::Approval(_));
            self.stop_clock_in_stream();
        }
        let mut events: Vec<_> = read.into_iter().map(Event::from_internal).collect();

        let began = Instant::now();
        let answer = self.reader().answer_so_far(&self.earlier_artifacts);
        if let Some(text) = self.text_event(answer) {
            // The new text arrived before the events that end the turn or pause it.
            let closing = events
                .iter()
                .rev()
                .take_while(|event| event.ends_or_pauses_turn())
                .count();
            events.insert(events.len() - closing, text);
        }
        let is_long = self.emitted_answer.len() > LONG_ANSWER;
        self.throttled_until = is_long.then(|| began + began.elapsed() * THROTTLE_FACTOR);
        for event in events {
            self.emit(event).await;
        }
    }

    /// Returns the event that brings the emitted answer up to `answer`, and counts it as emitted.
    fn text_event(&mut self, answer: String) -> Option<Event> {
        if self.reader().withholds_text() && self.emitted_answer.starts_with(&answer) {
            return None;
        }
        let event = match added_since(&self.emitted_answer, &answer) {
            Some("") => return None,
            Some(more) => Event::Text(more.to_owned()),
            None => Event::Replaced(answer.clone()),
        };
        self.emitted_answer = answer;
        Some(event)
    }

    /// Sends an event to the turn's reader. It is dropped if nobody reads events any more.
    pub async fn emit(&self, event: Event) {
        _ = self.events.send(event).await;
    }

    pub async fn notify(&self, notice: impl Into<String>) {
        self.emit(Event::Notice(notice.into())).await;
    }

    /// Emits the last of the answer, and builds the reply.
    pub async fn into_reply(mut self) -> Reply {
        let state = self
            .state_after_cancel
            .or(self.reader().task_state().map(State::of));
        let answer = if state.is_some_and(State::is_unsuccessful) {
            self.reader()
                .answer_of_stopped_task(&self.earlier_artifacts)
        } else if self.waiting_calls().is_empty() {
            self.reader().answer(&self.earlier_artifacts)
        } else {
            // A request for approval is no answer.
            self.reader().answer_so_far(&self.earlier_artifacts)
        };
        if let Some(event) = self.text_event(answer.clone()) {
            self.emit(event).await;
        }
        let reader = self.exchange.reader();
        let mut waiting = self.waiting_calls();
        // The waiting calls arrive as data parts, but they are no attachments.
        let mut attachments = reader.attachments();
        if !waiting.is_empty() {
            let calls: Vec<_> = waiting.iter().map(|call| call.to_json()).collect();
            attachments.retain(|part| match part {
                types::Part::RawData(data) => {
                    data.parse().is_none_or(|data| !calls.contains(&data))
                }
                _ => true,
            });
        }
        if self.state_after_cancel.is_some() {
            waiting.clear();
        }
        Reply {
            text_before_failure: reader.text_before_failure(&answer).map(str::to_owned),
            answer,
            state,
            status_message: reader.status_message().map(str::to_owned),
            task_id: reader.ids().task,
            context_id: reader.ids().context,
            attachments: attachments
                .into_iter()
                .map(|part| Part::from_internal(part, self.agent.data_form))
                .collect(),
            approvals: waiting.into_iter().map(Approval::of).collect(),
            findings: self.findings,
            artifacts_left: reader.artifacts_left(),
            earlier_turn: reader.earlier_turn(),
        }
    }
}
