//! The shapes in which OpenAI-compatible servers reply, and the ways in which they end.

use serde_json::{Value, json};

use super::{as_str, send, serve};
use crate::support::{Canned, Lab, Mock, event};

/// Starts a host whose model streams back the choices that the prompt lists as JSON.
fn host_with_an_obedient_model(lab: &Lab) -> Mock {
    let model = Canned::new(|exchange| {
        let prompt = as_str(&exchange.body["messages"][0]["content"]);
        let choices: Vec<Value> = serde_json::from_str(prompt).unwrap();
        // Azure opens with an event that has no choice.
        exchange.stream().write(event(json!({"choices": []})));
        for choice in choices {
            exchange.write(event(json!({"choices": [choice]})));
        }
        exchange.write("data: [DONE]\n\n");
    });
    serve(lab, &["--model-url", &model.url])
}

#[test]
fn only_a_known_good_finish_reason_completes_the_task() {
    let lab = Lab::new();
    let host = host_with_an_obedient_model(&lab);
    let ending_with = |reason: Option<&str>| {
        let choices = json!([{"delta": {"content": "Half"}}, {"finish_reason": reason}]);
        send(&lab, &host, &[&choices.to_string()])
    };
    for reason in ["stop", "STOP", "eos", "end_turn", "stop_sequence"] {
        assert_eq!(ending_with(Some(reason))["state"], "completed", "{reason}");
    }
    let failures = [
        (
            Some("insufficient_system_resource"),
            "`insufficient_system_resource`",
        ),
        (Some("a_new_word"), "`a_new_word`"),
        (Some("content_filter"), "`content_filter`"),
        (Some("model_length"), "token limit"),
        (None, "no finish reason"),
    ];
    for (reason, cause) in failures {
        let reply = ending_with(reason);
        assert_eq!(reply["state"], "failed", "{reason:?}");
        assert!(as_str(&reply["status_message"]).contains(cause), "{reply}");
    }
}

#[test]
fn text_in_parts_and_refusals_are_in_the_answer_and_reasoning_is_not() {
    let lab = Lab::new();
    let host = host_with_an_obedient_model(&lab);
    let text = |text| json!({"type": "text", "text": text});
    let deltas = [
        json!({"content": [{"type": "thinking", "thinking": [text("Hm.")]}, text("Never ")]}),
        json!({"content": [{"type": "reasoning", "text": "Hm."}, {"type": "image_url"}]}),
        json!({"content": ["wipe ", text("the ")]}),
        json!({"content": text("disk. ")}),
        json!({"content": [{"type": "refusal", "refusal": "I "}]}),
        json!({"content": "will ", "refusal": "not."}),
    ];
    let mut choices = Vec::from(deltas.map(|delta| json!({"delta": delta})));
    choices.push(json!({"finish_reason": "stop"}));
    let reply = send(&lab, &host, &[&json!(choices).to_string()]);
    assert_eq!(reply["answer"], "Never wipe the disk. I will not.");
}
