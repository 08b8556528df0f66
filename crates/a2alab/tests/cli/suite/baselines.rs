//! A baseline is never replaced by a worse one, and a run that compares nothing does not pass.

use super::test;
use crate::support::{Lab, refusing_address};

fn with_cases(cases: &str) -> Lab {
    let lab = Lab::new();
    lab.write("a2alab.yaml", format!("agent: ${{url}}\ncases: {cases}"));
    lab
}

fn test_at(lab: &Lab, url: &str, flags: &str) -> crate::support::Done {
    let line = format!("--var url={url} {flags}");
    test(lab, &line.split_whitespace().collect::<Vec<_>>())
}

/// The content of each file in the baseline `main`.
fn baseline(lab: &Lab) -> Vec<String> {
    let entries = lab.path("main").read_dir().unwrap();
    entries
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect()
}

#[test]
fn only_a_case_that_passes_replaces_its_baseline() {
    let lab = with_cases("[{name: a, send: Hi}]");
    let healthy = lab.mock(&[]);
    let faulty = lab.mock(&["--fault", "task-failed"]);
    let worse = lab.mock(&["--fault", "last-chunk-missing"]);
    let (_socket, dead) = refusing_address();
    test_at(&lab, &healthy.url, "--save-baseline main").exits(0);
    let good = baseline(&lab);
    for (url, flags, code) in [
        (&faulty.url, "", 1),
        (&dead, "", 3),
        (&worse.url, "--baseline main", 1),
    ] {
        test_at(&lab, url, &format!("--save-baseline main {flags}")).exits(code);
        assert_eq!(baseline(&lab), good);
    }
    test_at(&lab, &healthy.url, "--save-baseline main --baseline main").exits(0);
    assert_ne!(baseline(&lab), good);
}

#[cfg(unix)]
#[test]
fn a_baseline_that_cannot_be_written_is_an_error_and_the_old_one_stays() {
    let lab = with_cases("[{name: a, send: Hi}]");
    let mock = lab.mock(&["--chunks", "100", "--delay", "0"]);
    test_at(&lab, &mock.url, "--save-baseline main").exits(0);
    let good = baseline(&lab);
    let script = "ulimit -f 8; TMPDIR=. \"$0\" test --var url=\"$1\" --save-baseline main";
    lab.start_script(script, &[&mock.url])
        .finish()
        .exits(2)
        .says("to be saved");
    assert_eq!(baseline(&lab), good);
}

#[test]
fn a_new_case_may_lack_a_baseline_but_not_every_case() {
    let lab = with_cases("[{name: old, send: Hi}, {name: new, send: Hi}]");
    let mock = lab.mock(&[]);
    test_at(&lab, &mock.url, "--save-baseline main --filter old").exits(0);
    test_at(&lab, &mock.url, "--baseline main --max-slower total=10m")
        .exits(0)
        .says("does not have this case");
    for limit in ["", "--max-slower total=10m"] {
        test_at(
            &lab,
            &mock.url,
            &format!("--baseline main --filter new {limit}"),
        )
        .exits(2)
        .says_on_stderr("nothing was compared");
    }
}

#[test]
fn a_limit_on_a_time_that_no_reply_has_does_not_pass() {
    let lab = with_cases("[{name: a, steps: [{send: Hi, stream: false}]}]");
    let mock = lab.mock(&[]);
    test_at(&lab, &mock.url, "--save-baseline main").exits(0);
    test_at(
        &lab,
        &mock.url,
        "--baseline main --max-slower longest-gap=10m",
    )
    .exits(2)
    .says_on_stderr("cannot be checked");
}

#[test]
fn a_case_that_checks_nothing_or_never_passes_fails() {
    let probed = with_cases("[{name: a, steps: [{probe: auth-required}]}]");
    let mock = probed.mock(&[]);
    test_at(&probed, &mock.url, "")
        .exits(1)
        .says("every one was skipped");
    let lenient = with_cases("[{name: a, send: Hi, pass_rate: 0, expect: {state: failed}}]");
    test_at(&lenient, &mock.url, "").exits(1);
}

#[test]
fn the_message_of_a_probe_is_no_turn() {
    let lab = super::scripted_suite(
        "  - {name: a, steps: [{probe: [stored-task], prompt: report}, send: hi]}",
    );
    test(&lab, &["--save-baseline", "main"]).exits(0);
    test(&lab, &["--baseline", "main"])
        .exits(0)
        .never_says("has changed");
}
