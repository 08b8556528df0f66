//! Every server refuses a request that names another site as its host.

use reqwest::{Client, StatusCode};
use serde_json::json;

use crate::support::{Canned, Lab, Mock, card_at, http_client, testdata};

const FOREIGN: &str = "rebound.test";
const CARD: &str = "/.well-known/agent-card.json";

/// Starts one of each kind of server with `flags`, and gives a path at which each has data.
fn servers(lab: &Lab, agent: &Mock, flags: &[&str]) -> Vec<(Mock, &'static str)> {
    let capture = testdata("frozen/capture-v1.jsonl");
    let kinds: [(&str, &[&str], &str); 8] = [
        ("mock", &[], "/journal"),
        ("mock", &[&capture], CARD),
        ("mock", &["--dialect", "nova"], "/health"),
        ("mock", &["--dialect", "shaker"], CARD),
        ("mock-llm", &[], "/journal"),
        ("serve", &["--db", ":memory:"], "/memory/messages/list"),
        ("proxy", &[&agent.url], "/journal"),
        ("ui", &[], "/"),
    ];
    let started =
        kinds.map(|(command, args, path)| (lab.server(command, &[args, flags].concat()), path));
    started.into()
}

fn address_of(url: &str) -> std::net::SocketAddr {
    url.split('/').nth(2).unwrap().parse().unwrap()
}

/// Makes an HTTP/1.1 and an HTTP/2 client that reach the server at `url` under the name `host`.
fn clients(url: &str, host: &str) -> [Client; 2] {
    let builder = || http_client().resolve(host, address_of(url));
    [builder(), builder().http2_prior_knowledge()].map(|builder| builder.build().unwrap())
}

/// Asserts the status of a GET in both HTTP versions, and returns the body.
async fn get_as(url: &str, host: &str, path: &str, status: StatusCode) -> String {
    let named = format!("http://{host}:{}{path}", address_of(url).port());
    let mut body = String::new();
    for client in clients(url, host) {
        let response = client.get(&named).send().await.unwrap();
        assert_eq!(response.status(), status, "{response:?}");
        body = response.text().await.unwrap();
    }
    body
}

#[tokio::test]
async fn every_server_refuses_a_foreign_host_and_answers_to_one_that_is_allowed() {
    let lab = Lab::new();
    let agent = lab.mock(&[]);
    let flags = ["--allow-host", "https://Tunnel.test:8443/"];
    for (server, path) in servers(&lab, &agent, &flags) {
        for host in ["localhost", "tunnel.test", "host.docker.internal"] {
            get_as(&server.url, host, path, StatusCode::OK).await;
        }
        for path in [path, "/no/such/route"] {
            let refusal = get_as(&server.url, FOREIGN, path, StatusCode::FORBIDDEN).await;
            assert!(refusal.contains("--allow-host"), "{refusal}");
        }
    }
}

#[tokio::test]
async fn the_librarys_mock_refuses_a_foreign_authority_in_grpc_too() {
    let mock = a2alab::Mock::builder().start().await.unwrap();
    let url = mock.url();
    get_as(&url, FOREIGN, "/journal", StatusCode::FORBIDDEN).await;

    let [_, http2] = clients(&url, FOREIGN);
    let port = address_of(&url).port();
    let call = http2
        .post(format!(
            "http://{FOREIGN}:{port}/lf.a2a.v1.A2AService/ListTasks"
        ))
        .header("content-type", "application/grpc")
        .body(vec![0; 5]);
    let response = call.send().await.unwrap();
    assert_eq!(response.headers()["grpc-status"], "7");
}

#[test]
fn a_client_is_told_how_to_allow_its_name() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    lab.run(&["send", &mock.url, "Hi", "-H", "Host: rebound.test"])
        .exits(1)
        .says_on_stderr("start it with --allow-host NAME")
        .never_says("credential");
    lab.run(&["status", &mock.url, "-H", "Host: rebound.test"])
        .exits(1)
        .says("--allow-host");
    lab.run(&["mock", "--port", "0", "--allow-host", "*.test"])
        .exits(2)
        .says_on_stderr("one whole name");
}

#[test]
fn the_probes_receiver_answers_to_the_host_of_its_push_url() {
    let (socket, url) = crate::support::refusing_address();
    let receiver = address_of(&url);
    let mut card = card_at("/");
    card["capabilities"]["pushNotifications"] = true.into();
    let agent = Canned::with_card(card, move |exchange| {
        let body = exchange.body.to_string();
        let path = body.split("http://tunnel.test").nth(1).unwrap();
        let path = path.split('"').next().unwrap();
        let notify = |host: &str, id: &str| {
            use std::io::{Read, Write};
            let status = json!({"state": "TASK_STATE_COMPLETED"});
            let task = json!({"task": {"id": id, "contextId": "c", "status": status}});
            let length = task.to_string().len();
            let mut socket = std::net::TcpStream::connect(receiver).unwrap();
            let head = format!("POST {path} HTTP/1.1\r\nhost: {host}\r\ncontent-length: {length}");
            _ = socket.write_all(format!("{head}\r\n\r\n{task}").as_bytes());
            _ = socket.read(&mut [0]);
            task
        };
        // The probe fails if it reads the first of these, which is about another task.
        notify(FOREIGN, "other");
        let task = notify("tunnel.test", "t");
        exchange.json(200, &task);
    });
    drop(socket);
    let listen = receiver.to_string();
    let flags = ["--push-listen", &listen, "--push-url", "http://tunnel.test"];
    Lab::new()
        .run(&[&["probe", &agent.url, "--only", "push"], &flags[..]].concat())
        .says("a notification lacks the `Authorization`");
}
