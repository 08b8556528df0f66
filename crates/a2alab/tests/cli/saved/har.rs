//! HAR files as browsers write them.

use serde_json::{Value, json};

use super::{notes, reply, runs_of, sse};
use crate::support::{Lab, rules, testdata};

fn saved(name: &str) -> Vec<Value> {
    runs_of(
        "a.har",
        std::fs::read(testdata(&format!("saved/har/{name}"))).unwrap(),
    )
}

fn entry(second: u32, text: Option<String>) -> Value {
    let message = json!({"kind": "message", "messageId": second.to_string(), "role": "user", "parts": [{"kind": "text", "text": format!("Ask {second}")}]});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "message/stream", "params": {"message": message}});
    json!({
        "startedDateTime": format!("2030-01-31T12:00:0{second}.000Z"),
        "request": {"method": "POST", "url": "http://agent/", "postData": {"text": call.to_string()}},
        "response": {"status": 200, "content": {"mimeType": "text/event-stream", "size": 9, "text": text}},
    })
}

fn har(entries: &[Value]) -> String {
    json!({"log": {"entries": entries}}).to_string()
}

#[test]
fn what_chrome_saved_has_its_letters_and_the_times_of_its_events() {
    for name in ["chrome.har", "chrome-sanitized.har", "playwright.har"] {
        for run in &saved(name)[..2] {
            let answer = run["answer"].as_str().unwrap();
            let is_the_callers = rules(run).iter().all(|rule| *rule == "request-repeated");
            assert!(answer.starts_with("Tromsø's") && is_the_callers, "{run}");
            let wait = run["metrics"]["first_answer_ms"].as_f64();
            assert_eq!(wait.is_some_and(|ms| ms > 400.0), name != "playwright.har");
        }
    }
}

#[test]
fn a_request_that_the_page_gave_up_is_not_the_agents_fault() {
    let run = &saved("chrome.har")[2];
    assert_eq!(
        (&run["error"]["kind"], &run["events"]),
        (&json!("interrupted"), &json!(4))
    );
    assert!(notes(&saved("chrome-sanitized.har")[1]).contains("entry 3 was skipped"));

    let mut whole = entry(1, None);
    let messages = reply(1, "t", "Hi")
        .into_iter()
        .map(|event| json!({"time": 1, "data": event.to_string()}));
    whole["_eventSourceMessages"] = messages.collect();
    whole["response"]["_error"] = json!("net::ERR_ABORTED");
    let run = &runs_of("a.har", har(&[whole]))[0];
    assert_eq!(
        (&run["answer"], &run["error"], rules(run)),
        (&json!("Hi"), &Value::Null, vec![])
    );
}

#[test]
fn entries_are_read_in_the_order_of_their_times_and_one_with_no_body_is_skipped() {
    let body = |task, text| Some(sse(&reply(1, task, text)));
    let entries = [
        entry(3, body("u", "Later.")),
        entry(2, None),
        entry(1, body("t", "Sooner.")),
    ];
    let runs = runs_of("a.har", har(&entries));
    assert_eq!(
        [&runs[0]["answer"], &runs[1]["answer"]],
        ["Sooner.", "Later."]
    );
    assert!(notes(&runs[1]).contains("entry 2 was skipped"));
    Lab::new()
        .write("a.har", har(&entries[1..2]))
        .run(&["check", "a.har"])
        .exits(2)
        .says_on_stderr("without the response body");
}

#[test]
fn a_task_is_not_called_abandoned_when_the_entry_that_follows_it_was_skipped() {
    let mut send = entry(1, Some(reply(1, "t", "Hi")[0].to_string()));
    let call = send["request"]["postData"]["text"].as_str().unwrap();
    send["request"]["postData"]["text"] = call.replace("/stream", "/send").into();
    send["response"]["content"]["mimeType"] = json!("application/json");
    let is_abandoned = |entries: &[Value]| {
        rules(&runs_of("a.har", har(entries))[0]).contains(&"task-not-followed")
    };
    assert!(!is_abandoned(&[send.clone(), entry(2, None)]));
    assert!(is_abandoned(&[send]));
}

#[test]
fn letters_that_the_agent_garbled_stay_garbled() {
    let text = sse(&reply(1, "t", "TromsÃ¸"));
    let mut garbled = entry(1, Some(text.clone()));
    garbled["response"]["content"]["size"] = text.len().into();
    assert_eq!(runs_of("a.har", har(&[garbled]))[0]["answer"], "TromsÃ¸");
}

#[test]
fn a_stream_that_firefox_saved_with_a_status_of_0_has_come_all_the_same() {
    let with_headers = |headers: Value| {
        let mut entry = entry(1, Some(sse(&reply(1, "t", "At noon."))));
        entry["response"]["status"] = 0.into();
        entry["response"]["headers"] = headers;
        runs_of("a.har", har(&[entry])).remove(0)
    };
    let answered = with_headers(json!([{"name": "content-type", "value": "text/event-stream"}]));
    assert_eq!(
        (&answered["answer"], &answered["error"]),
        (&json!("At noon."), &Value::Null)
    );
    assert_eq!(with_headers(json!([]))["error"]["kind"], "unreachable");
}
