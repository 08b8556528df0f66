//! A credential reaches no capture, report or screen, however an agent cuts it up.

use std::sync::mpsc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{Canned, Exchange, Lab, completed, event, eventually, receive, rules, task};

pub const TOKEN: &str = "Vn4kQ7tBz2HxW9mLc5JfR8yDg3PsE6uA";
pub const VENDOR_PREFIX: &str = "sk-proj-";
const SSE: &str = "text/event-stream";
const SHAPES: [&str; 8] = [
    "overwritten",
    "chunks",
    "statuses",
    "snapshots",
    "status-snapshots",
    "interleaved",
    "new-ids",
    "data",
];

fn artifact(id: impl ToString, part: Value, append: bool) -> String {
    let artifact = json!({"parts": [part], "artifactId": id.to_string()});
    let update = json!({"taskId": "t", "contextId": "c", "artifact": artifact, "append": append});
    event(json!({"artifactUpdate": update}))
}

fn status(text: &str) -> String {
    let message = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": text}]});
    let status = json!({"state": "TASK_STATE_WORKING", "message": message});
    event(json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}))
}

/// Cuts up "It is <secret> now.", with the secret in pieces of four characters.
pub fn pieces_around(secret: &str) -> Vec<&str> {
    let middle = secret
        .as_bytes()
        .chunks(4)
        .map(|piece| str::from_utf8(piece).unwrap());
    ["It is "]
        .into_iter()
        .chain(middle)
        .chain([" now."])
        .collect()
}

/// Streams those pieces in one of the [`SHAPES`].
fn events(shape: &str, secret: &str) -> Vec<String> {
    let pieces = pieces_around(secret);
    let mut events = vec![task()];
    for (number, piece) in pieces.iter().enumerate() {
        let text = json!({"text": piece});
        let so_far = pieces[..=number].concat();
        let append = number > 0;
        match shape {
            "chunks" => events.push(artifact("a", text, append)),
            "statuses" => events.push(status(piece)),
            "snapshots" => events.push(artifact("a", json!({"text": so_far}), false)),
            "status-snapshots" => events.push(status(&so_far)),
            "overwritten" => events.push(artifact("a", text, false)),
            "new-ids" => events.push(artifact(number, text, false)),
            "data" => events.push(artifact("a", json!({"data": {"delta": piece}}), append)),
            _ => {
                events.push(artifact("a", text, append));
                let other = |id| artifact(id, json!({"text": format!("{id}-{number} ")}), append);
                events.extend((0..20).map(other));
            }
        }
    }
    events.push(completed());
    events
}

/// Begins a stream, and sends each event in an HTTP chunk of its own.
pub fn write_chunks(exchange: &mut Exchange, media_type: &str, events: &[String]) {
    exchange.begin(
        200,
        &format!("content-type: {media_type}\r\ntransfer-encoding: chunked"),
    );
    for event in events {
        exchange.write(format!("{:x}\r\n{event}\r\n", event.len()));
    }
}

/// An agent that streams `secret` in the shape that the message names.
fn agent(secret: String) -> Canned {
    Canned::agent(move |exchange| {
        let shape = exchange.body["message"]["parts"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned();
        write_chunks(exchange, SSE, &events(&shape, &secret));
        exchange.write("0\r\n\r\n");
    })
}

#[track_caller]
pub fn assert_no_piece(place: &str, text: &str) {
    for piece in TOKEN.as_bytes().chunks(4) {
        let piece = str::from_utf8(piece).unwrap();
        assert!(!text.contains(piece), "{piece} is in {place}:\n{text}");
    }
}

/// Traces each shape, and looks for the token in all that `trace` and a later `check` write.
fn assert_masked_by_trace(secret: String, flags: &[&str]) {
    let harmless = agent("abcdefghijklmnopqrstuvwxyz".to_owned());
    let agent = agent(secret);
    for shape in SHAPES {
        let lab = Lab::new();
        let outputs = [
            "--save",
            "c.jsonl",
            "--clients",
            "-v",
            "-o",
            "r.md",
            "-o",
            "r.html",
            "-o",
            "r.json",
        ];
        let live = lab
            .run(&[&["trace", &agent.url, shape], flags, &outputs].concat())
            .exits(1);
        assert_no_piece(shape, &live.all());
        for file in ["c.jsonl", "r.md", "r.html", "r.json"] {
            assert_no_piece(&format!("{file} of {shape}"), &lab.read(file));
        }
        let raw = lab.run(&[&["trace", &agent.url, shape, "--raw"], flags].concat());
        assert_no_piece(&format!("--raw of {shape}"), &raw.all());

        // The mask causes no finding of its own, and the capture gives the same verdict.
        let live: Value = serde_json::from_str(&lab.read("r.json")).unwrap();
        let live = &live["runs"][0];
        let saved = lab
            .run(&["check", "c.jsonl", "-o", "json"])
            .exits(1)
            .first_run();
        assert_eq!(rules(live), rules(&saved), "{shape}");
        assert_eq!(live["answer"], saved["answer"], "{shape}");
        let usual = lab
            .run(&["trace", &harmless.url, shape, "-o", "json"])
            .first_run();
        let mut others = rules(live);
        others.retain(|rule| !rules(&usual).contains(rule));
        assert_eq!(others, ["secret-leak"], "{shape}");
    }
}

#[test]
fn trace_shows_and_saves_no_piece_of_the_requests_credential() {
    assert_masked_by_trace(TOKEN.to_owned(), &["--token", TOKEN]);
}

#[test]
fn trace_shows_and_saves_no_piece_of_a_vendors_key() {
    assert_masked_by_trace([VENDOR_PREFIX, TOKEN].concat(), &[]);
}

#[test]
fn the_other_commands_show_and_save_no_piece_either() {
    let agent = agent(TOKEN.to_owned());
    let lab = Lab::new();
    let mut proxy = lab.server("proxy", &[&agent.url, "--save", "proxied", "-v"]);
    for (number, shape) in SHAPES.into_iter().enumerate() {
        let commands: [&[&str]; 3] = [
            &["send", &proxy.url, shape, "--stream"],
            &["send", &agent.url, shape, "--stream", "-o", "json"],
            &[
                "load",
                &agent.url,
                "-m",
                shape,
                "-n",
                "1",
                "--save",
                "load.jsonl",
                "-o",
                "json",
            ],
        ];
        for command in commands {
            let done = lab.run(&[command, &["--token", TOKEN]].concat());
            let is_repeated = done.stderr.contains("replaced that text");
            assert!(
                !is_repeated || matches!(shape, "interleaved" | "overwritten"),
                "{shape}: {}",
                done.all()
            );
            assert_no_piece(&command.join(" "), &done.all());
        }
        assert_no_piece(shape, &lab.read("load.jsonl"));
        assert_no_piece(shape, proxy.process.wait_for(&format!("#{} <", number + 1)));
    }
    for capture in lab.path("proxied").read_dir().unwrap() {
        assert_no_piece(
            "the proxy's capture",
            &std::fs::read_to_string(capture.unwrap().path()).unwrap(),
        );
    }
}

#[test]
fn a_vendors_key_in_a_name_is_reported_and_masked() {
    let key = [VENDOR_PREFIX, TOKEN].concat();
    let file = json!({"raw": "aGk=", "filename": key});
    let agent = Canned::agent(move |exchange| {
        let named = match exchange.body["message"]["parts"][0]["text"].as_str() {
            Some("file") => artifact("a", file.clone(), false),
            _ => artifact(&key, json!({"text": "Hello"}), false),
        };
        exchange.stream().write(task() + &named + &completed());
    });
    let lab = Lab::new();
    let done = lab.run(&[
        "trace", &agent.url, "file", "id", "-v", "-o", "r.html", "-o", "r.json", "--save",
        "c.jsonl",
    ]);
    assert_no_piece(
        "the output",
        &(done.all() + &lab.read("r.html") + &lab.read("c.jsonl")),
    );
    assert_eq!(
        lab.read("r.json")
            .matches(r#""rule": "secret-leak""#)
            .count(),
        2
    );
}

#[test]
fn an_answer_that_only_begins_like_the_credential_is_printed_once_and_whole() {
    let agent = Canned::agent(|exchange| {
        let text = |piece, append| artifact("a", json!({"text": piece}), append);
        write_chunks(
            exchange,
            SSE,
            &[
                task(),
                text("Run t", false),
                text("est-t", true),
                text("okens", true),
                text(" now.", true),
                completed(),
            ],
        );
        exchange.write("0\r\n\r\n");
    });
    let done = Lab::new().run(&[
        "send",
        &agent.url,
        "Hi",
        "--stream",
        "--token",
        "test-token-12345",
    ]);
    assert_eq!(done.exits(0).all(), "Run test-tokens now.\n");
}

#[test]
fn a_har_file_is_masked_wherever_its_request_had_the_credential() {
    let url = "https://agent.example.com/message:stream";
    let requests = [
        json!({"url": url, "headers": [{"name": "Authorization", "value": format!("Bearer {TOKEN}")}]}),
        json!({"url": url, "headers": [{"name": "Cookie", "value": format!("sid={TOKEN}")}]}),
        json!({"url": format!("{url}?api_key={TOKEN}")}),
        json!({"url": url, "postData": {"text": json!({"metadata": {"accessToken": TOKEN}}).to_string()}}),
    ];
    for mut request in requests {
        request["method"] = "POST".into();
        let content =
            json!({"mimeType": "text/event-stream", "text": events("interleaved", TOKEN).concat()});
        let entry = json!({"request": request, "response": {"status": 200, "content": content}});
        let lab = Lab::new();
        lab.write("page.har", json!({"log": {"entries": [entry]}}).to_string());
        let done = lab
            .run(&["check", "-v", "page.har"])
            .exits(1)
            .says("secret-leak");
        assert_no_piece("the report", &done.all());
    }
}

#[test]
fn text_that_may_begin_the_credential_holds_nothing_back() {
    let (go_on, told) = mpsc::channel::<()>();
    let told = Mutex::new(told);
    let agent = Canned::agent(move |exchange| {
        let first = artifact("a", json!({"text": "First words"}), false);
        exchange
            .stream()
            .write(task() + &status("Running the test") + &first);
        receive(&told.lock(), "the test to see the first words");
        exchange.write(completed());
    });
    let lab = Lab::new();
    let commands = [
        (["send", "--stream"], "First words"),
        (["trace", "-v"], "Running the test"),
    ];
    for ([command, flag], early) in commands {
        let mut running = lab.start(&[
            command,
            &agent.url,
            "Hi",
            flag,
            "--token",
            "test-token-12345",
        ]);
        running.wait_for(early);
        go_on.send(()).unwrap();
        running.finish().exits(0);
    }
}

#[test]
fn a_capture_is_masked_while_the_stream_is_still_open() {
    let agent = Canned::agent(|exchange| {
        write_chunks(exchange, SSE, &events("chunks", TOKEN)[..6]);
        exchange.hold();
    });
    let lab = Lab::new();
    lab.write("c.jsonl", "");
    let _running = lab.start(&[
        "trace", &agent.url, "Hi", "--token", TOKEN, "--save", "c.jsonl",
    ]);
    eventually("four masked pieces", || {
        lab.read("c.jsonl").matches(r#"\"****\""#).count() == 4
    });
}

#[test]
fn a_key_in_the_users_own_message_is_masked_but_is_no_leak() {
    let agent = Canned::agent(|exchange| {
        let status = json!({"state": "TASK_STATE_WORKING"});
        let history = [exchange.body["message"].clone()];
        let task = event(
            json!({"task": {"id": "t", "contextId": "c", "status": status, "history": history}}),
        );
        exchange
            .stream()
            .write(task + &crate::support::chunk("Noted.") + &completed());
    });
    let lab = Lab::new();
    let mut proxy = lab.server("proxy", &[&agent.url, "--save", "proxied"]);
    let data = json!({"db": {"password": TOKEN}}).to_string();
    let message = format!("Use {VENDOR_PREFIX}{}", TOKEN.to_lowercase());
    lab.run(&["send", &proxy.url, &message, "--data", &data])
        .exits(0);
    proxy.process.wait_for("#1 <");

    let capture = lab
        .path("proxied")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let saved = std::fs::read_to_string(&capture).unwrap();
    assert_no_piece("the capture", &saved);
    assert!(!saved.contains(&TOKEN.to_lowercase()[..8]), "{saved}");
    lab.run(&["check", capture.to_str().unwrap()]).exits(0);
}

#[cfg(unix)]
#[test]
fn a_suite_keeps_a_key_from_its_environment_out_of_baselines_and_logs() {
    use std::os::unix::fs::PermissionsExt;

    let agent = agent(TOKEN.to_owned());
    let script = r#"echo "key $KEY, ready"; echo "$KEY" | fold -w 4 | sed 's/.*/{"delta": "&"}/'; echo done; exec sleep 600"#;
    let service = json!({"command": ["sh", "-c", script], "env": {"KEY": "${env.MY_API_KEY}"}, "ready": {"log": "done"}});
    let cases = json!([
        {"name": "allowed", "send": "chunks", "allow": ["secret-leak"]},
        {"name": "leaks", "send": "snapshots"},
    ]);
    let lab = Lab::new();
    lab.write(
        "a2alab.yaml",
        json!({"services": {"helper": service}, "agent": agent.url, "cases": cases}).to_string(),
    );
    let mut command = crate::suite::command(&lab, &["--save-baseline", "base", "-o", "json"]);
    command.env("MY_API_KEY", TOKEN);
    let done = crate::support::Running::new(command)
        .finish()
        .exits(1)
        .says("secret-leak");
    assert_no_piece("the report", &done.all());

    let failed = &done.json()["cases"][1];
    let log = failed["logs"][0]["path"].as_str().unwrap();
    assert!(std::fs::read_to_string(log).unwrap().contains("*, ready"));
    assert_eq!(
        std::fs::metadata(log).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let mut files = vec![log.into(), failed["capture"].as_str().unwrap().into()];
    files.extend(
        lab.path("base")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(files.len() > 2);
    for file in files {
        assert_no_piece(
            &file.to_string_lossy(),
            &std::fs::read_to_string(&file).unwrap(),
        );
    }
}
