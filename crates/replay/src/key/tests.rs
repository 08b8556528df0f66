use std::sync::Arc;

use a2alab_capture::Request;
use futures_util::{FutureExt, StreamExt};
use regex::Regex;
use serde_json::{Value, json};

use super::*;
use crate::Replayer;
use crate::testing::{CHAT, call, request};

const SENT_AT: &str = "2026-06-15T12:00:00Z";
const ID: &str = "6f1c2b9e-0d4a-4c57-9a31-2e8b7d5f0c11";
const OTHER_ID: &str = "b3d0e6a2-71f8-4e09-8c44-5a9f1b2c3d77";

fn later(path: &str, body: &Value) -> Request {
    Request {
        started: Some(SENT_AT.to_owned()),
        ..request(path, body)
    }
}

fn matches_with(ignored: Vec<Ignored>, path: &str, recorded: &Value, sent: &Value) -> bool {
    let matching = Matching {
        ignored,
        ..Matching::default()
    };
    let key = |request: &Request| RequestKey::of(&ReadRequest::new(request), &matching);
    key(&request(path, recorded)).accepts(&key(&later(path, sent)))
}

fn matches(path: &str, recorded: &Value, sent: &Value) -> bool {
    matches_with(Vec::new(), path, recorded, sent)
}

fn chat(system: &str, user: &str) -> Value {
    json!({"model": "m", "messages": [
        {"role": "system", "content": system},
        {"role": "user", "content": user},
    ]})
}

/// Returns `body` with each of the `pairs` of texts replaced.
fn edited(body: &Value, pairs: &[(&str, &str)]) -> Value {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old} is not in {text}");
        text.replace(old, new)
    };
    serde_json::from_str(&pairs.iter().fold(body.to_string(), edit)).unwrap()
}

/// A request in each model API, after two parallel tool calls, and the list that has their results.
fn tool_loops() -> Vec<(&'static str, Value, &'static str)> {
    let schema = json!({"type": "object", "required": ["day", "port"], "properties": {"id": {"type": "string"}}});
    let arguments = json!({"id": "17", "port": "Oslo"});
    let function = json!({"name": "tides", "arguments": arguments.to_string()});
    let chat = json!({"model": "small", "temperature": 0.5, "user": "USER_1",
    "tools": [
        {"type": "function", "function": {"name": "tides", "description": "Gives tides", "parameters": schema}},
        {"type": "function", "function": {"name": "fares"}},
    ],
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When?"},
        {"role": "assistant", "tool_calls": [{"id": "CALL_A", "function": function}, {"id": "CALL_B", "function": {"name": "fares"}}]},
        {"role": "tool", "tool_call_id": "CALL_A", "content": "noon"},
        {"role": "tool", "tool_call_id": "CALL_B", "content": "ten"},
    ]});
    let responses = json!({"model": "small", "temperature": 0.5, "user": "USER_1", "instructions": "Be brief.",
    "tools": [{"name": "tides", "description": "Gives tides", "parameters": schema}, {"name": "fares"}],
    "input": [
        {"role": "user", "content": "When?"},
        {"type": "function_call", "id": "fc_CALL_A", "call_id": "CALL_A", "name": "tides", "arguments": arguments.to_string()},
        {"type": "function_call", "call_id": "CALL_B", "name": "fares"},
        {"type": "function_call_output", "call_id": "CALL_A", "output": "noon"},
        {"type": "function_call_output", "call_id": "CALL_B", "output": "ten"},
    ]});
    let anthropic = json!({"model": "small", "temperature": 0.5, "max_tokens": 9, "system": "Be brief.", "metadata": {"user_id": "USER_1"},
    "tools": [{"name": "tides", "description": "Gives tides", "input_schema": schema}, {"name": "fares"}],
    "messages": [
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": [
            {"type": "tool_use", "id": "CALL_A", "name": "tides", "input": arguments},
            {"type": "tool_use", "id": "CALL_B", "name": "fares", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "CALL_A", "content": "noon"},
            {"type": "tool_result", "tool_use_id": "CALL_B", "content": "ten"},
        ]},
    ]});
    let gemini = json!({"generationConfig": {"temperature": 0.5, "hint": "small"}, "labels": {"user": "USER_1"},
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
    "tools": [{"functionDeclarations": [{"name": "tides", "description": "Gives tides", "parameters": schema}]}, {"googleSearch": {}}],
    "contents": [
        {"role": "user", "parts": [{"text": "When?"}]},
        {"role": "model", "parts": [
            {"functionCall": {"id": "CALL_A", "name": "tides", "args": arguments}, "thoughtSignature": "CALL_A"},
            {"functionCall": {"id": "CALL_B", "name": "fares"}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": {"id": "CALL_A", "response": {"result": "noon"}}},
            {"functionResponse": {"id": "CALL_B", "response": {"result": "ten"}}},
        ]},
    ]});
    vec![
        (CHAT, chat.clone(), "/messages"),
        ("/api/chat", chat, "/messages"),
        ("/v1/responses", responses, "/input"),
        ("/v1/messages", anthropic, "/messages/2/content"),
        (
            "/v1/models/small:generateContent",
            gemini,
            "/contents/2/parts",
        ),
    ]
}

#[test]
fn ids_and_orders_make_no_difference_in_any_model_api() {
    for (path, recorded, results) in tool_loops() {
        let changes = [
            ("CALL_A", "x1"),
            ("CALL_B", "x2"),
            ("USER_1", "USER_2"),
            (r#"["day","port"]"#, r#"["port","day"]"#),
        ];
        let mut sent = edited(&recorded, &changes);
        sent["tools"].as_array_mut().unwrap().reverse();
        let results = sent.pointer_mut(results).unwrap().as_array_mut().unwrap();
        let last = results.len() - 1;
        results.swap(last - 1, last);
        sent.sort_all_objects();
        assert!(matches(path, &recorded, &sent), "{path}");
    }
}

#[test]
fn any_change_in_meaning_is_a_miss_in_any_model_api() {
    for (path, recorded, _) in tool_loops() {
        let swapped_results = [("noon", "#"), ("\"ten\"", "\"noon\""), ("#", "ten")];
        for change in [
            &[("small", "large")][..],
            &[("Be brief.", "Be brief!")],
            &[("When?", "Where?")],
            &[("0.5", "0.6")],
            &[("Gives tides", "Gives waves")],
            &[("17", "18")],
            &[(r#"{"type":"string"}"#, r#"{"type":"number"}"#)],
            &[("noon", "one")],
            &swapped_results,
        ] {
            let sent = edited(&recorded, change);
            assert!(!matches(path, &recorded, &sent), "{path}: {change:?}");
        }
    }
}

#[test]
fn a_time_may_differ_only_if_it_is_the_clock_s() {
    for (recorded, sent, is_match) in [
        ("Today is 2026-03-01.", "Today is 2026-06-15.", true),
        (
            "It is Sunday, March 1, 2026.",
            "It is Monday, June 15, 2026.",
            true,
        ),
        ("It is 2026-03-01 11:00.", "It is 2026-06-15 11:59.", true),
        ("At 1772359200.", "At 1781524800.", true),
        ("Book 2026-03-01.", "Book 2026-03-01.", true),
        ("Book 2026-03-01.", "Book 2026-06-16.", false),
        ("Book 2026-09-09.", "Book 2026-06-15.", false),
        ("Book 2026-03-01T10:00Z.", "Book 2026-06-15T14:00Z.", false),
        ("Call 2125550101.", "Call 2125550102.", false),
    ] {
        for body in [|text| chat(text, "Hi"), |text| chat("Help.", text)] {
            assert_eq!(
                matches(CHAT, &body(recorded), &body(sent)),
                is_match,
                "{sent}"
            );
        }
    }
    let recorded = "Now in Tokyo: 2026-03-01 19:00:00";
    let sent = "Now in Tokyo: 2026-06-15 21:00:00";
    assert!(matches(CHAT, &chat(recorded, "Hi"), &chat(sent, "Hi")));
    assert!(!matches(CHAT, &chat("", recorded), &chat("", sent)));
    let recorded = "Refuse bookings after 2024-03-01 10:00:00";
    let sent = "Refuse bookings after 2031-09-09 23:30:00";
    assert!(!matches(CHAT, &chat(recorded, "Hi"), &chat(sent, "Hi")));
}

#[test]
fn an_id_may_differ_unless_it_is_what_is_asked_about() {
    assert!(matches(CHAT, &chat(ID, "Hi"), &chat(OTHER_ID, "Hi")));
    assert!(!matches(CHAT, &chat("Help.", ID), &chat("Help.", OTHER_ID)));
    let tool = |rpc_id: u32, order: &str, trace: &str| {
        json!({"jsonrpc": "2.0", "id": rpc_id, "method": "tools/call", "params": {
            "name": "order", "arguments": {"id": order}, "_meta": {"progressToken": rpc_id, "run": trace},
        }})
    };
    assert!(matches(
        "/mcp",
        &tool(1, ID, "0123456789abcdef0123456789abcdef"),
        &tool(2, ID, OTHER_ID)
    ));
    assert!(!matches("/mcp", &tool(1, ID, ""), &tool(1, OTHER_ID, "")));
}

#[test]
fn a_credential_makes_no_difference() {
    let with_key = |key: &str| json!({"model": "m", "messages": [], "api_key": key});
    assert!(matches(CHAT, &with_key("************"), &with_key("none")));
    let body = json!({"contents": []});
    let key = |query: &str| {
        let request = request(&format!("/v1/models/m:generateContent?{query}"), &body);
        RequestKey::of(&ReadRequest::new(&request), &Matching::default()).text
    };
    assert_eq!(key("key=*********&alt=sse"), key("alt=sse&key=none"));
    assert_ne!(key("key=none&alt=sse"), key("key=none"));
}

#[test]
fn ignored_fields_and_texts_make_no_difference() {
    let recorded = json!({"model": "m", "seed": 1, "extra": {"run-id": 1, "size": 1}, "messages": [{"role": "system", "content": "Run 1. Help."}]});
    let sent = edited(
        &recorded,
        &[
            ("\"seed\":1", "\"seed\":2"),
            ("id\":1", "id\":2"),
            ("Run 1", "Run 22"),
        ],
    );
    let ignored = || {
        let mut ignored = ["$.seed", "extra.run-id"]
            .map(|field| Ignored::field(field).unwrap())
            .to_vec();
        ignored.push(Ignored::Text(Regex::new("Run [0-9]+").unwrap()));
        ignored
    };
    assert!(matches_with(ignored(), CHAT, &recorded, &sent));
    assert!(!matches(CHAT, &recorded, &sent));
    for change in [("size\":1", "size\":2"), ("Help", "Hinder")] {
        assert!(!matches_with(
            ignored(),
            CHAT,
            &recorded,
            &edited(&sent, &[change])
        ));
    }
    assert!(Ignored::field("$[").is_err());
}

fn replayer(calls: Vec<crate::RecordedCall>) -> Replayer {
    Replayer::new(
        calls.into_iter().map(Arc::new).collect(),
        Matching::default(),
    )
}

fn chunks(replayer: &Replayer, request: &Request) -> Vec<String> {
    let plan = replayer.answer(&ReadRequest::new(request), 0.0).unwrap();
    let pieces = plan.body.collect::<Vec<_>>().now_or_never().unwrap();
    let text = |timed: a2alab_http::player::TimedPiece| match timed.piece {
        a2alab_http::player::Piece::Data(bytes) => String::from_utf8(bytes.to_vec()).ok(),
        _ => None,
    };
    pieces.into_iter().filter_map(text).collect()
}

#[test]
fn equal_requests_get_their_recordings_in_order_unless_their_ids_tell() {
    let after = |id: &str| {
        request(
            "/v1/responses",
            &json!({"model": "m", "input": "Yes", "previous_response_id": id}),
        )
    };
    let first = request("/v1/responses", &json!({"model": "m", "input": "Hi"}));
    let replayer = replayer(vec![
        call(first, &[r#"{"id":"x"}"#]),
        call(after("a"), &["1"]),
        call(after("b"), &["2"]),
    ]);
    let replies = ["x", "x", "x", "b", "b", "a"].map(|id| chunks(&replayer, &after(id)).concat());
    assert_eq!(replies, ["1", "2", "1", "2", "2", "1"]);
}

#[test]
fn only_the_ids_that_echo_the_request_are_changed() {
    let tool = |id: u32| {
        request(
            "/mcp",
            &json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "t", "_meta": {"progressToken": id}}}),
        )
    };
    let replayer = replayer(vec![call(
        tool(1),
        &[
            "data: {\"method\":\"notifications/progress\",\"params\":{\"progressToken\": 1,\"progress\":1}}\n\ndata: {\"result\":{\"id\":1},",
            "\"id\":1}\n\n",
        ],
    )]);
    assert_eq!(
        chunks(&replayer, &tool(25)),
        [
            "data: {\"method\":\"notifications/progress\",\"params\":{\"progressToken\": 25,\"progress\":1}}\n\ndata: {\"result\":{\"id\":1},",
            "\"id\":25}\n\n",
        ]
    );
}

#[test]
fn a_miss_shows_what_changed_since_the_nearest_recording() {
    let long = "You answer questions on the ferries of the whole coast, all year round.";
    let mut sent = chat(&format!("{long} Be kind. {long}"), "When?");
    sent["temperature"] = 1.into();
    let replayer = replayer(vec![
        call(request(CHAT, &chat("Something else.", "Where?")), &[]),
        call(
            request(CHAT, &chat(&format!("{long} Be brief. {long}"), "When?")),
            &[],
        ),
    ]);
    let miss = replayer.miss(&ReadRequest::new(&request(CHAT, &sent)));
    assert_eq!(
        miss.to_string(),
        "no recording matches the request that ends in \"When?\". It differs from the nearest one:\n  \
         $.messages[0].content: \"…ole coast, all year round. Be [-brief.-]{+kind.+} You answer questions on the f…\"\n  \
         $.temperature: {+1+}"
    );
}

#[test]
fn the_clock_s_time_may_differ_in_its_usual_forms() {
    let with = |time: &str| chat(&format!("It is now {time}."), "When?");
    for (recorded, sent) in [
        ("Sun Mar  1 10:00:00 2026", "Mon Jun 15 12:00:00 2026"),
        (
            "Sun, 01 Mar 2026 10:00:00 GMT",
            "Mon, 15 Jun 2026 12:00:00 GMT",
        ),
        (
            "Sunday, March 1, 2026 at 09:59 AM",
            "Monday, June 15, 2026 at 11:59 AM",
        ),
        ("03/01/2026, 10:00:00", "06/15/2026, 12:00:00"),
        ("01.03.2026 11:00", "15.06.2026 12:00"),
    ] {
        assert!(matches(CHAT, &with(recorded), &with(sent)), "{sent}");
    }
    for (recorded, sent) in [
        ("10:00", "16:20"),
        ("10:05", "12:00"),
        ("03/01/2026", "06/16/2026"),
    ] {
        assert!(!matches(CHAT, &with(recorded), &with(sent)), "{sent}");
    }
}

#[test]
fn an_id_counts_in_the_arguments_of_an_earlier_tool_call() {
    let with = |id: &str| {
        let function = json!({"name": "cancel", "arguments": json!({"order": id}).to_string()});
        json!({"messages": [{"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}]})
    };
    assert!(matches(CHAT, &with(ID), &with(ID)) && !matches(CHAT, &with(ID), &with(OTHER_ID)));
}

#[test]
fn a_request_may_continue_only_a_reply_that_was_recorded() {
    let after = |id: &str| {
        let body = json!({"model": "m", "input": "When?", "previous_response_id": id});
        request("/v1/responses", &body)
    };
    let first = request("/v1/responses", &json!({"model": "m", "input": "Hi"}));
    let replayer = replayer(vec![
        call(first, &[r#"{"id":"kept"}"#]),
        call(after("newer"), &["{}"]),
    ]);
    let is_answered = |id| {
        replayer
            .answer(&ReadRequest::new(&after(id)), 0.0)
            .is_some()
    };
    assert!(is_answered("kept") && is_answered("newer") && !is_answered("other"));
    let miss = replayer
        .miss(&ReadRequest::new(&after("other")))
        .to_string();
    assert!(
        miss.contains("previous_response_id: \"[-newer-]{+other+}"),
        "{miss}"
    );
}

#[test]
fn a_known_key_in_the_address_matches_its_mask() {
    const KEY: &str = "9f3a7c1e5b2d4086af1c";
    let matching = Matching {
        secrets: Mask::from_iter([KEY]),
        ..Matching::default()
    };
    let key = |path: &str| RequestKey::of(&ReadRequest::new(&request(path, &json!({}))), &matching);
    for path in [format!("/v3/{KEY}"), format!("/weather?appid={KEY}")] {
        assert!(key(&matching.secrets.text(&path)).accepts(&key(&path)));
        assert!(!key(&path).accepts(&key(&path.replace(KEY, "other"))));
    }
}
