//! `test --record`, its replay, `mock-llm DIR` and `init --start`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{command, outcomes, test};
use crate::support::{Canned, Done, Lab, Mock, Running, http_client, refusing_address, testdata};
use crate::taps::{AGENT, starting};

const KEY: &str = "sk-made-up-4f9a1c7e2b8d6053";
const MODEL_SCRIPT: &str = r#"
replies:
  - {when: {tool_result: true}, text: You can go to Oslo.}
  - when: {contains: ferry}
    tool_calls:
      - {name: a2a__sub__chat, arguments: {prompt: Look up the ferry}}
      - {name: a2a__sub__chat, arguments: {prompt: Look up the fare}}
  - {when: {contains: Hello}, text: First., times: 1}
  - {when: {contains: Hello}, text: Second., times: 1}
  - {text: "You said {{user_text}}.", times: always}
"#;

/// A model and a peer that run by themselves, as the real ones do.
struct RealServices {
    model: Mock,
    sub: Mock,
}

impl RealServices {
    fn start(lab: &Lab) -> Self {
        lab.write("model.yaml", MODEL_SCRIPT);
        Self {
            model: lab.server("mock-llm", &["model.yaml", "--api-key", KEY]),
            sub: lab.mock(&[]),
        }
    }

    fn record(&self, lab: &Lab, flags: &[&str]) -> Done {
        let urls = [
            format!("model={}", self.model.url),
            format!("sub={}", self.sub.url),
        ];
        let args = [&["--record", "--var", &urls[0], "--var", &urls[1]], flags].concat();
        let mut command = command(lab, &args);
        command.env("OPENAI_API_KEY", KEY);
        Running::new(command).finish()
    }
}

/// Writes a suite whose services, unless `--var` says otherwise, are at `nowhere`.
fn write_suite(lab: &Lab, nowhere: &str, cases: Value) {
    let script = r#"echo "instructions: $3" > "$HOME/a.yaml"
        exec "$0" serve "$HOME/a.yaml" --port $PORT --model m --model-url "$1" --peer "sub=$2""#;
    let suite = json!({
        "vars": {"model": nowhere, "sub": nowhere, "system": "Answer briefly."},
        "services": {
            "model": {"url": "${model}/v1", "recording": "recordings/model"},
            "sub": {"url": "${sub}", "recording": "recordings/sub"},
            "front": {
                "command": ["sh", "-c", script, "${a2alab}", "${model.url}", "${sub.url}", "${system}"],
                "replay_env": {"OPENAI_API_KEY": "none"},
            },
        },
        "cases": cases,
    });
    lab.write("a2alab.yaml", format!("{suite:#}"));
}

fn cases() -> Value {
    let greets = |name: &str, answer: &str| {
        json!({"name": name, "steps": [
            {"send": "Hello", "expect": {"answer": {"equals": answer}}},
            {"send": "Go on", "expect": {"answer": {"equals": "You said Go on."}}},
        ]})
    };
    json!([
        {"name": "ferry", "steps": [
            {"send": "When is the ferry?", "expect": {"answer": {"contains": "Oslo"}}},
            {"restart": "front"},
            {"send": "Thanks", "expect": {"answer": {"contains": "Thanks"}}},
        ]},
        greets("first greeting", "First."),
        greets("second greeting", "Second."),
    ])
}

/// Returns the content of every file of the recordings, by its name.
fn stored(lab: &Lab) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for folder in ["recordings/model", "recordings/sub"] {
        for entry in lab.path(folder).read_dir().unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            files.insert(name, std::fs::read_to_string(entry.path()).unwrap());
        }
    }
    files
}

/// Records the cases. The server that is returned stands where the suite's services would be.
fn recorded() -> (Lab, Canned) {
    let lab = Lab::new();
    let nowhere = Canned::new(|exchange| exchange.json(500, &json!({})));
    write_suite(&lab, &nowhere.url, cases());
    RealServices::start(&lab)
        .record(&lab, &[])
        .exits(0)
        .says("recorded 7 calls to model");
    (lab, nowhere)
}

#[test]
fn a_replay_passes_in_any_order_with_no_key_and_reaches_no_service() {
    let (lab, nowhere) = recorded();
    for flags in [
        &[][..],
        &["--jobs", "3"],
        &["--filter", "second"],
        &["--repeat", "2"],
    ] {
        test(&lab, flags).exits(0).never_says("unused");
    }
    assert_eq!(nowhere.requests(), [""; 0]);
    assert!(stored(&lab).values().all(|file| !file.contains(&KEY[8..])));
    lab.run(&["check", "recordings/model"]).exits(0);
}

#[test]
fn a_changed_prompt_fails_with_its_diff_whatever_the_case_expects() {
    let (lab, nowhere) = recorded();
    test(&lab, &["--var", "system=Answer kindly."])
        .exits(1)
        .says("$.messages[0].content: \"Answer [-briefly.-]{+kindly.+}\"")
        .says("record again with `a2alab test a2alab.yaml --record`")
        .says("7 recordings of model in recordings/model went unused");

    let mut changed = cases();
    changed[0] = json!({"name": "new", "send": "Something new", "known_failure": "it fails"});
    changed[2] = json!({"name": "bears it", "send": "Other news", "expect": {"state": "failed"}});
    write_suite(&lab, &nowhere.url, changed);
    let done = test(&lab, &["--jobs", "3", "-o", "json"]).exits(1);
    assert_eq!(outcomes(&done), ["fail", "pass", "fail"]);
    assert_eq!(nowhere.requests(), [""; 0]);
}

#[test]
fn ignore_lets_a_text_differ() {
    let (lab, _nowhere) = recorded();
    let mut suite: Value = serde_json::from_str(&lab.read("a2alab.yaml")).unwrap();
    suite["services"]["model"]["ignore"] = json!(["seed", {"regex": "briefly|kindly"}]);
    lab.write("a2alab.yaml", suite.to_string());
    test(&lab, &["--var", "system=Answer kindly."]).exits(0);
    test(&lab, &["--var", "system=Reply kindly."]).exits(1);
}

#[test]
fn recording_again_changes_only_the_files_of_what_changed() {
    let (lab, nowhere) = recorded();
    lab.write("recordings/model/README.md", "Kept.");
    let before = stored(&lab);
    RealServices::start(&lab)
        .record(&lab, &[])
        .exits(0)
        .says("0 written, 7 unchanged, 0 removed");
    assert_eq!(stored(&lab), before);

    let mut changed = cases();
    changed[0]["steps"][2] = json!({"send": "Many thanks"});
    changed.as_array_mut().unwrap().pop();
    write_suite(&lab, &nowhere.url, changed);
    let of_case = |case: &str| {
        Vec::from_iter(
            stored(&lab)
                .into_iter()
                .filter(|(name, _)| name.starts_with(case)),
        )
    };
    let first = of_case("first");
    RealServices::start(&lab)
        .record(&lab, &["--filter", "ferry"])
        .exits(0);
    assert_eq!(of_case("second").len(), 2);
    RealServices::start(&lab).record(&lab, &[]).exits(0);
    assert_eq!((of_case("first"), of_case("second")), (first, vec![]));
    assert_eq!(lab.read("recordings/model/README.md"), "Kept.");
    test(&lab, &[]).exits(0).never_says("unused");
}

#[test]
fn a_run_whose_calls_fail_changes_no_folder() {
    let (lab, _nowhere) = recorded();
    let before = stored(&lab);
    let (_socket, refusing) = refusing_address();
    let mut real = RealServices::start(&lab);
    real.model = lab.server("mock-llm", &["--api-key", "another"]);
    real.record(&lab, &[])
        .exits(1)
        .says_on_stderr("nothing was recorded: in model")
        .says_on_stderr("HTTP 401");
    real.model.url = refusing;
    real.record(&lab, &["--filter", "first"])
        .exits(1)
        .says_on_stderr("got no response");
    assert_eq!(stored(&lab), before);
}

#[test]
fn a_file_that_is_cut_short_is_named() {
    let (lab, _nowhere) = recorded();
    let (name, content) = stored(&lab)
        .into_iter()
        .find(|(name, _)| name.contains(".model."))
        .unwrap();
    let (start, _end) = content.trim_end().rsplit_once('\n').unwrap();
    lab.write(&format!("recordings/model/{name}"), start);
    test(&lab, &[])
        .exits(2)
        .says_on_stderr(&format!("{name} is cut short"));
}

#[test]
fn a_recording_that_no_tap_would_use_is_refused() {
    let lab = Lab::new();
    for (service, env, message) in [
        (
            "{url: '1', recording: r}",
            "${model.port}",
            "no other service is given ${model.url}",
        ),
        (
            "{url: '1', recording: r, tap: false}",
            "${model.url}",
            "it has `tap: false`",
        ),
        (
            "{mock_llm: m.yaml, recording: r}",
            "${model.url}",
            "goes with the url",
        ),
        (
            "{url: '1', recording: r, ignore: ['$[']}",
            "${model.url}",
            "nor a JSONPath",
        ),
    ] {
        let agent = format!("{{command: [x], env: {{URL: '{env}'}}}}");
        lab.write(
            "a2alab.yaml",
            format!(
                "services: {{model: {service}, agent: {agent}}}\ncases: [{{name: a, send: Hi}}]"
            ),
        );
        test(&lab, &[]).exits(2).says_on_stderr(message);
    }
}

#[test]
fn init_and_record_lead_from_a_working_agent_to_a_replay() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &["--text", "At noon."]);
    let mut init = starting(&lab, &["init"], AGENT);
    init.env("OPENAI_BASE_URL", format!("{}/v1", model.url))
        .env("OPENAI_API_KEY", KEY);
    Running::new(init)
        .finish()
        .exits(0)
        .says_on_stderr("`a2alab test --record`");
    assert!(!lab.read("a2alab.yaml").contains(KEY));
    let run = |flags: &[&str]| {
        let mut command = command(&lab, flags);
        command.env("HOME", lab.path(""));
        Running::new(command).finish()
    };
    run(&[]).exits(1).says("nothing is recorded yet");
    run(&["--record"]).exits(0);
    drop(model);
    run(&[]).exits(0);

    let with_a_key = format!("env MY_API_KEY={KEY} agent");
    let flags = [
        "init",
        "-o",
        "b.yaml",
        "--tap",
        "openai",
        "--start",
        &with_a_key,
    ];
    lab.run(&flags)
        .exits(2)
        .says_on_stderr("holds a credential")
        .never_says(KEY);
    lab.run(&["init", "-o", "b.yaml", "--start", "agent"])
        .exits(2)
        .says_on_stderr("nothing to tap");
}

#[test]
fn the_frozen_recording_replays_in_a_suite() {
    let lab = Lab::new();
    test(&lab, &[&testdata("frozen/recording-v1/a2alab.yaml")])
        .exits(0)
        .never_says("unused");
}

#[tokio::test]
async fn mock_llm_replays_a_folder_with_its_bytes_and_chunks() {
    let lab = Lab::new();
    let real = lab.server("mock-llm", &["--text", "At noon, from pier four."]);
    let mut proxy = lab.server(
        "proxy",
        &[&format!("model={}", real.url), "--save", "saved"],
    );
    let client = http_client().build().unwrap();
    let ask = async |url: &str, text: &str| {
        let body =
            json!({"model": "m", "stream": true, "messages": [{"role": "user", "content": text}]});
        let url = format!("{}/v1/chat/completions", url.trim_end_matches(" as model"));
        let mut response = client
            .post(url)
            .body(body.to_string())
            .send()
            .await
            .unwrap();
        let mut chunks = Vec::new();
        while let Some(chunk) = response.chunk().await.unwrap() {
            chunks.push(String::from_utf8(chunk.to_vec()).unwrap());
        }
        (response.status().as_u16(), chunks)
    };
    let first = ask(&proxy.url, "When?").await;
    ask(&proxy.url, "Where?").await;
    proxy.process.signal("INT");
    proxy.process.wait_for("2 calls");

    let replay = lab.server("mock-llm", &["saved"]);
    assert_eq!(ask(&replay.url, "When?").await, first);
    let (status, body) = ask(&replay.url, "When now?").await;
    assert!(
        status == 400 && body[0].contains("[-When?-]{+When now?+}"),
        "{body:?}"
    );
    replay.process.signal("INT");
    replay
        .process
        .finish()
        .says_on_stderr("no recording matches")
        .says_on_stderr("1 recording went unused");
}
