use a2alab_wire::a2a::A2aVariant;
use serde_json::{Value, json};

use super::{as_str, client, envelope, get, message, planner, post, rpc, send, serve, text};
use crate::generated::assert_conforms;
use crate::support::{Canned, Lab, eventually, rules, testdata};

const SLOW: &str =
    "model: {script: {replies: [{text: Never said., pace: {first_token: 10m}, times: always}]}}";

#[test]
fn answers_pass_every_rule_on_every_version_and_binding() {
    let lab = Lab::new();
    let config = std::fs::read_to_string(testdata("frozen/host-config-v1.yaml")).unwrap();
    assert_conforms(
        "host-config",
        &a2alab_check::yaml::parse(config.as_bytes()).unwrap(),
    );
    let host = serve(
        lab.write("host.yaml", config.replace("confirm_tools: true", "")),
        &["host.yaml"],
    );
    for A2aVariant { version, binding } in A2aVariant::all() {
        let flags = [
            "--a2a-version",
            version.name(),
            "--transport",
            binding.card_name(),
            "-o",
            "json",
        ];
        let run = lab
            .run(&[&["trace", &host.url, "A trip, please"], &flags[..]].concat())
            .exits(0)
            .first_run();
        assert_eq!(rules(&run), [""; 0], "{flags:?}");
        assert_eq!(
            run["answer"],
            "Let me check.\n\nI learned this: 4 °C in Oslo\nThe call failed: no rooms are left"
        );
    }
    let card = lab.run(&["card", &host.url, "-o", "json"]).exits(0).json();
    assert_eq!(
        [&card["name"], &card["skills"][0]["id"]],
        ["Trip planner", "plan"]
    );
    assert_eq!(card["findings"], json!([]));
    assert_eq!(
        lab.run(&["status", &host.url, "-o", "json"]).json()["models"][0]["name"],
        "planner"
    );
}

#[test]
fn probe_passes_with_no_warning() {
    let lab = Lab::new();
    // A model that takes a moment lets the probes cancel and subscribe.
    lab.write("paced.yaml", "model: {script: {pace: {tokens_per_second: 8}, replies: [{text: The capital of Norway is Oslo and no other town., times: always}]}}");
    let paced = serve(&lab, &["paced.yaml", "--token", "made-up-token"]);
    let plain = lab.server("serve", &["--db", ":memory:"]);
    let runs = A2aVariant::all().map(|A2aVariant { version, binding }| {
        let flags = [
            "--a2a-version",
            version.name(),
            "--transport",
            binding.card_name(),
        ];
        lab.start(
            &[
                &[
                    "probe",
                    &paced.url,
                    "--token",
                    "made-up-token",
                    "--push",
                    "-o",
                    "json",
                ],
                &flags[..],
            ]
            .concat(),
        )
    });
    let mut runs: Vec<_> = runs.collect();
    runs.push(lab.start(&["probe", &plain.url, "-o", "json"]));
    for run in runs {
        let report = run.finish().json();
        let mut probes = report["probes"].as_array().unwrap().iter();
        assert_eq!(
            probes.find(|probe| probe["outcome"] != "pass" && probe["outcome"] != "skip"),
            None
        );
    }
}

#[test]
fn a_mistake_in_the_config_or_a_flag_says_what_to_do() {
    let lab = Lab::new();
    let run = |args: &[&str]| {
        lab.run(&[&["serve", "--port", "0", "--db", "host.db"], args].concat())
            .exits(2)
    };
    let mistakes = [
        ("confirm_tool: true", "did you mean `confirm_tools`?"),
        ("version: 2", "upgrade a2alab"),
        ("tools: {a b: {result: x}}", "letters, digits"),
        ("model: {url: 'localhost:8080'}", "base URL"),
        (
            "peers: {b: {url: '1', token_env: UNSET}}",
            "the peer b: the environment variable",
        ),
    ];
    for (config, advice) in mistakes {
        lab.write("host.yaml", config);
        run(&["host.yaml"]).says_on_stderr(advice);
    }
    run(&["--peer", "8000"]).says_on_stderr("NAME=");
    run(&["--peer", "b=1", "--peer", "b=2"]).says_on_stderr("same name");
    run(&["--model-url", "http://me:hunter2@localhost:1/v1"])
        .says_on_stderr("OPENAI_API_KEY")
        .never_says("hunter2");
}

#[tokio::test]
async fn a_repeated_message_gives_the_first_task() {
    let lab = Lab::new();
    let host = serve(&lab, &[]);
    let twins = (0..8).map(|_| rpc(&host, "SendMessage", message("same", "Hello")));
    let replies = futures_util::future::join_all(twins).await;
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    assert_eq!(
        replies[0]["task"]["status"]["state"],
        "TASK_STATE_COMPLETED"
    );
    drop(host);
    let host = serve(&lab, &[]);
    assert_eq!(
        rpc(&host, "SendMessage", message("same", "Other words")).await,
        replies[0]
    );
    assert_eq!(rpc(&host, "ListTasks", json!({})).await["totalSize"], 1);
}

#[tokio::test]
async fn tasks_are_listed_by_filter_and_by_page() {
    let lab = Lab::new();
    let host = planner(&lab);
    let sent = [
        ("Hi", "a"),
        ("Hi", "b"),
        ("A trip", "a"),
        ("Hi", "a"),
        ("Hi", "a"),
    ];
    let ids = sent.map(|(text, context)| {
        send(&lab, &host, &[text, "--context-id", context])["task_id"].clone()
    });
    let listed = |page: &Value| {
        page["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["id"].clone())
            .collect::<Value>()
    };
    let mut query = json!({"contextId": "a", "status": "TASK_STATE_COMPLETED", "pageSize": 2});
    let first = rpc(&host, "ListTasks", query.clone()).await;
    assert_eq!(
        (listed(&first), &first["totalSize"]),
        (json!([ids[4], ids[3]]), &json!(3))
    );
    query["pageToken"] = first["nextPageToken"].clone();
    let second = rpc(&host, "ListTasks", query).await;
    assert_eq!(
        (listed(&second), &second["nextPageToken"]),
        (json!([ids[0]]), &json!(""))
    );
    let since = json!({"statusTimestampAfter": first["tasks"][1]["status"]["timestamp"]});
    assert_eq!(
        listed(&rpc(&host, "ListTasks", since).await),
        listed(&first)
    );
}

#[tokio::test]
async fn cancel_ends_a_task_for_its_subscribers_and_bad_requests_get_their_codes() {
    let lab = Lab::new();
    let host = serve(lab.write("host.yaml", SLOW), &["host.yaml"]);
    let mut params = message("m", "Hello");
    params["configuration"] = json!({"returnImmediately": true});
    let id = rpc(&host, "SendMessage", params).await["task"]["id"].clone();
    let mut follow_up = message("n", "More");
    follow_up["message"]["taskId"] = id.clone();
    assert_eq!(rpc(&host, "SendMessage", follow_up).await["code"], -32004);

    let stream = post(
        &host.url,
        "/",
        envelope("SubscribeToTask", json!({"id": id})),
    )
    .send()
    .await
    .unwrap();
    assert_eq!(
        rpc(&host, "CancelTask", json!({"id": id})).await["status"]["state"],
        "TASK_STATE_CANCELED"
    );
    assert!(stream.text().await.unwrap().contains("TASK_STATE_CANCELED"));
    let mut too_deep = message("deep", "Hello");
    too_deep["message"]["metadata"]["key"] = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let refused = [
        ("SendMessage", too_deep, -32602),
        ("SubscribeToTask", json!({"id": id}), -32004),
        ("GetTask", json!({"id": "none"}), -32001),
        ("CancelTask", json!({"id": "none"}), -32001),
        ("SendMessage", message("", "No id"), -32602),
        ("SendMessage", json!({}), -32602),
        ("Nope", json!({}), -32601),
    ];
    for (method, params, code) in refused {
        assert_eq!(rpc(&host, method, params).await["code"], code, "{method}");
    }
}

#[tokio::test]
async fn with_a_token_only_the_card_and_health_are_open() {
    let lab = Lab::new();
    let host = serve(&lab, &["--token", "made-up-token"]);
    assert_eq!(get(&host, "/health").await["status"], "ok");
    assert_eq!(
        get(&host, "/.well-known/agent-card.json").await["skills"][0]["id"],
        "chat"
    );
    for path in [
        "/models",
        "/operation/list",
        "/memory/messages/list",
        "/rest/tasks",
    ] {
        assert_eq!(
            text(client().get(format!("{}{path}", host.url))).await.0,
            401,
            "{path}"
        );
    }
    for path in [
        "/",
        "/operation/validate",
        "/operation/cancel",
        "/operation/reset",
        "/memory/reset",
    ] {
        assert_eq!(
            text(post(&host.url, path, "{}").bearer_auth("wrong"))
                .await
                .0,
            401,
            "{path}"
        );
    }
    assert_eq!(
        send(&lab, &host, &["Hello", "--token", "made-up-token"])["state"],
        "completed"
    );
}

#[tokio::test]
async fn a_reader_who_stops_holds_up_nobody() {
    let lab = Lab::new();
    let config = "model: {script: {replies: [{text: '{{user_text}}', times: always}]}}";
    let host = serve(lab.write("host.yaml", config), &["host.yaml"]);
    // Its frames come to 15 MB, which no socket buffers.
    let long = message("m", &"word ".repeat(60_000));
    let words = 60_000;
    let unread = post(
        &host.url,
        "/",
        envelope("SendStreamingMessage", long.clone()),
    )
    .send()
    .await
    .unwrap();
    let same = rpc(&host, "SendMessage", long).await;
    assert_eq!(
        as_str(&same["task"]["artifacts"][0]["parts"][0]["text"]).len(),
        5 * words
    );
    assert_eq!(send(&lab, &host, &["Hello"])["answer"], "Hello");
    assert_eq!(
        unread
            .text()
            .await
            .unwrap()
            .matches("artifactUpdate")
            .count(),
        words + 1
    );
}

#[tokio::test]
async fn a_webhook_lasts_as_long_as_its_task_and_is_deleted_only_by_its_id() {
    let lab = Lab::new();
    let receiver = Canned::new(|exchange| exchange.json(200, &json!({})));
    let host = planner(&lab);
    let mut first = message("1", "A trip");
    first["configuration"] = json!({"taskPushNotificationConfig": {"url": receiver.url}});
    let task = rpc(&host, "SendMessage", first).await["task"]["id"].clone();
    assert_eq!(
        rpc(
            &host,
            "DeleteTaskPushNotificationConfig",
            json!({"taskId": task})
        )
        .await["code"],
        -32602
    );
    let mut second = message("2", "approve");
    second["message"]["task_id"] = task;
    rpc(&host, "SendMessage", second).await;
    eventually("the last push notification", || {
        receiver
            .requests()
            .iter()
            .any(|posted| posted.contains("TASK_STATE_COMPLETED"))
    });
    let count = async |status: u8| {
        rpc(&host, "ListTasks", json!({"status": status})).await["totalSize"].clone()
    };
    assert_eq!([count(3).await, count(4).await], [1, 0]);
}

#[tokio::test]
async fn proto_json_of_0_3_leaves_out_what_is_false_or_unlimited() {
    let lab = Lab::new();
    let host = serve(lab.write("slow.yaml", SLOW), &["slow.yaml"]);
    let message = json!({"messageId": "1", "role": "ROLE_USER", "content": [{"text": "Hi"}]});
    let body = json!({"message": message, "configuration": {"historyLength": 0}});
    let (_, reply) = text(post(&host.url, "/rest/v1/message:send", body)).await;
    assert!(
        reply.contains("history") && !reply.contains("COMPLETED"),
        "{reply}"
    );
}

#[tokio::test]
async fn a_request_may_be_long_but_not_hold_countless_values() {
    let lab = Lab::new();
    let host = serve(&lab, &[]);
    let status = async |id: String| {
        text(post(&host.url, "/", format!(r#"{{"id":{id}}}"#)))
            .await
            .0
    };
    assert_eq!(status(format!("[{}0]", "0,".repeat(600_000))).await, 413);
    assert_eq!(status(format!("\"{}\"", "0,".repeat(600_000))).await, 200);
}
