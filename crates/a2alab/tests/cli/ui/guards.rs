use reqwest::Method;
use serde_json::json;

use super::{Dashboard, assert_says, each};
use crate::support::{Lab, refusing_address, testdata};

#[tokio::test]
async fn only_the_page_itself_needs_no_token() {
    let lab = Lab::new();
    let dashboard = Dashboard::start(&lab, &[]);
    let other = Dashboard::start(&lab, &[]);
    for path in ["", "app.js", "app.css", "icon.svg"] {
        let response = dashboard.bare(Method::GET, path).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert!(
            response.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none';")
        );
        assert!(!response.text().await.unwrap().contains(&dashboard.token));
    }
    let routes = [
        (Method::GET, "api/overview"),
        (Method::POST, "api/runs?name=x"),
        (Method::GET, "api/runs/1/capture"),
        (Method::DELETE, "api/runs/1"),
        (Method::POST, "api/chats"),
        (Method::POST, "api/chats/1/messages"),
    ];
    for (method, path) in routes {
        let request = || dashboard.bare(method.clone(), path);
        for refused in [
            request(),
            request().bearer_auth(""),
            request().bearer_auth(&other.token),
        ] {
            assert_eq!(refused.send().await.unwrap().status(), 401, "{path}");
        }
    }
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let dashboard = Dashboard::start(&Lab::new(), &[]);
    let cases = [
        ("host", "localhost:9", 200),
        ("host", "[::1]:9", 200),
        ("host", "rebound.test", 403),
        ("host", "localhost.rebound.test", 403),
        ("origin", &dashboard.origin, 200),
        ("origin", "http://127.0.0.1:9", 403),
        ("origin", "https://elsewhere.test", 403),
        ("origin", "null", 403),
    ];
    for (name, value, status) in cases {
        for request in [
            dashboard.request(Method::GET, "overview"),
            dashboard.bare(Method::GET, ""),
        ] {
            assert_eq!(
                request.header(name, value).send().await.unwrap().status(),
                status,
                "{name}: {value}"
            );
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_given_paths_are_read() {
    let lab = Lab::new();
    std::fs::create_dir_all(lab.path("given/inner")).unwrap();
    for name in ["given/in.jsonl", "given/inner/below.jsonl", "outside.jsonl"] {
        std::fs::copy(testdata("frozen/capture-v1.jsonl"), lab.path(name)).unwrap();
    }
    std::os::unix::fs::symlink("../outside.jsonl", lab.path("given/link.jsonl")).unwrap();
    let dashboard = Dashboard::start(&lab, &["given"]);
    let overview = dashboard.get("overview").await;
    assert!(
        each(&overview["runs"], "label")
            .iter()
            .all(|label| label.starts_with("in.jsonl")),
        "{overview}"
    );
    assert!(overview["runs"][0].is_object());

    let opened = dashboard
        .post("runs?name=outside.jsonl", json!("not traffic"))
        .await;
    assert_says(&opened, "outside.jsonl is not agent traffic");
    assert_eq!(
        dashboard
            .bare(Method::GET, "outside.jsonl")
            .send()
            .await
            .unwrap()
            .status(),
        404
    );
}

#[tokio::test]
async fn the_credentials_of_a_har_file_stay_on_the_server() {
    let secret = "a-long-secret-of-the-browser";
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {}}).to_string();
    let entry = json!({
        "request": {
            "method": "POST",
            "url": format!("http://agent.test/?api_key={secret}"),
            "headers": [{"name": "Authorization", "value": format!("Bearer {secret}")}],
            "postData": {"text": call},
        },
        "response": {
            "status": 500,
            "headers": [{"name": "Set-Cookie", "value": secret}],
            "content": {"text": format!("no such user: {secret}")},
        },
    });
    let lab = Lab::new();
    lab.write("site.har", json!({"log": {"entries": [entry]}}).to_string());
    let dashboard = Dashboard::start(&lab, &["site.har"]);
    assert!(
        dashboard
            .text("runs/1/events/0")
            .await
            .contains("no such user: ****")
    );
    for path in [
        "overview",
        "runs/1",
        "runs/1/events/0",
        "runs/1/events/1",
        "runs/1/capture",
        "runs/1/versus/1",
    ] {
        assert!(!dashboard.text(path).await.contains(secret), "{path}");
    }
}

#[test]
fn what_stops_a_launch_is_named() {
    let lab = Lab::new();
    let ui = |args: &[&str]| {
        lab.run(&[&["ui", "--port", "0"], args].concat())
            .never_says("listening on")
    };
    ui(&["missing.jsonl"])
        .exits(2)
        .says_on_stderr("cannot read missing.jsonl");
    lab.write("page.html", "<html>Hello</html>");
    ui(&["page.html"])
        .exits(2)
        .says_on_stderr("page.html is not agent traffic");
    let (_socket, nobody) = refusing_address();
    ui(&["--url", &nobody]).exits(3);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    lab.run(&[
        "ui",
        "--port",
        &taken.local_addr().unwrap().port().to_string(),
    ])
    .exits(2)
    .says_on_stderr("another --port");
    lab.run(&["demo", "--port", "0"])
        .exits(2)
        .says_on_stderr("--ui");
}

#[cfg(unix)]
#[tokio::test]
async fn the_demo_stops_cleanly_in_the_middle_of_a_hop_and_leaves_nothing() {
    for signal in ["INT", "TERM"] {
        let lab = Lab::new();
        let mut command = lab.command(&["demo", "--ui", "--port", "0"]);
        command
            .env("HOME", lab.path(""))
            .env("TMPDIR", lab.path(""));
        let dashboard = Dashboard::of(crate::support::Mock::listening(
            crate::support::Running::new(command),
        ));
        let a = dashboard.get("overview").await["demo"]["a"].take();
        dashboard
            .post(
                &format!("chats/{a}/messages"),
                json!({"text": "Who?", "files": []}),
            )
            .await;
        dashboard
            .until(|overview| overview["runs"][1]["origin"]["kind"] == "hop")
            .await;
        dashboard.process.signal(signal);
        dashboard.process.finish().exits(0);
        assert_eq!(lab.path("").read_dir().unwrap().count(), 0);
    }
}
