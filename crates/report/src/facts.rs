//! Facts about a run or a card that several layouts show, so that they all word them alike.

use std::collections::HashMap;
use std::time::Duration;

use a2alab_check::card::CardReport;
use a2alab_check::report::{Run, Severity};
use a2alab_check::timeline::TimelineRow;
use a2alab_check::{count_of, seconds};
use a2alab_wire::event::StopReason;
use a2alab_wire::protocols::{Asked, AskedMessage};
use a2alab_wire::state::State;

use crate::style;
use crate::style::{ERROR, GOOD};

/// What is said of a client that never shows what a waiting task asks.
pub(crate) const HIDDEN_QUESTION: &str = "it hides the question";

/// Counts the text that had arrived by each event. A snapshot counts only for its new text.
pub fn characters_so_far(rows: &[TimelineRow]) -> Vec<usize> {
    let mut counts = Vec::with_capacity(rows.len());
    let mut characters = 0;
    let mut artifact_lengths = HashMap::new();
    let mut last_message = "";
    for row in rows {
        for piece in &row.pieces {
            if !row.kind.is_reply() || piece.flags.contains(&"user") {
                continue;
            }
            if let Some(id) = &piece.artifact_id {
                let previous_length = artifact_lengths
                    .insert(id, piece.running_length)
                    .unwrap_or(0);
                characters += piece.running_length.saturating_sub(previous_length);
            } else {
                let added = piece.text.strip_prefix(last_message).unwrap_or(&piece.text);
                characters += added.chars().count();
                last_message = &piece.text;
            }
        }
        counts.push(characters);
    }
    counts
}

/// A metric whose value is known.
#[derive(Clone, Copy, Debug)]
pub struct KnownTiming {
    pub name: &'static str,
    pub value: Duration,
    /// The longest time that no rule objects to, if the metric has a limit.
    pub limit: Option<Duration>,
}

impl KnownTiming {
    pub fn is_slow(self) -> bool {
        self.limit.is_some_and(|limit| self.value > limit)
    }

    /// Says in words how the time stands to its limit, since colour is lost in a log.
    pub fn verdict(self) -> Option<String> {
        let limit = seconds(self.limit?);
        Some(if self.is_slow() {
            format!("slow: over {limit}")
        } else {
            format!("ok: within {limit}")
        })
    }
}

/// Returns the run's metrics that have a value. A file that keeps no times has none.
pub fn known_timings(run: &Run) -> impl Iterator<Item = KnownTiming> {
    run.timings().into_iter().filter_map(|timing| {
        Some(KnownTiming {
            name: timing.name,
            value: timing.value?,
            limit: timing.good,
        })
    })
}

/// Returns the text that the user was left with, and its title. Only a turn that ended well has an
/// answer.
pub fn shown_text(run: &Run) -> (&'static str, &str) {
    let title = match run.state.as_deref().map(State::from_name) {
        Some(State::Failed) => "On screen when the task failed",
        Some(State::Rejected) => "On screen when the task was rejected",
        Some(State::Canceled) => "On screen when the task was canceled",
        Some(State::Submitted | State::Working) => "On screen so far",
        _ => "Answer",
    };
    (
        title,
        run.text_before_failure.as_deref().unwrap_or(&run.answer),
    )
}

/// Returns the names of the protocol flags that are set on an event, and then its labels.
pub fn event_flags(row: &TimelineRow) -> Vec<&'static str> {
    let mut flags = chunk_flags(row);
    if row.is_final {
        flags.push("final");
    }
    flags.extend(&row.labels);
    flags
}

/// Returns the names of the flags that say how an event's chunk joins its artifact.
pub(crate) fn chunk_flags(row: &TimelineRow) -> Vec<&'static str> {
    let mut flags = Vec::new();
    if row.append {
        flags.push("append");
    }
    if row.last_chunk {
        flags.push("last");
    }
    flags
}

/// Returns why the model stopped, as the JSON report spells it. An agent's run has no stop reason.
pub(crate) fn stop_reason(run: &Run) -> Option<&'static str> {
    run.stop_reason.map(StopReason::name)
}

/// Returns the token counts that the model reported, such as "12 input tokens, 3 output tokens".
pub(crate) fn token_counts(run: &Run) -> Option<String> {
    let usage = run.usage?;
    let input = usage
        .input_tokens
        .map(|count| count_of(count, "input token"));
    let output = usage
        .output_tokens
        .map(|count| count_of(count, "output token"));
    match (input, output) {
        (Some(input), Some(output)) => Some(format!("{input}, {output}")),
        (input, output) => input.or(output),
    }
}

/// Sums up what a model or a tool server was asked, such as "small, 3 messages, 1 tool". It is
/// untrusted.
pub fn request_summary(asked: &Asked) -> String {
    if let Some(method) = &asked.method {
        return match &asked.tool_call {
            Some(call) if call.arguments.is_null() => format!("{method} {}", call.name),
            Some(call) => format!("{method} {} {}", call.name, call.arguments),
            None => method.clone(),
        };
    }
    let mut facts: Vec<_> = asked.model.iter().cloned().collect();
    facts.extend(asked.system.as_ref().map(|_| "a system prompt".to_owned()));
    facts.push(count_of(asked.messages.len(), "message"));
    if !asked.tools.is_empty() {
        facts.push(count_of(asked.tools.len(), "tool"));
    }
    facts.extend(
        asked
            .previous_response_id
            .as_ref()
            .map(|id| format!("after {id}")),
    );
    facts.join(", ")
}

/// Says who a message to a model is from, or which tool's result it is. It is untrusted.
pub fn message_title(message: &AskedMessage) -> String {
    let Some(result) = &message.result_of else {
        return message.role.name().to_owned();
    };
    let what = if result.is_error { "error" } else { "result" };
    let call = result.name.as_deref().or(result.id.as_deref());
    format!("{what} of {}", call.unwrap_or("a tool"))
}

/// Says that a run's timeline has only its first events, if that is so.
pub(crate) fn cut_timeline(run: &Run) -> Option<String> {
    run.details.is_timeline_cut().then(|| {
        let listed = a2alab_check::count_of(run.details.timeline.len(), "event");
        format!("Every event was judged, but the tables and charts stop after {listed}.")
    })
}

/// Sums up what `card` found, such as "valid as A2A 1.0, 1 warning".
pub(crate) fn card_summary(card: &CardReport) -> String {
    let style = style::of_success(card.valid);
    let word = if card.valid { "valid" } else { "not valid" };
    let mut line = format!("{style}{word}{style:#} as A2A {}", card.protocol);
    match card.verified {
        Some(true) => line += &format!(", {GOOD}signature verified{GOOD:#}"),
        Some(false) => line += &format!(", {ERROR}signature not verified{ERROR:#}"),
        None if card.signatures.is_empty() => {}
        None => line += ", signature not checked",
    }
    if let Some(tally) = Severity::tally(card.findings.iter().map(|finding| finding.severity)) {
        line += &format!(", {tally}");
    }
    line
}

/// Says what a2alab did to a call's response, if anything.
pub fn injected(run: &Run) -> Option<String> {
    Some(match run.injected.as_deref()? {
        a2alab_capture::STAND_IN => "a stand-in answered".to_owned(),
        fault => format!("injected {}", a2alab_check::safe::start(fault, 24)),
    })
}
