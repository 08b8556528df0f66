//! `ui --start`.

use serde_json::json;

use super::{Dashboard, each};
use crate::support::{Lab, Mock, Running, reserved_port};
use crate::taps::{AGENT, starting};

#[tokio::test]
async fn the_calls_of_a_started_agent_are_joined_to_its_reply() {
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
            runs.len() == 2 && runs[0]["trace"].is_object()
        })
        .await;
    let (request, call) = (&overview["runs"][0], &overview["runs"][1]);
    assert_eq!(call["parent"], request["id"]);
    assert_eq!(dashboard.answer(&call["id"], "").await, "At noon.");
    let detail = dashboard.get(&format!("runs/{}", call["id"])).await;
    assert_eq!(each(&detail["trace"]["calls"], "service")[1..], ["model"]);
    let path = format!("runs/{}/word?before=At+&after=noon.", request["id"]);
    let source = dashboard.get(&path).await;
    assert_eq!(
        (&source["word"], &source["run"]),
        (&json!("noon"), &call["id"])
    );
}
