//! `load` when something gives way: the agent, this machine, the user's patience or the flags.

use serde_json::json;

use crate::load::{answer, load, numbering, of_task, streams};
use crate::support::{Lab, millis, refusing_address, task, with_enough_time};

fn holding() -> crate::support::Canned {
    numbering(|number, exchange| exchange.stream().write(of_task(number, &task())).hold())
}

#[test]
fn a_duration_and_a_timeout_each_end_streams_that_never_would() {
    let lab = Lab::new();
    let agent = holding();
    let result = with_enough_time("three streams to start", |duration| {
        let flags = format!("-c 3 --duration {} --grace 0", millis(duration));
        let result = load(&lab, &agent.url, &flags).exits(1).json();
        (result["streams"]["started"] == 3).then_some(result)
    });
    assert_eq!(streams(&result), [3, 0, 0, 3]);

    let done = with_enough_time("the card", |timeout| {
        let done = load(
            &lab,
            &agent.url,
            &format!("-n 3 --timeout {}", millis(timeout)),
        );
        done.stdout.contains("\"streams\"").then_some(done)
    });
    assert_eq!(done.exits(5).json()["errors"], json!({"timed-out": 3}));
}

#[cfg(unix)]
#[test]
fn ctrl_c_and_an_agent_that_dies_still_give_the_report() {
    let lab = Lab::new();
    let agent = holding();
    let mut running = lab.start(&[
        "load",
        &agent.url,
        "-c",
        "4",
        "--duration",
        "5m",
        "-o",
        "json",
    ]);
    running.wait_for_note("4 open,");
    running.signal("INT");
    let result = running.finish().exits(130).json();
    assert_eq!(
        (streams(&result), &result["interrupted"]),
        ([4, 0, 0, 4], &json!(true))
    );

    let mock = lab.mock(&["--chunks", "1000", "--delay", "100ms"]);
    let mut running = lab.start(&["load", &mock.url, "-c", "4", "-n", "12", "-o", "json"]);
    running.wait_for_note("4 open,");
    drop(mock);
    let result = running.finish().exits(3).json();
    assert_eq!(streams(&result), [12, 0, 12, 0]);
    assert!(
        result["errors"]["cut"].as_u64() > Some(0)
            && result["errors"]["refused"].as_u64() > Some(0)
    );
}

#[cfg(unix)]
#[test]
fn too_few_file_descriptors_are_our_own_limit() {
    let lab = Lab::new();
    let agent = holding();
    let script = "ulimit -n 40 && exec \"$0\" load \"$@\" -c 60 --threads 1 --grace 0 -o json";
    let done = with_enough_time("the descriptors to run out", |duration| {
        let args = [&agent.url, "--duration", &millis(duration)];
        let done = lab.start_script(script, &args).finish();
        (done.code != Some(1)).then_some(done)
    });
    let result = done.exits(2).json();
    assert_eq!(result["streams"]["failed"], 0);
    let files = result["own_limits"]
        .as_array()
        .unwrap()
        .iter()
        .find(|limit| limit["limit"] == "files")
        .unwrap();
    assert!(files["help"].as_str().unwrap().contains("ulimit"));
}

#[cfg(unix)]
#[test]
fn a_generator_that_falls_behind_says_so() {
    use crate::support::{Canned, Counter, eventually};

    let lab = Lab::new();
    let resumed = Counter::default();
    let gate = resumed.clone();
    let agent = Canned::agent(move |exchange| {
        gate.wait_for(1, "the generator to resume");
        exchange.answer("Hello there.");
    });
    let running = lab.start(&["load", &agent.url, "-n", "1"]);
    eventually("the stream to open", || {
        agent
            .requests()
            .iter()
            .any(|request| request.starts_with("POST"))
    });
    // The generator looks at its clock every 100 ms, and is behind if it is 100 ms late. A slow
    // machine only makes this pause longer.
    running.signal("STOP");
    std::thread::sleep(std::time::Duration::from_millis(300));
    running.signal("CONT");
    resumed.increment();
    running
        .finish()
        .exits(0)
        .says("Our own limit")
        .says("fell behind")
        .says("--threads");
}

#[cfg(unix)]
#[test]
fn streams_that_a_late_generator_never_starts_make_the_load_incomplete() {
    let lab = Lab::new();
    let agent = holding();
    let flags = ["--rate", "1", "--duration", "5s", "--grace", "0"];
    let running = lab.start(&[&["load", &agent.url], &flags[..]].concat());
    crate::support::eventually("the first stream to open", || {
        let requests = agent.requests();
        requests.iter().any(|request| request.starts_with("POST"))
    });
    // This outlasts the schedule, and the second that a late start is allowed.
    running.signal("STOP");
    std::thread::sleep(std::time::Duration::from_millis(6100));
    running.signal("CONT");
    running.finish().says("Incomplete").says("never started");
}

#[test]
fn a_rate_that_the_concurrency_cannot_hold_is_our_own_limit() {
    let done = with_enough_time("two streams to start", |duration| {
        let ten_in_all = 10.0 / duration.as_secs_f64();
        let flags = format!(
            "--rate {ten_in_all} -c 2 --duration {} --grace 0 --threads 1",
            millis(duration)
        );
        let done = load(&Lab::new(), &holding().url, &flags);
        (done.json()["streams"]["started"] == 2).then_some(done)
    });
    let result = done.exits(2).json();
    let reached = result["own_limits"]
        .as_array()
        .unwrap()
        .iter()
        .find(|limit| limit["limit"] == "concurrency")
        .unwrap();
    assert_eq!(
        (streams(&result), &reached["count"]),
        ([2, 0, 0, 2], &json!(8))
    );
}

#[test]
fn credentials_are_sent_and_reach_no_output() {
    const TOKEN: &str = "made-up-token-12345";
    let lab = Lab::new();
    let agent =
        numbering(|number, exchange| answer(number, exchange, &format!("You sent {TOKEN}.")));
    let flags = format!("-n 4 --token {TOKEN} --save sample.jsonl -o load.html");
    assert_eq!(
        load(&lab, &agent.url, &flags)
            .exits(1)
            .never_says(TOKEN)
            .json()["errors"],
        json!({"secret-leak": 4})
    );
    assert!(agent.requests().last().unwrap().contains(TOKEN));
    assert!(!lab.read("sample.jsonl").contains(TOKEN) && !lab.read("load.html").contains(TOKEN));
    load(&lab, &lab.mock(&["--token", TOKEN]).url, "-n 2").exits(4);
}

#[cfg(target_os = "linux")]
#[test]
fn a_watched_process_is_plotted() {
    let lab = Lab::new();
    let agent = holding();
    let memory = with_enough_time("a sample of the process", |time| {
        // The process is sampled once a second.
        let duration = millis(time * 6);
        let pid = std::process::id();
        let flags = format!("-c 1 --duration {duration} --grace 0 --watch-pid {pid} -o load.html");
        load(&lab, &agent.url, &flags).exits(1).json()["seconds"][0]["agent"]["memory_mib"].as_f64()
    });
    assert!(memory > 1.0);
    assert!(lab.read("load.html").contains("memory, MiB"));
}

#[test]
fn impossible_loads_are_refused_before_anything_is_sent() {
    let lab = Lab::new();
    let agent = holding();
    let cases = [
        ("-c 5", "nothing says when the load ends"),
        ("-n 0", "0 is not in"),
        ("-n 1 --rate 0", "above 0"),
        ("--duration 1s --ramp 2s", "longer than the run"),
        ("--stage 1s:5,1s:5/s", "mix"),
        ("--stage 1s:0", "no stage has any load"),
        ("-n 1 --max total.p42=1s", "the measures are"),
        ("-n 1 --slow-readers 60% --disconnects 60%", "over 100%"),
        ("-n 1 --shard 3/3", "counting from 0"),
        ("-n 1 --start-at 2001-01-01T00:00:00Z", "over an hour"),
        ("-n 1 -m {{nonce}} --context-id c", "--turns"),
        ("-n 1 --watch-pid 4294967295", "no process"),
        ("-n 1 -o load.sarif", "no sarif"),
    ];
    for (flags, text) in cases {
        load(&lab, &agent.url, flags).exits(2).says_on_stderr(text);
    }
    assert_eq!(agent.requests(), [""; 0]);
    let (_socket, url) = refusing_address();
    load(&lab, &url, "-n 1").exits(3);
}
