use a2alab::{Agent, Event, Message, State};
use serde_json::json;

use super::{as_str, envelope, get, message, planner, post, rpc, send, serve, text};
use crate::support::{Lab, within_deadline};

const RAN: &str = "4 °C in Oslo";
const DENIED: &str = "The user denied this call";

fn operation_in(line: &str) -> String {
    line.trim().rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn a_plain_send_prints_the_commands_and_returns() {
    let lab = Lab::new();
    let host = serve(&lab, &["--confirm-tools"]);
    let sent = lab
        .run(&["send", &host.url, "echo this"])
        .exits(0)
        .says_on_stderr("task subscribe");
    let waiting = lab
        .run(&["approval", "list", &host.url, "-o", "json"])
        .json()["approvals"][0]
        .clone();
    assert_eq!(
        (as_str(&waiting["tool"]), &waiting["arguments"]),
        ("echo", &json!({"prompt": "echo this"}))
    );
    let id = as_str(&waiting["id"]);
    let task = operation_in(
        &sent
            .says_on_stderr(&format!("approval approve {} {id}", host.url))
            .stderr,
    );
    lab.run(&["approval", "approve", &host.url, id]).exits(0);
    lab.run(&["task", "subscribe", &host.url, &task])
        .exits(0)
        .says("gave this: echo this");
    lab.run(&["approval", "approve", &host.url, id])
        .exits(1)
        .says_on_stderr("not found");
}

#[test]
fn a_stream_shows_the_rest_after_decisions_from_elsewhere() {
    let lab = Lab::new();
    let host = planner(&lab);
    for command in [&["send", "--stream"][..], &["chat", "--approvals", "wait"]] {
        let mut waiting = lab.start(&[command, &[&host.url, "-m", "A trip"]].concat());
        for verb in ["approve", "deny"] {
            let id = operation_in(&waiting.wait_for_note("approval approve"));
            lab.run(&["approval", verb, &host.url, &id]).exits(0);
        }
        let answer = waiting.finish().exits(0).stdout;
        assert!(
            answer.starts_with("Let me check.\n") && answer.contains(&format!("{RAN}\n{DENIED}")),
            "{answer}"
        );
        assert_eq!(answer.matches("Let me check.").count(), 1);
    }
    let mut waiting = lab.start(&["send", &host.url, "A trip", "--approvals", "wait"]);
    waiting.wait_for_note("approval approve");
    lab.run(&["approval", "reset", &host.url])
        .exits(0)
        .says("2 waiting tool calls");
    waiting.finish().exits(0).says(DENIED).never_says(RAN);
}

#[test]
fn policies_and_the_prompt_decide_each_call() {
    let lab = Lab::new();
    let host = planner(&lab);
    let run = |flags: &[&str]| {
        lab.run(&[&["send", &host.url, "A trip"], flags].concat())
            .exits(0)
    };
    run(&[
        "--approvals",
        "approve",
        "--a2a-version",
        "0.3",
        "--transport",
        "rest",
    ])
    .says(RAN)
    .says("no rooms");
    run(&["--approvals", "deny", "--stream"])
        .says(DENIED)
        .never_says(RAN);
    run(&["--approvals", "deny", "--approve-tool", "forecast"])
        .says(RAN)
        .never_says("no rooms");
    let chat = lab
        .start(&["chat", &host.url])
        .feed(b"A trip\nn\ny\nHello\n")
        .finish();
    chat.exits(0)
        .never_says(RAN)
        .says("no rooms")
        .says("Hello from the planner.");
}

#[test]
fn trace_decides_by_message_and_judges_the_rest() {
    let lab = Lab::new();
    let host = planner(&lab);
    let traced = lab
        .start(&[
            "trace",
            &host.url,
            "A trip",
            "--approvals",
            "ask",
            "-o",
            "json",
        ])
        .feed(b"y\nn\n");
    let runs = traced.finish().exits(0).json()["runs"].clone();
    assert_eq!(
        [&runs[0]["state"], &runs[1]["state"]],
        ["input-required", "completed"]
    );
    assert!(as_str(&runs[1]["answer"]).contains(&format!("{RAN}\n{DENIED}")));
    assert_eq!(
        [&runs[0]["findings"], &runs[1]["findings"]],
        [&json!([]); 2]
    );
    lab.run(&["trace", &host.url, "A trip"])
        .exits(0)
        .says_on_stderr("a2alab approval approve")
        .never_says(RAN);
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_a_task_that_waits() {
    let lab = Lab::new();
    let host = planner(&lab);
    let mut waiting = lab.start(&["send", &host.url, "A trip", "--stream"]);
    let id = operation_in(&waiting.wait_for_note("approval approve"));
    waiting.signal("INT");
    waiting.finish().exits(130);
    assert_eq!(super::tasks(&lab, &host)[0]["state"], "canceled");
    lab.run(&["approval", "approve", &host.url, &id]).exits(1);
}

#[tokio::test]
async fn the_library_decides_by_route_and_by_follow_up() {
    let lab = Lab::new();
    let host = planner(&lab);
    within_deadline("the conversation", decide_through_the_library(&host.url)).await;
}

async fn decide_through_the_library(url: &str) {
    let agent = Agent::connect(url).await.unwrap();
    let decide = async |event| {
        if let Event::Approval(call) = event {
            agent.approve(&call.id).await.unwrap();
        }
    };
    assert!(
        agent
            .stream_with("A trip", decide)
            .await
            .unwrap()
            .answer
            .contains(RAN)
    );

    let asked = agent.send("A trip").await.unwrap();
    assert_eq!(
        (asked.state, asked.attachments.len()),
        (Some(State::InputRequired), 0)
    );
    assert_eq!(asked.approvals, agent.approvals().await.unwrap());
    let unclear = agent
        .send(Message::from("yes, maybe").after(&asked))
        .await
        .unwrap();
    assert_eq!(unclear.approvals, asked.approvals);
    let denial = json!({"operation_id": asked.approvals[1].id, "approved": false});
    let one_left = agent
        .send(Message::default().data(denial).after(&asked))
        .await
        .unwrap();
    assert_eq!(one_left.approvals, asked.approvals[..1]);
    let done = agent
        .stream(Message::from("approve").after(&asked))
        .reply()
        .await
        .unwrap();
    assert!(
        done.answer.contains(&format!("{RAN}\n{DENIED}")) && done.findings.is_empty(),
        "{done:?}"
    );
}

#[tokio::test]
async fn a_repeated_yes_does_not_reach_the_next_call() {
    let lab = Lab::new();
    let config = "{tools: {t: {result: ok}}, model: {script: {replies: [{tool_calls: [{name: t}], times: always}]}}}";
    let host = serve(
        lab.write("host.yaml", config),
        &["host.yaml", "--confirm-tools"],
    );
    let mut yes = message("yes", "yes");
    yes["message"]["taskId"] =
        rpc(&host, "SendMessage", message("m", "Go")).await["task"]["id"].clone();
    let second_round = rpc(&host, "SendMessage", yes.clone()).await;
    assert_eq!(
        second_round["task"]["status"]["state"],
        "TASK_STATE_INPUT_REQUIRED"
    );
    assert_eq!(rpc(&host, "SendMessage", yes).await, second_round);
}

#[tokio::test]
async fn the_routes_answer_as_novas_do_but_not_to_another_site() {
    let lab = Lab::new();
    let host = planner(&lab);
    let asked = send(&lab, &host, &["A trip"]);
    let id = as_str(&asked["approvals"][0]["id"]);
    let validate = || {
        post(
            &host.url,
            "/operation/validate",
            json!({"operation_id": id}),
        )
    };
    let mut yes = message("m", "yes");
    yes["message"]["taskId"] = asked["task_id"].clone();
    let foreign = [
        validate().header("origin", "https://other.invalid"),
        validate().header("origin", "null"),
        validate()
            .header("origin", "http://other.invalid")
            .header("host", "other.invalid"),
        validate().header("sec-fetch-site", "cross-site"),
        post(&host.url, "/", envelope("SendMessage", yes))
            .header("origin", "https://other.invalid"),
    ];
    for request in foreign {
        assert_eq!(text(request).await.0, 403);
    }
    assert_eq!(
        text(post(&host.url, "/operation/validate", "{")).await.0,
        400
    );
    assert_eq!(
        get(&host, "/operation/list").await["operations"]
            .as_array()
            .unwrap()
            .len(),
        2
    );

    let frame = |words: String| (200, format!("data: {}\n\n", json!({"message": words})));
    let twins = (0..4)
        .map(|_| text(validate().header("content-type", "application/x-www-form-urlencoded")));
    let mut replies = futures_util::future::join_all(twins).await;
    replies.sort();
    assert_eq!(replies[0], frame(format!("✅ Operation {id} validated")));
    assert!(
        replies[1..]
            .iter()
            .all(|reply| *reply == frame(format!("❌ Operation {id} not found")))
    );
    let reset = text(post(&host.url, "/operation/reset", "").header("origin", &host.url)).await;
    assert_eq!(
        reset,
        frame("🔄 All pending operations cancelled (1 operations)".to_owned())
    );
}
