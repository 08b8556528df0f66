//! Every report says what the exit code says, in every command and format.

use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Canned, Lab, Running, chunk, completed, refusing_address, task, testdata};

const ALL: &[&str] = &["txt", "json", "md", "html", "xml", "sarif"];
const OF_LOAD: &[&str] = &["txt", "json", "md", "html", "xml"];

/// Whether the report in `file` shows a failure to a reader of its format.
fn shows_failure(lab: &Lab, file: &str) -> bool {
    let text = lab.read(file);
    let json = || serde_json::from_str::<Value>(&text).unwrap();
    match file.rsplit('.').next().unwrap() {
        "txt" => ["failed", "Failed", "Interrupted", "error", "B is worse"]
            .iter()
            .any(|word| text.lines().any(|line| line.starts_with(word))),
        "json" => json()["exit_code"].is_number(),
        "xml" => text.contains("<failure") || text.contains("<error"),
        "html" => text.contains("class=\"verdict bad\""),
        "sarif" => {
            let run = &json()["runs"][0];
            let mut results = run["results"].as_array().unwrap().iter();
            run["invocations"][0]["executionSuccessful"] == false
                || results.any(|result| result["level"] == "error")
        }
        _ => text.contains('❌'),
    }
}

/// Prepares the command `line`, with a report `r.EXTENSION` for each of `extensions`.
fn with_reports(lab: &Lab, line: &str, extensions: &[&str]) -> std::process::Command {
    let mut command = lab.command(&line.split(' ').collect::<Vec<_>>());
    for extension in extensions {
        command.args(["-o", &format!("r.{extension}")]);
    }
    lab.write("summary.md", "");
    command
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .envs(["TMPDIR", "TMP"].map(|name| (name, lab.path(""))));
    command
}

#[track_caller]
fn assert_reports_agree(lab: &Lab, line: &str, extensions: &[&str], code: i32) {
    let files = extensions.iter().map(|extension| format!("r.{extension}"));
    let summary = line.starts_with("test").then(|| "summary.md".to_owned());
    for file in files.chain(summary) {
        let shown = shows_failure(lab, &file);
        assert_eq!(shown, code != 0, "{line}: {file}\n{}", lab.read(&file));
    }
    let report: Value = serde_json::from_str(&lab.read("r.json")).unwrap();
    assert_conforms(report["kind"].as_str().unwrap(), &report);
    assert_eq!(report["exit_code"].as_i64().unwrap_or(0), i64::from(code));
    assert_ne!(report["passed"], code != 0, "{line}");
}

/// An agent that refuses an unknown version with the wrong error, which a probe only warns of.
fn careless_agent() -> Canned {
    Canned::new(|exchange| {
        if exchange.head.contains("/.well-known/") {
            exchange.json(200, &crate::support::card_at("/"));
        } else if exchange.head.contains("message:") {
            exchange.answer("Hello.");
        } else {
            let error = json!({"code": 400, "status": "INVALID_ARGUMENT", "message": "No."});
            exchange.json(400, &json!({"error": error}));
        }
    })
}

#[test]
fn every_format_agrees_with_the_exit_code_and_replaces_the_last_green_report() {
    let lab = Lab::new();
    let healthy = lab.mock(&[]);
    let faulty = lab.mock(&["--fault", "marker-leak"]);
    let careless = careless_agent();
    let (_socket, dead) = refusing_address();
    std::fs::create_dir(lab.path("empty")).unwrap();
    std::fs::copy(testdata("frozen/load-v1.json"), lab.path("old.json")).unwrap();
    lab.write("good.sse", task() + &chunk("Hello.") + &completed())
        .write("bad.sse", task() + &completed())
        .write("junk.txt", "Shopping list")
        .write("broken.yaml", "cases: [")
        .write("a2alab.yaml", "agent: ${url}\ncases: [{name: a, send: Hi}]");

    // The first line of each command passes, and its reports are in place before each of the others.
    type Lines = &'static [(&'static str, i32)];
    let commands: [(&[&str], Lines); 8] = [
        (
            ALL,
            &[
                ("trace HEALTHY", 0),
                ("trace FAULTY", 1),
                ("trace DEAD", 3),
                ("trace HEALTHY -f missing.txt", 2),
                ("trace HEALTHY --save missing/run.jsonl", 2),
                ("trace HEALTHY --timeout soon", 2),
            ],
        ),
        (
            ALL,
            &[
                ("check good.sse good.sse", 0),
                ("check bad.sse", 1),
                ("check good.sse junk.txt", 2),
                ("check good.sse good.sse missing.sse", 2),
                ("check junk.txt", 2),
                ("check empty", 2),
                ("check good.sse --allow no-such-rule", 2),
            ],
        ),
        (
            ALL,
            &[
                ("compare good.sse good.sse", 0),
                ("compare good.sse bad.sse", 1),
                ("compare good.sse DEAD", 3),
                ("compare good.sse good.sse --max-slower total=1%", 2),
                ("compare good.sse old.json", 2),
            ],
        ),
        (
            ALL,
            &[
                ("probe CARELESS --only version", 0),
                ("probe CARELESS --only version --deny warnings", 1),
                ("probe DEAD", 3),
                ("probe HEALTHY --only cancel --skip cancel", 2),
            ],
        ),
        (
            ALL,
            &[
                ("test --var url=HEALTHY", 0),
                ("test --var url=FAULTY", 1),
                ("test --var url=DEAD", 3),
                (
                    "test --var url=HEALTHY --baseline empty --max-slower total=1%",
                    2,
                ),
                ("test --var url=HEALTHY --filter nothing", 2),
                ("test broken.yaml", 2),
                ("test --jobs 0", 2),
            ],
        ),
        (
            OF_LOAD,
            &[
                ("load HEALTHY -c 1 -n 1 --threads 1", 0),
                ("load FAULTY -c 1 -n 1 --threads 1", 1),
                ("load DEAD -c 1 -n 1", 3),
                ("load merge junk.txt", 2),
            ],
        ),
        (
            OF_LOAD,
            &[
                ("compare old.json old.json", 0),
                ("compare old.json junk.txt", 2),
            ],
        ),
        (
            ALL,
            &[
                ("card HEALTHY", 0),
                ("card HEALTHY --has no-such-thing", 1),
                ("card DEAD", 3),
                ("card junk.txt", 2),
            ],
        ),
    ];
    for (extensions, lines) in commands {
        let files: Vec<_> = extensions.iter().map(|end| format!("r.{end}")).collect();
        let mut green_reports = Vec::new();
        for (line, code) in lines {
            for (file, report) in files.iter().zip(&green_reports) {
                lab.write(file, report);
            }
            let line = line
                .replace("HEALTHY", &healthy.url)
                .replace("FAULTY", &faulty.url)
                .replace("CARELESS", &careless.url)
                .replace("DEAD", &dead);
            let done = Running::new(with_reports(&lab, &line, extensions)).finish();
            assert_eq!(done.code, Some(*code), "{line}\n{}", done.all());
            assert_reports_agree(&lab, &line, extensions, *code);
            if *code == 0 {
                green_reports = files.iter().map(|file| lab.read(file)).collect();
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn every_format_of_an_interrupted_run_fails() {
    use crate::support::{Counter, card_at};

    // The agent holds either the card's request or the message.
    for holds_card in [true, false] {
        for (line, extensions) in [
            ("trace URL", ALL),
            ("compare URL URL", ALL),
            ("probe URL --only stored-task", ALL),
            ("test --var url=URL", ALL),
            ("load URL -c 1 -n 1 --threads 1", OF_LOAD),
        ] {
            let lab = Lab::new();
            lab.write("a2alab.yaml", "agent: ${url}\ncases: [{name: a, send: Hi}]");
            let held = Counter::default();
            let counter = held.clone();
            let agent = Canned::new(move |exchange| {
                if exchange.is_get() && !holds_card {
                    return exchange.json(200, &card_at("/"));
                }
                counter.increment();
                exchange.hold();
            });
            let line = line.replace("URL", &agent.url);
            let running = Running::new(with_reports(&lab, &line, extensions));
            held.wait_for(1, "a request");
            running.signal("TERM");
            running.finish().exits(130);
            assert_reports_agree(&lab, &line, extensions, 130);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_command_that_only_reads_files_reports_an_interrupt_too() {
    let lab = Lab::new();
    lab.start_script("mkfifo pipe", &[]).finish().exits(0);
    let running = Running::new(with_reports(&lab, "check pipe", ALL));
    let pipe = lab.path("pipe");
    let _writer = crate::support::call_within_deadline("the pipe to be opened", move || {
        std::fs::File::create(pipe).unwrap()
    });
    running.signal("INT");
    running.finish().exits(130);
    assert_reports_agree(&lab, "check pipe", ALL, 130);
}

#[test]
fn status_does_not_stay_up_when_it_cannot_start() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    lab.run(&["status", &mock.url, "-o", "r.json"]).exits(0);
    lab.run(&[
        "status",
        &mock.url,
        "--cacert",
        "missing.pem",
        "-o",
        "r.json",
    ])
    .exits(2);
    assert!(shows_failure(&lab, "r.json"));
}

#[test]
fn the_text_on_standard_output_ends_with_the_failure() {
    let lab = Lab::new();
    lab.write("good.sse", task() + &chunk("Hello.") + &completed());
    let done = lab.run(&["check", "good.sse", "missing.sse"]).exits(2);
    assert!(done.stdout.lines().last().unwrap().starts_with("failed"));
    lab.run(&["check", "good.sse"])
        .exits(0)
        .never_says("failed");
}

#[test]
fn a_failure_leaves_data_and_what_may_be_an_input_alone() {
    let lab = Lab::new();
    let (_socket, dead) = refusing_address();
    for (args, code) in [
        (&["history", "export", &dead, "-o", "mine.json"][..], 3),
        (&["send", &dead, "Hi", "-o", "mine.json"], 3),
        (&["check", "-o", "mine.json"], 2),
        (&["status", &dead, "-o", "mine.md"], 2),
        (&["trace", "--help", "-o", "mine.md"], 0),
    ] {
        lab.write("mine.json", "[1]").write("mine.md", "Notes");
        lab.run(args).exits(code);
        assert_eq!(
            [lab.read("mine.json"), lab.read("mine.md")],
            ["[1]", "Notes"]
        );
    }
}
