//! How `mock` and `serve` read requests and serve their cards.

use serde_json::{Value, json};

use crate::support::rpc::{call, envelope, json_of, message, post_json};
use crate::support::{Lab, Mock, http_client};

const CARD: &str = "/.well-known/agent-card.json";

fn servers(lab: &Lab) -> [Mock; 2] {
    [lab.mock(&[]), lab.server("serve", &["--db", ":memory:"])]
}

fn get(server: &Mock, path: &str) -> reqwest::RequestBuilder {
    let client = http_client().build().unwrap();
    client.get(format!("{}{path}", server.url))
}

async fn task_count(server: &Mock) -> Value {
    call(&server.url, "ListTasks", json!({})).await["totalSize"].take()
}

#[tokio::test]
async fn fields_may_have_their_names_in_the_proto() {
    for server in servers(&Lab::new()) {
        let url = &server.url;
        let file = json!({"raw": "aGk=", "media_type": "text/csv"});
        let parts = json!([{"text": "Hi"}, file, {"data": {"own_key": 1}}]);
        let sent = json!({"message_id": "1", "context_id": "mine", "role": 1, "parts": parts});
        let task = call(url, "SendMessage", json!({"message": sent})).await["task"].take();
        assert_eq!(task["contextId"], "mine");
        let stored = &task["history"][0]["parts"];
        assert_eq!(stored[1]["mediaType"], "text/csv");
        assert_eq!(stored[2]["data"], json!({"own_key": 1}));
        call(url, "SendMessage", message("2", "Hi")).await;

        for (context, count) in [("nope", 0), ("mine", 1)] {
            let page = call(url, "ListTasks", json!({"context_id": context})).await;
            assert_eq!(page["totalSize"], count);
            let path = format!("/rest/tasks?context_id={context}");
            assert_eq!(json_of(get(&server, &path)).await["totalSize"], count);
        }
        let first = json_of(get(
            &server,
            "/rest/tasks?page_size=1&include_artifacts=true",
        ))
        .await;
        assert!(first["tasks"][0]["artifacts"].is_array() && first["tasks"][1].is_null());
        let rest = json!({"page_token": first["nextPageToken"]});
        let second = call(url, "ListTasks", rest).await;
        assert_ne!(second["tasks"][0]["id"], first["tasks"][0]["id"]);

        let id = &task["id"];
        let short = call(url, "GetTask", json!({"id": id, "history_length": 0})).await;
        assert_eq!((&short["id"], &short["history"]), (id, &Value::Null));
        let webhooks = call(
            url,
            "ListTaskPushNotificationConfigs",
            json!({"task_id": id}),
        )
        .await;
        assert_eq!(webhooks["configs"], json!([]));
    }
}

#[tokio::test]
async fn a_filter_that_cannot_be_read_is_refused() {
    for server in servers(&Lab::new()) {
        for params in [json!({"contextId": 7}), json!(["a-context"])] {
            assert_eq!(call(&server.url, "ListTasks", params).await["code"], -32602);
        }
    }
}

#[tokio::test]
async fn a_send_that_returns_at_once_has_its_task_in_progress() {
    for server in servers(&Lab::new()) {
        for (name, value, is_over) in [
            ("returnImmediately", true, false),
            ("return_immediately", true, false),
            ("returnImmediately", false, true),
        ] {
            let mut params = message(&format!("{name}-{value}"), "Hi");
            params["configuration"][name] = json!(value);
            let reply = call(&server.url, "SendMessage", params).await;
            let state = reply["task"]["status"]["state"].as_str().unwrap();
            assert_eq!(state == "TASK_STATE_COMPLETED", is_over, "{name}: {state}");
        }
    }
}

#[tokio::test]
async fn the_minor_version_must_match_and_the_patch_need_not() {
    for server in servers(&Lab::new()) {
        for (version, is_served) in [
            ("1.9", false),
            ("1.01", false),
            ("1", false),
            ("1.0.7", true),
        ] {
            let request = post_json(&server.url, &envelope("ListTasks", json!({})));
            let reply = json_of(request.header("a2a-version", version)).await;
            assert_eq!(reply["error"]["code"] != -32009, is_served, "{version}");
            let path = format!("/rest/tasks?A2A-Version={version}");
            let page = json_of(get(&server, &path)).await;
            assert_eq!(page["tasks"].is_array(), is_served, "{version}");

            let method = format!("{}/lf.a2a.v1.A2AService/ListTasks", server.url);
            let client = http_client().http2_prior_knowledge().build().unwrap();
            let request = client.post(method).header("a2a-version", version);
            let response = request.body(vec![0; 5]).send().await.unwrap();
            assert_eq!(response.headers().get("grpc-status").is_none(), is_served);
        }
    }
}

#[tokio::test]
async fn a_message_needs_a_role() {
    for server in servers(&Lab::new()) {
        for method in ["SendMessage", "SendStreamingMessage", "message/send"] {
            for role in [
                Value::Null,
                json!("ROLE_UNSPECIFIED"),
                json!("boss"),
                json!(0),
            ] {
                let mut params = message("1", "Hi");
                params["message"]["role"] = role;
                assert_eq!(call(&server.url, method, params).await["code"], -32602);
            }
        }
        assert_eq!(task_count(&server).await, 0);
    }
}

#[tokio::test]
async fn a_notification_is_carried_out_and_gets_no_response() {
    for server in servers(&Lab::new()) {
        for method in ["SendMessage", "SendStreamingMessage", "GetTask", "Nope"] {
            let body = json!({"jsonrpc": "2.0", "method": method, "params": message(method, "Hi")});
            let response = post_json(&server.url, &body).send().await.unwrap();
            assert_eq!(response.status(), 204, "{method}");
        }
        assert_eq!(task_count(&server).await, 2);

        let null_id = json!({"jsonrpc": "2.0", "id": null, "method": "ListTasks"});
        assert!(json_of(post_json(&server.url, &null_id)).await["result"].is_object());
        let invalid = json_of(post_json(&server.url, &json!({"method": "ListTasks"}))).await;
        assert_eq!(invalid["error"]["code"], -32600);
    }
}

#[tokio::test]
async fn a_card_has_a_tag_that_saves_sending_it_again() {
    let lab = Lab::new();
    let [mock, host] = servers(&lab);
    lab.run(&["trace", &mock.url, "--save", "run.jsonl"])
        .exits(0);
    let mut tags = Vec::new();
    for server in [mock, host, lab.mock(&["run.jsonl"])] {
        let response = get(&server, CARD).send().await.unwrap();
        let header = |name: &str| response.headers()[name].to_str().unwrap().to_owned();
        assert!(header("cache-control").contains("max-age"));
        assert!(header("last-modified").ends_with(" GMT"));
        let tag = header("etag");
        for (given, status) in [
            (tag.clone(), 304),
            (format!("\"old\", W/{tag}"), 304),
            ("\"old\"".to_owned(), 200),
        ] {
            let request = get(&server, CARD).header("if-none-match", given);
            assert_eq!(request.send().await.unwrap().status(), status);
        }
        assert!(!tags.contains(&tag));
        tags.push(tag);
    }
}

#[tokio::test]
async fn every_address_is_a_url_unless_the_card_has_only_grpc() {
    let lab = Lab::new();
    for server in servers(&lab) {
        let card = json_of(get(&server, CARD)).await;
        let interfaces = card["supportedInterfaces"].as_array().unwrap();
        assert!(
            interfaces
                .iter()
                .any(|entry| entry["protocolBinding"] == "GRPC")
        );
        for entry in interfaces {
            assert!(
                entry["url"].as_str().unwrap().starts_with(&server.url),
                "{entry}"
            );
        }

        let card = json_of(get(&server, &format!("/grpc{CARD}"))).await;
        let address = server.url.trim_start_matches("http://");
        let bare = json!({"url": address, "protocolBinding": "GRPC", "protocolVersion": "1.0"});
        assert_eq!(card["supportedInterfaces"], json!([bare]));
        lab.run(&["send", &format!("{}/grpc", server.url), "Hi"])
            .exits(0);
    }
}
