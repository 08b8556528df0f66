//! Services that are real processes.

use std::io::Read;

use serde_json::{Value, json};

use super::{command, outcomes, test};
use crate::support::{Lab, Running, call_within_deadline};

/// Writes a suite whose agent is this shell script, with the binary in `$0`.
fn shell(script: &str, service: Value, cases: Value) -> Lab {
    let lab = Lab::new();
    let mut agent = json!({"command": ["sh", "-c", script, "${a2alab}"]});
    agent
        .as_object_mut()
        .unwrap()
        .extend(service.as_object().unwrap().clone());
    lab.write(
        "a2alab.yaml",
        format!(
            "{:#}",
            json!({"services": {"agent": agent}, "cases": cases})
        ),
    );
    lab
}

fn greeting() -> Value {
    json!([{"name": "a", "send": "Hi"}])
}

#[test]
fn a_service_that_cannot_start_fails_with_its_output() {
    let lab = shell("echo No module named agent; exit 7", json!({}), greeting());
    let done = test(&lab, &["-o", "json"])
        .exits(1)
        .says("No module named agent")
        .says("exit status: 7");
    assert_eq!(outcomes(&done), ["fail", "skip"]);
    let with =
        |command: Value| test(&shell("", json!({"command": command}), greeting()), &[]).exits(1);
    with(json!(["no-such-program"])).says("cannot run \"no-such-program\"");
    with(json!(["python agent.py"])).says("each word as an item");
}

#[test]
fn a_service_gets_a_port_that_the_system_gives_to_nobody_else() {
    let script = "echo $PORT > port; exec \"$0\" mock --port $PORT";
    let lab = shell(script, json!({}), greeting());
    test(&lab, &[]).exits(0);
    // The ports that Linux hands out begin here, and those of other systems later.
    assert!(lab.read("port").trim().parse::<u16>().unwrap() < 32_768);
}

#[test]
fn a_service_that_dies_fails_its_case_and_skips_the_rest() {
    let script = "\"$0\" mock --port $PORT --delay 1m & until \"$0\" task list $PORT | grep -q working; do :; done; echo Out of memory";
    let lab = shell(
        script,
        json!({}),
        json!([{"name": "a", "send": "Hi"}, {"name": "b", "send": "Hi"}]),
    );
    let done = test(&lab, &["-o", "json"])
        .exits(1)
        .says("to keep running")
        .says("Out of memory");
    assert_eq!(outcomes(&done), ["fail", "skip"]);
}

#[test]
fn readiness_can_wait_for_a_path_or_a_line() {
    let mock = "exec \"$0\" mock --port $PORT";
    for ready in [
        json!({"http": "/.well-known/agent-card.json"}),
        json!({"log": "listening on"}),
    ] {
        test(&shell(mock, json!({"ready": ready}), greeting()), &[]).exits(0);
    }
    for ready in [
        json!({"http": "/missing", "timeout": "300ms"}),
        json!({"log": "never", "timeout": "300ms"}),
    ] {
        test(&shell(mock, json!({"ready": ready}), greeting()), &[])
            .exits(1)
            .says("not ready after");
    }
}

#[test]
fn a_variable_is_one_argument_and_the_home_is_temporary() {
    let lab = Lab::new();
    let script =
        "printf '%s|%s|%s' \"$1\" \"$WORD\" \"$HOME\" > seen; exec \"$0\" mock --port $PORT";
    let agent = json!({"command": ["sh", "-c", script, "${a2alab}", "${word}"], "env": {"WORD": "${word}"}});
    let suite = json!({"vars": {"word": ""}, "services": {"agent": agent}, "cases": greeting()});
    let word = "a b; $(touch planted) *";
    test(
        lab.write("a2alab.yaml", suite.to_string()),
        &["--var", &format!("word={word}")],
    )
    .exits(0);
    let seen = lab.read("seen");
    let home = seen.strip_prefix(&format!("{word}|{word}|")).unwrap();
    assert!(
        home.ends_with("homes/agent") && !lab.path(home).exists() && !lab.path("planted").exists()
    );
}

#[test]
fn a_credential_in_a_log_is_masked_in_the_report() {
    let lab = shell(
        "echo key: $MODEL_API_KEY",
        json!({"env": {"MODEL_API_KEY": "a-planted-value"}}),
        greeting(),
    );
    test(&lab, &["-o", "json"])
        .exits(1)
        .says("key: ***")
        .never_says("a-planted-value");
}

#[test]
fn a_restart_shows_which_agent_loses_its_tasks() {
    let cases =
        json!([{"name": "a", "steps": [{"send": "Hi"}, {"restart": "agent"}, {"get_task": true}]}]);
    test(
        &shell("exec \"$0\" serve --port $PORT", json!({}), cases.clone()),
        &[],
    )
    .exits(0);
    test(
        &shell("exec \"$0\" mock --port $PORT", json!({}), cases),
        &[],
    )
    .exits(1)
    .says("not found");
}

#[test]
fn a_request_that_the_model_script_does_not_cover_is_named() {
    let lab = Lab::new();
    let agent = [
        "${a2alab}",
        "serve",
        "--port",
        "${agent.port}",
        "--model-url",
        "${model.url}/v1",
        "--model",
        "m",
    ];
    let model = json!({"replies": [{"when": {"contains": "Hi"}, "text": "Hello."}]});
    let cases = json!([
        {"name": "a", "steps": [{"send": "Hi"}, {"received": {"service": "model", "count": 1, "contains": "Hi"}}]},
        {"name": "b", "send": "Bye", "expect": {"state": "failed"}},
    ]);
    let suite = json!({"services": {"model": {"mock_llm": model}, "agent": {"command": agent}}, "cases": cases});
    let done = test(lab.write("a2alab.yaml", suite.to_string()), &["-o", "json"])
        .says("to cover every request");
    assert_eq!(outcomes(&done), ["pass", "fail"]);
}

/// Every descendant holds a pipe open, so reading it ends only when the last one has.
#[test]
fn no_descendant_outlives_the_run() {
    let stray = if cfg!(target_os = "linux") {
        "setsid sleep 600 & setsid env -i sleep 600 & (setsid sleep 600 &);"
    } else {
        ""
    };
    let script = format!(
        "exec 3>pipe; trap '' TERM; sleep 600 & {stray} echo up >&3; \"$0\" mock --port $PORT $FLAGS"
    );
    // Under `nohup`, the binary inherits that SIGHUP is ignored.
    let hangup = Lab::new().start_script("kill -HUP $$", &[]).finish();
    let hangup = if hangup.code.is_none() { "HUP" } else { "TERM" };
    for (flags, args, signal, exit) in [
        ("", &[][..], None, Some(0)),
        ("--fault task-failed", &[], None, Some(1)),
        ("--delay 1m", &["--timeout", "300ms"], None, Some(5)),
        ("--delay 1m", &[], Some("INT"), Some(130)),
        ("--delay 1m", &[], Some("TERM"), Some(130)),
        ("--delay 1m", &[], Some("QUIT"), Some(130)),
        ("--delay 1m", &[], Some(hangup), Some(130)),
        ("--delay 1m", &[], Some("ABRT"), None),
        ("--delay 1m", &[], Some("KILL"), None),
    ] {
        let lab = shell(&script, json!({"env": {"FLAGS": flags}}), greeting());
        lab.start_script("mkfifo pipe", &[]).finish().exits(0);
        let running = Running::new(command(&lab, args));
        let path = lab.path("pipe");
        let mut pipe = call_within_deadline("the service to start", move || {
            let mut pipe = std::fs::File::open(path).unwrap();
            pipe.read_exact(&mut [0; 3]).unwrap();
            pipe
        });
        if let Some(signal) = signal {
            running.signal(signal);
        }
        assert_eq!(running.finish().code, exit, "{flags} {signal:?}");
        let read = call_within_deadline("every descendant to end", move || pipe.read(&mut [0]));
        assert_eq!(read.unwrap(), 0);
    }
}
