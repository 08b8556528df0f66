//! `follow-up` against agents that all repeat the context's id, and remember more or less.

use parking_lot::Mutex;
use serde_json::json;

use crate::support::{Canned, Lab, event};

/// Makes the reply from the message, the earlier ones of its context, and those of all contexts.
type Mind = fn(&str, &str, &str) -> String;

fn agent(mind: Mind) -> Canned {
    let heard = Mutex::new(Vec::<(String, String)>::new());
    Canned::agent(move |exchange| {
        let message = &exchange.body["message"];
        let text = message["parts"][0]["text"].as_str().unwrap().to_owned();
        let new_context = message["messageId"].as_str().unwrap();
        let context = message["contextId"]
            .as_str()
            .unwrap_or(new_context)
            .to_owned();
        let mut heard = heard.lock();
        let in_context = heard.iter().filter(|(id, _)| *id == context);
        let own: String = in_context.map(|(_, text)| text.as_str()).collect();
        let all: String = heard.iter().map(|(_, text)| text.as_str()).collect();
        let parts = json!([{"text": mind(&text, &own, &all)}]);
        let reply =
            json!({"messageId": "m", "contextId": context, "role": "ROLE_AGENT", "parts": parts});
        heard.push((context, text));
        exchange.stream().write(event(json!({"message": reply})));
    })
}

/// Answers a question with the word in `memory` that has a digit, as a model would.
fn recall(message: &str, memory: &str) -> String {
    let word = memory
        .split(' ')
        .find(|word| word.contains(char::is_numeric));
    match word {
        _ if !message.contains('?') => "Fine.".to_owned(),
        Some(word) => format!("It was **{}**", word.to_uppercase()),
        None => "You never told me one.".to_owned(),
    }
}

#[test]
fn only_an_agent_that_gives_the_word_back_passes() {
    let cases: [(Mind, &str, &str); 6] = [
        (|text, own, _| recall(text, own), "pass", "recalled a word"),
        (
            |text, own, _| format!("{own} {text}"),
            "pass",
            "recalled a word",
        ),
        (|text, _, _| recall(text, ""), "warn", "but forgot"),
        (|text, _, all| recall(text, all), "warn", "share a memory"),
        (|text, _, _| format!("You said: {text}"), "skip", "echoes"),
        (|_, _, _| "It is sunny.".to_owned(), "skip", "says the same"),
    ];
    let lab = Lab::new();
    for (mind, outcome, says) in cases {
        let agent = agent(mind);
        let done = lab.run(&[
            "probe",
            &agent.url,
            "-m",
            "Hi",
            "--only",
            "follow-up",
            "-o",
            "json",
        ]);
        assert_eq!(
            done.says(says).json()["probes"][0]["outcome"],
            outcome,
            "{says}"
        );
    }
}

#[test]
fn a_script_that_knows_only_the_prompt_is_not_blamed() {
    let lab = Lab::new();
    lab.write(
        "strict.yaml",
        "replies: [{when: {equals: Hi}, steps: [{say: Hello.}]}]",
    );
    let mock = lab.mock(&["strict.yaml"]);
    lab.run(&[
        "probe",
        &mock.url,
        "-m",
        "Hi",
        "--only",
        "stored-task,follow-up",
    ])
    .exits(0)
    .says("memory cannot be tested");
}
