//! The command and its routes. `interop/` holds the wire formats to the official SDKs.

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Lab, Mock, http_client, testdata, within_deadline};

const KEY: &str = "made-up-key-123";

fn scripted(script: &str) -> Mock {
    Lab::new()
        .write("model.yaml", script)
        .server("mock-llm", &["model.yaml"])
}

fn client() -> Client {
    http_client().build().unwrap()
}

fn get(model: &Mock, path: &str) -> RequestBuilder {
    client().get(format!("{}{path}", model.url))
}

fn post(model: &Mock, path: &str, body: impl ToString) -> RequestBuilder {
    client()
        .post(format!("{}{path}", model.url))
        .body(body.to_string())
}

fn saying(text: &str) -> Value {
    json!({"model": "large", "input": text, "messages": [{"role": "user", "content": text}]})
}

fn chat(model: &Mock, text: &str) -> RequestBuilder {
    post(model, "/v1/chat/completions", saying(text))
}

async fn send(request: RequestBuilder) -> (u16, Value, HeaderMap) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    (
        status,
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap(),
        headers,
    )
}

async fn answer(request: RequestBuilder) -> Value {
    send(request).await.1["choices"][0]["message"]["content"].clone()
}

#[tokio::test]
async fn every_api_answers_with_and_without_the_prefix() {
    let model = Lab::new().server("mock-llm", &["--text", "- Oslo"]);
    let texts = [
        ("chat/completions", "/choices/0/message/content"),
        ("responses", "/output/0/content/0/text"),
        ("messages?beta=true", "/content/0/text"),
    ];
    for prefix in ["", "/v1", "/v1/v1"] {
        for (route, pointer) in texts {
            let reply = send(post(&model, &format!("{prefix}/{route}"), saying("hi")))
                .await
                .1;
            assert_eq!(reply.pointer(pointer).unwrap(), "- Oslo");
        }
        assert_eq!(
            send(get(&model, &format!("{prefix}/models"))).await.1["data"][0]["id"],
            "mock"
        );
    }
    assert_eq!(
        answer(chat(&Lab::new().server("mock-llm", &[]), "hi")).await,
        a2alab_mock_llm::DEFAULT_TEXT
    );
}

#[tokio::test]
async fn the_frozen_script_still_plays() {
    let path = testdata("frozen/model-script-v1.yaml");
    assert_conforms(
        "model-script",
        &a2alab_check::yaml::parse(&std::fs::read(&path).unwrap()).unwrap(),
    );
    let model = Lab::new().server("mock-llm", &[&path]);
    assert_eq!(answer(chat(&model, "HELLO you")).await, "Hello, HELLO you");
    let (status, _, headers) = send(chat(&model, "hi")).await;
    assert_eq!(status, 429);
    assert_eq!(
        [&headers["retry-after"], &headers["retry-after-ms"]],
        ["2", "1500"]
    );
    assert_eq!(answer(chat(&model, "hi")).await, "Blåbær");
}

#[cfg(unix)]
#[tokio::test]
async fn a_request_that_is_not_covered_fails_loudly() {
    let model = scripted("replies: [{when: {contains: rain}, text: Wet}]");
    let (status, reply, _) = send(chat(&model, "Any snow?\x1b[2J")).await;
    assert_eq!(
        (status, &reply["error"]["code"]),
        (400, &json!("not_in_script"))
    );
    assert_eq!(send(post(&model, "/v1/moderations", "{}")).await.0, 404);
    assert_eq!(send(get(&model, "/favicon.ico")).await.0, 404);
    assert_eq!(answer(chat(&model, "Any rain?")).await, "Wet");

    let journal = send(get(&model, "/journal")).await.1;
    assert_conforms("model-journal", &journal);
    assert_eq!([&journal["total"], &journal["uncovered"]], [3, 2]);
    assert_eq!(journal["requests"][0]["outcome"], "uncovered");
    assert_eq!(journal["requests"][2]["body"], saying("Any rain?"));

    model.process.signal("TERM");
    let done = model.process.finish().exits(0).never_says("\x1b");
    let lines: Vec<_> = done.stderr.lines().collect();
    assert!(
        matches!(lines[..], [snow, other] if snow.contains("Any snow?") && other.contains("to /v1/moderations"))
    );
}

#[tokio::test]
async fn a_key_is_required_everywhere_and_never_kept() {
    let model = Lab::new().server("mock-llm", &["--api-key", KEY, "--text", "{{user_text}}"]);
    for request in [
        chat(&model, "hi").bearer_auth("wrong-key"),
        get(&model, "/journal"),
        get(&model, "/models"),
    ] {
        assert_eq!(send(request).await.0, 401);
    }
    let mut request = saying(&format!("My key is {KEY}"));
    request["mcp_servers"] = json!([{"name": "files", "authorization_token": "other-secret"}]);
    let leak =
        post(&model, &format!("/chat/completions?key={KEY}"), request).header("x-api-key", KEY);
    assert_eq!(answer(leak).await, format!("My key is {KEY}"));

    let journal = send(get(&model, "/journal").bearer_auth(KEY)).await.1;
    assert_eq!(journal["requests"][0]["outcome"], "refused");
    assert_eq!(
        journal["requests"][1]["prompt"]["user_text"],
        "My key is ***************"
    );
    for secret in [KEY, "wrong-key", "other-secret"] {
        assert!(!journal.to_string().contains(secret), "{journal}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn geminis_key_may_be_in_a_header_or_the_query_and_is_never_kept() {
    let lab = Lab::new();
    lab.write("model.yaml", "replies: [{text: Hi, times: 2}]");
    let model = lab.server("mock-llm", &["model.yaml", "--api-key", KEY]);
    let content = json!({"parts": {"text": format!("My key is {KEY}")}});
    let body = json!({"contents": content, "content": content});
    let call = |rest: &str| post(&model, &format!("/v1beta/models/{KEY}:{rest}"), &body);
    let encoded = KEY.replace('-', "%2D");
    for (request, status) in [
        (
            post(&model, "/models/m:generateContent?key=wrong-key", &body),
            401,
        ),
        (call("generateContent").header("x-goog-api-key", KEY), 200),
        (call(&format!("generateContent?key={encoded}")), 200),
        (call(&format!("generateContent?key={KEY}")), 400),
        (call(&format!("countTokens?key={KEY}")), 200),
        (call(&format!("embedContent?key={KEY}")), 200),
        (call(&format!("other?key={KEY}")), 404),
    ] {
        let (given, reply, _) = send(request).await;
        assert_eq!(given, status, "{reply}");
        assert!(status == 200 || reply["error"]["code"] == status, "{reply}");
    }
    let journal = send(get(&model, &format!("/journal?key={KEY}"))).await.1;
    assert_conforms("model-journal", &journal);
    assert_eq!(journal["requests"][5]["operation"], "embed");
    model.process.signal("TERM");
    let done = model.process.finish().says_on_stderr("does not cover");
    for secret in [KEY, "wrong-key"] {
        assert!(!format!("{journal}{}", done.stderr).contains(secret));
    }
}

#[tokio::test]
async fn gemini_streams_one_array_unless_it_is_asked_for_sse() {
    let model =
        scripted("replies: [{text: a b}, {fault: empty}, {text: a b, fault: stream-error}]");
    let mut streams = Vec::new();
    for _ in 0..3 {
        let body = json!({"contents": [{"parts": [{"text": "hi"}]}]});
        let (_, events, headers) =
            send(post(&model, "/models/m:streamGenerateContent", body)).await;
        assert_eq!(headers["content-type"], "application/json");
        streams.push(events);
    }
    let last = json!({"role": "model", "parts": [{"text": "b"}]});
    assert_eq!(streams[0][1]["candidates"][0]["content"], last);
    assert_eq!(streams[1][0]["candidates"][0]["finishReason"], "STOP");
    assert_eq!(streams[2][1]["error"]["status"], "INTERNAL");
}

#[tokio::test]
async fn the_journal_has_the_times_of_each_request() {
    let model = scripted(
        "replies: [{text: a b, pace: {first_token: 20ms, tokens_per_second: 50}}, {fault: stall}]",
    );
    let body = json!({"contents": [{"parts": [{"text": "hi"}]}]});
    let call = || post(&model, "/models/m:streamGenerateContent?alt=sse", &body).send();
    let entries = async || send(get(&model, "/journal")).await.1["requests"].take();
    call().await.unwrap().bytes().await.unwrap();
    let stalled = call().await.unwrap();
    call().await.unwrap().bytes().await.unwrap();

    let seen = entries().await;
    let time = |index: usize, name: &str| seen[index][name].as_f64();
    let start = |index: usize| seen[index]["started_at"].as_str().unwrap();
    // A pause is never short, so these hold on a machine of any speed.
    assert!(time(0, "first_byte_ms") >= Some(20.0) && time(0, "end_ms") >= Some(40.0));
    assert_eq!((time(1, "first_byte_ms"), time(1, "end_ms")), (None, None));
    assert!(time(2, "first_byte_ms").is_some() && time(2, "first_byte_ms") <= time(2, "end_ms"));
    assert!(start(0).parse::<jiff::Timestamp>().unwrap() < start(1).parse().unwrap());

    drop(stalled);
    within_deadline("the end of a call whose client left", async {
        while entries().await[1]["end_ms"].is_null() {}
    })
    .await;
}

#[tokio::test]
async fn an_unreadable_request_is_refused_and_uses_up_no_reply() {
    let model = scripted("replies: [{text: Once}]");
    for (body, status) in [
        (String::new(), 400),
        ("[".repeat(100_000), 400),
        (" ".repeat((16 << 20) + 1), 413),
    ] {
        assert_eq!(send(post(&model, "/v1/messages", body)).await.0, status);
    }
    assert_eq!(answer(chat(&model, "hi")).await, "Once");
}

#[tokio::test]
async fn connections_break_where_the_script_says_on_both_versions_of_http() {
    let mut request = saying("hi");
    request["stream"] = true.into();
    for client in [
        client(),
        http_client().http2_prior_knowledge().build().unwrap(),
    ] {
        let model = scripted(
            "replies: [{fault: stall}, {fault: connection-reset}, {fault: partial-disconnect}]",
        );
        let call = || {
            client
                .post(format!("{}/chat/completions", model.url))
                .body(request.to_string())
                .send()
        };
        let _stalled = call().await.unwrap();
        // On HTTP/2 the reset may follow the headers.
        let reset = async { call().await?.bytes().await }.await.unwrap_err();
        let disconnect = call().await.unwrap().bytes().await.unwrap_err();
        assert!(!reset.is_timeout() && !disconnect.is_timeout());
    }
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let mistakes = [
        ("tool_call: []", "did you mean `tool_calls`?"),
        ("when: {contain: a}", "did you mean `contains`?"),
        ("fault: rate_limit", "did you mean `rate-limit`?"),
        ("when: {regex: '(a'}", "unclosed group"),
        ("when: {chance: 2}", "from 0 to 1"),
        ("times: 0", "from 1 up"),
        ("pace: {first_token: soon}", "such as 500ms"),
        ("pace: {tokens_per_second: 0}", "at least 0.001"),
        ("times: 1", "a reply needs"),
        ("{text: a, chunks: [b]}", "not both"),
        ("{text: a, json: {}}", "has no `text`"),
        ("{text: a, retry_after: 1s}", "needs a `fault`"),
    ];
    let lab = Lab::new();
    // On a port that is taken, a script that is wrongly accepted fails the test and does not hang it.
    let taken = lab.server("mock-llm", &[]);
    let args = [
        "mock-llm",
        "model.yaml",
        "--port",
        taken.url.rsplit(':').next().unwrap(),
    ];
    let run = |script: &str| lab.write("model.yaml", script).run(&args).exits(2);
    for (reply, help) in mistakes {
        run(&format!(
            "replies:\n  - text: fine\n  - {reply}\n  - text: fine\n"
        ))
        .says_on_stderr("model.yaml:3:")
        .says_on_stderr(help);
    }
    run("replies: []").says_on_stderr("at least one reply");
    run("version: 2\nreplies: [{text: a}]").says_on_stderr("upgrade a2alab");
    run("replies: [{text: fine}]").says_on_stderr("choose another --port");
    lab.write("model.yaml", b"replies: [{text: Bl\xe5}]")
        .run(&args)
        .exits(2)
        .says_on_stderr("save it as UTF-8");
    lab.run(&["mock-llm", "model.yaml", "--text", "a"])
        .exits(2)
        .says_on_stderr("cannot be used with");
}
