use serde_json::json;

use crate::support::{ANSWER, Canned, Lab, rules};

#[test]
fn a_trace_and_its_capture_agree_and_the_same_rules_apply() {
    let lab = Lab::new();
    for fault in [
        "",
        "marker-leak",
        "rpc-error",
        "no-terminal-state",
        "append-without-artifact",
        "buffered-stream",
    ] {
        let mock = lab.mock(&["--fault", fault][..if fault.is_empty() { 0 } else { 2 }]);
        let mut run = lab
            .run(&[
                "trace",
                &mock.url,
                "--transport",
                "grpc",
                "--save",
                "run.jsonl",
                "-o",
                "json",
            ])
            .first_run();
        assert_eq!(
            (&run["binding"], rules(&run).join("")),
            (&json!("grpc"), fault.to_owned())
        );
        run["source"] = json!("run.jsonl");
        assert_eq!(
            lab.run(&["check", "run.jsonl", "-o", "json"]).first_run(),
            run
        );
    }
    lab.run(&["mock", "--transport", "grpc", "--fault", "sse-framing"])
        .exits(2)
        .says_on_stderr("gRPC");
    lab.run(&[
        "trace",
        "8000",
        "--transport",
        "grpc",
        "--a2a-version",
        "0.3",
    ])
    .exits(2)
    .says_on_stderr("only in A2A 1.0");
}

#[test]
fn every_command_works_when_the_card_lists_only_grpc() {
    let lab = Lab::new();
    let mock = lab.mock(&["--transport", "grpc", "--token", "the-right-token"]);
    let run = |args: &[&str]| {
        lab.run(&[args, &["--url", &mock.url, "--token", "the-right-token"]].concat())
    };
    run(&["status"]).exits(0);
    let reply = run(&["send", "hi", "-o", "json"]).exits(0).json();
    let id = reply["task_id"].as_str().unwrap();
    run(&["task", "get", id]).exits(0).says(ANSWER);
    run(&["task", "subscribe", id]).exits(0).says(ANSWER);
    run(&["task", "cancel", id])
        .exits(1)
        .says_on_stderr("already completed");
    run(&["task", "get", "nope"])
        .exits(1)
        .says_on_stderr("no task");
    run(&["history", "list"]).exits(0).says(ANSWER);
    run(&["card", "--extended"]).exits(0).says("members-only");
    run(&[
        "trace",
        "say the-right-token",
        "--raw",
        "--save",
        "run.jsonl",
    ])
    .says("grpc-status: 0")
    .never_says("the-right-token");
    lab.run(&["trace", &mock.url])
        .exits(4)
        .says("the card asks for a bearer token");
    lab.run(&["send", &mock.url, "hi"]).exits(4);
}

#[test]
fn the_path_of_an_address_is_no_part_of_a_call() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let address = format!("{}/a2a/grpc?region=north", mock.url);
    let interface = json!({"url": address, "protocolBinding": "GRPC", "protocolVersion": "1.0"});
    let card = json!({"name": "Elsewhere", "supportedInterfaces": [interface]});
    let front = Canned::new(move |exchange| exchange.json(200, &card));
    lab.run(&["send", &front.url, "hi"]).exits(0).says(ANSWER);
    let by_flag = ["--transport", "grpc", "--endpoint", &address];
    lab.run(&[&["send", &mock.url, "hi"], &by_flag[..]].concat())
        .exits(0)
        .says(ANSWER);
}
