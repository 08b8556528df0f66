use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use serde_json::json;

use super::*;
use crate::testing::calls::*;
use crate::testing::{Canceled, Completed, InputRequired, Submitted, Working};

fn begun() -> TestCall {
    send("Scan the archive.").at_once().task("t", Submitted)
}

fn poll(state: State) -> TestCall {
    get("t").task("t", state)
}

fn unrelated() -> TestCall {
    send("What time is it?").task("other", Completed)
}

fn question() -> TestCall {
    stream("Book a table.").task("t", InputRequired)
}

fn new_task() -> TestCall {
    send("For two.").in_context("c").task("u", Completed)
}

#[test]
fn a_task_that_nobody_asks_for_is_the_callers_fault() {
    let other_task = get("other").task("other", Completed);
    let other_host = poll(Completed).at("http://other");
    for calls in [
        vec![begun()],
        vec![begun(), unrelated()],
        vec![begun(), other_task],
        vec![begun(), other_host],
        vec![
            begun().recorded_by(RecordedBy::Proxy),
            unrelated().recorded_by(RecordedBy::Proxy).after(9.0),
        ],
    ] {
        let finding = fires(&calls, &RULE, 1, Party::Caller, &[]);
        assert_eq!(finding.severity, Severity::Warning);
    }
}

#[test]
fn a_send_with_no_configuration_may_return_at_once_only_before_1_0() {
    for (version, binding, rules) in [
        (Version::V03, Binding::JsonRpc, ["task-not-followed"]),
        (Version::V03, Binding::Rest, ["task-not-followed"]),
        (Version::V10, Binding::JsonRpc, ["no-terminal-state"]),
        (Version::V10, Binding::Rest, ["no-terminal-state"]),
    ] {
        let call = begun().param("/configuration", json!(null));
        let runs = judged(&[call], A2aVariant { version, binding });
        let fired: Vec<_> = runs[0].findings.iter().map(|found| found.rule).collect();
        assert_eq!(fired, rules);
    }
}

#[test]
fn a_caller_that_stops_polling_is_at_fault() {
    let calls = [begun(), poll(Working), unrelated().after(90.0)];
    fires(&calls, &RULE, 2, Party::Caller, &[1]);
}

#[test]
fn a_proxy_that_stops_right_after_the_send_gives_only_a_note() {
    let calls = [begun().recorded_by(RecordedBy::Proxy)];
    let finding = fires(&calls, &RULE, 1, Party::Caller, &[]);
    assert_eq!(finding.severity, Severity::Note);
}

#[test]
fn an_answer_that_goes_to_a_new_task_is_the_fault_of_whoever_dropped_the_id() {
    fires(&[question(), new_task()], &RULE, 2, Party::Caller, &[1]);
    let looked_up = [question(), new_task(), poll(InputRequired)];
    fires(&looked_up, &RULE, 2, Party::Caller, &[1]);
    let named = [question(), new_task().for_task("t")];
    fires(&named, &RULE, 2, Party::Agent, &[1]);
}

#[test]
fn every_way_of_following_is_fine() {
    let slow_poll = || poll(Working).after(100.0);
    for calls in [
        vec![begun(), poll(Working), poll(Completed)],
        vec![begun(), poll(Working)],
        vec![begun(), poll(Working), unrelated()],
        vec![begun(), poll(Working), unrelated().after(86_400.0)],
        vec![
            begun(),
            poll(Working),
            unrelated().at("http://other").after(90.0),
        ],
        vec![begun(), slow_poll(), unrelated().after(150.0)],
        vec![begun(), subscribe("t").task("t", Completed)],
        vec![begun(), cancel("t").task("t", Canceled)],
        vec![begun(), get("t").error(-32603)],
        vec![begun(), list()],
        vec![begun().with_webhook(), unrelated().after(90.0)],
        vec![begun().recorded_by(RecordedBy::Client)],
        vec![begun().task("t", Completed)],
        vec![begun().lasting(5.0), poll(Completed).after(-3.0)],
    ] {
        passes(&calls);
    }
}

#[test]
fn a_question_may_stay_open_or_be_answered_later() {
    let answer = || send("For two.").for_task("t").task("t", Completed);
    let referring = new_task().param("/message/referenceTaskIds", json!(["t"]));
    for calls in [
        vec![question()],
        vec![question(), answer()],
        vec![question(), answer(), new_task()],
        vec![question(), new_task(), answer()],
        vec![question(), new_task(), cancel("t").task("t", Canceled)],
        vec![question(), new_task().task("t", Completed)],
        vec![question(), new_task().in_context("d")],
        vec![question(), new_task().after(-0.5)],
        vec![question(), referring],
        vec![question(), unrelated()],
    ] {
        passes(&calls);
    }
}
