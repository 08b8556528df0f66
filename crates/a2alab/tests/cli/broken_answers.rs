//! Answers that pass for whole ones, and events that come twice, as `check` reports them.

use serde_json::{Value, json};

use crate::support::{Lab, rules};

fn checked(events: &[Value], flags: &[&str], exit: i32) -> Value {
    let lab = Lab::new();
    let body: String = events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect();
    lab.write("reply.sse", body);
    let arguments = [&["check", "reply.sse", "-o", "json"], flags].concat();
    lab.run(&arguments).exits(exit).first_run()
}

#[test]
fn a_models_token_limit_is_named_though_its_last_sentence_is_whole() {
    let reply = |reason: &str| {
        let choice =
            json!({"index": 0, "delta": {"content": "It is cold."}, "finish_reason": reason});
        [json!({"object": "chat.completion.chunk", "choices": [choice]})]
    };
    let cut = checked(&reply("length"), &[], 0);
    assert_eq!(rules(&cut), ["answer-cut-short"]);
    assert!(
        cut["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("token limit")
    );
    assert_eq!(checked(&reply("stop"), &[], 0)["findings"], json!([]));
}

#[test]
fn double_delivery_fails_the_run_unless_it_or_its_effect_is_allowed() {
    let task =
        json!({"task": {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}});
    let artifact = json!({"artifactId": "a", "parts": [{"text": "Oslo"}]});
    let chunk = json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact}});
    let status = json!({"state": "TASK_STATE_COMPLETED"});
    let end = json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}});
    let events = [task, chunk.clone(), chunk, end.clone(), end];

    assert_eq!(rules(&checked(&events, &[], 1)), ["repeated-chunk"]);
    let allowed = checked(&events, &["--allow", "repeated-chunk"], 0);
    assert_eq!(allowed["findings"], json!([]));
    let as_before = checked(&events, &["--allow", "event-after-terminal"], 0);
    assert_eq!(as_before["findings"][0]["severity"], "warning");
}
