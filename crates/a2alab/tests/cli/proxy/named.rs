//! `proxy NAME=URL...`: a tap for each of several services.

use serde_json::json;

use super::{Client, captures};
use crate::support::{
    Canned, Counter, Lab, Running, card_at, chunk, completed, event, of_each_run, refusing_address,
    rules, task,
};

const CHAT: &str = r#"{"model":"m","stream":true,"messages":[{"role":"user","content":"Hi"}]}"#;
const JSON: &str = "content-type: application/json\r\n";

/// Starts the taps, and returns the URL of each.
fn taps(lab: &Lab, services: &[(&str, &str)]) -> (Running, Vec<String>) {
    let mut command = lab.command(&["proxy", "--port", "0", "--save", "saved"]);
    command.args(services.iter().map(|(name, url)| format!("{name}={url}")));
    let mut process = Running::new(command);
    let printed = process.wait_for(&format!(" as {}\n", services.last().unwrap().0));
    let url_in = |(line, (name, _)): (&str, &(&str, &str))| {
        let url = line.strip_prefix("listening on ").unwrap();
        url.strip_suffix(&format!(" as {name}")).unwrap().to_owned()
    };
    let urls = printed.lines().zip(services).map(url_in).collect();
    (process, urls)
}

fn origin(url: &str) -> &str {
    let end = url.match_indices('/').nth(2);
    end.map_or(url, |(at, _)| &url[..at])
}

fn chat(tap: &str, headers: &str) -> Client {
    Client::send(
        origin(tap),
        "POST /v1/chat/completions",
        &format!("{JSON}{headers}"),
        CHAT,
    )
}

#[test]
fn each_service_gets_a_port_and_its_name_in_the_captures() {
    let lab = Lab::new();
    let agent = lab.mock(&[]);
    let model = lab.server("mock-llm", &["--text", "At noon."]);
    let model_url = format!("{}/v1", model.url);
    let (mut process, urls) = taps(&lab, &[("front", &agent.url), ("model", &model_url)]);
    assert_eq!(urls[0], origin(&urls[0]));
    assert_eq!(urls[1], format!("{}/v1", origin(&urls[1])));

    lab.run(&["trace", &urls[0], "Hi"]).exits(0);
    assert!(chat(&urls[1], "").chunks().1);
    process.wait_for("#1 < front  passed");
    process.wait_for("#2 < model  passed");

    let report = lab.run(&["check", "saved", "-o", "json"]).exits(0).json();
    assert_eq!(of_each_run(&report, "service"), ["front", "model"]);
    assert_eq!(of_each_run(&report, "protocol"), ["1.0", "openai-chat"]);
    assert_eq!(report["runs"][1]["answer"], "At noon.");
    assert!(captures(&lab)[1].ends_with("-0002-model.jsonl"));
    assert!(
        lab.read(&captures(&lab)[0])
            .contains(r#"["traceparent","00-"#)
    );
}

#[test]
fn a_chunk_passes_before_the_next_is_written_and_a_tap_asks_nothing_itself() {
    let first = event(json!({"choices": [{"index": 0, "delta": {"content": "At"}}]}));
    let taken = Counter::default();
    let model = Canned::new({
        let (first, taken) = (first.clone(), taken.clone());
        move |exchange| {
            exchange.stream().write(&first[..20]);
            taken.wait_for(1, "the client to get half an event");
            exchange.write(&first[20..]);
        }
    });
    let lab = Lab::new();
    let (_process, urls) = taps(&lab, &[("model", &format!("{}/v1", model.url))]);
    let mut client = chat(&urls[0], "");
    assert_eq!(client.chunk().unwrap(), first.as_bytes()[..20]);
    taken.increment();
    assert_eq!(client.body(), first.as_bytes()[20..]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_path_is_kept_and_only_a_card_is_rewritten() {
    let card = card_at("http://localhost:1/agents/sub");
    let service = Canned::new({
        let card = card.clone();
        move |exchange| exchange.json(200, &card)
    });
    let lab = Lab::new();
    let (mut process, urls) = taps(&lab, &[("sub", &format!("{}/agents/sub", service.url))]);
    let get = |path: &str| Client::send(origin(&urls[0]), &format!("GET {path}"), "", "").json();

    assert_eq!(get("/files/1.json"), card);
    Client::send(origin(&urls[0]), "POST /", JSON, "{}").body();
    assert!(service.requests()[1].starts_with("POST / "));
    get("/tasks/1");
    let rewritten = get("/agents/sub/.well-known/agent-card.json");
    assert_eq!(rewritten["supportedInterfaces"][0]["url"], urls[0]);

    process.wait_for("#3 <");
    let report = lab.run(&["check", "saved", "-o", "json"]).exits(0).json();
    assert_eq!(of_each_run(&report, "protocol"), ["http"; 3]);
}

#[test]
fn a_key_is_masked_in_a_stream_that_began_before_it_passed() {
    const KEY: &str = "plain-looking-provider-value";
    let refused = Counter::default();
    let front = Canned::agent({
        let refused = refused.clone();
        move |exchange| {
            exchange.stream().write(task());
            refused.wait_for(1, "the model to refuse the key");
            exchange.write(chunk(&format!("The model refused {KEY}.")) + &completed());
        }
    });
    let model = Canned::new(|exchange| exchange.json(401, &json!({"error": {"message": KEY}})));
    let lab = Lab::new();
    let (mut process, urls) = taps(&lab, &[("front", &front.url), ("model", &model.url)]);
    let mut client = Client::stream(&urls[0], "");
    client.chunk();
    chat(&urls[1], &format!("authorization: Bearer {KEY}\r\n")).body();
    process.wait_for("#2 <");
    refused.increment();
    assert!(String::from_utf8(client.body()).unwrap().contains(KEY));
    assert!(!process.wait_for("#1 <").contains(KEY));

    assert!(model.requests()[0].contains(KEY));
    for capture in captures(&lab) {
        assert!(!lab.read(&capture).contains(KEY), "{capture}");
    }
    let checked = lab.run(&["check", "saved", "-o", "json"]).never_says(KEY);
    assert!(rules(&checked.first_run()).contains(&"secret-leak"));
}

#[test]
fn a_tap_adds_no_credential_and_prints_none() {
    let model = Canned::new(|exchange| exchange.json(200, &json!({})));
    let lab = Lab::new();
    let service = format!("model={}/v1?key=in-the-url", model.url);
    let mut proxy = lab.server("proxy", &[&service, "--token", "for-the-agent"]);
    assert!(
        proxy.url.ends_with("/v1?key=********** as model"),
        "{}",
        proxy.url
    );
    proxy.process.wait_for_note("must send them as before");
    chat(&proxy.url, "").body();
    let request = &model.requests()[0];
    assert!(!request.contains("for-the-agent") && !request.contains("in-the-url"));
}

#[test]
fn forwarding_goes_on_without_the_folder_and_beside_a_service_that_is_down() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &[]);
    let (_socket, down) = refusing_address();
    let (mut process, urls) = taps(&lab, &[("down", &down), ("model", &model.url)]);
    std::fs::remove_dir(lab.path("saved")).unwrap();
    let mut refused = chat(&urls[0], "");
    assert_eq!(refused.status(), "502");
    assert!(
        refused.json()["error"]["message"]
            .to_string()
            .contains("from down")
    );
    process.wait_for_note("cannot write");
    assert!(chat(&urls[1], "").chunks().1);
    process.wait_for("#2 < model  passed");
}

#[test]
fn a_list_of_services_that_cannot_work_is_refused() {
    let lab = Lab::new();
    for (args, error) in [
        (&["a=1", "a=2"][..], "two services are named a"),
        (&["1", "2"], "the agent is given twice"),
        (&["model="], "the service model has no usable URL"),
        (&["model=ftp://me:hidden@localhost"], "only http and https"),
        (&["my model=1"], "only letters, digits"),
        (
            &["a=1", "b=8090"],
            "b is on port 8090, so the proxy would forward to itself",
        ),
        (&["a=8091", "b=1"], "a is on port 8091"),
        (&["a=1", "b=2", "--port", "65535"], "too few ports"),
        (&["a=1", "--endpoint", "2"], "--endpoint is for an agent"),
    ] {
        let done = lab.run(&[&["proxy"], args].concat());
        done.exits(2).says_on_stderr(error).never_says("hidden");
    }
}
