//! When things arrived.

use std::time::Duration;

use a2alab_wire::decoder::Event;
use a2alab_wire::state::State;

use super::sourced_text::EventPosition;
use crate::content::{ClassifiedContent, ClassifiedEvent};

/// When the events of a turn arrived.
#[derive(Debug, Default)]
pub struct ArrivalTimes {
    pub first_event: Option<Duration>,
    pub last_event: Option<Duration>,
    pub first_content: Option<EventPosition>,
    /// When the first data, file or tool call to decide on came.
    pub first_attachment: Option<Duration>,
    pub longest_gap: Option<Duration>,
    /// A tool call waits for its decision, so the silence is not the agent's.
    pub awaits_a_person: bool,
    pub waited_for_people: Duration,
}

impl ArrivalTimes {
    pub(super) fn observe(&mut self, event: &Event<'_>, content: &ClassifiedEvent<'_>) {
        let Some(at) = event.at else { return };
        self.longest_gap = self.longest_gap.max(self.gap_before(at));
        if self.awaits_a_person
            && let Some(last) = self.last_event
        {
            self.waited_for_people += at.saturating_sub(last);
        }
        self.awaits_a_person = event.approval().is_some();
        self.first_event.get_or_insert(at);
        self.last_event = Some(at);
        if self.first_content.is_none() && brings_text(event, content) {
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
}

/// Whether an event has text to read. An error, or the reason why a task failed, does not count.
fn brings_text(event: &Event<'_>, content: &ClassifiedEvent<'_>) -> bool {
    let went_wrong = event.state().is_some_and(State::is_unsuccessful);
    let message = (!went_wrong).then_some(&content.message);
    let artifacts = content.artifacts.iter().map(|update| &update.content);
    artifacts
        .chain(message)
        .any(ClassifiedContent::has_text_apart_from_errors)
}
