use super::*;
use crate::support::{Canned, chunk, rules, task};

#[test]
fn each_call_gets_a_capture_whose_verdict_is_the_one_that_was_printed() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "marker-leak"]);
    let proxy = proxy(&lab, &mock.url, &[]);
    let traced = lab
        .run(&["trace", &proxy.url, "first", "second", "-o", "json"])
        .exits(1)
        .first_run();
    lab.run(&["task", "list", &proxy.url]).exits(0);
    let done = stopped(proxy, 3)
        .says("#1 > SendStreamingMessage \"first\"")
        .says("#3 < passed");
    assert_eq!(
        done.stdout.matches("= fix:").count(),
        1,
        "a rule is explained once:\n{}",
        done.stdout
    );
    done.says("#2   error[marker-leak]");

    let runs = [0, 1, 2].map(|index| checked(&lab, index));
    assert_eq!(
        (&runs[0]["findings"], &runs[0]["answer"]),
        (&traced["findings"], &traced["answer"])
    );
    assert_eq!(
        (&runs[1]["message"], rules(&runs[2])),
        (&"second".into(), vec![])
    );
    assert_eq!(captures(&lab).len(), 3);
}

#[test]
fn a_finding_and_the_capture_appear_while_the_stream_is_open() {
    let agent = Canned::agent(|exchange| {
        exchange
            .stream()
            .write(task() + &chunk("Hel") + "data: {,}\n\n")
            .hold()
    });
    let lab = Lab::new();
    let mut proxy = proxy(&lab, &agent.url, &[]);
    let _client = Client::stream(&proxy.url, "");
    assert!(
        !proxy
            .process
            .wait_for("#1   error[invalid-json]")
            .contains("#1 <")
    );
    assert_eq!(checked(&lab, 0)["answer"], "Hel");
}

#[test]
fn bad_requests_are_forwarded_and_reported() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let proxy = proxy(&lab, &mock.url, &["--allow", "rpc-error,http-status"]);
    let cases = [
        (
            "/",
            CALL_HEADERS,
            "{\"jsonrpc\": \x1b[2J",
            "request-envelope",
        ),
        (
            "/rest/message:send",
            CALL_HEADERS,
            r#"{"message":{"role":"ROLE_USER"}}"#,
            "request-schema",
        ),
        (
            "/rest/message:send",
            "content-type: application/json\r\n",
            MESSAGE,
            "request-version",
        ),
        (
            "/rest/message:send",
            "a2a-version: 1.0\r\n",
            MESSAGE,
            "request-content-type",
        ),
    ];
    for (path, headers, body, _) in cases {
        let send = |url| Client::send(url, &format!("POST {path}"), headers, body);
        let mut relayed = send(&proxy.url);
        let direct = send(&mock.url);
        assert_eq!(
            (relayed.json().get("error").is_some(), relayed.status()),
            (body != MESSAGE, direct.status())
        );
    }
    let mut done = stopped(proxy, 4).never_says("\x1b").never_says("rpc-error");
    for (index, (.., rule)) in cases.into_iter().enumerate() {
        done = done.says(&format!("[{rule}]"));
        assert!(rules(&checked(&lab, index)).contains(&rule));
    }
}

#[test]
fn an_event_past_the_limit_ends_the_reading_but_not_the_forwarding() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer(&"long ".repeat(200_000)));
    let proxy = proxy(&lab, &agent.url, &["--max-event-size", "4KiB"]);
    assert!(
        Client::stream(&proxy.url, "")
            .body()
            .ends_with(crate::support::completed().as_bytes())
    );
    stopped(proxy, 1).says("error[limit-exceeded]");
}
