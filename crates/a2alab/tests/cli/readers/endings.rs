//! The ways in which a model's reply ends badly, and look-alikes that are fine.

use serde_json::{Value, json};

use super::layouts::in_each_layout;
use super::samples::{self, anthropic_end, gemini_end, message_item, ollama_end, response_with};
use super::{checked, checked_entry, entry, sse};
use crate::support::rules;

const PIECES: [&str; 2] = ["The dose", " is 5 mg."];

#[test]
fn a_stream_with_no_proper_end_fails() {
    for sample in samples::all(&PIECES) {
        let all_but_the_last = &sample.end[..sample.end.len() - 1];
        for run in in_each_layout(&sample, all_but_the_last) {
            assert_eq!(rules(&run), ["no-terminal-state"], "{run}");
            assert_eq!(run["answer"], PIECES.concat());
            assert_eq!(run["stop_reason"], Value::Null);
        }
    }
}

#[test]
fn an_error_in_mid_stream_fails_and_keeps_the_text_before_it() {
    for sample in samples::all(&PIECES) {
        for run in in_each_layout(&sample, std::slice::from_ref(&sample.error)) {
            assert_eq!(rules(&run), ["rpc-error"], "{run}");
            let message = run["findings"][0]["message"].as_str().unwrap();
            assert!(
                message.starts_with("the model") && message.contains("Overloaded"),
                "{message}"
            );
            assert_eq!(run["answer"], PIECES.concat());
            assert_eq!(run["stop_reason"], "error");
        }
    }
}

#[test]
fn an_array_that_is_cut_inside_an_item_is_truncated() {
    let sample = &samples::all(&PIECES)[3];
    let body = sample.body(&sample.end);
    let cut = &body[..body.find("STOP").unwrap()];
    let run = checked_entry(&entry(sample.path, &sample.request, sample.media_type, cut));
    assert_eq!(rules(&run), ["truncated-stream"]);
    assert_eq!(run["answer"], PIECES.concat());
}

#[test]
fn each_reason_to_stop_is_sorted_and_judged() {
    let incomplete = |reason| {
        let mut event = response_with("incomplete", json!([]));
        event["response"]["incomplete_details"] = json!({"reason": reason});
        vec![event]
    };
    let mut failed = response_with("failed", json!([]));
    failed["response"]["error"] = json!({"code": "server_error", "message": "Overloaded"});
    let responses = samples::responses(&PIECES);
    let anthropic = samples::anthropic(&PIECES);
    let gemini = samples::gemini(&PIECES);
    let ollama = samples::ollama_chat(&PIECES);
    let cases = [
        (&responses, incomplete("max_output_tokens"), "length"),
        (&responses, incomplete("content_filter"), "content-filter"),
        (&responses, vec![failed], "error"),
        (&anthropic, anthropic_end("max_tokens"), "length"),
        (&anthropic, anthropic_end("refusal"), "content-filter"),
        (&anthropic, anthropic_end("pause_turn"), "other"),
        (&gemini, gemini_end("MAX_TOKENS"), "length"),
        (&gemini, gemini_end("SPII"), "content-filter"),
        (&gemini, gemini_end("MALFORMED_FUNCTION_CALL"), "error"),
        (&ollama, ollama_end("length"), "length"),
    ];
    for (sample, ending, reason) in cases {
        let run = checked(&sample.body(&ending));
        let expected: &[&str] = match reason {
            "error" => &["rpc-error"],
            "other" => &[],
            _ => &["answer-cut-short"],
        };
        assert_eq!(run["stop_reason"], reason, "{run}");
        assert_eq!(rules(&run), expected, "{run}");
        assert_eq!(run["answer"], PIECES.concat());
        assert_eq!(run["usage"]["output_tokens"], 3);
    }
}

#[test]
fn a_reply_with_nothing_in_it_is_empty_unless_it_says_why() {
    for sample in samples::all(&[]) {
        let run = checked_entry(&sample.entry(&sample.end));
        assert_eq!(rules(&run), ["empty-answer"], "{run}");
    }
    let blocked = checked(&json!({"promptFeedback": {"blockReason": "SAFETY"}}).to_string());
    assert_eq!(blocked["stop_reason"], "content-filter");
    assert_eq!(rules(&blocked), ["answer-cut-short"]);

    let in_the_background = response_with("queued", json!([]))["response"].take();
    for body in [in_the_background, ollama_end("load").remove(0)] {
        let run = checked(&body.to_string());
        assert_eq!(
            (&run["stop_reason"], rules(&run)),
            (&json!("other"), vec![])
        );
    }
}

#[test]
fn a_refusal_is_the_models_answer() {
    let refusal = "I cannot help with that.";
    let item = json!({"type": "message", "content": [{"type": "refusal", "refusal": refusal}]});
    let end = response_with("completed", json!([item]));
    let delta = json!({"type": "response.refusal.delta", "output_index": 0, "delta": refusal});
    for body in [end["response"].to_string(), sse(&[delta, end])] {
        let run = checked(&body);
        assert_eq!((&run["answer"], rules(&run)), (&json!(refusal), vec![]));
    }
}

#[test]
fn gemini_may_send_an_error_with_no_data_prefix() {
    let sample = samples::gemini(&PIECES);
    let body = format!("{}{:#}\n", sample.body(&[]), sample.error);
    let run = checked_entry(&entry(
        sample.path,
        &sample.request,
        sample.media_type,
        &body,
    ));
    assert_eq!(rules(&run), ["rpc-error"]);
}

#[test]
fn any_one_copy_of_a_responses_text_is_enough() {
    let sample = samples::responses(&PIECES);
    let empty_end = [response_with("completed", json!([]))];
    for copy in [
        &sample.text[..],
        &sample.end[..1],
        &sample.end[1..2],
        &sample.end[2..],
    ] {
        let run = checked(&sse(&[copy, &empty_end].concat()));
        assert_eq!(run["answer"], PIECES.concat());
        assert!(rules(&run).is_empty(), "{run}");
    }
}

#[test]
fn deltas_that_differ_from_the_final_response_are_reported() {
    let pieces = [
        "The ferry",
        " to Bodø",
        " does not",
        " leave",
        " from the north quay",
        " today.",
    ];
    let whole = pieces.concat();
    for lost in [2, 5] {
        let mut sample = samples::responses(&pieces);
        sample.text.remove(lost);
        let run =
            checked(&sample.body(&[response_with("completed", json!([message_item(&whole)]))]));
        assert_eq!(run["answer"], whole);
        assert_eq!(rules(&run), ["answer-mismatch"]);
    }
}
