//! The rules on cards: their pages, their levels, and their findings in every format.

use a2alab_check::rules::cards;
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Lab, rules};

/// Writes a valid card with a public address and no TLS, and one that also lacks its version.
fn lab_with_cards() -> Lab {
    let interface = json!({"url": "http://agent.example.com/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    let mut card = json!({
        "name": "<script>Desk</script>",
        "description": "Answers.",
        "supportedInterfaces": [interface],
        "capabilities": {},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "a", "name": "A", "description": "Talks.", "tags": ["a"]}],
    });
    let lab = Lab::new();
    lab.write("invalid.json", card.to_string());
    card["version"] = json!("1");
    lab.write("valid.json", card.to_string());
    lab
}

#[test]
fn every_rule_has_a_page_and_is_listed() {
    let lab = Lab::new();
    let list = lab.run(&["explain"]).says("Agent cards").stdout;
    for rule in cards::ALL {
        assert!(list.contains(rule.id), "{}", rule.id);
        lab.run(&["explain", rule.id]).exits(0).says("Fix");
    }
    lab.run(&["explain", "card-bad-uri"])
        .exits(2)
        .says_on_stderr("did you mean \"card-bad-url\"");
}

#[test]
fn allow_and_deny_change_the_exit_code_but_not_what_is_valid() {
    let lab = lab_with_cards();
    let cases: [(&str, &[&str], i32, &[&str]); 6] = [
        ("valid.json", &[], 0, &["card-plain-http"]),
        (
            "valid.json",
            &["--deny", "warnings"],
            1,
            &["card-plain-http"],
        ),
        (
            "valid.json",
            &["--deny", "card-plain-http"],
            1,
            &["card-plain-http"],
        ),
        (
            "valid.json",
            &["--deny", "warnings", "--allow", "card-plain-http"],
            0,
            &[],
        ),
        (
            "invalid.json",
            &["--allow", "card-plain-http"],
            1,
            &["card-missing-field"],
        ),
        (
            "invalid.json",
            &["--allow", "card-missing-field"],
            0,
            &["card-plain-http"],
        ),
    ];
    for (file, flags, code, found) in cases {
        let report = lab
            .run(&[&["card", file, "-o", "json"], flags].concat())
            .exits(code)
            .json();
        assert_conforms("card", &report);
        assert_eq!(rules(&report), found, "{flags:?}");
        assert_eq!(report["valid"], file == "valid.json");
    }
    lab.run(&["card", "valid.json", "--deny", "warnings"])
        .says("failed: valid as A2A 1.0, 1 error");
    lab.run(&["card", "valid.json", "--allow", "stall"])
        .exits(2)
        .says_on_stderr("judges traffic");
    lab.run(&["check", "valid.json", "--allow", "card-bad-url"])
        .exits(2)
        .says_on_stderr("only `a2alab card`");
}

#[test]
fn every_format_has_the_findings() {
    let lab = lab_with_cards();
    let files = ["r.txt", "r.json", "r.md", "r.html", "r.xml", "r.sarif"];
    let outputs: Vec<_> = files.iter().flat_map(|file| ["-o", file]).collect();
    for (card, code) in [("valid.json", 0), ("invalid.json", 1)] {
        lab.run(&[&["card", card], &outputs[..]].concat())
            .exits(code);
        for file in files {
            assert!(lab.read(file).contains("card-plain-http"), "{file}");
        }
        assert_eq!(lab.read("r.xml").contains("<failure"), code == 1);
        assert!(!lab.read("r.html").contains("<script>Desk"));
    }
    let sarif: Value = serde_json::from_str(&lab.read("r.sarif")).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(run["results"][0]["level"], "error");
    assert_eq!(
        run["tool"]["driver"]["rules"][0]["id"],
        "card-missing-field"
    );
}
