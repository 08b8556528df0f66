use serde_json::json;

use super::*;
use crate::testing::calls::*;
use crate::testing::{Canceled, Completed, Failed, InputRequired, Working};

const FIRST_TURN: [&str; 2] = ["Reserva una mesa.", "agent: ¿Para cuántos?"];
const BOTH_TURNS: [&str; 3] = [FIRST_TURN[0], FIRST_TURN[1], "Para dos."];

fn asked() -> TestCall {
    send(FIRST_TURN[0])
        .task("t", InputRequired)
        .history(&FIRST_TURN)
}

fn answered(history: &[&str]) -> TestCall {
    send("Para dos.")
        .for_task("t")
        .task("t", Completed)
        .history(history)
}

fn stored(state: State, history: &[&str]) -> TestCall {
    get("t").task("t", state).history(history)
}

fn streamed(state: State) -> TestCall {
    stream("Write it up.")
        .task("t", state)
        .artifact("a", "report", "The report.")
}

#[test]
fn lost_messages_are_the_agents_fault() {
    let restarted = stream("Para dos.").for_task("t").task("t", Completed);
    let limited = stored(InputRequired, &FIRST_TURN[1..]).history_length(1);
    let cases = [
        (vec![asked(), answered(&["Para dos."])], 1),
        (vec![asked(), answered(&[])], 1),
        (vec![asked(), restarted.history(&["Para dos."])], 1),
        (vec![asked(), answered(&[FIRST_TURN[0], "Para dos."])], 1),
        (vec![asked(), limited, answered(&BOTH_TURNS[1..])], 1),
        (
            vec![
                asked(),
                answered(&BOTH_TURNS),
                stored(Completed, &FIRST_TURN),
            ],
            2,
        ),
        (
            vec![stored(Completed, &BOTH_TURNS), stored(Completed, &[])],
            1,
        ),
        (vec![asked(), answered(&[]).error(-32001)], 1),
    ];
    for (calls, related) in cases {
        fires(&calls, &RULE, calls.len(), Party::Agent, &[related]);
    }
}

#[test]
fn a_loss_is_reported_once() {
    let short = ["Para dos."];
    let calls = [asked(), answered(&short), stored(Completed, &short)];
    let finding = fires(&calls, &RULE, 2, Party::Agent, &[1]);
    assert!(finding.message.contains("lost 2 messages"));
}

#[test]
fn lost_artifacts_are_the_agents_fault() {
    let second_turn = answered(&[]).artifact("b", "invoice", "The invoice.");
    let only_second = stored(Completed, &[]).artifact("b", "invoice", "The invoice.");
    for calls in [
        vec![streamed(Completed), stored(Completed, &[])],
        vec![streamed(InputRequired), second_turn, only_second],
    ] {
        let finding = fires(&calls, &RULE, calls.len(), Party::Agent, &[1]);
        assert!(finding.message.contains("lost 1 artifact"));
    }
}

#[test]
fn a_history_that_is_rightly_shorter_is_fine() {
    let texts: Vec<_> = (0..14).map(|n| format!("Message {n}")).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let with_note = stored(Working, &["Go.", "agent: Searching..."]);
    let stranger = get("t").header("x-user-id", "7").error(-32001);
    let same_id = send("Otra cosa.")
        .task("t", Completed)
        .history(&["Otra cosa."]);
    for calls in [
        [asked(), answered(&BOTH_TURNS)],
        [asked(), answered(&["Para dos."]).history_length(1)],
        [asked(), stored(InputRequired, &[]).history_length(0)],
        [asked(), stored(InputRequired, &[])],
        [asked(), cancel("t").task("t", Canceled).history(&["Stop."])],
        [asked(), same_id],
        [asked(), stranger],
        [asked(), get("t").after(3600.0).error(-32001)],
        [asked(), stored(Working, &["Earlier."]).after(-0.5)],
        [stored(Completed, &BOTH_TURNS), get("t").error(-32001)],
        [
            stored(Completed, &FIRST_TURN).history_length(5),
            stored(Completed, &[]),
        ],
        [with_note, stored(Completed, &["Go."])],
        [stored(Working, &texts[..10]), stored(Working, &texts[4..])],
    ] {
        passes(&calls);
    }
}

#[test]
fn artifacts_that_are_replaced_or_not_asked_for_are_fine() {
    let done = || stored(Completed, &[]);
    let second_turn = answered(&[]).artifact("b", "invoice", "The invoice.");
    let draft = stored(Working, &[]).artifact("p", "progress", "Half done.");
    for calls in [
        [
            streamed(Completed),
            done().artifact("a", "", "The report, revised."),
        ],
        [
            streamed(Completed),
            done().artifact("b", "report", "Revised."),
        ],
        [streamed(Completed), done().artifact("b", "", "The report.")],
        [
            streamed(Completed),
            done().param("/includeArtifacts", json!(false)),
        ],
        [streamed(Completed), stored(Working, &[]).after(-0.5)],
        [streamed(InputRequired), second_turn],
        [streamed(Failed), stored(Failed, &[])],
        [draft, done().artifact("a", "report", "The report.")],
    ] {
        passes(&calls);
    }
}
