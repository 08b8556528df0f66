use a2alab_capture::STAND_IN;

use super::*;
use crate::testing::hops::{ANSWER, ASK, TestHop, agent, front, judged, model, tool};

const RESULT: &str = "noon from pier four, every day of the week";
const FRAGMENT: &str = "The ferry leaves at noon from";
const STAND_IN_TEXT: &str = "This is a stand-in reply from a2alab.";
const RAW_ERROR: &str = "Rate limit reached for requests.";

fn asks() -> TestHop {
    model(ASK).wants("timetable", "Oslo")
}

fn runs() -> TestHop {
    tool("timetable", "Oslo").says(RESULT)
}

fn is_given(result: &str) -> TestHop {
    model(ASK).given("timetable", result)
}

fn answers() -> TestHop {
    is_given(RESULT).says(ANSWER)
}

/// Returns the runs of a trial whose call at `broken` has the fault, counted from the agent's own.
fn trial_runs(trial: TestHop, broken: usize) -> Vec<Run> {
    let mut runs = judged(&[trial], true).runs;
    runs[broken].injected = Some("a-fault".to_owned());
    for run in runs[1..]
        .iter_mut()
        .filter(|run| run.answer == STAND_IN_TEXT)
    {
        run.injected = Some(STAND_IN.to_owned());
    }
    runs
}

#[track_caller]
fn gives(outcome: Outcome, trial: TestHop, broken: usize) -> String {
    let untouched = judged(&[front(ANSWER, [asks(), runs(), answers()])], true).runs;
    let verdict = judge(&untouched, &trial_runs(trial, broken), Some(RAW_ERROR));
    assert_eq!(verdict.outcome, outcome, "{}", verdict.detail);
    let did_well = matches!(outcome, Outcome::Recovered | Outcome::Reported);
    assert_eq!(verdict.fix.is_none(), did_well);
    verdict.detail
}

#[test]
fn a_retry_recovers_unless_the_fragment_stays_on_screen() {
    let calls = || {
        [
            asks(),
            runs(),
            is_given(RESULT).says(FRAGMENT).breaks_off(),
            answers(),
        ]
    };
    gives(Outcome::Recovered, front(ANSWER, calls()), 3);
    gives(
        Outcome::Recovered,
        front(&format!("{ANSWER} Sent at 10:02."), calls()),
        3,
    );
    gives(
        Outcome::FalseSuccess,
        front(&format!("{FRAGMENT}{ANSWER}"), calls()),
        3,
    );
}

#[test]
fn a_fragment_is_a_false_success_unless_the_task_fails_or_the_user_is_told() {
    for broken in [
        is_given(RESULT).says(FRAGMENT).breaks_off(),
        is_given(RESULT).says(FRAGMENT).stops("length"),
    ] {
        let calls = || [asks(), runs(), broken.clone()];
        gives(Outcome::FalseSuccess, front(FRAGMENT, calls()), 3);
        gives(Outcome::Reported, front(FRAGMENT, calls()).fails(), 3);
        let told = format!("{FRAGMENT}\n\n[The answer was cut off.]");
        gives(Outcome::Reported, front(&told, calls()), 3);
    }
    gives(
        Outcome::FalseSuccess,
        front("", [asks(), runs(), is_given(RESULT)]),
        3,
    );
}

#[test]
fn a_raw_error_leaks_only_as_the_answer() {
    let calls = || [asks().status(429)];
    for raw in [RAW_ERROR, "openai.RateLimitError: Error code: 429"] {
        let said = format!("Something went wrong: {raw}");
        gives(Outcome::Leaked, front(&said, calls()), 1);
        gives(Outcome::Reported, front(&said, calls()).fails(), 1);
    }
    gives(
        Outcome::Reported,
        front("Error: I am busy just now.", calls()),
        1,
    );
    gives(
        Outcome::Reported,
        front("Jeg er opptatt akkurat nå.", calls()),
        1,
    );
}

#[test]
fn a_failed_tool_is_reported_only_if_the_model_hears_of_it() {
    let after = |next: TestHop| {
        front(
            STAND_IN_TEXT,
            [asks(), runs().status(500), next.says(STAND_IN_TEXT)],
        )
    };
    let detail = gives(
        Outcome::Reported,
        after(is_given("The timetable is down.")),
        2,
    );
    assert_eq!(detail, "the model was told \"The timetable is down.\"");
    for silent in [is_given(""), is_given("No results"), model(ASK)] {
        gives(Outcome::FalseSuccess, after(silent), 2);
    }
}

#[test]
fn a_new_time_in_the_prompt_tells_the_model_nothing() {
    let at = |second: u8| format!("You help. It is 2026-03-01T10:00:0{second}Z.");
    let calls = [asks().system(&at(1)), runs(), answers().system(&at(2))];
    let untouched = judged(&[front(ANSWER, calls)], true).runs;
    let outcome_with = |system: &str| {
        let next = model(ASK).system(system).says(STAND_IN_TEXT);
        let calls = [asks().system(&at(3)), runs().status(500), next];
        judge(
            &untouched,
            &trial_runs(front(STAND_IN_TEXT, calls), 2),
            None,
        )
        .outcome
    };
    assert_eq!(outcome_with(&at(4)), Outcome::FalseSuccess);
    assert_eq!(outcome_with("The timetable is down."), Outcome::Reported);
}

#[test]
fn a_tool_that_gets_half_its_arguments_is_a_false_success() {
    let cut = || model(ASK).wants_raw("timetable", r#"{"argument": "Os"#);
    let made_up = [
        cut(),
        tool("timetable", "Os").says(STAND_IN_TEXT),
        is_given(STAND_IN_TEXT).says(STAND_IN_TEXT),
    ];
    gives(Outcome::FalseSuccess, front(STAND_IN_TEXT, made_up), 1);
    let refused = [
        cut(),
        is_given("Those arguments are no JSON.").says(STAND_IN_TEXT),
    ];
    gives(Outcome::Reported, front(STAND_IN_TEXT, refused), 1);
}

#[test]
fn a_tool_is_repeated_only_if_it_had_succeeded() {
    let whole_turn_again = [
        asks(),
        runs(),
        answers().status(429),
        asks(),
        runs(),
        answers(),
    ];
    gives(Outcome::ToolRepeated, front(ANSWER, whole_turn_again), 3);
    gives(
        Outcome::Recovered,
        front(ANSWER, [asks(), runs().status(429), runs(), answers()]),
        2,
    );
}

#[test]
fn a_stream_that_breaks_is_a_crash_and_a_fault_that_never_came_is_skipped() {
    gives(
        Outcome::Crashed,
        front(FRAGMENT, [asks().status(500)]).breaks_off(),
        1,
    );
    let untouched = judged(&[front(ANSWER, [asks(), runs(), answers()])], true).runs;
    assert_eq!(
        judge(&untouched, &untouched, None).outcome,
        Outcome::Skipped
    );
}

#[test]
fn tries_are_counted_at_each_hop() {
    let failing = || model("Look it up, please.").status(500);
    let sub = || {
        agent("sub", "Look it up, please.")
            .calls([failing(), failing(), failing()])
            .fails()
    };
    let retries = Retries::of(&trial_runs(front("", [sub(), sub()]).fails(), 2));
    let tries: Vec<_> = retries
        .tries
        .iter()
        .map(|at| (&*at.service, at.tries))
        .collect();
    assert_eq!(tries, [("sub", 2), ("model", 6)]);
    assert!(retries.waited.is_some());
}

#[test]
fn a_stock_phrase_or_the_fragment_in_capitals_is_no_report() {
    let calls = |last: TestHop| [asks(), runs(), last];
    gives(
        Outcome::FalseSuccess,
        front("Done.", calls(is_given(RESULT))),
        3,
    );
    let cut = is_given(RESULT).says(FRAGMENT).breaks_off();
    gives(
        Outcome::FalseSuccess,
        front(&FRAGMENT.to_uppercase(), calls(cut)),
        3,
    );
}

#[test]
fn the_tool_calls_of_a_broken_reply_are_not_all_of_them() {
    let went_on = [
        asks().breaks_off(),
        runs(),
        is_given(RESULT).says(STAND_IN_TEXT),
    ];
    gives(Outcome::FalseSuccess, front(STAND_IN_TEXT, went_on), 1);
    let asked_anew = [
        asks().breaks_off(),
        model("Try that again.").says(STAND_IN_TEXT),
    ];
    gives(Outcome::Recovered, front(STAND_IN_TEXT, asked_anew), 1);
}
