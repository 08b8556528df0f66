//! Tool calls in a model's reply. A reply that has only calls and reasoning is whole.

use serde_json::{Value, json};

use super::samples::{self, anthropic_end, gemini_end, gemini_part, ollama_end, response_with};
use super::{calls, checked, sse};
use crate::support::rules;

#[track_caller]
fn assert_calls(body: &str, expected: &Value) {
    let run = checked(body);
    assert_eq!(&calls(&run), expected, "{run}");
    assert_eq!(run["stop_reason"], "tool-calls");
    assert_eq!((&run["answer"], rules(&run)), (&json!(""), vec![]));
}

fn weather_and_clock() -> Value {
    json!([["weather", {"city": "Oslo"}], ["clock", {}]])
}

#[test]
fn responses_calls_may_take_turns_or_come_only_whole() {
    let item = |name, arguments| json!({"type": "function_call", "call_id": name, "name": name, "arguments": arguments});
    let added = |index, name| json!({"type": "response.output_item.added", "output_index": index, "item": item(name, "")});
    let piece = |index, text| json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": text});
    let search = json!({"type": "web_search_call", "id": "ws", "action": {"query": "Oslo"}});
    let end = response_with(
        "completed",
        json!([
            search,
            item("weather", "{\"city\":\"Oslo\"}"),
            item("clock", "{}")
        ]),
    );
    let events = [
        json!({"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Hm."}),
        added(1, "weather"),
        piece(1, "{\"city\":"),
        added(2, "clock"),
        piece(2, "{}"),
        piece(1, "\"Oslo\"}"),
        end.clone(),
    ];
    assert_calls(&sse(&events), &weather_and_clock());
    assert_calls(&end["response"].to_string(), &weather_and_clock());

    let shell = json!({"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}});
    let end = response_with("completed", json!([shell]));
    assert_calls(&sse(&[end]), &json!([["shell_call", {"commands": ["ls"]}]]));
}

#[test]
fn anthropic_calls_leave_out_the_providers_own_and_may_have_no_pieces() {
    let mut ending = Vec::new();
    let blocks = [
        (
            "server_tool_use",
            "web_search",
            ["{\"query\":", "\"Oslo\"}"],
        ),
        ("tool_use", "weather", ["{\"city\":", "\"Oslo\"}"]),
        ("tool_use", "clock", ["", ""]),
    ];
    for (index, (kind, name, pieces)) in (1..).zip(blocks) {
        let block = json!({"type": kind, "id": name, "name": name, "input": {}});
        ending.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for piece in pieces {
            let delta = json!({"type": "input_json_delta", "partial_json": piece});
            ending.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        ending.push(json!({"type": "content_block_stop", "index": index}));
    }
    ending.extend(anthropic_end("tool_use"));
    assert_calls(&samples::anthropic(&[]).body(&ending), &weather_and_clock());
}

#[test]
fn gemini_arguments_may_come_value_by_value() {
    let piece = |arguments: Value| {
        gemini_part(json!({"functionCall": {"partialArgs": arguments, "willContinue": true}}))
    };
    let mut events = vec![
        gemini_part(json!({"text": "Hm.", "thought": true})),
        gemini_part(json!({"functionCall": {"name": "plan", "willContinue": true}})),
        piece(json!([{"jsonPath": "$.stops[0].name", "stringValue": "Os", "willContinue": true}])),
        piece(json!([{"jsonPath": "$.stops[0].name", "stringValue": "\"lo"}])),
        piece(json!([
            {"jsonPath": "$.stops[0].days", "numberValue": 2},
            {"jsonPath": "$.stops[1].name", "stringValue": "Bodø", "willContinue": true},
            {"jsonPath": "$['by sea']", "boolValue": true},
            {"jsonPath": "$.notes[0]", "nullValue": "NULL_VALUE"},
            {"jsonPath": "$.notes[1]", "stringValue": "cold", "willContinue": true},
        ])),
        gemini_part(json!({"functionCall": {}})),
        gemini_part(json!({"functionCall": {"name": "clock"}})),
    ];
    events.extend(gemini_end("STOP"));
    let stops = json!([{"name": "Os\"lo", "days": 2}, {"name": "Bodø"}]);
    let plan = json!({"stops": stops, "by sea": true, "notes": [null, "cold"]});
    assert_calls(&sse(&events), &json!([["plan", plan], ["clock", {}]]));
}

#[test]
fn ollama_may_make_the_same_call_twice() {
    let call = json!({"function": {"name": "dice", "arguments": {}}});
    let message =
        json!({"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call, call]});
    let mut lines = vec![json!({"model": "small", "message": message, "done": false})];
    lines.extend(ollama_end("stop"));
    assert_calls(
        &samples::json_lines(&lines),
        &json!([["dice", {}], ["dice", {}]]),
    );
}
