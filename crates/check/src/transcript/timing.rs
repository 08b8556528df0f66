//! When things arrived.

use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_wire::event::Event;

use super::sourced_text::EventPosition;
use crate::content::{ClassifiedEvent, Content};
use crate::exchange::Exchange;
use crate::report::{Metrics, Millis};

#[derive(Debug, Default)]
pub struct Timing {
    first_event: Option<Duration>,
    pub last_event: Option<Duration>,
    pub first_content: Option<EventPosition>,
    /// Data, a file or a tool call to decide on.
    pub first_attachment: Option<Duration>,
    longest_gap: Option<Duration>,
    /// A tool call waits for its decision, so the silence is not the agent's.
    pub awaits_a_person: bool,
    pub waited_for_people: Duration,
}

impl Timing {
    pub(super) fn observe(&mut self, event: &Event<'_>, content: &ClassifiedEvent<'_>) {
        let Some(at) = event.at else { return };
        self.longest_gap = self.longest_gap.max(self.gap_before(at));
        if let (true, Some(last)) = (self.awaits_a_person, self.last_event) {
            self.waited_for_people += at.saturating_sub(last);
        }
        self.awaits_a_person = event.approval.is_some();
        self.first_event.get_or_insert(at);
        self.last_event = Some(at);
        if self.first_content.is_none() && content.iter().any(Content::has_any_text) {
            self.first_content = Some(EventPosition::of(event));
        }
        if self.awaits_a_person || content.iter().any(|content| content.has_attachment) {
            self.first_attachment.get_or_insert(at);
        }
    }

    /// The agent's silence since the last event.
    pub fn gap_before(&self, at: Duration) -> Option<Duration> {
        Some(if self.awaits_a_person {
            Duration::ZERO
        } else {
            at.saturating_sub(self.last_event?)
        })
    }

    pub fn metrics(
        &self,
        exchange: &Exchange,
        settled_at: Option<Duration>,
        first_answer: Option<EventPosition>,
    ) -> Metrics {
        let end = exchange.ended_at().filter(|_| !exchange.is_unanswered());
        // Waiting for a finished stream to close is no part of the reply.
        let total = if exchange.ending() == Some(Ending::LeftOpen) {
            self.last_event
        } else {
            end
        };
        let was_cut_short = settled_at.is_none() && exchange.ending() != Some(Ending::Closed);
        let last_gap = end
            .filter(|_| was_cut_short)
            .and_then(|end| self.gap_before(end));
        let first_answer = first_answer.and_then(EventPosition::at);
        Metrics {
            first_event: self.first_event.map(Millis),
            // An answer that is only in history is content too.
            first_content: self
                .first_content
                .and_then(EventPosition::at)
                .or(first_answer)
                .map(Millis),
            first_answer: first_answer.map(Millis),
            longest_gap: self.longest_gap.max(last_gap).map(Millis),
            total: total.map(Millis),
        }
    }
}
