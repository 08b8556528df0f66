//! Tables of answers that the rules on text must report, and of look-alikes that they must not.

mod broken_answers;
mod mentions;
mod repeats;

use a2alab_wire::a2a::{Binding, Version};

use crate::severity::Severity;
use crate::testing::*;

/// A stream's findings, as `error marker-leak, warning repeated-chunk`.
fn verdict(stream: Stream) -> String {
    let findings = stream.run().findings;
    let alarms = findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note)
        .map(|finding| format!("{:?} {}", finding.severity, finding.rule).to_lowercase());
    alarms.collect::<Vec<_>>().join(", ")
}

/// Starts a stream whose Task has `prompt` in its history. An empty one stands for none.
fn asked(prompt: &str) -> Stream {
    stream().edit(PROMPT, prompt)
}

/// Streams `text` whole over 1.0, by words over 0.3, and in slices over HTTP+JSON.
fn in_each_form(prompt: &str, text: &str) -> [Stream; 3] {
    let words: Vec<_> = text.split_inclusive([' ', '\n']).collect();
    let characters: Vec<_> = text.chars().collect();
    let slices: Vec<String> = characters.chunks(7).map(String::from_iter).collect();
    let slices: Vec<_> = slices.iter().map(String::as_str).collect();
    let rest = empty().speaking(Version::V10, Binding::Rest);
    let rest = rest.snapshot(Submitted, &[]).edit(PROMPT, prompt);
    [
        asked(prompt).artifact("answer", text).done(),
        stream_0_3().edit(PROMPT, prompt).chunks(&words).done(),
        rest.chunks(&slices).done(),
    ]
}

/// Asserts the verdict on each answer, in each form. A case is `ANSWER` or `PROMPT => ANSWER`.
#[track_caller]
fn assert_answers(expected: &str, cases: &[&str]) {
    let streams = cases.iter().flat_map(|case| {
        let (prompt, text) = case.split_once(" => ").unwrap_or(("", case));
        in_each_form(prompt, text).map(|stream| (case.to_string(), stream))
    });
    assert_named(expected, streams);
}

/// Asserts the verdict on each stream.
#[track_caller]
fn assert_streams(expected: &str, streams: impl IntoIterator<Item = Stream>) {
    let numbered = streams.into_iter().enumerate();
    assert_named(
        expected,
        numbered.map(|(index, stream)| (format!("stream {index}"), stream)),
    );
}

#[track_caller]
fn assert_named(expected: &str, streams: impl Iterator<Item = (String, Stream)>) {
    let mut wrong: Vec<_> = streams
        .map(|(name, stream)| (name, verdict(stream)))
        .filter(|(_, verdict)| verdict != expected)
        .map(|(name, verdict)| format!("{name:?} gave {verdict:?}"))
        .collect();
    wrong.dedup();
    assert!(
        wrong.is_empty(),
        "expected {expected:?}:\n{}",
        wrong.join("\n")
    );
}

/// Streams the chunks that `text` has between its `¦` marks.
fn chunked(prompt: &str, text: &str) -> Stream {
    asked(prompt)
        .chunks(&text.split('¦').collect::<Vec<_>>())
        .done()
}
