//! `--save` replaces an earlier capture only with a recording in which the agent replied.

use serde_json::json;

use crate::support::{Canned, Lab, refusing_address};

const EARLIER: &str = "an earlier capture\n";

#[test]
fn an_agent_that_is_down_leaves_the_earlier_capture_as_it_was() {
    let (_socket, down) = refusing_address();
    let lab = Lab::new();
    std::fs::create_dir(lab.path("saved")).unwrap();
    lab.write("saved/a.jsonl", EARLIER)
        .write("saved/b.jsonl", EARLIER);
    let commands: [&[&str]; 3] = [
        &["trace", &down, "Hi", "--save", "saved/a.jsonl"],
        &["load", &down, "-n", "1", "--save", "saved/a.jsonl"],
        &["compare", &down, &down, "-m", "Hi", "--save", "saved"],
    ];
    for command in commands {
        lab.run(command).exits(3).never_says("saved saved/");
        assert_eq!(lab.files_in("saved"), ["a.jsonl", "b.jsonl"], "{command:?}");
        assert_eq!(
            lab.read("saved/a.jsonl") + &lab.read("saved/b.jsonl"),
            EARLIER.repeat(2)
        );
    }
}

#[test]
fn an_error_is_saved_beside_the_earlier_capture() {
    for (status, rule) in [(502, "http-status"), (200, "rpc-error")] {
        let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "No"}});
        let agent = Canned::agent(move |exchange| exchange.json(status, &error));
        let lab = Lab::new();
        lab.write("run.jsonl", EARLIER);
        let done = lab
            .run(&["trace", &agent.url, "Hi", "--save", "run.jsonl"])
            .exits(1);
        assert_eq!(lab.read("run.jsonl"), EARLIER);

        let mut files = lab.files_in("");
        files.retain(|name| name != "run.jsonl");
        done.says_on_stderr("run.jsonl is unchanged")
            .says_on_stderr(&files[0]);
        lab.run(&["check", &files[0]]).exits(1).says(rule);
    }
}

#[test]
fn a_reply_replaces_the_earlier_capture_even_if_it_is_faulty() {
    let agent = Canned::agent(|exchange| exchange.answer(""));
    let lab = Lab::new();
    lab.write("run.jsonl", EARLIER);
    lab.run(&["trace", &agent.url, "Hi", "--save", "run.jsonl"])
        .exits(1)
        .says_on_stderr("saved run.jsonl");
    assert_eq!(lab.files_in(""), ["run.jsonl"]);
    lab.run(&["check", "run.jsonl"])
        .exits(1)
        .says("empty-answer");
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_earlier_capture_as_it_was() {
    let agent = Canned::agent(|exchange| exchange.answer(&"word ".repeat(4000)));
    let lab = Lab::new();
    lab.write("run.jsonl", EARLIER);
    let script = r#"ulimit -f 4; exec "$0" trace "$1" Hi --save run.jsonl"#;
    lab.start_script(script, &[&agent.url])
        .finish()
        .exits(2)
        .says_on_stderr("cannot write run.jsonl");
    assert_eq!(lab.files_in(""), ["run.jsonl"]);
    assert_eq!(lab.read("run.jsonl"), EARLIER);
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_pipe_gets_the_capture() {
    let agent = Canned::agent(|exchange| exchange.answer("Hello"));
    let lab = Lab::new();
    lab.write("real.jsonl", EARLIER);
    std::os::unix::fs::symlink("real.jsonl", lab.path("link.jsonl")).unwrap();
    lab.run(&["trace", &agent.url, "Hi", "--save", "link.jsonl"])
        .exits(0);
    assert!(lab.path("link.jsonl").is_symlink() && lab.read("real.jsonl").contains("Hello"));

    lab.run(&["trace", &agent.url, "Hi", "--save", "/dev/stderr"])
        .exits(0)
        .says_on_stderr(r#"{"kind":"end""#);
}

#[cfg(target_os = "linux")]
#[test]
fn a_capture_on_standard_output_is_added_to_the_file_that_it_is_redirected_to() {
    let agent = Canned::agent(|exchange| exchange.answer("Hello"));
    let lab = Lab::new();
    lab.write("all.log", EARLIER);
    let log = std::fs::File::options()
        .append(true)
        .open(lab.path("all.log"));
    let mut command = lab.command(&["trace", &agent.url, "Hi", "--save", "/dev/stdout"]);
    assert!(command.stdout(log.unwrap()).status().unwrap().success());
    let log = lab.read("all.log");
    assert!(
        log.starts_with(EARLIER) && log.contains(r#"{"kind":"end""#),
        "{log}"
    );
}
