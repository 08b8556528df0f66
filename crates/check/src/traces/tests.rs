use super::*;
use crate::report::{Link, Severity};
use crate::rules::content::{duplicate_answer, empty_answer, marker_leak};
use crate::rules::delivery::slow_first_content;
use crate::rules::lifecycle::task_failed;
use crate::testing::hops::*;

/// A supervisor, a sub-agent, their one model and a tool. All pass on `result`.
fn system(question: &str, port: &str, result: &str, tool_seconds: f64) -> TestHop {
    let sub = agent("sub", question).says(result).calls([
        model(question).wants("timetable", port),
        tool("timetable", port).says(result).over(tool_seconds),
        model(question).given("timetable", result).says(result),
    ]);
    agent("front", question).says(result).calls([
        model(question).wants("ask", question),
        sub,
        model(question).given("ask", result).says(result),
    ])
}

/// Returns the share of inner calls that got a parent, after asserting that none got a wrong one.
#[track_caller]
fn share_linked(calls: &[TestHop]) -> f64 {
    let recording = judged(calls, false);
    let pairs = recording
        .found_parents()
        .into_iter()
        .zip(&recording.parents);
    let mut linked = 0;
    for (index, (found, real)) in pairs.enumerate() {
        assert!(
            found.is_none() || found == *real,
            "call {index}: {found:?}, not {real:?}"
        );
        linked += u32::from(found.is_some());
    }
    f64::from(linked) / recording.parents.iter().flatten().count() as f64
}

fn at_once(call: impl Fn(usize) -> TestHop) -> Vec<TestHop> {
    (0..30).map(|n| call(n).in_parallel()).collect()
}

#[test]
fn thirty_requests_at_once_are_told_apart_by_content() {
    let calls = at_once(|n| {
        let port = format!("port {n}");
        system(&format!("Ferry from {port}"), &port, ANSWER, 0.2)
    });
    assert_eq!(share_linked(&calls), 1.0);
}

#[test]
fn equal_tool_calls_are_told_apart_by_their_results() {
    let calls = at_once(|n| system(&format!("Ferry {n}"), "Oslo", &format!("Ticket {n}."), 0.2));
    assert_eq!(share_linked(&calls), 1.0);
}

#[test]
fn equal_requests_at_once_get_no_wrong_parent() {
    assert_eq!(
        share_linked(&at_once(|_| system(ASK, "Oslo", ANSWER, 0.2))),
        0.0
    );
    for pause in [0.05, 0.3, 0.7] {
        let call = |n: u32| system(ASK, "Oslo", ANSWER, f64::from(n * 7 % 5 + 1) / 10.0);
        let calls: Vec<_> = (0..12).map(|n| call(n).beginning_after(pause)).collect();
        share_linked(&calls);
    }
}

#[test]
fn a_prompt_is_found_in_a_template_and_not_in_a_longer_prompt() {
    let calls = at_once(|n| {
        let question = format!("The ferry number {n}{}", " and its pier".repeat(n % 3));
        let asked = model(&format!("Question: \"{question}\"\nAnswer briefly."));
        agent("front", &question)
            .says(ANSWER)
            .calls([asked.says(ANSWER)])
    });
    assert_eq!(share_linked(&calls), 1.0);
}

#[test]
fn each_link_names_its_strongest_evidence() {
    let traced = |id| front(ANSWER, [model(ASK).says(ANSWER).in_trace(id)]).in_trace(id);
    let cases = [
        (vec![traced(1), traced(2).in_parallel()], Link::Traceparent),
        (
            vec![front(ANSWER, [model(ASK).says(ANSWER).in_trace(9)])],
            Link::Content,
        ),
        (
            vec![front(ANSWER, [model("Wann fährt sie?").says(ANSWER)])],
            Link::Content,
        ),
        (
            vec![front(ANSWER, [tool("log", "x").says("Done.")])],
            Link::Time,
        ),
    ];
    for (calls, link) in cases {
        assert_eq!(share_linked(&calls), 1.0);
        assert_eq!(judged(&calls, false).runs[1].link, Some(link));
    }
}

#[test]
fn a_chain_of_agents_is_told_from_agents_side_by_side() {
    let asked = |service| agent(service, ASK);
    let answering = |service, text| asked(service).says(text).calls([model(ASK).says(text)]);
    let other = "There is no ferry on Sundays, so take the train.";
    let chain = front(
        ANSWER,
        [asked("a").says(ANSWER).calls([answering("b", ANSWER)])],
    );
    let side_by_side = [
        answering("a", ANSWER).over(1.0),
        answering("b", other).in_parallel(),
    ];
    let fan_out = front(&format!("{ANSWER} {other}"), side_by_side.clone()).holds_back();
    for calls in [&[chain][..], &[fan_out], &side_by_side] {
        assert_eq!(share_linked(calls), 1.0);
    }
}

#[test]
fn a_fault_is_told_once_with_the_service_where_it_began() {
    let marked = "[FINAL ANSWER] The ferry leaves at noon.";
    let twice = format!("{ANSWER}{ANSWER}");
    let through_sub =
        |shown: &str, inner: TestHop| front(shown, [agent("sub", ASK).says(shown).calls([inner])]);
    let failing = agent("sub", ASK).fails().calls([model(ASK).status(500)]);
    let cases = [
        (
            system(ASK, "Oslo", marked, 0.2),
            &marker_leak::RULE,
            "tools",
        ),
        (
            through_sub(marked, model(ASK).says(marked)),
            &marker_leak::RULE,
            "model",
        ),
        (
            through_sub(marked, model(ASK).says("The ferry leaves at noon.")),
            &marker_leak::RULE,
            "sub",
        ),
        (
            through_sub(&twice, model(ASK).says(&twice)),
            &duplicate_answer::RULE,
            "model",
        ),
        (
            through_sub(&twice, model(ASK).says(ANSWER)),
            &duplicate_answer::RULE,
            "sub",
        ),
        (through_sub("", model(ASK)), &empty_answer::RULE, "model"),
        (
            through_sub("", model(ASK).says(ANSWER)),
            &empty_answer::RULE,
            "sub",
        ),
        (front("", [failing]).fails(), &task_failed::RULE, "model"),
        (
            front("", [model(ASK).says(ANSWER)]).fails(),
            &task_failed::RULE,
            "front",
        ),
        (
            system(ASK, "Oslo", ANSWER, 6.0),
            &slow_first_content::RULE,
            "tools",
        ),
    ];
    for (system, rule, origin) in cases {
        let finding = fires(system, rule, "front", origin);
        assert!(
            origin == "front" || finding.fix.contains(origin),
            "{finding:?}"
        );
    }
}

#[test]
fn retries_are_counted_and_their_failures_are_notes() {
    let tries = [429, 503].map(|status| model(ASK).status(status));
    let system = front(ANSWER, tries.into_iter().chain([model(ASK).says(ANSWER)]));
    let runs = judged(&[system], false).runs;
    let trace = Trace::all(&runs).remove(0);
    let attempts: Vec<_> = trace.rows.iter().map(|row| row.attempt).collect();
    assert_eq!(attempts, [1, 1, 2, 3]);
    assert_eq!(runs[1].findings[0].severity, Severity::Note);
    assert!(trace.passed());
}

#[test]
fn the_outline_shows_where_the_time_went() {
    let runs = judged(&[system(ASK, "Oslo", ANSWER, 6.0)], false).runs;
    let trace = Trace::all(&runs).remove(0);
    let marked = trace.rows.iter().filter(|row| row.share_of_wait.is_some());
    let marked: Vec<_> = marked.map(|row| (row.service(), row.is_origin)).collect();
    assert_eq!(marked, [("tools", true)]);
    let own_times = runs.iter().map(|run| run.self_time.unwrap().0);
    let error = own_times.sum::<std::time::Duration>().abs_diff(trace.span);
    assert!(error.as_micros() < 10);
}
