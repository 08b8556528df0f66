//! Markdown, HTML, JUnit and SARIF. `interop/tests` gives them to real parsers and a browser.

use serde_json::json;

use crate::support::{Lab, chunk, completed, refusing_address, task, testdata};

#[test]
fn every_command_writes_every_format() {
    let lab = Lab::new();
    let healthy = lab.mock(&[]);
    let faulty = lab.mock(&["--fault", "marker-leak"]);
    let files = [
        ("r.md", "## a2alab"),
        ("r.html", "<svg class=\"plot\""),
        ("r.xml", "<failure"),
        ("r.sarif", "\"2.1.0\""),
    ];
    let commands: [&[&str]; 3] = [
        &["trace", &faulty.url, "--save", "run.jsonl"],
        &["check", "run.jsonl"],
        &["compare", &healthy.url, "run.jsonl"],
    ];
    for command in commands {
        lab.run(&[command, &files.map(|(name, _)| ["-o", name]).concat()].concat())
            .exits(1);
        for (name, sign) in files {
            assert!(
                lab.read(name).contains(sign) && lab.read(name).contains("marker-leak"),
                "{command:?}: {}",
                lab.read(name)
            );
            std::fs::remove_file(lab.path(name)).unwrap();
        }
    }
}

#[test]
fn markdown_fits_a_comment_however_long_the_stream_or_many_the_runs() {
    let lab = Lab::new();
    let long = |word: &str| {
        task()
            + &(0..3000)
                .map(|n| chunk(&format!("{word} {n} ")).replace("\"a\"", &format!("\"{n}\"")))
                .collect::<String>()
            + &completed()
    };
    lab.write("a.sse", long("é`|"))
        .write("b.sse", long("[FINAL ANSWER]"))
        .write("empty.sse", task() + &completed());
    let many = [&["check"][..], &["empty.sse"; 400]].concat();
    for args in [
        &["check", "b.sse"][..],
        &["compare", "a.sse", "b.sse"],
        &many,
    ] {
        let done = lab
            .run(&[args, &["-o", "markdown"]].concat())
            .exits(1)
            .says("❌");
        assert!(done.stdout.len() <= 65_536, "{} bytes", done.stdout.len());
    }
}

#[test]
fn junit_tells_an_unreachable_agent_from_a_failed_check() {
    Lab::new()
        .run(&["trace", &refusing_address().1, "-o", "junit"])
        .exits(3)
        .says("failures=\"0\" errors=\"1\"")
        .says("<error message=\"connection refused");
}

#[test]
fn sarif_points_at_the_line_and_column() {
    let lab = Lab::new();
    let sarif = lab
        .write("my late.sse", task() + &completed() + &chunk("Hi"))
        .run(&["check", "my late.sse", "-o", "sarif"])
        .exits(1)
        .json();
    let place = json!({"artifactLocation": {"uri": "my%20late.sse"}, "region": {"startLine": 5, "startColumn": 8}});
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        place
    );
    assert_eq!(
        sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"],
        "event-after-terminal"
    );
}

#[test]
fn no_format_shows_a_leaked_secret() {
    let lab = Lab::new();
    let case = testdata("cases/secret-leak--key-split.sse");
    for format in ["text", "json", "markdown", "html", "junit", "sarif"] {
        for command in [
            &["check", &case][..],
            &["compare", &testdata("cases/clean--bom.sse"), &case],
        ] {
            lab.run(&[command, &["--clients", "-v", "-o", format]].concat())
                .exits(1)
                .never_says("FAKE7q2")
                .never_says("w5Rk3Hy6");
        }
    }
}

#[test]
fn clients_are_listed_only_when_asked_for() {
    let lab = Lab::new();
    let case = testdata("cases/append-without-artifact--fresh-ids.sse");
    let run = lab
        .run(&["check", &case, "--clients", "-o", "json"])
        .first_run();
    assert_eq!(
        run["clients"][0],
        json!({"client": "python-0.3", "text": "", "error": null})
    );
    let run = lab.run(&["check", &case, "-o", "json"]).first_run();
    assert_eq!(
        (run.get("clients"), &run["findings"][0]["hurts"]),
        (None, &json!(["python-0.3", "python-1", "adk", "strands"]))
    );
}

#[test]
fn sarif_of_a_live_run_names_no_web_address() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "marker-leak"]);
    let sarif = lab.run(&["trace", &mock.url, "-o", "sarif"]).json();
    let place =
        &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"];
    assert_eq!(
        place["uri"],
        mock.url.replace("http://127.0.0.1:", "127.0.0.1%3A")
    );
}
