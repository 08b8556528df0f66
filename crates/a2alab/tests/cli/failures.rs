//! Each way for an exchange to go wrong gives one message, a next step and its exit code.

use serde_json::json;

use crate::support::{
    Canned, Done, Lab, chunk, millis, refusing_address, rules, task, with_enough_time,
};

#[track_caller]
fn one_message(done: Done) -> Done {
    assert_eq!(
        done.all()
            .lines()
            .filter(|line| line.starts_with("error"))
            .count(),
        1,
        "{}",
        done.all()
    );
    assert!(
        done.all().contains("help: ") || done.all().contains("fix: "),
        "{}",
        done.all()
    );
    done
}

fn trace(agent: &Canned) -> Done {
    one_message(Lab::new().run(&["trace", &agent.url]))
}

#[test]
fn a_refused_connection_exits_3() {
    let (_socket, url) = refusing_address();
    one_message(Lab::new().run(&["trace", &url]))
        .exits(3)
        .says_on_stderr("connection refused")
        .says_on_stderr("--wait");
    assert_eq!(
        Lab::new().run(&["trace", &url, "-o", "json"]).first_run()["error"]["kind"],
        "refused"
    );
}

#[test]
fn a_failed_name_look_up_exits_3() {
    // A label of 64 characters is refused by the resolver itself, with no query sent.
    let url = format!("http://{}.invalid", "a".repeat(64));
    one_message(Lab::new().run(&["trace", &url]))
        .exits(3)
        .says_on_stderr("name look-up");
}

#[test]
fn http_errors_name_their_cause() {
    let cases = [
        (401, 4, "--token"),
        (403, 4, "--token"),
        (404, 1, "--endpoint"),
        (429, 1, "Retry-After: 7"),
        (503, 1, "--wait"),
    ];
    for (status, code, next_step) in cases {
        let agent = Canned::agent(move |exchange| {
            _ = exchange
                .begin(status, "retry-after: 7")
                .write(json!({"detail": "No"}).to_string())
        });
        trace(&agent)
            .exits(code)
            .says(&format!(
                "error[http-status]: the server answered HTTP {status}"
            ))
            .says(next_step);
    }
}

#[test]
fn a_web_site_is_told_from_an_agent() {
    let site = Canned::new(|exchange| {
        _ = exchange
            .begin(200, "content-type: text/html")
            .write("<!doctype html>\n<p>Log in")
    });
    trace(&site).exits(1).says("the reply is an HTML page");
}

#[test]
fn an_empty_stream_exits_1() {
    trace(&Canned::agent(|exchange| _ = exchange.stream()))
        .exits(1)
        .says("the stream is empty");
}

#[test]
fn a_server_that_hangs_up_exits_3() {
    trace(&Canned::agent(|_| {}))
        .exits(3)
        .says_on_stderr("without an HTTP reply");
}

#[test]
fn a_server_that_never_replies_times_out() {
    let agent = Canned::new(|exchange| exchange.hold());
    one_message(Lab::new().run(&["trace", &agent.url, "--timeout", "200ms"]))
        .exits(5)
        .says_on_stderr("timed out");
}

fn stuck_after_a_chunk() -> Canned {
    Canned::agent(|exchange| {
        exchange
            .stream()
            .write(task() + &chunk("Half an ans"))
            .hold()
    })
}

#[track_caller]
fn assert_the_capture_has_what_arrived(lab: &Lab) {
    let run = lab
        .run(&["check", "run.jsonl", "-o", "json"])
        .exits(1)
        .first_run();
    assert_eq!(run["answer"], "Half an ans");
    assert!(rules(&run).contains(&"no-terminal-state"));
}

#[test]
fn a_timeout_keeps_and_judges_what_arrived() {
    let lab = Lab::new();
    let agent = stuck_after_a_chunk();
    let done = with_enough_time("the first chunk", |timeout| {
        let done = lab.run(&[
            "trace",
            &agent.url,
            "--timeout",
            &millis(timeout),
            "--save",
            "run.jsonl",
        ]);
        lab.read("run.jsonl")
            .contains("Half an ans")
            .then_some(done)
    });
    done.exits(5)
        .says("│ Half an ans")
        .says_on_stderr("--timeout");
    assert_the_capture_has_what_arrived(&lab);
}

#[test]
fn a_cut_connection_keeps_and_judges_what_arrived() {
    let agent = Canned::agent(|exchange| {
        exchange
            .begin(
                200,
                "content-type: text/event-stream\r\ncontent-length: 9999",
            )
            .write(task() + &chunk("Half an ans"));
    });
    let lab = Lab::new();
    one_message(lab.run(&["trace", &agent.url, "--save", "run.jsonl"]))
        .exits(1)
        .says("the connection was cut");
    assert_the_capture_has_what_arrived(&lab);
}

#[cfg(unix)]
#[test]
fn ctrl_c_and_even_a_kill_keep_what_arrived() {
    use std::os::unix::fs::PermissionsExt;
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let lab = Lab::new();
        let agent = stuck_after_a_chunk();
        let mut trace = lab.start(&["trace", &agent.url, "--save", "run.jsonl"]);
        // The stream is still open, so this also shows that the timeline is live.
        trace.wait_for("Half an ans");
        trace.signal(signal);
        let done = trace.finish();
        assert_eq!(
            (done.code, done.stdout.contains("│ Half an ans")),
            (code, code.is_some())
        );
        assert_the_capture_has_what_arrived(&lab);
        assert_eq!(
            lab.path("run.jsonl")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}

#[test]
fn an_endless_event_is_given_up_on() {
    let agent = Canned::agent(|exchange| {
        exchange
            .stream()
            .write(format!("data: {}", "x".repeat(5000)))
            .hold()
    });
    one_message(Lab::new().run(&["trace", &agent.url, "--max-event-size", "1000"]))
        .exits(2)
        .says("error[limit-exceeded]");
}

#[test]
fn wrong_usage_exits_2_before_anything_is_sent() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hi"));
    for flags in [
        ["--save", "no/such/folder.jsonl"],
        ["-o", "no/such/folder.json"],
        ["-o", "yaml"],
        ["--timeout", "soon"],
        ["-H", "no colon"],
    ] {
        lab.run(&[&["trace", &agent.url][..], &flags].concat())
            .exits(2);
    }
    assert_eq!(agent.requests(), [""; 0]);
    lab.run(&["trace", "what is this"])
        .exits(2)
        .says_on_stderr("is not an agent's address");
}

#[test]
fn an_endless_answer_ends_at_the_limit() {
    let event =
        chunk(&"x".repeat(1 << 20)).replace(r#""artifact":"#, r#""append":true,"artifact":"#);
    let agent = Canned::agent(move |exchange| {
        exchange.stream().write(task());
        for _ in 0..30 {
            exchange.write(&event);
        }
        exchange.hold();
    });
    let run = Lab::new()
        .run(&[
            "trace",
            &agent.url,
            "hi",
            "--max-event-size",
            "2MiB",
            "-o",
            "json",
        ])
        .exits(2)
        .first_run();
    assert!(
        run["findings"]
            .to_string()
            .contains("the stream holds more than 16 MiB of text")
    );
}
