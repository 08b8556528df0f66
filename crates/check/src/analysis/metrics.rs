//! Works out a run's times.

use a2alab_capture::Ending;

use crate::exchange::ExchangeInfo;
use crate::report::{Metrics, Millis};
use crate::transcript::{EventPosition, Transcript};

pub(super) fn measure(
    transcript: &Transcript,
    exchange: &ExchangeInfo,
    first_answer: Option<EventPosition>,
) -> Metrics {
    let timing = &transcript.timing;
    let end = if exchange.is_unanswered() {
        None
    } else {
        exchange.ended_at()
    };
    // Waiting for a finished stream to close is no part of the reply.
    let total = if exchange.ending() == Some(Ending::LeftOpen) {
        timing.last_event
    } else {
        end
    };
    let was_cut_short =
        transcript.turn.should_close_since.is_none() && exchange.ending() != Some(Ending::Closed);
    let last_gap = match end {
        Some(end) if was_cut_short => timing.gap_before(end),
        _ => None,
    };
    let first_answer = first_answer.and_then(EventPosition::at);
    // An answer that is only in history is content too.
    let first_content = timing
        .first_content
        .and_then(EventPosition::at)
        .or(first_answer);
    Metrics {
        first_event: timing.first_event.map(Millis),
        first_content: first_content.map(Millis),
        first_answer: first_answer.map(Millis),
        longest_gap: timing.longest_gap.max(last_gap).map(Millis),
        total: total.map(Millis),
    }
}
