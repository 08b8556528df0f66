//! Which clients a finding is said to hurt.

use crate::rules::Rule;
use crate::testing::*;

const PIECES: [&str; 3] = ["Expect rain in Oslo", " until noon,", " and then sun."];
const ANSWER: &str = "Expect rain in Oslo until noon, and then sun.";
const CLIENTS: [&str; 9] = [
    "python-0.3",
    "python-1",
    "javascript",
    "join-everything",
    "final-task",
    "only-artifacts",
    "last-artifact",
    "adk",
    "strands",
];

#[track_caller]
fn hurt(stream: Stream, rule: &str) -> Option<Vec<&'static str>> {
    let rule = Rule::find(rule).unwrap();
    let mut findings = stream.run().findings.into_iter();
    findings.find(|finding| finding.is(rule)).unwrap().hurts
}

/// The clients that a finding does not hurt.
#[track_caller]
fn spared(stream: Stream, rule: &str) -> Vec<&'static str> {
    let hurt = hurt(stream, rule).unwrap();
    let is_spared = |client: &&str| !hurt.contains(client);
    CLIENTS.into_iter().filter(is_spared).collect()
}

#[test]
fn a_doubled_answer_hurts_those_that_show_both_copies() {
    let [first, second, third] = PIECES;
    let appended = |copy| stream_0_3().chunks(&[first, second, third, copy]);
    let in_two_artifacts = |copy| stream_0_3().chunks(&PIECES).artifact("final", copy);
    let in_fragments = stream_0_3()
        .artifact("a", first)
        .artifact("b", second)
        .artifact("c", third);
    let only_the_last = ["last-artifact", "adk"];
    let cases: [(Stream, &[&str]); 7] = [
        (appended(ANSWER), &["adk"]),
        (
            appended("Expect rain in\nOslo  until noon, and then sun."),
            &["adk"],
        ),
        (stream_0_3().chunks(&["Hi", " there", "Hi there"]), &["adk"]),
        (stream_0_3().artifact("a", &ANSWER.repeat(2)), &[]),
        (in_two_artifacts(ANSWER), &only_the_last),
        (
            in_two_artifacts("My answer: Expect rain in Oslo until noon, and then sun."),
            &only_the_last,
        ),
        (in_fragments.artifact("d", ANSWER), &only_the_last),
    ];
    for (number, (stream, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            spared(stream.done(), "duplicate-answer"),
            expected,
            "case {number}"
        );
    }
}

#[test]
fn a_missing_or_cut_answer_hurts_every_client_that_can_use_the_agent() {
    let cut = || {
        stream_0_3()
            .say(Working, "Looking.")
            .artifact("a", "Expect")
            .append(" rain")
    };
    let cases = [
        (
            stream_0_3()
                .say(Working, "Hmm")
                .flagged(&["thought"])
                .done(),
            "empty-answer",
        ),
        (cut(), "no-terminal-state"),
        (
            cut().raw(r#"data: {"jsonrpc":"2.0","id":"r1","res"#),
            "truncated-stream",
        ),
    ];
    for (stream, rule) in cases {
        assert_eq!(spared(stream, rule), [""; 0], "{rule}");
    }
    assert_eq!(
        spared(stream().done(), "empty-answer"),
        ["python-0.3", "strands"]
    );
}

#[test]
fn a_leak_hurts_those_that_show_it_however_they_space_it() {
    let split = stream_0_3().chunks(&["[FINAL", " ANSWER] ", ANSWER]).done();
    assert_eq!(spared(split, "marker-leak"), ["adk"]);
    let replaced = stream_0_3()
        .chunks(&["<think>", " It is cold."])
        .artifact("answer", "It is cold.")
        .sealed()
        .done();
    assert_eq!(
        hurt(replaced, "reasoning-leak").unwrap(),
        ["join-everything"]
    );
    let key = stream_0_3().chunks(&["Use sk-proj-FAKE0made0up0", "for0the0test0here", " now."]);
    assert_eq!(spared(key.done(), "secret-leak"), ["adk"]);
    let glued = stream_0_3().chunks(&["Let me check the forecast.", "Here is what I found."]);
    assert_eq!(spared(glued.done(), "glued-narration"), ["adk", "strands"]);
}

#[test]
fn chunks_that_are_joined_wrongly_spare_those_that_end_up_with_the_right_text() {
    let overwritten = PIECES
        .iter()
        .fold(stream_0_3(), |stream, piece| stream.artifact("a", piece));
    assert_eq!(
        spared(overwritten.done(), "chunks-overwritten"),
        ["join-everything"]
    );
    let wiped = stream_0_3().artifact("a", ANSWER).artifact("a", "").done();
    assert_eq!(spared(wiped, "chunks-overwritten"), ["join-everything"]);
    let growing = || stream_0_3().chunks(&["It is", "It is cold", "It is cold today."]);
    assert_eq!(spared(growing().done(), "cumulative-append"), ["adk"]);
    let mended = growing().artifact("answer", "It is cold today.").sealed();
    assert_eq!(
        hurt(mended.done(), "cumulative-append").unwrap(),
        ["join-everything"]
    );
}

#[test]
fn a_client_that_loses_text_anyway_is_not_hurt_by_an_unrelated_fault() {
    let wrong_id = stream_0_3().chunks(&PIECES).done().edit("r1", "r2");
    assert_eq!(hurt(wrong_id, "rpc-id-mismatch").unwrap(), ["javascript"]);
    let orphan = stream_0_3().append("Hi").sealed().done();
    assert_eq!(
        hurt(orphan, "append-without-artifact").unwrap(),
        ["python-0.3", "python-1", "adk", "strands"]
    );
    let misplaced = stream_0_3().say(Working, "Hi").done();
    assert_eq!(spared(misplaced, "answer-misplaced"), ["join-everything"]);
}

#[test]
fn no_client_is_said_to_be_unharmed_unless_the_answer_is_sound() {
    let in_snake_case = |text| {
        stream()
            .artifact("a", text)
            .edit("artifactId", "artifact_id")
            .done()
    };
    assert_eq!(hurt(in_snake_case(ANSWER), "schema"), Some(Vec::new()));
    assert_eq!(hurt(in_snake_case(""), "schema"), None);
    let stopped_earlier = stream().edit("00Z", "00").append("Hi").sealed().done();
    assert_eq!(hurt(stopped_earlier, "append-without-artifact"), None);
    let slow = stream().after(6.0).say(Completed, "Hi");
    assert_eq!(hurt(slow, "slow-first-content"), None);
}
