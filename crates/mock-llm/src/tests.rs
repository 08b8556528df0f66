//! Checks the plans that scripts give, with no socket and no clock.

use std::time::Duration;

use a2alab_http::player::{Piece, ResponsePlan};
use axum::http::{HeaderMap, Uri};
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::{Api, Endpoint};
use crate::credentials::Credentials;
use crate::exchange::ModelCall;
use crate::journal::ModelJournalEntry;
use crate::selector::ReplySelector;

fn selector(script: Value) -> ReplySelector {
    ReplySelector::new(serde_json::from_value(script).unwrap())
}

fn saying(text: &str) -> Value {
    json!({"model": "m", "stream": true, "messages": [{"role": "user", "content": text}]})
}

fn plan(
    selector: &ReplySelector,
    request: &Value,
) -> (ModelJournalEntry, Result<ResponsePlan, String>) {
    let mut exchange = ModelCall {
        model_in_path: None,
        credentials: Credentials::of(&HeaderMap::new(), &Uri::default()),
        entry: ModelJournalEntry::new(String::new(), None, Timestamp::UNIX_EPOCH),
        now: Timestamp::UNIX_EPOCH,
    };
    let planned = exchange.plan(
        selector,
        Endpoint::Generate(Api::ChatCompletions, None),
        request.to_string().as_bytes(),
    );
    (
        exchange.entry,
        planned.map_err(|api_error| api_error.message),
    )
}

/// Returns the number of the reply that the request gets, or 0 for none.
fn reply_number(selector: &ReplySelector, request: &Value) -> usize {
    plan(selector, request).0.reply.unwrap_or(0)
}

/// Returns the strings at `pointer` in the stream's deltas, each with its time in milliseconds.
fn deltas(selector: &ReplySelector, text: &str, pointer: &str) -> Vec<(u128, String)> {
    let body = plan(selector, &saying(text)).1.unwrap().body;
    let pieces: Vec<_> = body.collect().now_or_never().unwrap();
    let timed = pieces.into_iter().filter_map(|timed| {
        let Piece::Data(bytes) = timed.piece else {
            return None;
        };
        let frame = str::from_utf8(&bytes).unwrap();
        let chunk: Value = serde_json::from_str(frame.strip_prefix("data: ")?).ok()?;
        let delta = chunk["choices"][0]["delta"].pointer(pointer)?.as_str()?;
        (!delta.is_empty()).then(|| (timed.at.as_millis(), delta.to_owned()))
    });
    timed.collect()
}

fn tokens(reply: Value, text: &str, pointer: &str) -> Vec<String> {
    deltas(&selector(json!({"replies": [reply]})), text, pointer)
        .into_iter()
        .map(|(_, token)| token)
        .collect()
}

#[test]
fn a_plain_list_is_a_sequence_that_runs_out() {
    let selector =
        selector(json!({"replies": [{"text": "a"}, {"text": "b", "times": 2}, {"text": "c"}]}));
    assert_eq!(
        [(); 5].map(|()| reply_number(&selector, &saying("hi"))),
        [1, 2, 2, 3, 0]
    );
    assert!(
        plan(&selector, &saying("hi"))
            .1
            .is_err_and(|message| message.ends_with("used up"))
    );
}

#[test]
fn the_first_reply_whose_conditions_all_hold_is_used_again_and_again() {
    let selector = selector(json!({"replies": [
        {"when": {"tool_result": true}, "text": ""},
        {"when": {"contains": "rain", "offers_tool": "forecast"}, "text": ""},
        {"when": {"regex": r"(?i)^h\w+ø$"}, "text": ""},
        {"when": {"model": "big", "tool_result": false}, "text": ""},
    ]}));
    let with = |text, key: &str, value: Value| {
        let mut request = saying(text);
        request[key] = value;
        request
    };
    let tools = json!([{"type": "function", "function": {"name": "forecast"}}]);
    let cases = [
        (
            with("", "messages", json!([{"role": "tool", "content": ""}])),
            1,
        ),
        (with("Will it rain?", "tools", tools.clone()), 2),
        (with("Will it snow?", "tools", tools), 0),
        (saying("Will it rain?"), 0),
        (saying("HALLØ"), 3),
        (with("Anything", "model", json!("big")), 4),
    ];
    for (request, number) in cases.iter().chain(&cases) {
        assert_eq!(reply_number(&selector, request), *number, "{request}");
    }
}

#[test]
fn chance_takes_its_share_and_follows_the_seed() {
    let draws = |seed: u64| {
        let replies =
            json!([{"when": {"chance": 0.25}, "fault": "stall"}, {"text": "", "times": "always"}]);
        let selector = selector(json!({"seed": seed, "replies": replies}));
        (0..400)
            .map(|_| reply_number(&selector, &saying("hi")))
            .collect::<Vec<_>>()
    };
    assert!((70..130).contains(&draws(1).iter().filter(|number| **number == 1).count()));
    assert_eq!(draws(1), draws(1));
    assert_ne!(draws(1), draws(2));
}

#[test]
fn a_reply_overrides_the_pace_key_by_key_and_takes_as_long_unstreamed() {
    let selector = selector(json!({
        "pace": {"first_token": "300ms", "tokens_per_second": 1},
        "replies": [{"reasoning": "Hm.", "text": "a b c", "pace": {"tokens_per_second": 10}, "times": 2}],
    }));
    let times: Vec<_> = deltas(&selector, "hi", "/content")
        .iter()
        .map(|(time, _)| *time)
        .collect();
    assert_eq!(times, [400, 500, 600]);
    let unstreamed = plan(&selector, &json!({"model": "m", "messages": []}))
        .1
        .unwrap();
    assert_eq!(unstreamed.head.at, Duration::from_millis(600));
}

#[test]
fn jitter_stays_within_its_share_and_follows_the_seed() {
    let gaps = |seed: u64| {
        let pace = json!({"tokens_per_second": 1, "jitter": 0.2});
        let selector =
            selector(json!({"seed": seed, "pace": pace, "replies": [{"text": "a ".repeat(100)}]}));
        deltas(&selector, "hi", "/content")
            .windows(2)
            .map(|pair| pair[1].0 - pair[0].0)
            .collect::<Vec<_>>()
    };
    assert!((800..850).contains(gaps(1).iter().min().unwrap()));
    assert!((1150..=1200).contains(gaps(1).iter().max().unwrap()));
    assert_eq!(gaps(1), gaps(1));
    assert_ne!(gaps(1), gaps(2));
}

#[test]
fn text_is_cut_into_words_and_chunks_are_left_alone() {
    let long = "語".repeat(17);
    assert_eq!(
        tokens(json!({"text": format!("a bc\n{long}")}), "", "/content"),
        ["a ", "bc\n", &long[3..], "語"]
    );
    assert_eq!(
        tokens(json!({"chunks": ["a <th", "ink> b"]}), "", "/content"),
        ["a <th", "ink> b"]
    );
}

#[test]
fn placeholders_are_filled_once_and_keep_arguments_valid() {
    let said = "\"$1\"\n{{tool_result}}";
    let text = tokens(
        json!({"text": "{{ user_text }} {{other}}"}),
        said,
        "/content",
    )
    .concat();
    assert_eq!(text, format!("{said} {{{{other}}}}"));
    let call = json!({"tool_calls": [{"name": "ask", "arguments": {"prompt": "{{user_text}}"}}]});
    let arguments = tokens(call, said, "/tool_calls/0/function/arguments").concat();
    assert_eq!(
        serde_json::from_str::<Value>(&arguments).unwrap(),
        json!({"prompt": said})
    );
}

#[test]
fn only_prose_is_fitted_to_a_schema() {
    let mut request = saying("{hi}");
    request["stream"] = false.into();
    request["response_format"] =
        json!({"type": "json_schema", "json_schema": {"schema": {"properties": {"say": true}}}});
    let cases = [
        (
            json!({"text": "So: {{user_text}}"}),
            r#"{"say":"So: {hi}"}"#,
        ),
        (json!({"json": ["{{user_text}}"]}), r#"["{hi}"]"#),
        (json!({"text": "{ \"a\": 1 }"}), "{ \"a\": 1 }"),
        (json!({"text": "Here: {\"a"}), "Here: {\"a"),
        (json!({"text": "[1, "}), "[1, "),
        (json!({"text": "null"}), "null"),
        (json!({"text": ""}), ""),
        (json!({"chunks": ["No."]}), "No."),
        (
            json!({"text": "Wait.", "tool_calls": [{"name": "f"}]}),
            "Wait.",
        ),
    ];
    for (reply, content) in cases {
        let planned = plan(&selector(json!({"replies": [reply]})), &request).1;
        let first = planned.unwrap().body.next().now_or_never().flatten();
        let Piece::Data(bytes) = first.unwrap().piece else {
            panic!("{reply} sent nothing");
        };
        let document: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(document["choices"][0]["message"]["content"], content);
    }
}

#[test]
fn a_request_of_the_wrong_shape_uses_up_no_reply() {
    let selector = selector(json!({"replies": [{"text": "a"}]}));
    for request in [
        json!(null),
        json!([1]),
        json!({"model": 1}),
        json!({"model": "m", "messages": "hi"}),
    ] {
        assert!(
            plan(&selector, &request)
                .1
                .is_err_and(|message| message.contains("needs")),
            "{request}"
        );
    }
    let messages = json!([7, {"role": "user", "content": [7]}]);
    let odd = json!({"model": "m", "tools": [7], "stream_options": 7, "messages": messages});
    assert_eq!(reply_number(&selector, &odd), 1);
}
