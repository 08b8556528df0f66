use std::time::Duration;

use jiff::Timestamp;

use crate::content::ClassifiedContent;
use crate::exchange::ExchangeInfo;
use crate::rules::prelude::*;

declare_rule! {
    /// The chunks arrive all at once, after a silence.
    ///
    /// Fires when a silence of 1 s or more is followed by five or more text chunks within 50 ms, and
    /// they are nine in ten of all the chunks. The window is 0.2 ms a chunk for longer bursts. The
    /// finding says whether the events' own timestamps or a `Content-Encoding` point to a proxy.
    ///
    /// A reply that is not a stream is never buffered.
    id: "buffered-stream",
    level: Severity::Warning,
    group: Group::Delivery,
    scope: Scope::AgentsAndModels,
    needs: Needs::EventTimes,
    inherited: Inherited::SameRule,
    effect: "a frozen screen, and then the whole answer at once",
    fix: "send each chunk as the model yields it; behind nginx, also send `X-Accel-Buffering: no`",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    chunks: u32,
    current: Option<Burst>,
    largest: Option<Burst>,
}

/// The shortest silence after which a burst can start.
const SILENCE: Duration = Duration::from_secs(1);
/// How soon after its first event a burst ends.
const WINDOW: Duration = Duration::from_millis(50);
/// The window of a long burst grows by this much a chunk, since reading it takes time too.
const WINDOW_PER_CHUNK: Duration = Duration::from_micros(200);
/// The fewest chunks of a burst that is reported.
const MIN_CHUNKS: u32 = 5;
/// How many of the stream's chunks the burst must hold.
const MIN_CHUNKS_PERCENT: u64 = 90;

/// Events that arrived almost at once, after a silence.
#[derive(Clone, Copy, Debug)]
struct Burst {
    /// The number of its first event.
    event: u32,
    silence: Duration,
    start: Duration,
    end: Duration,
    chunks: u32,
    /// The first and last of the agent's own timestamps.
    first_timestamp: Option<Timestamp>,
    last_timestamp: Option<Timestamp>,
}

impl Burst {
    /// Returns whether an event that arrives at `at` is part of this burst.
    fn includes(&self, at: Duration) -> bool {
        at.saturating_sub(self.start) <= WINDOW.max(WINDOW_PER_CHUNK * self.chunks)
    }

    /// Returns how long the agent took to produce the burst, by its own timestamps.
    fn production_time(&self) -> Option<Duration> {
        self.last_timestamp?
            .duration_since(self.first_timestamp?)
            .try_into()
            .ok()
    }
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        let event = context.event;
        let Some(at) = event.at else { return };
        // A model's chunks may be JSON with no framing.
        if !event.carrier.is_stream() && event.kind != Kind::Chunk {
            return;
        }
        let is_chunk = context
            .content
            .iter()
            .any(ClassifiedContent::has_text_apart_from_errors);
        self.chunks += u32::from(is_chunk);
        let silence = context.before.timing.gap_before(at).unwrap_or(at);
        if silence >= SILENCE {
            self.current = Some(Burst {
                event: event.number,
                silence,
                start: at,
                end: at,
                chunks: 0,
                first_timestamp: None,
                last_timestamp: None,
            });
        }
        let Some(burst) = self.current.as_mut().filter(|burst| burst.includes(at)) else {
            return;
        };
        burst.end = burst.end.max(at);
        burst.chunks += u32::from(is_chunk);
        if let Some(status) = event.status
            && let Some(text) = &status.timestamp
            && let Ok(timestamp) = text.parse()
        {
            burst.first_timestamp.get_or_insert(timestamp);
            burst.last_timestamp = Some(timestamp);
        }
        if self
            .largest
            .is_none_or(|largest| largest.chunks <= burst.chunks)
        {
            self.largest = Some(*burst);
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let Some(burst) = self.largest else { return };
        let holds_most =
            u64::from(burst.chunks) * 100 >= u64::from(self.chunks) * MIN_CHUNKS_PERCENT;
        if burst.chunks < MIN_CHUNKS || !holds_most {
            return;
        }
        let chunks = count_of(burst.chunks, "chunk");
        let duration = seconds(burst.end - burst.start);
        let silence = seconds(burst.silence);
        let draft = Draft::new(format!(
            "{chunks} arrived within {duration}, after {silence} of silence"
        ))
        .in_event(Some(burst.event));
        findings.report(&RULE, || draft.fix(fix_for(&burst, context.exchange)));
    }
}

/// Words the fix, by what the headers and timestamps say about who held the events back.
fn fix_for(burst: &Burst, exchange: &ExchangeInfo) -> String {
    let encoding = exchange
        .response
        .as_ref()
        .and_then(|response| response.header("content-encoding"));
    if let Some(encoding) = encoding
        && encoding != "identity"
    {
        return format!(
            "the response is compressed ({}), so a proxy or middleware holds it back: turn compression off for event streams",
            shortened(encoding, 20)
        );
    }
    if let Some(time) = burst.production_time()
        && time >= SILENCE / 2
    {
        return format!(
            "the events' own timestamps span {}, so a proxy or middleware held them back: turn its buffering off (nginx: `X-Accel-Buffering: no`)",
            seconds(time)
        );
    }
    format!(
        "neither the timestamps nor the headers point to a proxy: {}",
        RULE.fix
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn paced(stream: Stream, pause: f64) -> Stream {
        let words = [
            " is",
            " cold",
            " in",
            " Oslo",
            " today",
            " and",
            " tomorrow.",
        ];
        words
            .iter()
            .fold(stream.artifact("a", "It"), |stream, word| {
                stream.after(pause).append(word)
            })
            .sealed()
            .done()
    }

    #[test]
    fn a_burst_is_reported_with_its_likely_cause() {
        assert!(
            paced(stream().after(2.0), 0.001)
                .fires(&RULE)
                .fix
                .starts_with("neither")
        );
        let held =
            paced(empty().after(2.0).snapshot(Working, &[]), 0.0).edit("00:00:00Z", "00:00:02Z");
        assert!(held.fires(&RULE).fix.contains("timestamps span 2 s"));
        let headers = [
            ("content-type", "text/event-stream"),
            ("content-encoding", "gzip"),
        ];
        assert!(
            paced(stream().served(200, &headers).after(2.0), 0.0)
                .fires(&RULE)
                .fix
                .contains("gzip")
        );
    }

    #[test]
    fn a_fast_model_or_a_quick_reply_is_fine() {
        paced(stream().after(2.0), 0.02).passes();
        paced(stream().after(0.5), 0.0).passes();
    }
}
