//! What every command takes for the answer of a task that failed, was rejected or was canceled.

use serde_json::{Value, json};

use crate::support::{Canned, Lab, Running, chunk, event, task};
use crate::ui::Dashboard;

/// Returns an event that moves the task "t" to `state`, with a message unless `text` is empty.
pub fn status(state: &str, text: &str) -> String {
    let mut status = json!({"state": format!("TASK_STATE_{}", state.to_uppercase())});
    if !text.is_empty() {
        let id = format!("about {text}");
        status["message"] =
            json!({"messageId": id, "role": "ROLE_AGENT", "parts": [{"text": text}]});
    }
    event(json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}))
}

async fn assert_all_answer(working: &[&str], state: &str, reason: &str, answer: &str) {
    let mut body = task();
    body.extend(working.iter().map(|text| status("working", text)));
    body += &status(state, reason);
    let agent = Canned::agent(move |exchange| _ = exchange.stream().write(&body));
    let lab = Lab::new();

    let traced = lab.run(&["trace", &agent.url, "Hi", "--save", "t.jsonl", "-o", "json"]);
    let checked = lab.run(&["check", "t.jsonl", "-o", "json"]);
    let sent = lab.run(&["send", &agent.url, "Hi", "--stream", "-o", "json"]);
    let dashboard = Dashboard::start(&lab, &["t.jsonl", "--url", &agent.url]);
    assert_eq!(dashboard.answer(&json!(1), "").await, answer);

    let reason = if reason.is_empty() {
        Value::Null
    } else {
        reason.into()
    };
    for result in [traced.first_run(), checked.first_run(), sent.json()] {
        assert_eq!(
            json!([result["answer"], result["state"], result["status_message"]]),
            json!([answer, state, reason])
        );
    }

    let expect = json!({"state": state, "answer": {"equals": answer}});
    let case = json!({"name": "a", "send": "Hi", "expect": expect, "allow": ["task-failed"]});
    lab.write(
        "a2alab.yaml",
        json!({"agent": agent.url, "cases": [case]}).to_string(),
    );
    Running::new(crate::suite::command(&lab, &[]))
        .finish()
        .exits(0);
}

#[tokio::test]
async fn a_progress_note_is_not_the_answer() {
    for state in ["failed", "rejected", "canceled"] {
        for reason in ["", "The timetable is gone."] {
            assert_all_answer(&["Reading the timetable..."], state, reason, "").await;
        }
    }
}

#[tokio::test]
async fn an_answer_that_was_being_streamed_in_statuses_is_kept() {
    let working = ["Reading the timetable...", "The", " ferry", " leaves"];
    assert_all_answer(&working, "failed", "No quota.", "The ferry leaves").await;
}

/// Streams half an answer, and then flags it and the failure as errors, as Google ADK does when its
/// model stops at the token limit.
fn agent_that_takes_its_text_back() -> Canned {
    let flag = json!({"adk_error_code": "MAX_TOKENS"});
    let artifact =
        json!({"artifactId": "a", "parts": [{"text": "The ferry leaves"}], "metadata": flag});
    let reason = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Out of tokens"}], "metadata": flag});
    let status = json!({"state": "TASK_STATE_FAILED", "message": reason});
    let marks = json!({"adk_app_name": "ferry"});
    let stored = json!({"task": {"id": "t", "contextId": "c", "status": status, "artifacts": [artifact], "metadata": marks}});
    let body = task()
        + &chunk("The ferry leaves")
        + &event(
            json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact, "lastChunk": true, "metadata": marks}}),
        )
        + &event(json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}));
    Canned::agent(move |exchange| {
        if exchange.head.contains(":stream") {
            exchange.stream().write(&body);
        } else {
            exchange.json(200, &stored);
        }
    })
}

#[test]
fn text_that_a_failing_agent_takes_back_is_shown_but_is_no_answer() {
    let agent = agent_that_takes_its_text_back();
    let lab = Lab::new();
    lab.run(&["trace", &agent.url, "Hi"])
        .exits(1)
        .says("On screen when the task failed  16 characters\n  │ The ferry leaves")
        .says("Status message\n  │ Out of tokens");
    let traced = lab.run(&["trace", &agent.url, "Hi", "-o", "json"]);
    let sent = lab.run(&["send", &agent.url, "Hi", "-o", "json"]);
    for result in [traced.first_run(), sent.json()] {
        assert_eq!(
            json!([
                result["answer"],
                result["text_before_failure"],
                result["status_message"]
            ]),
            json!(["", "The ferry leaves", "Out of tokens"])
        );
    }
    lab.run(&["send", &agent.url, "Hi"])
        .exits(1)
        .says_on_stderr("had got this far:\nThe ferry leaves")
        .says_on_stderr("the task failed: Out of tokens");
}
