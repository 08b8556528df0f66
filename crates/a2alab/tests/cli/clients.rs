//! `--clients`, and what our own agents give each client.

use serde_json::Value;

use crate::support::{ANSWER, Lab, rules};

const ON_0_3: [&str; 4] = ["hi", "--clients", "--a2a-version", "0.3"];

fn traced(lab: &Lab, url: &str) -> Value {
    lab.run(&[&["trace", url, "-o", "json"][..], &ON_0_3].concat())
        .first_run()
}

/// Returns the clients whose text is not the answer.
fn without_the_answer(run: &Value) -> Vec<&str> {
    let views = run["clients"].as_array().unwrap().iter();
    views
        .filter(|view| view["text"].as_str().map(str::trim) != run["answer"].as_str())
        .map(|view| view["client"].as_str().unwrap())
        .collect()
}

#[test]
fn serve_gives_the_answer_to_all_but_a_client_that_joins_everything() {
    let lab = Lab::new();
    lab.write(
        "host.yaml",
        "model: {script: {replies: [{chunks: [It is, ' cold.']}]}}",
    );
    let agent = lab.server("serve", &["host.yaml"]);
    let run = traced(&lab, &agent.url);
    assert_eq!(
        (run["answer"].as_str(), rules(&run)),
        (Some("It is cold."), vec![])
    );
    assert_eq!(without_the_answer(&run), ["join-everything"]);
}

#[test]
fn the_plain_pieces_of_the_mock_are_misread_only_by_the_frameworks() {
    let lab = Lab::new();
    let run = traced(&lab, &lab.mock(&[]).url);
    assert_eq!(
        (run["answer"].as_str(), rules(&run)),
        (Some(ANSWER), vec![])
    );
    assert_eq!(without_the_answer(&run), ["adk", "strands"]);
}

#[test]
fn each_client_has_one_line_and_a_text_is_quoted_once() {
    let lab = Lab::new();
    lab.write(
        "ask.yaml",
        "replies: [{steps: [{chunks: [I found, ' two.']}, {say: Bergen, artifact: b}, {ask: Which?}]}]",
    );
    let mock = lab.mock(&["ask.yaml"]);
    lab.run(&[&["trace", &mock.url][..], &ON_0_3].concat())
        .says("  python-1         the answer\n")
        .says("  only-artifacts   the answer; it hides the question\n")
        .says("  last-artifact    other text; it hides the question\n  │ Bergen\n")
        .says("  adk              nothing; it fails, because a tool cannot pass on a question");
    lab.run(&[&["trace", &mock.url, "-o", "markdown"][..], &ON_0_3].concat())
        .says("it hides the question");

    let mock = lab.mock(&["--fault", "artifact-per-chunk"]);
    lab.run(&[&["trace", &mock.url][..], &ON_0_3].concat())
        .says("  last-artifact    other text\n  │ fjord.\n")
        .says("  adk              the same as last-artifact\n")
        .says("  strands          the answer, with other line breaks\n");
}
