//! One stream, saved in many ways. The layout is the saver's, and the faults in it are the agent's.

use serde_json::{Value, json};

use super::{each, enveloped, notes, reply, runs_of, sse, status};
use crate::support::{Lab, rules, testdata};

const ANSWER: &str = "Tromsø's ferry says \"hei\" 🚢\nat 06:40 {sharp}.";
const HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const METER_HEADING: &str = "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n                                 Dload  Upload   Total   Spent    Left  Speed\n";
const METER: &str =
    "\r100  1923    0  1760  100   163   2168    200 --:--:--  0:00:01 --:--:--  2368";

/// Saves the events of a stream.
type Saver = fn(&[Value]) -> String;

/// Each way of saving, with words that its note has.
const SAVERS: [(&str, Saver); 20] = [
    ("JSON records", |all| {
        each(all, |event| {
            format!("level=INFO data={}", json!(event.to_string())).replace('🚢', "\\ud83d\\udea2")
        })
    }),
    ("JSON Lines", |all| each(all, Value::to_string)),
    ("indented JSON", |all| {
        each(all, |event| format!("{event:#}"))
    }),
    ("JSON array", |all| json!(all).to_string()),
    ("JSON array", |all| format!("{:#}", json!(all))),
    ("no JSON-RPC envelope", |all| {
        each(all, |event| format!("{:#}", event["result"]))
    }),
    ("JSON records", |all| json!({"events": all}).to_string()),
    ("blank lines removed", |all| sse(all).replace("\n\n", "\n")),
    ("a log", |all| {
        each(all, |event| {
            format!("2030-01-31 12:00:00,123 [INFO] app.client: got {event}")
        })
    }),
    ("a log", |all| {
        each(all, |event| {
            format!("INFO start id=7 (it's {{fine}})\nDEBUG:sse:data: {event}")
        })
    }),
    ("a log", |all| {
        each(all, |event| {
            format!("[pod/agent-7d/app] 2030-01-31T12:00:00.1Z data: {event}")
        })
    }),
    ("a log", |all| {
        each(all, |event| {
            format!("agent-1  | {event:#}").replace('\n', "\ndb-1     | ready\nagent-1  | ")
        })
    }),
    ("a log", |all| {
        each(all, |event| {
            format!("12:00:01 sending {event}\n12:00:02 sent {event}")
        })
    }),
    ("JSON records", |all| {
        each(all, |event| {
            json!({"log": format!("data: {event}\n"), "stream": "stdout"}).to_string()
        })
    }),
    ("JSON records", |all| {
        each(all, |event| {
            format!(
                "{}\n{}",
                json!({"level": 30, "task_id": "t"}),
                json!({"level": 30, "event": event})
            )
        })
    }),
    ("EventStream tab", |all| {
        each(all, |event| format!("\tmessage\t{event}\t12:00:01.123"))
    }),
    ("Markdown fence", |all| {
        format!(
            "It fails:\n\n```sh\ncurl -N localhost\n```\n\n```\n{}\n```\nWhy? data: {{\"taskId\"}}\n",
            sse(all).trim()
        )
    }),
    ("shell command", |all| {
        format!(
            "me@box:~$ curl -N localhost \\\n  --data '{{\n\"message\": {{\"role\": \"user\"}}\n}}'\n{}me@box:~$ ",
            sse(all)
        )
    }),
    ("text that is no event", |all| {
        format!("Status: 200\nResponse: {}Done.\n", sse(all))
    }),
    ("progress meter", |all| {
        let body = sse(all).replacen("2.0", &format!("2.{METER}0"), 1);
        let (start, end) = body.rsplit_once("status").unwrap();
        format!("{METER_HEADING}{start}{METER}{METER}\nstatus{end}")
    }),
];

#[test]
fn a_healthy_stream_passes_however_it_is_saved() {
    for (note, save) in SAVERS {
        let text = save(&reply(1, "t", ANSWER));
        let [run] = &runs_of("saved.txt", &text)[..] else {
            panic!("not one run in {text}");
        };
        assert_eq!(
            (&run["answer"], rules(run)),
            (&json!(ANSWER), vec![]),
            "{text}"
        );
        assert!(notes(run).contains(note), "{}: {text}", notes(run));
    }
}

#[test]
fn a_fault_is_found_at_its_line_however_the_stream_is_saved() {
    let mut events = reply(1, "t", "Hi");
    events.insert(2, enveloped(1, status("t", "thinking")));
    events[2]["result"]["final"] = json!(false);
    for (_, save) in SAVERS {
        let text = save(&events);
        let sarif = Lab::new()
            .write("saved.txt", &text)
            .run(&["check", "saved.txt", "-o", "sarif"])
            .exits(1)
            .json();
        let [result] = &sarif["runs"][0]["results"].as_array().unwrap()[..] else {
            panic!("{sarif} for {text}");
        };
        let region = &result["locations"][0]["physicalLocation"]["region"];
        let index = region["startLine"].as_u64().unwrap() as usize - 1;
        let line = text.split('\n').nth(index).unwrap();
        assert!(
            result["ruleId"] == "unknown-state" && line.contains("thinking"),
            "{result}"
        );
        if let Some(column) = region["startColumn"].as_u64().filter(|column| *column > 1) {
            assert!(
                line[column as usize - 1..].starts_with("\"thinking"),
                "{line}: {column}"
            );
        }
    }
}

#[test]
fn what_real_tools_saved_is_read() {
    let lab = Lab::new();
    let report = lab
        .run(&["check", &testdata("saved"), "-o", "json"])
        .exits(0)
        .json();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 24);
    for run in runs {
        assert_eq!(
            (&run["answer"], rules(run)),
            (&json!(ANSWER), vec![]),
            "{run}"
        );
        assert!(run["events"] == 8 && notes(run) != "[]", "{run}");
    }
}

#[test]
fn bytes_that_are_known_to_be_the_wires_keep_the_framing_rules() {
    let events = reply(1, "t", "Hi");
    let lines = each(&events, Value::to_string);
    let merged = sse(&events).replace("\n\n", "\n") + "\n";
    let indented = each(&events, |event| format!("data: {event:#}\n"));
    let results: Vec<_> = events.iter().map(|event| event["result"].clone()).collect();
    let half_bare = each(&[&events[..2], &results[2..]].concat(), Value::to_string);
    let dict =
        "data: {'jsonrpc': '2.0', 'id': 1, 'result': {'kind': 'status-update', 'taskId': 't'}}";
    let log = each(&events, |event| format!("INFO data: {event}"));
    let files = [
        ("a.sse", lines.clone(), "sse-framing"),
        ("a.txt", format!("{HEAD}{lines}"), "sse-framing"),
        ("a.sse", merged.clone(), "sse-framing"),
        ("piped", merged.clone(), "sse-framing"),
        (
            "a.txt",
            format!("$ curl -i localhost\n{HEAD}{merged}"),
            "sse-framing",
        ),
        (
            "a.txt",
            sse(&events).replacen("\n\n", "\n", 1),
            "sse-framing",
        ),
        ("a.txt", indented, "sse-framing"),
        ("a.txt", sse(&results), "rpc-envelope"),
        ("a.jsonl", half_bare, "rpc-envelope"),
        ("a.jsonl", lines.replace("taskId", "task_id"), "schema"),
        (
            "a.jsonl",
            lines[..lines.len() - 20].to_owned(),
            "truncated-stream",
        ),
        (
            "a.log",
            log.replacen('\n', &format!("\nINFO {dict}\n"), 1),
            "invalid-json",
        ),
        ("a.log", log + "INFO data: [DONE]\n", "invalid-json"),
    ];
    for (name, text, rule) in files {
        assert_eq!(rules(&runs_of(name, &text)[0]), [rule], "{text}");
    }
}

#[test]
fn an_error_among_bare_results_is_the_only_finding() {
    let mut events = reply(7, "t", "Hi");
    events[2] = json!({"jsonrpc": "2.0", "id": 7, "error": {"code": -32603, "message": "Failed"}});
    let text = each(&events, |event| {
        event.get("result").unwrap_or(event).to_string()
    });
    assert_eq!(rules(&runs_of("a.jsonl", text)[0]), ["rpc-error"]);
}

#[test]
fn a_connection_that_curl_saw_break_is_judged_as_cut() {
    let error = "curl: (18) transfer closed with outstanding read data remaining\n";
    let run = &runs_of("a.txt", sse(&reply(1, "t", "Hi")[..2]) + error)[0];
    assert_eq!(
        (&run["answer"], &run["error"]),
        (&json!("Hi"), &Value::Null)
    );
    assert!(run["findings"].to_string().contains("curl: (18)"), "{run}");
}

#[test]
fn an_answer_about_such_layouts_is_left_as_it_is() {
    let answers = [
        format!("It prints:\n{METER_HEADING}{METER}\nand then the body."),
        "Run it:\n```sh\n$ curl -v localhost\n< HTTP/1.1 200 OK\n```\n".to_owned(),
        "Use \u{1b}[31m for red, and b'data: x' for bytes.".to_owned(),
        "You may see curl: (18) transfer closed\nwhen it stops.".to_owned(),
        "Node shows [Object] and [Array] for deep values.".to_owned(),
    ];
    for answer in answers {
        let events = reply(1, "t", &answer);
        let run = &runs_of("a.txt", sse(&events))[0];
        assert_eq!(
            (&run["answer"], notes(run)),
            (&json!(answer), "[]".to_owned())
        );
        assert_eq!(
            runs_of("a.txt", each(&events, Value::to_string))[0]["answer"],
            answer
        );
    }
}

#[test]
fn a_credential_that_curl_shows_is_masked_in_the_reply() {
    let request = "> POST / HTTP/1.1\r\n> Authorization: Bearer plain-words-77\r\n> \r\n";
    let head = "< HTTP/1.1 200 OK\r\n< content-type: text/event-stream\r\n< \r\n";
    let body = sse(&reply(1, "t", "You sent plain-words-77."));
    Lab::new()
        .write("a.txt", format!("{request}{head}{body}"))
        .run(&["check", "a.txt"])
        .says("secret-leak")
        .never_says("plain-words");
}

#[test]
fn every_command_and_format_says_how_the_file_was_read() {
    let lab = Lab::new();
    let results = each(&reply(1, "t", "Hi"), |event| {
        format!("{:#}", event["result"])
    });
    lab.write("a.json", results);
    for format in ["text", "json", "markdown", "html", "junit", "sarif"] {
        lab.run(&["check", "a.json", "-o", format])
            .exits(0)
            .says("read as indented JSON");
    }
    lab.run(&["compare", "a.json", "a.json"])
        .exits(0)
        .says("read as indented JSON");
    let mock = lab.mock(&["a.json"]);
    let run = lab
        .run(&[
            "trace",
            &mock.url,
            "Hello",
            "--save",
            "run.jsonl",
            "-o",
            "json",
        ])
        .first_run();
    assert_eq!((&run["answer"], rules(&run)), (&json!("Hi"), vec![]));
    assert_eq!(lab.read("run.jsonl").matches("data: ").count(), 3);
}
