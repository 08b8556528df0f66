//! Extensions that a card requires.

use a2alab_wire::a2a::A2aVariant;
use serde_json::json;

use crate::support::{Canned, Lab, Mock, card_at};

const SCRIPT: &str = "
card:
  capabilities:
    streaming: true
    extensions:
      - {uri: 'urn:test:maps', required: true}
      - {uri: 'urn:test:optional'}
      - {uri: 'urn:test:units', required: true}
replies: [{steps: [{say: Turn left at the church.}]}]
";

fn requiring_mock(lab: &Lab) -> Mock {
    lab.write("maps.yaml", SCRIPT).mock(&["maps.yaml"])
}

#[test]
fn they_are_declared_in_every_protocol_and_a_refusal_is_put_on_the_request() {
    let lab = Lab::new();
    let mock = requiring_mock(&lab);
    for A2aVariant { version, binding } in A2aVariant::all() {
        let protocol = [
            "--a2a-version",
            version.name(),
            "--transport",
            binding.name(),
        ];
        let run = |args: &[&str]| lab.run(&[args, &["--url", &mock.url], &protocol].concat());
        let header = match version.name() {
            "1.0" => "a2a-extensions",
            _ => "x-a2a-extensions",
        };
        run(&["trace", "Where to?", "--save", "run.jsonl"]).exits(0);
        let declared = format!(r#""{header}","urn:test:maps,urn:test:units""#);
        assert!(lab.read("run.jsonl").contains(&declared), "{protocol:?}");

        run(&["send", "Where to?", "--header", &format!("{header}:")])
            .exits(1)
            .says_on_stderr("the request lacks an extension")
            .says_on_stderr("the card requires \"urn:test:maps\"")
            .never_says("agent's log");
    }
}

#[test]
fn every_command_that_sends_declares_them() {
    let lab = Lab::new();
    let mock = requiring_mock(&lab);
    let url = &mock.url;
    lab.run(&["send", url, "Where to?"])
        .exits(0)
        .says_on_stderr("requires the extension urn:test:maps");
    lab.run(&["load", url, "-m", "Where to?", "-n", "2"])
        .never_says("lacks an extension")
        .says("2 completed");
    lab.run(&["probe", url, "-m", "Where to?", "--only", "stored-task"])
        .exits(0)
        .never_says("skip ");
    let chat = lab.start(&["chat", url]).feed(b"Where to?\n");
    chat.finish().says("Turn left");
}

#[test]
fn the_users_own_extensions_are_declared_beside_them() {
    let lab = Lab::new();
    let mock = requiring_mock(&lab);
    let header = "A2A-Extensions: urn:test:optional, urn:test:units";
    lab.run(&[
        "trace",
        &mock.url,
        "Where to?",
        "--header",
        header,
        "--save",
        "run.jsonl",
    ])
    .exits(0);
    let declared = r#""urn:test:optional, urn:test:units,urn:test:maps""#;
    assert!(lab.read("run.jsonl").contains(declared));
}

#[test]
fn a_refusal_that_the_card_does_not_explain_says_what_else_to_try() {
    for (required, advice) in [
        (true, "--metadata"),
        (false, "--header 'a2a-extensions: URI'"),
    ] {
        let mut card = card_at("/");
        card["capabilities"]["extensions"] = json!([{"uri": "urn:test:pay", "required": required}]);
        let agent = Canned::with_card(card, |exchange| {
            let details = json!([{"reason": "EXTENSION_SUPPORT_REQUIRED"}]);
            let error = json!({"code": 400, "message": "Pay first", "details": details});
            exchange.json(400, &json!({"error": error}));
        });
        Lab::new()
            .run(&["send", &agent.url, "Hi"])
            .exits(1)
            .says_on_stderr(advice);
        let is_declared = agent.requests().concat().contains("a2a-extensions");
        assert_eq!(is_declared, required);
    }
}
