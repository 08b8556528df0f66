use serde_json::{Value, json};
use snapbox::{IntoData, assert_data_eq, str};

use crate::support::{Lab, Running, chunk, completed, rules, task, testdata};

fn healthy() -> String {
    task() + &chunk("Tromsø") + &completed()
}

#[test]
fn a_finding_shows_the_bytes_what_users_see_and_the_fix() {
    let done = Lab::new()
        .write("late.sse", task() + &completed() + &chunk("Total: 42"))
        .run(&["check", "late.sse"])
        .exits(1);
    assert_data_eq!(done.stdout, str![[r#"
late.sse  A2A 1.0 over HTTP+JSON

Answer  completed, 9 characters
  │ Total: 42

Metrics  unknown: this file keeps no times, as `a2alab trace --save` does

error[event-after-terminal]: an artifact update arrived after the task was completed
 --> late.sse:5:8, event 3
  |
5 | {"artifactUpdate":{"taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":"Total: 42"}]}}}
  |  ^^^^^^^^^^^^^^^^ a client may never read this
  |
3 | …askId":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"}}}
  |                                               ---------------------- the task ended here (event 2)
  = users see: a client that stops at a terminal state, as it may, loses the later content with no error
  = fix: send the final status last, after every artifact
  = spec: A2A 1.0 §3.1.2 and §11.7

failed: 1 error in 3 events. More: a2alab explain event-after-terminal

"#]].raw());
}

#[test]
fn every_layout_gives_the_same_verdict() {
    let har = json!({"log": {"entries": [{
        "time": 1500,
        "request": {"method": "POST", "url": "http://agent/message:stream"},
        "response": {"status": 200, "content": {"mimeType": "text/event-stream", "text": healthy()}},
    }]}});
    let layouts = [
        healthy().into_bytes(),
        format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{}",
            healthy()
        )
        .into_bytes(),
        healthy()
            .replace("data: ", "")
            .replace("\n\n", "\n")
            .into_bytes(),
        format!("{har:#}").into_bytes(),
        format!("\u{feff}\r\n{}", healthy().replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    ];
    for layout in layouts {
        let run = Lab::new()
            .start(&["check", "-", "-o", "json"])
            .feed(&layout)
            .finish()
            .exits(0)
            .first_run();
        assert_eq!(
            (&run["answer"], &run["events"], rules(&run)),
            (&json!("Tromsø"), &json!(3), vec![])
        );
    }
}

#[test]
fn unknown_times_are_null() {
    let run = Lab::new()
        .write("a.sse", healthy())
        .run(&["check", "a.sse", "-o", "json"])
        .first_run();
    assert!(
        run["metrics"]
            .as_object()
            .unwrap()
            .values()
            .all(|time| time.is_null())
    );
}

#[test]
fn verbose_shows_how_the_answer_accumulated() {
    let done = Lab::new()
        .run(&["check", "-v", &testdata("samples/caipe-clean.sse")])
        .exits(0);
    done.says("      7  true    false      answer         20      54  \"Staging is healthy: \"")
        .says("│ {\"steps\":[");
}

#[test]
fn an_empty_sse_file_is_an_empty_stream() {
    Lab::new()
        .write("a.sse", "")
        .run(&["check", "a.sse"])
        .exits(1)
        .says("error[no-terminal-state]: the stream is empty");
}

#[test]
fn other_files_exit_2_and_say_what_was_expected() {
    let files: [(&[u8], &str); 5] = [
        (
            b"Dear diary,\ndata: none today\n\n",
            "it starts with \"Dear diary,",
        ),
        (b"<!doctype html><p>Hello", "an HTML or XML page"),
        (b"\x1f\x8b\x08\x00\xff", "binary or compressed"),
        (
            br#"{"name": "left-pad", "version": "1.0.0"}"#,
            "it starts with",
        ),
        (br#"{"name": "Agent", "skills": []}"#, "an agent card"),
    ];
    for (content, what) in files {
        let done = Lab::new()
            .write("file", content)
            .run(&["check", "file"])
            .exits(2)
            .says_on_stderr(what)
            .says_on_stderr("expected an a2alab capture");
        assert_eq!(done.stdout, "");
    }
}

#[test]
fn one_unreadable_file_does_not_hide_the_others() {
    let done = Lab::new()
        .write("a.sse", healthy())
        .run(&["check", "gone.sse", "a.sse", "-o", "json"])
        .exits(2);
    assert_eq!(
        done.says_on_stderr("cannot read gone.sse").first_run()["source"],
        "a.sse"
    );
}

#[test]
fn a_newer_capture_asks_for_an_upgrade() {
    let done = Lab::new()
        .write("new.jsonl", "{\"kind\":\"capture\",\"version\":99}\n")
        .run(&["check", "new.jsonl"]);
    done.exits(2)
        .says_on_stderr("capture format 99")
        .says_on_stderr("upgrade a2alab");
}

#[test]
fn an_event_past_the_limit_exits_2() {
    let lab = Lab::new();
    lab.write(
        "a.sse",
        task() + &chunk(&"x".repeat(200_000)) + &completed(),
    );
    let run = lab
        .run(&["check", "a.sse", "--max-event-size", "1KiB", "-o", "json"])
        .exits(2)
        .first_run();
    assert_eq!(rules(&run), ["limit-exceeded"]);
}

#[test]
fn allow_and_deny_change_the_exit_code() {
    let error = testdata("cases/marker-leak--planner-tag.sse");
    let warning = testdata("cases/last-chunk-missing--never-set.sse");
    let lab = Lab::new();
    lab.run(&["check", &error, "--allow", "marker-leak"])
        .exits(0);
    lab.run(&["check", &warning]).exits(0);
    lab.run(&["check", &warning, "--deny", "warnings"]).exits(1);
    lab.run(&["check", &warning, "--deny", "last-chunk-missing"])
        .exits(1);
    lab.run(&["check", &warning, "--allow", "marker-leek"])
        .exits(2)
        .says_on_stderr("did you mean \"marker-leak\"?");
}

#[test]
fn a_mistake_in_conventions_is_shown_at_its_line() {
    let lab = Lab::new();
    lab.write("a.sse", healthy())
        .write("team.yaml", "version: 1\nnever_leek: [x]\n");
    let done = lab
        .run(&["check", "a.sse", "--conventions", "team.yaml"])
        .exits(2);
    done.says_on_stderr("team.yaml:2:1")
        .says_on_stderr("did you mean `never_leak`?");
    lab.write("team.yaml", "rules: {stal: error}")
        .run(&["check", "a.sse", "--conventions", "team.yaml"])
        .says_on_stderr("did you mean \"stall\"?");
}

#[test]
fn reports_go_to_files_but_never_over_an_input() {
    let lab = Lab::new();
    lab.write("a.json", healthy())
        .run(&["check", "a.json", "-o", "./a.json"])
        .exits(2)
        .says_on_stderr("would overwrite");
    lab.run(&["check", "a.json", "-o", "out.json", "-o", "out.txt"])
        .exits(0)
        .says("passed");
    assert!(lab.read("out.json").contains("\"Tromsø\"") && !lab.read("out.txt").contains('\x1b'));
    assert_eq!(lab.read("a.json"), healthy());
}

#[test]
fn frozen_formats_still_open() {
    let capture = testdata("frozen/capture-v1.jsonl");
    let conventions = testdata("frozen/conventions-v1.yaml");
    let report = Lab::new()
        .run(&[
            "check",
            &capture,
            "--conventions",
            &conventions,
            "-o",
            "json",
        ])
        .exits(1)
        .json();
    let first = &report["runs"][0];
    let second = &report["runs"][1];
    assert_eq!(
        (&first["answer"], &first["metrics"]["first_content_ms"]),
        (&json!("Tromsø: ********"), &json!(912.0))
    );
    assert_eq!(
        rules(first),
        [
            "marker-leak",
            "secret-leak",
            "required-artifact-missing",
            "stream-not-closed"
        ]
    );
    assert_eq!(second["error"]["kind"], "refused");
}

#[test]
fn a_folder_stands_for_its_files_and_an_empty_one_is_refused() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("calls")).unwrap();
    lab.run(&["check", "calls"])
        .exits(2)
        .says_on_stderr("holds no files");
    let mock = lab.mock(&[]);
    for name in ["calls/a.jsonl", "calls/b.jsonl"] {
        lab.run(&["trace", &mock.url, "--save", name]).exits(0);
    }
    assert_eq!(
        lab.run(&["check", "calls", "-o", "json"]).exits(0).json()["runs"][1]["answer"],
        crate::support::ANSWER
    );
}

#[test]
fn a_folder_is_judged_in_its_order_without_its_readme_and_hidden_files() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("saved")).unwrap();
    let capture = std::fs::read(testdata("frozen/capture-v1.jsonl")).unwrap();
    let names: Vec<_> = (10..40).map(|n| format!("saved/{n}.jsonl")).collect();
    for name in &names {
        lab.write(name, &capture);
    }
    lab.write("saved/README.md", "Recorded for the ferry agent.")
        .write("saved/.gitkeep", "");
    let report = lab.run(&["check", "saved", "-o", "json"]).json();
    let mut sources = crate::support::of_each_run(&report, "source");
    sources.dedup();
    assert_eq!((sources, &report["problems"]), (names, &Value::Null));
    lab.run(&["check", "saved/README.md"]).exits(2);
}

/// A file is first read in one pass, and standard input never is.
#[test]
fn a_file_and_a_pipe_get_the_same_verdict() {
    let lab = Lab::new();
    let whole = task() + &chunk("The ferry leaves at noon.") + &completed();
    let bodies = [
        whole.clone(),
        whole.replace('\n', "\r\n"),
        whole.clone() + &whole.replace(r#":"t""#, r#":"u""#),
        whole.clone() + "$ ",
        task() + "data: {\"stat" + "curl: (18) transfer closed\n",
    ];
    for body in bodies {
        lab.write("body", &body);
        let runs = |source: &str| {
            let mut command = lab.command(&["check", source, "-o", "json"]);
            command.stdin(std::fs::File::open(lab.path("body")).unwrap());
            let mut report = Running::new(command).finish().json();
            for run in report["runs"].as_array_mut().unwrap() {
                run["source"].take();
            }
            report
        };
        assert_eq!(runs("body"), runs("-"), "{body}");
    }
}
