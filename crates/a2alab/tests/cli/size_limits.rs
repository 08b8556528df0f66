//! Large replies: below a limit they take little memory, and past one they are refused.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::{Canned, Lab, card_at, chunk, completed, event, rules, task};

/// Returns an artifact whose one part holds the JSON `data`.
fn artifact(data: &str) -> String {
    format!(r#"{{"artifactId":"d","parts":[{{"data":{data}}}]}}"#)
}

fn update(artifact: &str) -> String {
    let update = format!(r#"{{"taskId":"t","contextId":"c","append":true,"artifact":{artifact}}}"#);
    format!("data: {{\"artifactUpdate\":{update}}}\n\n")
}

/// Starts an agent whose every task has `data` as its one artifact.
fn data_agent(data: &str) -> Canned {
    let artifact = artifact(data);
    let status = r#"{"state":"TASK_STATE_COMPLETED"}"#;
    let stored =
        format!(r#"{{"id":"t","contextId":"c","status":{status},"artifacts":[{artifact}]}}"#);
    Canned::new(move |exchange| {
        let path = exchange.head.split(' ').nth(1).unwrap();
        let body = if path.contains("agent-card") {
            card_at("/").to_string()
        } else if path.contains(":stream") {
            let first = update(&artifact).replace(r#""append":true,"#, "");
            exchange.stream().write(task() + &first + &completed());
            return;
        } else if path.contains(":send") {
            format!(r#"{{"task":{stored}}}"#)
        } else if path.starts_with("/tasks/") {
            stored.clone()
        } else {
            format!(r#"{{"tasks":[{stored}]}}"#)
        };
        exchange
            .begin(200, "content-type: application/json")
            .write(body);
    })
}

/// Parsed, this data would take over 100 MB.
#[cfg(target_os = "linux")]
#[test]
fn a_large_data_part_is_read_in_little_memory() {
    let data = format!(r#"{{"v":[{}7],"name":"last"}}"#, "0,".repeat(1_100_000));
    let agent = data_agent(&data);
    let lab = Lab::new();
    let checks = json!([{"path": "$.name", "equals": "last"}, {"path": "$.v[1]", "equals": 0}]);
    let case = json!({"name": "data", "steps": [{"send": "hi", "expect": {"data": checks}}]});
    let suite = json!({"version": 1, "agent": agent.url, "cases": [case]});
    lab.write("suite.yaml", suite.to_string());

    let start = |args: &[&str]| lab.start_script(r#"ulimit -d 65536 && exec "$0" "$@""#, args);
    let whole = [
        start(&["send", &agent.url, "hi"]),
        start(&["task", "list", &agent.url, "-o", "json"]),
    ];
    let others = [
        start(&["test", "suite.yaml"]),
        start(&["trace", &agent.url, "hi"]),
    ];
    for process in whole {
        assert!(process.finish().exits(0).stdout.contains(&data));
    }
    for process in others {
        process.finish().exits(0);
    }
}

#[tokio::test]
async fn the_library_parses_data_unless_it_is_asked_not_to() {
    let server = data_agent(r#"{"a": [1, 2]}"#);
    let builder = a2alab::Agent::builder(&server.url);
    let parsed = builder.clone().connect().await.unwrap();
    let parsed = parsed.send("hi").await.unwrap().attachments;
    assert_eq!(parsed, [a2alab::Part::Data(json!({"a": [1, 2]}))]);

    let raw = builder.raw_data().connect().await.unwrap();
    let raw = raw.send("hi").await.unwrap().attachments;
    assert!(matches!(&raw[0], a2alab::Part::RawData(data) if data.as_str() == r#"{"a":[1,2]}"#));
    assert_eq!(json!(raw), json!(parsed));
}

/// Returns `size` MiB of SSE comments.
fn comments(size: usize) -> String {
    format!(": {}\n", "x".repeat((1 << 16) - 3)).repeat(16 * size)
}

/// The lowest limits: 64 MiB for a response, and 32 MiB for its data.
const LOW_LIMITS: [&str; 4] = ["--max-event-size", "2MiB", "-o", "json"];

fn assert_is_refused(run: &Value, cause: &str) {
    assert_eq!(rules(run)[0], "limit-exceeded");
    assert_eq!(run["findings"][0]["message"], cause);
}

#[test]
fn a_response_with_no_content_ends_at_the_limit_as_does_its_capture() {
    let agent = Canned::agent(|exchange| {
        let is_endless = exchange.body.to_string().contains("endless");
        let comments = comments(1);
        exchange.stream().write(task());
        for _ in 0..if is_endless { 600 } else { 20 } {
            exchange.write(&comments);
        }
        exchange.write(chunk("Hello") + &completed());
    });
    let lab = Lab::new();
    let run = |args: &[&str]| lab.run(&[args, &LOW_LIMITS].concat());
    run(&["trace", &agent.url, "long", "--clients"]).exits(0);

    let live = run(&["trace", &agent.url, "endless", "--save", "run.jsonl"]);
    let live = live.exits(2).first_run();
    assert_is_refused(&live, "the response is larger than 64 MiB");
    assert!(lab.path("run.jsonl").metadata().unwrap().len() < 200 << 20);
    let saved = run(&["check", "run.jsonl"]).exits(2).first_run();
    assert_eq!(live["findings"], saved["findings"]);
}

#[test]
fn data_that_piles_up_ends_at_the_limit_but_data_that_is_replaced_does_not() {
    let parts = vec![json!({"data": 0}); 10_000];
    let appended = update(&json!({"artifactId": "a", "parts": parts}).to_string());
    let replaced = appended.replace(r#""append":true,"#, "");
    let lab = Lab::new();
    let check = |update: &str| {
        let body = task() + &chunk("Hi") + &update.repeat(20) + &completed();
        lab.write("body.sse", body)
            .run(&[&["check", "body.sse"][..], &LOW_LIMITS].concat())
    };
    assert_is_refused(
        &check(&appended).exits(2).first_run(),
        "the stream holds more than 32 MiB of data, files and tool calls",
    );
    check(&replaced).never_says("limit-exceeded");
}

#[test]
fn one_event_with_too_many_artifacts_is_refused() {
    let artifacts = vec![json!({}); 250_001];
    let status = json!({"state": "TASK_STATE_COMPLETED"});
    let snapshot = json!({"task": {"id": "t", "status": status, "artifacts": artifacts}});
    Lab::new()
        .write("body.sse", event(snapshot))
        .run(&["check", "body.sse"])
        .exits(2)
        .says("250000 messages and artifacts");
}

#[test]
fn serve_gives_up_on_a_model_that_sends_only_comments() {
    let model = Canned::new(|exchange| {
        let comments = comments(1);
        exchange.stream();
        for _ in 0..140 {
            exchange.write(&comments);
        }
        exchange.hold();
    });
    let lab = Lab::new();
    let host = lab.server("serve", &["--db", "host.db", "--model-url", &model.url]);
    lab.run(&["send", &host.url, "hi"])
        .exits(1)
        .says_on_stderr("the model's reply passed");
}

#[tokio::test]
async fn a_list_of_tasks_ends_at_a_size() {
    let pages = AtomicUsize::new(0);
    let server = Canned::new(move |exchange| {
        if exchange.head.contains("agent-card") {
            return exchange.json(200, &card_at("/"));
        }
        let page = pages.fetch_add(1, SeqCst).to_string();
        let task = json!({"id": page, "status": {"state": "TASK_STATE_COMPLETED"}});
        let body = json!({"tasks": [task], "nextPageToken": page}).to_string();
        exchange
            .begin(200, "content-type: application/json")
            .write(body + &" ".repeat(6 << 20));
    });
    let mut options = a2alab_check::Options::default();
    options.limits.event_size = 8 << 20;
    let agent = a2alab::Agent::connect(&server.url).await.unwrap();
    let agent = agent.with_rules(options.into());
    let filter = a2alab::TaskFilter::default();
    assert_eq!(agent.tasks(filter.clone().limit(2)).await.unwrap().len(), 2);
    let error = agent.tasks(filter).await.unwrap_err();
    assert!(error.to_string().contains("32 MiB"), "{error}");
}

#[test]
fn the_commands_that_deliver_an_answer_take_the_limit_too() {
    let answer = "word ".repeat(1000);
    let artifact = json!({"artifactId": "a", "parts": [{"text": answer}]});
    let task = json!({"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [artifact]});
    let agent = Canned::new(move |exchange| match exchange.head.as_str() {
        head if head.starts_with("GET /tasks") => exchange.json(200, &task),
        head if head.starts_with("GET") => exchange.json(200, &crate::support::card_at("/")),
        _ => exchange.json(200, &json!({"task": task})),
    });
    let lab = Lab::new();
    for command in [
        ["send", &agent.url, "Hi"].as_slice(),
        &["task", "get", &agent.url, "t"],
    ] {
        lab.run(&[command, &["--max-event-size", "4KiB"]].concat())
            .exits(2);
        lab.run(&[command, &["--max-event-size", "8KiB"]].concat())
            .exits(0)
            .says("word word");
    }
}

#[test]
fn a_probe_stops_reading_a_stream_of_endless_artifacts() {
    let agent = Canned::agent(|exchange| {
        if !exchange.head.contains(":stream") {
            return exchange.json(404, &json!({}));
        }
        let artifacts = (0..60_000).map(|id| update(&format!(r#"{{"artifactId":"{id}"}}"#)));
        exchange
            .stream()
            .write(task() + &artifacts.collect::<String>())
            .hold();
    });
    Lab::new()
        .run(&["probe", &agent.url, "--only", "streaming-declared"])
        .exits(1)
        .says("past a limit on size");
}
