use a2alab_probe::ALL;
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Canned, Done, Lab, eventually, millis, refusing_address, with_enough_time};

fn with_outcome<'a>(report: &'a Value, outcome: &str) -> Vec<&'a str> {
    let probes = report["probes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|probe| probe["outcome"] == outcome);
    probes.map(|probe| probe["id"].as_str().unwrap()).collect()
}

/// Returns whether a task ended before a probe could act on it.
fn missed_a_task(done: &Done) -> bool {
    done.stdout.contains("over too quickly")
}

#[test]
fn the_plain_mock_passes_every_probe_in_every_protocol() {
    let lab = Lab::new();

    // The mock has push notifications, a fixed reply, and no history but the prompt.
    let always = ["push-undeclared", "follow-up"];
    let only_in_v1 = &[
        "version",
        "error-details",
        "close-one-stream",
        "mismatched-context",
        "client-context",
        "history-length",
        "list-tasks",
        "list-filters",
        "list-paging",
        "list-order",
    ];
    let setups: [(&str, &str, &[&str]); 5] = [
        ("1.0", "jsonrpc", &[]),
        ("1.0", "rest", &[]),
        ("1.0", "grpc", &["invalid-json"]),
        ("0.3", "jsonrpc", only_in_v1),
        ("0.3", "rest", only_in_v1),
    ];
    let (mock, finished) = with_enough_time("the probes to meet a running task", |time| {
        let mock = lab.mock(&["--delay", &millis(time / 4), "--token", "the-right-token"]);
        let running = setups.map(|(version, binding, _)| {
            let flags = [
                "--a2a-version",
                version,
                "--transport",
                binding,
                "--token",
                "the-right-token",
                "--push",
            ];
            lab.start(&[&["probe", &mock.url, "-o", "json"][..], &flags].concat())
        });
        let finished = running.map(|probe| probe.finish());
        (!finished.iter().any(missed_a_task)).then_some((mock, finished))
    });
    for (done, (.., skipped)) in finished.into_iter().zip(setups) {
        let done = done.exits(0);
        let report = done.json();
        assert_conforms("probe", &report);
        let mut others = with_outcome(&report, "skip");
        others.retain(|id| !always.contains(id));
        assert_eq!(
            (others, with_outcome(&report, "warn")),
            (skipped.to_vec(), vec![]),
            "{}",
            done.stderr
        );
        let (_, announced) = done.stderr.split_once("sending up to ").unwrap();
        let budget: u64 = announced.split(' ').next().unwrap().parse().unwrap();
        assert!(report["messages_sent"].as_u64().unwrap() <= budget);
    }
    lab.run(&[
        "task",
        "list",
        &mock.url,
        "--token",
        "the-right-token",
        "--status",
        "working",
    ])
    .says("0 tasks");
}

#[test]
fn every_probe_has_a_misbehaviour_that_fails_it() {
    let lab = Lab::new();
    for id in ALL.each_ref().map(|probe| probe.id) {
        let report = with_enough_time("the probe to meet a running task", |time| {
            let mock = lab.mock(&["--misbehave", id, "--delay", &millis(time / 4)]);
            let done = lab.run(&["probe", &mock.url, "--only", id, "-o", "json"]);
            (!missed_a_task(&done)).then(|| done.exits(1).json())
        });
        assert_eq!(with_outcome(&report, "fail"), [id], "{report}");
        assert!(
            report["probes"][0]["reproduce"]
                .as_str()
                .unwrap()
                .starts_with("curl ")
        );
    }
}

#[test]
fn what_cannot_be_shown_is_skipped_with_the_reason() {
    let lab = Lab::new();
    let done = lab
        .run(&["probe", &lab.mock(&[]).url, "-o", "json"])
        .exits(0)
        .says("over too quickly");
    assert_eq!(
        with_outcome(&done.json(), "skip"),
        [
            "auth-required",
            "push-undeclared",
            "cancel",
            "resubscribe",
            "two-subscribers",
            "close-one-stream",
            "follow-up",
            "push"
        ]
    );
    let (blocking, report) = with_enough_time("the probe to meet a running task", |time| {
        let mock = lab.mock(&["--no-stream", "--delay", &millis(time / 4)]);
        let only = "streaming-declared,cancel,resubscribe";
        let done = lab.run(&["probe", &mock.url, "--only", only, "-o", "json"]);
        (!missed_a_task(&done)).then(|| (mock, done.json()))
    });
    assert_eq!(
        with_outcome(&report, "pass"),
        ["streaming-declared", "cancel"]
    );

    lab.run(&["probe", &blocking.url, "--dry-run", "--only", "concurrent"])
        .exits(0)
        .says_on_stderr("up to 6 messages");
    lab.run(&["task", "list", &blocking.url]).says("\n3 tasks");
    lab.run(&["probe", &lab.mock(&["--dialect", "nova"]).url])
        .exits(2)
        .says_on_stderr("Nova is not A2A");
    lab.run(&["probe", "8000", "--only", "cancle"])
        .exits(2)
        .says_on_stderr("did you mean \"cancel\"");
}

#[test]
fn an_agent_that_cannot_be_probed_gives_its_exit_code() {
    let lab = Lab::new();
    assert!(
        lab.run(&["probe", &refusing_address().1, "-o", "json"])
            .exits(3)
            .json()["error"]
            .is_object()
    );
    let guarded = lab.mock(&["--token", "the-right-token"]);
    let done = lab
        .run(&["probe", &guarded.url, "-o", "json"])
        .exits(4)
        .says("the card asks for a bearer token");
    assert_eq!(with_outcome(&done.json(), "pass"), ["auth-required"]);

    let card = crate::support::card_at("/");
    let silent = Canned::new(
        move |exchange| match exchange.head.split(' ').nth(1).unwrap() {
            "/.well-known/agent-card.json" => exchange.json(200, &card),
            path if path.starts_with("/tasks/") && exchange.is_get() => {
                exchange.json(404, &json!({}))
            }
            _ => exchange.stream().hold(),
        },
    );
    let done = with_enough_time("the requests that are answered", |timeout| {
        let done = lab.run(&["probe", &silent.url, "--timeout", &millis(timeout)]);
        (done.code != Some(5)).then_some(done)
    });
    done.exits(1).says("timed out");
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_tasks_that_were_started() {
    let lab = Lab::new();
    let mock = lab.mock(&["--delay", "1m"]);
    let probe = lab.start(&["probe", &mock.url, "--only", "stored-task"]);
    eventually("the probe to start a task", || {
        !lab.run(&["task", "list", &mock.url])
            .stdout
            .starts_with("0 tasks")
    });
    probe.signal("INT");
    probe.finish().exits(130);
    lab.run(&["task", "list", &mock.url]).says("canceled");
}

#[test]
fn every_format_has_the_failure_and_no_credential() {
    let lab = Lab::new();
    let mock = lab.mock(&["--misbehave", "unknown-task", "--token", "the-right-token"]);
    let files = ["r.txt", "r.json", "r.md", "r.html", "r.xml", "r.sarif"];
    let mut args = vec![
        "probe",
        &mock.url,
        "--only",
        "unknown-task,push",
        "--token",
        "the-right-token",
    ];
    args.extend(files.iter().flat_map(|file| ["-o", file]));
    lab.run(&args)
        .exits(1)
        .says("§3.3.2 and §5.4")
        .never_says("the-right-token");
    for report in files.map(|file| lab.read(file)) {
        assert!(
            report.contains("-32603")
                && report.contains("$A2ALAB_TOKEN")
                && !report.contains("the-right-token"),
            "{report}"
        );
    }
}
