//! Turns what a follower has heard into events and a reply.

use a2alab_check::TurnEvent;
use a2alab_wire::a2a::types;
use tokio::time::Instant;

use super::follower::Follower;
use super::{Event, Reply};
use crate::api::{Approval, Part, State};

const LONG_ANSWER: usize = 64 * 1024;
/// Keeps telling to a fiftieth of the time.
const QUIET_FACTOR: u32 = 50;

impl Follower {
    pub async fn emit_events(&mut self) {
        let news = self.exchange.analysis.reader.take_events();
        self.awaits_approval = news.last().map_or(self.awaits_approval, |last| {
            matches!(last, TurnEvent::Approval(_))
        });
        let mut events: Vec<_> = news.into_iter().map(Event::of).collect();
        // New text came before whatever ends the turn or holds it up.
        let is_closing = |event: &Event| match event {
            Event::State(state) => state.on_the_wire().ends_turn(),
            event => matches!(event, Event::Approval(_)),
        };
        let place = events
            .iter()
            .rposition(|event| !is_closing(event))
            .map_or(0, |index| index + 1);
        let began = Instant::now();
        events.splice(
            place..place,
            self.catch_up(self.reader().answer_so_far(&self.earlier)),
        );
        self.quiet_until =
            (self.emitted.len() > LONG_ANSWER).then(|| began + began.elapsed() * QUIET_FACTOR);
        for event in events {
            _ = self.events.send(event).await;
        }
    }

    /// The event that turns what was told into `answer`.
    fn catch_up(&mut self, answer: String) -> Option<Event> {
        let event = match answer.strip_prefix(&self.emitted) {
            Some("") => return None,
            Some(more) => Event::Text(more.to_owned()),
            None => Event::Replaced(answer.clone()),
        };
        self.emitted = answer;
        Some(event)
    }

    pub async fn notify(&self, notice: String) {
        _ = self.events.send(Event::Notice(notice)).await;
    }

    pub async fn into_reply(mut self) -> Reply {
        let state = self.ended_as.or(self.reader().task_state().map(State::of));
        // The notes of a task that went wrong are no answer, and neither is a request for approval.
        let answer = if state.is_some_and(State::went_wrong) || !self.waiting_calls().is_empty() {
            self.reader().answer_so_far(&self.earlier)
        } else {
            self.reader().answer(&self.earlier)
        };
        if let Some(event) = self.catch_up(answer.clone()) {
            _ = self.events.send(event).await;
        }
        let reader = self.exchange.reader();
        let waiting = self.waiting_calls();
        let mut attachments = reader.attachments();
        attachments.retain(|part| {
            waiting
                .iter()
                .all(|call| *part != types::Part::Data(call.to_json()))
        });
        let still_waiting = waiting.into_iter().filter(|_| self.ended_as.is_none());
        Reply {
            answer,
            state,
            status_message: reader.status_message().map(str::to_owned),
            task_id: reader.ids().task,
            context_id: reader.ids().context,
            attachments: attachments.into_iter().map(Part::of).collect(),
            approvals: still_waiting.map(Approval::of).collect(),
            findings: self.findings,
            artifact_texts: reader.artifact_texts(),
        }
    }
}
