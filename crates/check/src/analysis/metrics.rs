//! Works out a run's times.

use std::time::Duration;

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
    let last_gap = final_silence(transcript, exchange);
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

/// The time from the last event to the end of a response that ended before its turn did.
pub(super) fn final_silence(transcript: &Transcript, exchange: &ExchangeInfo) -> Option<Duration> {
    let is_stream = transcript.is_sse || exchange.grpc_status.is_some();
    let ended_early = if exchange.ending() == Some(Ending::Closed) {
        // A single reply, such as that to a get, may well show a task that is still running.
        is_stream && transcript.turn.end.is_none()
    } else {
        transcript.turn.should_close_since.is_none()
    };
    if !ended_early {
        return None;
    }
    transcript.timing.gap_before(exchange.ended_at()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn longest_gap(stream: Stream) -> u64 {
        stream.run().metrics.longest_gap.unwrap().0.as_secs()
    }

    #[test]
    fn the_silence_before_an_early_end_is_a_gap_however_the_response_ends() {
        for ending in [Ending::Closed, Ending::Cut, Ending::TimedOut] {
            let unfinished = stream().artifact("a", "Hi").after(7.0).ending(ending);
            assert_eq!(longest_gap(unfinished), 7, "{ending:?}");
            assert_eq!(longest_gap(answer("Hi").after(7.0).ending(ending)), 0);
        }
    }
}
