//! `ui --start`.

use serde_json::json;

use super::{Dashboard, each};
use crate::support::{Lab, Mock, Running, reserved_port};
use crate::taps::{AGENT, starting};

#[tokio::test]
async fn the_calls_of_a_started_agent_are_listed_beside_its_reply() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &["--text", "At noon."]);
    let (_socket, port) = reserved_port();
    let mut command = starting(&lab, &["ui", "--url", &port, "--port", "0"], AGENT);
    command.env("OPENAI_BASE_URL", &model.url);
    let dashboard = Dashboard::of(Mock::listening(Running::new(command)));

    let chat = &dashboard.get("overview").await["chats"][0]["id"];
    dashboard
        .post(
            &format!("chats/{chat}/messages"),
            json!({"text": "When?", "files": []}),
        )
        .await;
    let overview = dashboard
        .until(|overview| {
            let runs = overview["runs"].as_array().unwrap();
            runs.len() == 2 && runs.iter().all(|run| run["outcome"].is_object())
        })
        .await;
    let labels = each(&overview["runs"], "label");
    let tapped = labels
        .iter()
        .position(|label| label.ends_with("-model.jsonl"));
    let id = &overview["runs"][tapped.unwrap()]["id"];
    assert_eq!(dashboard.answer(id, "").await, "At noon.");
}
