use std::time::Duration;

use jiff::Timestamp;

use crate::content::ClassifiedContent;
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
    scope: Scope::Any,
    needs: Needs::EventTimes,
    effect: "a frozen screen, and then the whole answer at once",
    fix: "send each chunk as the model yields it; behind nginx, also send `X-Accel-Buffering: no`",
}

#[derive(Debug, Default)]
pub struct Checker {
    chunks: u32,
    current: Option<Burst>,
    largest: Option<Burst>,
}

const SILENCE: Duration = Duration::from_secs(1);
const WINDOW: Duration = Duration::from_millis(50);
/// A long burst takes a while just to be read.
const WINDOW_PER_CHUNK: Duration = Duration::from_micros(200);
const FEWEST_CHUNKS: u32 = 5;

#[derive(Clone, Copy, Debug)]
struct Burst {
    event: u32,
    silence: Duration,
    start: Duration,
    end: Duration,
    chunks: u32,
    /// The first and last of the agent's own timestamps.
    stamps: Option<(Timestamp, Timestamp)>,
}

impl Check for Checker {
    fn event(
        &mut self,
        EventContext {
            event,
            content,
            before,
            ..
        }: &EventContext<'_>,
        _: &mut Findings,
    ) {
        let Some(at) = event.at.filter(|_| event.carrier.is_stream()) else {
            return;
        };
        let is_chunk = content.iter().any(ClassifiedContent::has_any_text);
        self.chunks += u32::from(is_chunk);
        let silence = before.timing.gap_before(at).unwrap_or(at);
        if silence >= SILENCE {
            self.current = Some(Burst {
                event: event.number,
                silence,
                start: at,
                end: at,
                chunks: 0,
                stamps: None,
            });
        }
        let is_within = |burst: &&mut Burst| {
            at.saturating_sub(burst.start) <= WINDOW.max(WINDOW_PER_CHUNK * burst.chunks)
        };
        let Some(burst) = self.current.as_mut().filter(is_within) else {
            return;
        };
        (burst.end, burst.chunks) = (at, burst.chunks + u32::from(is_chunk));
        if let Some(stamp) = event
            .status
            .and_then(|status| status.timestamp.as_ref()?.parse().ok())
        {
            burst.stamps = Some((burst.stamps.map_or(stamp, |(first, _)| first), stamp));
        }
        if self
            .largest
            .is_none_or(|largest| largest.chunks <= burst.chunks)
        {
            self.largest = Some(*burst);
        }
    }

    fn finish(
        &mut self,
        FinishContext { exchange, .. }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let is_most = |burst: &Burst| {
            burst.chunks >= FEWEST_CHUNKS
                && u64::from(burst.chunks) * 10 >= u64::from(self.chunks) * 9
        };
        let Some(burst) = self.largest.filter(is_most) else {
            return;
        };
        let (chunks, within, silence) = (
            count_of(burst.chunks, "chunk"),
            seconds(burst.end - burst.start),
            seconds(burst.silence),
        );
        let draft = Draft::new(format!(
            "{chunks} arrived within {within}, after {silence} of silence"
        ))
        .in_event(Some(burst.event));
        let encoding = exchange
            .response
            .as_ref()
            .and_then(|response| response.header("content-encoding"));
        let made_over = burst
            .stamps
            .and_then(|(first, last)| Duration::try_from(last.duration_since(first)).ok());
        let fix = match (
            encoding.filter(|encoding| *encoding != "identity"),
            made_over,
        ) {
            (Some(encoding), _) => format!(
                "the response is compressed ({}), so a proxy or middleware holds it back: turn compression off for event streams",
                shortened(encoding, 20)
            ),
            (_, Some(span)) if span >= SILENCE / 2 => format!(
                "the events' own timestamps span {}, so a proxy or middleware held them back: turn its buffering off (nginx: `X-Accel-Buffering: no`)",
                seconds(span)
            ),
            _ => format!(
                "neither the timestamps nor the headers point to a proxy: {}",
                RULE.fix
            ),
        };
        findings.report(&RULE, || draft.fix(fix));
    }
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
