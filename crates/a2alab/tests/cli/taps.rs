//! `--start` and `--tap`.

use std::io::Read;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::{
    Done, Lab, Mock, Running, call_within_deadline, of_each_run, refusing_address, reserved_port,
    rules,
};

/// An agent that asks the model at `OPENAI_BASE_URL`.
pub const AGENT: &str = r#"exec "$0" serve --port $PORT --model-url $OPENAI_BASE_URL --model m"#;
const MOCK: &str = r#"exec "$0" mock --port $PORT"#;

/// Prepares a command whose `--start` runs this shell script, with the binary in `$0`.
pub fn starting(lab: &Lab, args: &[&str], script: &str) -> Command {
    let words = ["sh", "-c", script, env!("CARGO_BIN_EXE_a2alab")];
    let mut command = lab.command(args);
    command
        .args(["--start", &shlex::try_join(words).unwrap()])
        .envs(["TMPDIR", "HOME"].map(|name| (name, lab.path(""))))
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

fn trace(lab: &Lab, script: &str, flags: &[&str], environment: &[(&str, &str)]) -> Done {
    let (_socket, port) = reserved_port();
    let mut command = starting(lab, &[&["trace", &port, "When?"], flags].concat(), script);
    command.envs(environment.iter().copied());
    Running::new(command).finish()
}

/// Returns when each exchange of a capture began, and when each of its chunks came.
fn times(capture: &str) -> Vec<(Timestamp, Vec<Timestamp>)> {
    let mut exchanges = Vec::<(Timestamp, Vec<_>)>::new();
    for line in capture.lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        if record["kind"] == "request" {
            exchanges.push((
                record["started"].as_str().unwrap().parse().unwrap(),
                Vec::new(),
            ));
        } else if record["kind"] == "chunk" {
            let (started, chunks) = exchanges.last_mut().unwrap();
            chunks.push(*started + SignedDuration::from_micros(record["us"].as_i64().unwrap()));
        }
    }
    exchanges
}

#[test]
fn a_base_url_that_is_set_is_tapped_and_every_output_has_the_call() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &["--text", "At noon."]);
    let flags = [
        "--save",
        "run.jsonl",
        "-o",
        "r.json",
        "-o",
        "r.md",
        "-o",
        "r.html",
        "-o",
        "r.xml",
    ];
    let base_url = format!("{}/v1", model.url);
    trace(&lab, AGENT, &flags, &[("OPENAI_BASE_URL", &base_url)])
        .exits(0)
        .says("└ model      chat  stop")
        .never_says("no tap saw");

    let report: Value = serde_json::from_str(&lab.read("r.json")).unwrap();
    let services = of_each_run(&report, "service");
    assert_eq!(services[1..], ["model"]);
    assert_eq!(of_each_run(&report, "caller"), ["", &services[0]]);
    assert_eq!(of_each_run(&report, "answer"), ["At noon."; 2]);
    for (name, call) in [
        ("r.md", "└ model"),
        ("r.html", ">model<"),
        ("r.xml", "model: When?"),
    ] {
        assert!(lab.read(name).contains(call), "{name}");
    }
    let mut saved = lab
        .run(&["check", "run.jsonl", "-o", "json"])
        .exits(0)
        .json();
    for index in 0..2 {
        saved["runs"][index]["source"] = report["runs"][index]["source"].clone();
    }
    assert_eq!(saved["runs"], report["runs"]);

    let [(agent_start, agent_chunks), (model_start, model_chunks)] =
        &times(&lab.read("run.jsonl"))[..]
    else {
        panic!("expected two exchanges")
    };
    assert!(agent_start < model_start);
    assert!(model_chunks.first() < agent_chunks.last());

    // Only the agent's own reply is compared and replayed.
    let compared = lab
        .run(&["compare", "run.jsonl", "run.jsonl", "-o", "json"])
        .exits(0);
    compared.never_says("openai-chat");
    let replay = lab.mock(&["run.jsonl"]);
    lab.run(&["send", &replay.url, "When?"]).says("At noon.");
}

#[test]
fn a_peer_is_named_after_its_variable_and_its_fault_fails_the_trace() {
    let lab = Lab::new();
    let peer = lab.mock(&["--fault", "marker-leak"]);
    let script = format!(r#""$0" send $SUB_AGENT_URL Hi; {MOCK}"#);
    let tap = format!("SUB_AGENT_URL={}", peer.url);
    let done = trace(&lab, &script, &["--tap", &tap, "-o", "json"], &[]).exits(1);
    let report = done.json();
    assert_eq!(of_each_run(&report, "service")[1..], ["sub-agent"]);
    assert_eq!(rules(&report["runs"][0]), [""; 0]);
    assert_eq!(rules(&report["runs"][1]), ["marker-leak"]);
    trace(&lab, &script, &["--tap", &tap], &[])
        .exits(1)
        .says("error[marker-leak]");
}

#[test]
fn only_the_variables_that_are_asked_for_change() {
    let lab = Lab::new();
    let (_socket, down) = refusing_address();
    let script = format!("env > seen; {MOCK}");
    let seen = |name: &str| {
        let all = lab.read("seen");
        all.lines()
            .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    };

    trace(&lab, &script, &[], &[("MCP_URL", &down)])
        .exits(0)
        .says_on_stderr("no tap saw a call: no model SDK's base URL is set. Add --tap VAR");
    assert_eq!(seen("OPENAI_BASE_URL"), None);
    assert_eq!(seen("MCP_URL").unwrap(), down);

    let tools = format!("{down}/mcp?key=in-the-url");
    let environment = [
        ("MCP_URL", &*tools),
        ("HTTP_PROXY", &down),
        ("NO_PROXY", "corp"),
    ];
    trace(&lab, &script, &["--tap", "MCP_URL"], &environment)
        .exits(0)
        .says_on_stderr("the agent may not read MCP_URL")
        .never_says("in-the-url");
    let tapped = seen("MCP_URL").unwrap();
    assert!(
        tapped != tools && tapped.ends_with("/mcp?key=in-the-url"),
        "{tapped}"
    );
    assert_eq!(seen("NO_PROXY").unwrap(), "corp,127.0.0.1");
}

#[test]
fn no_shell_sees_the_command() {
    let lab = Lab::new();
    let (_socket, port) = reserved_port();
    let binary = shlex::try_quote(env!("CARGO_BIN_EXE_a2alab")).unwrap();
    lab.write(
        "a  b$HOME;*.yaml",
        r#"replies: [{steps: [{say: "The file is read."}]}]"#,
    );
    let start = format!("{binary} mock --port {port} 'a  b'$HOME;*.yaml");
    let done = lab.run(&["trace", &port, "Hi", "--start", &start, "-o", "json"]);
    assert_eq!(done.first_run()["answer"], "The file is read.");
}

#[test]
fn flags_that_cannot_work_are_refused_before_anything_starts() {
    let lab = Lab::new();
    let environment = [("MODEL_NAME", "hidden-value")];
    for (taps, error) in [
        (&["MCP_URL"][..], "cannot tap MCP_URL: it is not set"),
        (
            &["MODEL_NAME"],
            "cannot tap MODEL_NAME: it holds no http URL",
        ),
        (&["MCP_URL="], "cannot tap MCP_URL: that is no URL"),
        (
            &["http://localhost/?key=hidden-value"],
            "needs the name of an environment variable",
        ),
        (&["A=1", "A=2"], "names A twice"),
        (&["openai=1"], "--tap OPENAI_BASE_URL=URL"),
    ] {
        let flags: Vec<_> = taps.iter().flat_map(|tap| ["--tap", tap]).collect();
        let done = trace(&lab, "touch started", &flags, &environment);
        done.exits(2)
            .says_on_stderr(error)
            .never_says("hidden-value");
    }
    assert!(!lab.path("started").exists());

    let (_socket, port) = reserved_port();
    for (start, error) in [
        ("no-such-program x", "cannot run \"no-such-program\""),
        (" ", "is empty"),
        ("python 'agent.py", "quote that is not closed"),
        (
            "KEY=hidden-value python",
            "begins with KEY=: no shell sees it",
        ),
    ] {
        let done = lab.run(&["trace", &port, "--start", start]);
        done.exits(2)
            .says_on_stderr(error)
            .never_says("hidden-value");
    }
    lab.run(&["trace", &port, "--tap", "A=1"])
        .exits(2)
        .says_on_stderr("--start");
    lab.run(&["ui", "--start", "x"])
        .exits(2)
        .says_on_stderr("--url");
}

#[test]
fn an_agent_that_does_not_come_up_is_an_error_with_its_output() {
    let lab = Lab::new();
    let environment = [("MODEL_API_KEY", "a-planted-value")];
    trace(
        &lab,
        "echo Bad key $MODEL_API_KEY; exit 7",
        &["-o", "r.json"],
        &environment,
    )
    .exits(3)
    .says_on_stderr("ended before it was ready (exit status: 7)\n  | Bad key ***")
    .never_says("a-planted-value");
    assert!(lab.read("r.json").contains("Bad key ***"));
    trace(&lab, "exec sleep 600", &["--wait", "200ms"], &[])
        .exits(3)
        .says_on_stderr("nothing listens at http://localhost:");

    let earlier = lab.mock(&[]);
    Running::new(starting(&lab, &["trace", &earlier.url], MOCK))
        .finish()
        .exits(2)
        .says_on_stderr("something already listens");
}

#[test]
fn proxy_saves_the_calls_of_its_agent_and_ends_with_it() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &[]);
    let (_socket, port) = reserved_port();
    let args = ["proxy", &port, "--port", "0", "--save", "saved"];
    let mut command = starting(&lab, &args, &format!("echo $$ > pid; {AGENT}"));
    command.env("OPENAI_BASE_URL", &model.url);
    let mut proxy = Mock::listening(Running::new(command));
    lab.run(&["send", &proxy.url, "When?"]).exits(0);
    proxy.process.wait_for("#1 <");
    proxy.process.wait_for("#2 < model  passed");

    lab.start_script("read pid < pid; kill -KILL $pid", &[])
        .finish()
        .exits(0);
    proxy
        .process
        .finish()
        .exits(3)
        .says_on_stderr("the agent ended (signal: 9");
    let report = lab.run(&["check", "saved", "-o", "json"]).exits(0).json();
    let services = of_each_run(&report, "service");
    assert_eq!(services[1..], ["model"]);
    assert_ne!(services[0], "");
    assert_eq!(of_each_run(&report, "caller"), ["", &services[0]]);
}

/// Every descendant holds a pipe open, so reading it ends only when the last one has.
#[test]
fn nothing_outlives_the_command() {
    let opening = "exec 3>pipe; sleep 600 & echo up >&3";
    for (command, agent, sign, signal, exit) in [
        ("trace", MOCK, "", None, Some(0)),
        ("trace", "sleep 600", "", Some("INT"), Some(130)),
        (
            "trace",
            &format!("{MOCK} --delay 1m"),
            "\n> ",
            Some("TERM"),
            Some(130),
        ),
        (
            "trace",
            &format!("{MOCK} --delay 1m"),
            "\n> ",
            Some("KILL"),
            None,
        ),
        ("proxy", "sleep 600", "", Some("TERM"), Some(0)),
        ("proxy", MOCK, "listening", Some("INT"), Some(0)),
        ("proxy", MOCK, "listening", Some("KILL"), None),
        ("ui", MOCK, "listening", Some("QUIT"), Some(0)),
        ("ui", MOCK, "listening", Some("KILL"), None),
    ] {
        let lab = Lab::new();
        lab.start_script("mkfifo pipe", &[]).finish().exits(0);
        let (_socket, port) = reserved_port();
        let mut args = vec![command, "--url", &port];
        if command != "trace" {
            args.extend(["--port", "0"]);
        }
        let mut running = Running::new(starting(&lab, &args, &format!("{opening}; {agent}")));
        let path = lab.path("pipe");
        let mut pipe = call_within_deadline("the agent to start", move || {
            let mut pipe = std::fs::File::open(path).unwrap();
            pipe.read_exact(&mut [0; 3]).unwrap();
            pipe
        });
        running.wait_for(sign);
        if let Some(signal) = signal {
            running.signal(signal);
        }
        assert_eq!(running.finish().code, exit, "{command} {agent} {signal:?}");
        let read = call_within_deadline("every descendant to end", move || pipe.read(&mut [0]));
        assert_eq!(read.unwrap(), 0);
    }
}
